"""How a drawing's lines were made: with an editor's tools, or as the polylines of the training data."""

import numpy as np
import shapely

from sketchknitter.editing.config import LINES
from sketchknitter.geometry import (
    QUICKDRAW_TOLERANCE,
    compute_segment_lengths,
    compute_stroke_indices,
    compute_stroke_lengths,
    simplify_to_tolerance,
    to_complex,
    to_linestrings,
)
from sketchknitter.sketch import Sketch

_MAX_POLYGON_SIDES = 14
_MAX_CURVE_TURN = np.radians(24)
_MIN_LINE_LENGTH = 0.3  # as a fraction of the side; a shorter line has short segments in any sketch


def is_drafted(sketch: Sketch) -> bool:
    """Return whether most ink is too exact for a hand: axis-aligned, of equal lengths, polygons or uniform curves."""
    sketch = simplify_to_tolerance(sketch.fit_to_side(1), LINES.exact_tolerance / 40)
    steps = np.diff(to_complex(sketch.points))
    is_drawn = ~sketch.lifts[:-1]
    lengths = np.abs(steps) * is_drawn
    if not lengths.any():
        return False

    is_axis_aligned = np.minimum(np.abs(steps.real), np.abs(steps.imag)) < LINES.exact_tolerance
    order = lengths.argsort()
    has_equal = np.zeros(len(steps), dtype=bool)
    equal = np.diff(lengths[order]) < LINES.exact_tolerance
    has_equal[order] = np.append(equal, False) | np.append(False, equal)
    firsts, lasts = sketch.get_stroke_ends()
    is_polygon = (sketch.points[firsts] == sketch.points[lasts]).all(1) & (lasts - firsts < _MAX_POLYGON_SIDES)
    is_regular = is_axis_aligned | has_equal | is_polygon[compute_stroke_indices(sketch)[:-1]]
    is_straight = (lengths > LINES.min_polyline_segment) & is_regular

    # Along a uniform curve, each turn is small and close to the previous one.
    turns = np.where(is_drawn[1:] & is_drawn[:-1], np.angle(steps[1:] * steps[:-1].conj()), np.nan)
    before, after = np.append(np.nan, turns), np.append(turns, np.nan)
    is_uniform = (np.abs(before) < _MAX_CURVE_TURN) & (np.abs(after - before) < 0.15 * np.abs(after + before) + 1e-3)
    return bool(lengths[is_straight | is_uniform].sum() > LINES.min_exact_fraction * lengths.sum())


def is_polyline(sketch: Sketch) -> bool:
    """Return whether the lines are straight between corners, like the training data, whatever their point density."""
    _, side = sketch.compute_bounds()
    is_short = compute_segment_lengths(sketch.points) < LINES.dense_segment * side
    firsts, lasts = sketch.get_stroke_ends()
    short_counts = np.add.reduceat(np.append(is_short, False) & ~sketch.lifts, firsts)
    is_dense = (lasts - firsts > 3) & (2 * short_counts > lasts - firsts)
    if not (is_dense & (compute_stroke_lengths(sketch) > _MIN_LINE_LENGTH * side)).any():
        return True
    fine = simplify_to_tolerance(sketch, QUICKDRAW_TOLERANCE / 3 * side)
    coarse = simplify_to_tolerance(sketch, QUICKDRAW_TOLERANCE * side)
    lengths = compute_segment_lengths(fine.points)[~fine.lifts[:-1]]
    return bool(len(fine.points) < 1.4 * len(coarse.points) and np.median(lengths) > LINES.min_polyline_segment * side)


def find_convex_rings(sketch: Sketch) -> np.ndarray:
    """Return a mask (strokes,) of the closed strokes that are their own convex hull, which no hand draws."""
    lines = to_linestrings(sketch)
    is_convex = shapely.is_closed(lines)
    rings = lines[is_convex]
    is_convex[is_convex] = abs(
        shapely.length(shapely.convex_hull(rings)) - shapely.length(rings)
    ) < 1e-6 * shapely.length(rings)
    return is_convex
