"""The area that a drawing covers, for fills and for hidden-line removal.

Hand-drawn outlines have gaps. A bridge is a segment across a gap, from a stroke's end to the ink nearest to it in some
direction. Ink and bridges divide the plane into faces. A face belongs to the drawing unless it is reachable from the
exterior through bridges that are about as wide as it is, like the space between two legs, rays or whiskers.
"""

import numpy as np
import shapely

from sketchknitter.formats._picture.topology import Topology, get_topology
from sketchknitter.geometry import (
    build_segments,
    compute_stroke_indices,
    simplify_to_limit,
    to_complex,
    to_linestrings,
    to_pairs,
)
from sketchknitter.sketch import Sketch

# Lengths are fractions of the drawing's longest side.
_MAX_POINTS = 600  # the face count is quadratic in this
_MAX_BRIDGED_STROKES = 100
_MAX_GAPS_PER_END = 3
_ALWAYS_CLOSED_GAP = 0.04
_MAX_CORNER_GAP = 0.08
_MAX_BODY_GAP = 0.32  # a gap up to this wide is closed if a body lies behind it
_MIN_BODY_AREA = 0.07
_MIN_BODY_AREA_RATIO = 2.2  # to the gap's width squared
_MIN_BODY_SOLIDITY = 0.4  # the fraction of the convex hull that a filled animal covers
_BODY_CLOSING_RADIUS = 0.05
_MIN_BODY_GROWTH = 1.25  # a smaller gain is only the corners between lines
_GROUND_BAND = 0.22  # the lowest part of the height, in which a stroke's end stands on the ground
_OVERSHOOT = 1e-6  # a bridge extends this far past its ends, so that it crosses the ink despite rounding
_CLEARANCE = 0.47  # around a bridge's midpoint, as a fraction of its width
_MIN_PART_WIDTH = 0.008
_MAX_HOLE_FRACTION = 0.8
_MIN_WHEEL_ROUNDNESS = 0.8


def compute_silhouette(sketch: Sketch) -> shapely.Geometry:
    """Return the polygons that `sketch` covers, in its coordinates. Lines that enclose nothing add no area."""
    topology = get_topology(sketch.category)
    if len(sketch.points) < 3 or topology is Topology.LINES:
        return shapely.Polygon()
    centre, side = sketch.compute_bounds()
    unit = simplify_to_limit(sketch.with_points((sketch.points - centre) / side), _MAX_POINTS)
    lines = to_linestrings(unit)
    if topology is Topology.WHEELS and len(wheels := _find_round_outlines(lines)):
        area = shapely.union_all(wheels)
    else:
        area = _compute_enclosed_area(unit, lines, topology)
    if topology is Topology.BODIED:
        area = _fill_hollow_body(area, lines)
    parts = shapely.get_parts(area)
    is_sliver = 2 * shapely.area(parts) <= _MIN_PART_WIDTH * shapely.length(parts)
    area = shapely.MultiPolygon(list(parts[~is_sliver])) if is_sliver.any() else area
    area = shapely.transform(area, lambda points: points * side + centre)
    return area if area.is_valid else shapely.make_valid(area, method="structure", keep_collapsed=False)


def _compute_enclosed_area(sketch: Sketch, lines: np.ndarray, topology: Topology) -> shapely.Geometry:
    walls = np.concatenate([lines, _build_lines(_find_ground_segments(sketch, topology))])
    gaps = np.concatenate([_find_end_gaps(sketch, lines), _find_corner_gaps(sketch, lines)])
    gaps = _remove_duplicates(gaps)
    is_wide = np.abs(gaps[:, 1] - gaps[:, 0]) > _ALWAYS_CLOSED_GAP
    bridges = _select_bridges(gaps[is_wide], shapely.multilinestrings(walls))
    closures = _build_lines(np.concatenate([gaps[~is_wide], bridges]))
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(np.concatenate([walls, closures]))]))
    if len(faces):
        faces = faces[~_find_exterior_faces(faces, bridges, _find_holes(faces, sketch, topology), topology)]
    try:
        return shapely.coverage_union_all(faces) if len(faces) else shapely.Polygon()
    except shapely.errors.GEOSException:  # slivers can overlap by a rounding error, which only the slow union accepts
        return shapely.union_all(faces)


def _fill_hollow_body(area: shapely.Geometry, lines: np.ndarray) -> shapely.Geometry:
    """Return `area`, with the regions between `lines` and their chords if it is too small for a body."""
    ink = shapely.multilinestrings(lines)
    if area.area >= _MIN_BODY_SOLIDITY * ink.convex_hull.area:
        return area
    rings = [shapely.Polygon(line.coords) for line in lines if len(line.coords) > 3]
    regions = shapely.make_valid(np.array(rings, dtype=object), method="structure", keep_collapsed=False)
    closed = shapely.union_all(shapely.buffer([area, *regions, *lines], _BODY_CLOSING_RADIUS, quad_segs=3))
    body = shapely.union_all([area, closed.buffer(-1.05 * _BODY_CLOSING_RADIUS, quad_segs=3)])
    return body if body.area > _MIN_BODY_GROWTH * area.area else area


