"""Parts of a scene's things that have their own colour, such as a face, a trunk or a roof."""

from collections.abc import Callable
from functools import partial

import numpy as np
import shapely

from sketchknitter.formats._picture.fills import Fill
from sketchknitter.geometry import to_linestrings
from sketchknitter.sketch import Sketch

# Lengths and areas are in units of the drawing's longest side.
_LINE_RADIUS = 0.014
_MIN_REGION_AREA = 0.002
_CROWN_RADIUS = 0.15
_MIN_ROUNDNESS = 0.7
_POLLEN, _LAND = "#ffe27a", "#a9dc93"
_MIN_ARC_AREA = 0.02  # as a fraction of the silhouette
_SKIN, _HAIR, _BARK, _ROOF, _CREAM = "#ffe0c4", "#d9a877", "#cfa27c", "#f0917f", "#fbefd5"
_SPECTRUM = ("#f7867c", "#ffb870", "#ffe27a", "#a9dc93", "#9cc7f5")

type Regions = list[shapely.Polygon]


def compute_accents(sketch: Sketch, area: shapely.Geometry) -> list[Fill]:
    """Return the fills that cover parts of `area`, the silhouette of `sketch`. A part that is not found is omitted."""
    find_parts = _FINDERS.get(sketch.category or "")
    centre, side = sketch.compute_bounds()
    if sketch.category == "rainbow":
        return _find_bands(sketch, area)
    if find_parts is None or area.is_empty:
        return []
    unit_area = shapely.transform(area, lambda points: (points - centre) / side)
    lines = to_linestrings(sketch.with_points((sketch.points - centre) / side))
    parts = shapely.get_parts(unit_area - shapely.union_all(shapely.buffer(lines, _LINE_RADIUS, quad_segs=3)))
    regions = sorted(parts[shapely.area(parts) > _MIN_REGION_AREA], key=lambda region: region.bounds[1])
    fills = []
    for region, color in find_parts(regions) if regions else ():
        grown = region.buffer(1.2 * _LINE_RADIUS, quad_segs=3) & unit_area
        fills.append(Fill(shapely.transform(_to_polygons(grown), lambda points: points * side + centre), color))
    return fills


def _to_polygons(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """Return `geometry` without the points and lines that an intersection can leave."""
    return shapely.MultiPolygon([part for part in shapely.get_parts(geometry) if part.area])


def _find_face(regions: Regions, has_hair: bool = False) -> list[Fill]:
    """Return the highest region with holes, which are eyes or a mouth, and optionally the regions level with it."""
    face = next((region for region in regions if region.interiors and region.centroid.y < 0.1), None)
    if face is None:
        return []
    hair = [
        one for one in regions if has_hair and one.centroid.y < face.centroid.y + 0.03 and one.distance(face) < 0.12
    ]
    return [*(Fill(region, _HAIR) for region in hair), Fill(shapely.Polygon(face.exterior), _SKIN)]


def _find_stem(regions: Regions, color: str) -> list[Fill]:
    """Return the lowest region, without the crown if no line separates the two."""
    stem = max(regions, key=lambda region: region.bounds[3])
    cores = shapely.get_parts(stem.buffer(-_CROWN_RADIUS * 0.8))
    crowns = [core.buffer(_CROWN_RADIUS) for core in cores if not core.is_empty and core.centroid.y < 0]
    parts = [part for part in shapely.get_parts(stem - shapely.union_all([shapely.Polygon(), *crowns])) if part.area]
    stem = max(parts, key=lambda part: part.bounds[3], default=None)
    return [Fill(stem, color)] if stem and stem.bounds[1] > -0.3 and len(regions) + len(crowns) > 1 else []


def _find_roof(regions: Regions) -> list[Fill]:
    """Return the largest region in the upper half, if another holds the walls."""
    upper = [region for region in regions if region.bounds[3] < 0.2]
    return [Fill(max(upper, key=lambda region: region.area), _ROOF)] if 0 < len(upper) < len(regions) else []


def _find_disc(regions: Regions) -> list[Fill]:
    """Return the round region at the centre of a flower's petals, if there is one."""
    centre = shapely.MultiPolygon(regions).centroid
    disc = min(regions, key=lambda region: region.centroid.distance(centre))
    is_round = 4 * np.pi * disc.area > _MIN_ROUNDNESS * disc.length**2
    return [Fill(disc, _POLLEN)] if is_round and len(regions) > 1 else []


def _find_land(regions: Regions) -> list[Fill]:
    """Return every region except the largest, which is the ocean."""
    return [Fill(region, _LAND) for region in sorted(regions, key=lambda region: region.area)[:-1]]


def _find_bands(sketch: Sketch, area: shapely.Geometry) -> list[Fill]:
    """Return the part of `area` under each arc in a colour of the spectrum, from the outermost."""
    hulls = sorted(shapely.convex_hull(to_linestrings(sketch)), key=lambda hull: -hull.area)
    arcs = [hull for hull in hulls if hull.area > _MIN_ARC_AREA * area.area][1:-1]
    side = sketch.compute_bounds()[1]
    below = [shapely.convex_hull(arc | shapely.transform(arc, lambda xy: xy + np.array([0, side]))) for arc in arcs]
    indices = np.linspace(0, len(_SPECTRUM) - 1, len(arcs) + 1).round().astype(int)
    return [Fill(_to_polygons(area & one), _SPECTRUM[i]) for one, i in zip([area, *below], indices, strict=True)]


_FINDERS: dict[str, Callable[[Regions], list[Fill]]] = {
    **dict.fromkeys(("boy", "girl", "man", "woman"), partial(_find_face, has_hair=True)),
    **dict.fromkeys(
        ("clown", "fairy", "farmer", "king", "queen", "princess", "santa claus", "witch", "wizard"), _find_face
    ),
    **dict.fromkeys(("christmas tree", "palm tree", "pine tree", "tree"), partial(_find_stem, color=_BARK)),
    **dict.fromkeys(("chef", "doctor", "elf", "firefighter", "grandma", "grandpa", "prince", "teacher"), _find_face),
    "mushroom": partial(_find_stem, color=_CREAM),
    "flower": _find_disc,
    "earth": _find_land,
    "house": _find_roof,
}
