"""Hidden-line removal between the things of a scene."""

from collections.abc import Sequence

import numpy as np
import shapely

from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.geometry import compute_stroke_length, to_linestrings
from sketchknitter.scenes.catalog import Feature, get_profile
from sketchknitter.scenes.layout import copy_attributes
from sketchknitter.sketch import ScenePlacement, Sketch

# Fractions of the page's longer side.
_CLEARANCE = 0.0045  # between a line and the ink in front of it
_MIN_FRAGMENT_LENGTH = 0.006
_BACKDROP_REACH = 0.04

_CLOSING_RADIUS = 0.06  # as a fraction of the side of the sketch in front


def compose_scene(
    sketches: Sequence[Sketch], page_size: tuple[float, float], backdrop: Sequence[Sketch] = ()
) -> list[Sketch]:
    """Return `sketches`, which are listed back to front, without the lines that later ones hide, and with `scene` set.

    `backdrop` holds uncut ground lines, which are behind every sketch. A sketch that is hidden completely keeps one
    point, on the ink in front of it, because a sketch cannot be empty.
    """
    page_side = max(page_size)
    clearance = _CLEARANCE * page_side
    inks = np.array([shapely.multilinestrings(to_linestrings(sketch)) for sketch in sketches], dtype=object)
    boxes = shapely.buffer(shapely.envelope(inks), clearance, quad_segs=1)
    is_covered_by = np.triu(shapely.intersects(boxes[:, None], boxes), 1)  # (back, front)
    covers = np.full(len(sketches), None)
    for index in np.flatnonzero(is_covered_by.any(0)):
        covers[index] = _compute_cover(sketches[index], clearance)

    lines = tuple(_clip_backdrop(line, sketches, inks, page_size) for line in backdrop)
    composed = []
    for sketch, is_in_front in zip(sketches, is_covered_by, strict=True):
        strokes = _clip_strokes(sketch, shapely.union_all(covers[is_in_front]), _MIN_FRAGMENT_LENGTH * page_side)
        clipped = copy_attributes(sketch, Sketch(strokes or [sketches[np.flatnonzero(is_in_front)[-1]].points[:1]]))
        clipped.scene = ScenePlacement(page_size, sketch, lines)
        composed.append(clipped)
    return composed


def _compute_cover(sketch: Sketch, clearance: float) -> shapely.Geometry:
    """Return the area that `sketch` hides: its silhouette, its ink and the narrow gaps between them, as in a fence."""
    radius = _CLOSING_RADIUS * sketch.compute_bounds()[1]
    lines = to_linestrings(sketch)
    parts = [compute_silhouette(sketch)]
    if Feature.VESSEL in get_profile(sketch.category).features:  # its wall hides its contents, even if it has a gap
        ys = sketch.points[:, 1]
        parts.append(shapely.multipoints(sketch.points[ys >= ys.max() - 0.55 * np.ptp(ys)]).convex_hull)
    dilated = shapely.union_all(shapely.buffer([*parts, *lines], radius + clearance, quad_segs=4))
    return shapely.union_all([dilated.buffer(-radius, quad_segs=4), parts[0], *shapely.buffer(lines, clearance / 2)])


def _clip_backdrop(
    line: Sketch, sketches: Sequence[Sketch], inks: np.ndarray, page_size: tuple[float, float]
) -> Sketch:
    """Return `line` cut across the whole width of each of `inks` near it, so that it enters no gap in an outline.

    It stays visible between the legs of stilted `sketches`.
    """
    reach = _BACKDROP_REACH * max(page_size)
    band = shapely.multilinestrings(to_linestrings(line)).buffer(reach, quad_segs=1)
    hulls = shapely.convex_hull(shapely.intersection(inks, band))
    for index, sketch in enumerate(sketches):
        if Feature.STILTED in get_profile(sketch.category).features and not hulls[index].is_empty:
            hulls[index] = _compute_cover(sketch, _CLEARANCE * max(page_size) / 4)
    cover = shapely.union_all(shapely.buffer(hulls, 1.5 * _CLEARANCE * max(page_size), quad_segs=2))
    clipped = copy_attributes(line, Sketch(_clip_strokes(line, cover, reach / 3)))
    clipped.scene = ScenePlacement(page_size, line)
    return clipped


def _clip_strokes(sketch: Sketch, cover: shapely.Geometry, min_length: float) -> list[np.ndarray]:
    """Return the parts of the strokes outside `cover`, in drawing order, without cut parts under `min_length`."""
    shapely.prepare(cover)
    strokes = []
    for stroke, line in zip(sketch.strokes, to_linestrings(sketch), strict=True):
        if not cover.intersects(line):
            strokes.append(stroke)
        else:
            strokes += [part for part in _join_parts(line - cover) if compute_stroke_length(part) >= min_length]
    return strokes


def _join_parts(lines: shapely.Geometry) -> list[np.ndarray]:
    """Return the points of each line, after rejoining shapely's cuts at self-intersections."""
    parts: list[np.ndarray] = []
    for points in map(shapely.get_coordinates, shapely.get_parts(lines)):
        if parts and len(points) and (parts[-1][-1] == points[0]).all():
            parts[-1] = np.concatenate([parts[-1], points[1:]])
        elif len(points):
            parts.append(points)
    return parts