def _build_lines(segments: np.ndarray) -> np.ndarray:
    """Return a LineString for each of the complex `segments` (n, 2), extended by `_OVERSHOOT`."""
    extended = segments + np.sign(segments - segments[:, ::-1]) * _OVERSHOOT
    return shapely.linestrings(to_pairs(np.column_stack([extended[:, 0], segments, extended[:, 1]])))


def _find_ground_segments(sketch: Sketch, topology: Topology) -> np.ndarray:
    """Return the complex segments (n, 2) that close an outline which is open at the bottom."""
    points = to_complex(sketch.points)
    bottom = points.imag.max()  # the top is at -bottom
    ends = points[sketch.get_end_indices()]
    is_on_ground = ends.imag > bottom * (1 - 2 * _GROUND_BAND)
    if topology is Topology.TERRAIN:
        return _find_lower_hull(points)
    if topology in (Topology.STANDING, Topology.FRONDS):
        return _find_lower_hull(ends[is_on_ground])
    if topology is Topology.ARCH:
        return _join_points(np.unique(ends[is_on_ground]))  # sorted by x
    if topology is Topology.UNKNOWN:  # close a stroke that runs from the ground to the top and back
        tops = np.minimum.reduceat(points.imag, sketch.get_stroke_ends()[0])
        return ends[is_on_ground.all(1) & (tops < -bottom / 2)]
    return ends[:0]


def _find_lower_hull(points: np.ndarray) -> np.ndarray:
    """Return the complex segments (n, 2) along the bottom of the convex hull of complex `points`."""
    hull = shapely.multipoints(to_pairs(points)).convex_hull if len(points) else shapely.Point()
    segments = _join_points(to_complex(shapely.get_coordinates(hull)))
    if len(segments) < 2:
        return segments
    return segments[segments[:, 1].real > segments[:, 0].real]  # GEOS returns a ring that is clockwise with y up


def _join_points(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points[:-1], points[1:]])


def _find_end_gaps(sketch: Sketch, lines: np.ndarray) -> np.ndarray:
    """Return complex segments (n, 2) from stroke ends to the locally nearest ink.

    A stroke may pass that ink before it ends, so a segment between two strokes moves to where they come nearest.
    """
    longest = np.argsort(-shapely.length(lines), kind="stable")[:_MAX_BRIDGED_STROKES]
    ends = to_complex(sketch.points[sketch.get_end_indices()[longest].ravel()])[:, None]
    starts, stops = to_complex(build_segments(sketch)).T
    vectors = stops - starts
    fractions = ((ends - starts) * vectors.conj()).real / np.maximum(np.abs(vectors) ** 2, 1e-18)  # (ends, segments)

    # The distance has a local minimum inside a segment, or at a vertex that both of its segments lead away from.
    follows_minimum = np.roll((fractions >= 1) | sketch.lifts, 1, axis=1)
    nearest = starts + fractions.clip(0, 1) * vectors
    distances = np.abs(nearest - ends)
    distances[~((fractions < 1) & ((fractions > 0) | follows_minimum)) | (distances == 0)] = np.inf
    ranked = distances.argsort(1)[:, :_MAX_GAPS_PER_END]
    rows, ranks = np.nonzero(np.isfinite(np.take_along_axis(distances, ranked, 1)))
    columns = ranked[rows, ranks]
    gaps = np.column_stack([ends[rows, 0], nearest[rows, columns]])

    stroke_indices = np.column_stack([longest[rows // 2], compute_stroke_indices(sketch)[columns]])
    is_between = (stroke_indices[:, 0] != stroke_indices[:, 1]) & (distances[rows, columns] > _ALWAYS_CLOSED_GAP)
    necks = gaps[is_between]
    for moved in (0, 1, 0):  # alternating projections
        anchors = shapely.points(to_pairs(necks[:, 1 - moved]))
        necks[:, moved] = _find_shortest_segments(lines[stroke_indices[is_between, moved]], anchors)[:, 0]
    is_apart = np.abs(necks[:, 1] - necks[:, 0]) > _ALWAYS_CLOSED_GAP / 2  # otherwise it has slid to a junction
    gaps[np.flatnonzero(is_between)[is_apart]] = necks[is_apart]
    return np.concatenate([gaps, necks[~is_apart]])


def _find_corner_gaps(sketch: Sketch, lines: np.ndarray) -> np.ndarray:
    """Return complex segments (n, 2) from sharp corners to other strokes nearby."""
    points = to_complex(sketch.points)
    vectors = np.diff(points)
    is_sharp = (vectors[1:] * vectors[:-1].conj()).real < 0.5 * np.abs(vectors[1:] * vectors[:-1])
    indices = 1 + np.flatnonzero(is_sharp & ~sketch.lifts[:-2] & ~sketch.lifts[1:-1])
    corners = shapely.points(sketch.points[indices])
    rows, columns = shapely.STRtree(lines).query(corners, "dwithin", _MAX_CORNER_GAP)
    is_other = compute_stroke_indices(sketch)[indices[rows]] != columns
    return _find_shortest_segments(corners[rows[is_other]], lines[columns[is_other]])


def _find_shortest_segments(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return to_complex(shapely.get_coordinates(shapely.shortest_line(sources, targets))).reshape(-1, 2)


def _select_bridges(gaps: np.ndarray, walls: shapely.Geometry) -> np.ndarray:
    """Return the `gaps` whose diametral circles contain no wall, so that they cross no ink."""
    shapely.prepare(walls)
    radii = _CLEARANCE * np.abs(gaps[:, 1] - gaps[:, 0])
    return gaps[~shapely.dwithin(walls, shapely.points(to_pairs(gaps.mean(1))), radii)]


def _remove_duplicates(segments: np.ndarray) -> np.ndarray:
    """Return the complex `segments` (n, 2) that have a length, without those that repeat another in any direction."""
    segments = segments[segments[:, 0] != segments[:, 1]]
    return segments[np.unique(segments.sum(1), return_index=True)[1]]


def _find_exterior_faces(faces: np.ndarray, bridges: np.ndarray, is_hole: np.ndarray, topology: Topology) -> np.ndarray:
    """Return a mask of the `faces` that are open to the exterior or a hole, by union-find from the widest bridge."""
    if not len(bridges) or topology.max_gap_ratio == np.inf:
        return is_hole
    vectors = bridges[:, 1] - bridges[:, 0]
    widths = np.abs(vectors)
    probes = bridges.mean(1)[:, None] + np.sign(vectors)[:, None] * [1e-7j, -1e-7j]  # one on each side
    shapely.prepare(faces)
    contains = shapely.contains_xy(faces[:, None, None], probes.real, probes.imag)
    exterior = len(faces)
    neighbours = np.where(contains.any(0), contains.argmax(0), exterior)  # (bridges, 2)

    measured = np.setdiff1d(neighbours, [exterior])
    diameters, areas = np.zeros(exterior + 1), np.append(shapely.area(faces), 0)
    diameters[measured] = 2 * shapely.length(shapely.maximum_inscribed_circle(faces[measured], 0.02))
    regions = np.where(np.append(is_hole, True), exterior, np.arange(exterior + 1))
    max_body_gap = 0 if topology is Topology.SPINDLY else _MAX_BODY_GAP
    for index in np.argsort(-widths).tolist():
        (low, high), width = sorted(regions[neighbours[index]].tolist()), widths[index]
        is_body = width < max_body_gap and areas[low] > max(_MIN_BODY_AREA, _MIN_BODY_AREA_RATIO * width**2)
        is_closed = high == exterior and (is_body or width < topology.max_gap_ratio * diameters[low])
        if low != high and not is_closed:
            regions[regions == low] = high
            diameters[high] = max(diameters[low], diameters[high], width)
            areas[high] += areas[low]
    return regions[:-1] == exterior


def _find_round_outlines(lines: np.ndarray) -> np.ndarray:
    """Return the convex hulls of the `lines` that run round a circle, if there are at least two."""
    hulls = shapely.convex_hull(lines)
    perimeters = shapely.length(hulls)
    is_round = 4 * np.pi * shapely.area(hulls) > _MIN_WHEEL_ROUNDNESS * perimeters**2
    wheels = hulls[is_round & (shapely.length(lines) > 0.85 * perimeters)]
    return wheels if len(wheels) > 1 else wheels[:0]


def _find_holes(faces: np.ndarray, sketch: Sketch, topology: Topology) -> np.ndarray:
    """Return a mask of the face at a ring's centre or under an arch, unless that face is nearly the whole drawing."""
    if topology not in (Topology.RING, Topology.ARCH):
        return np.zeros(len(faces), dtype=bool)
    y = 0.6 * sketch.points[:, 1].max() if topology is Topology.ARCH else 0
    areas = shapely.area(faces)
    return shapely.contains_xy(faces, 0, y) & (areas < _MAX_HOLE_FRACTION * areas.sum())
