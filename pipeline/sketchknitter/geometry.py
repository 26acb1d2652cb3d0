"""Geometry on sketches and strokes: measurement, normalization, simplification, subdivision and curve fitting.

See also `Sketch.compute_bounds` and `Sketch.fit_to_side`.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

from sketchknitter.sketch import Sketch

QUICKDRAW_TOLERANCE = 2 / 255  # the tolerance that Quick, Draw! was simplified to, as a fraction of the side
_DENSE_KEPT_FRACTION = 0.7  # a sketch that keeps less of its points at that tolerance was not yet simplified

_CORNER_THRESHOLD = 0.15  # above this, the squared turn times the longer segment's fraction of the side makes a corner
_MAX_SMOOTH_TURN = math.radians(115)  # a sharper turn is a corner however short its segments are
_MAX_BEND_SPAN = 1.5  # a bend spreads over at most this many times its shorter segment
_MAX_HANDLE_OFFSET = 0.015  # how far a handle may lie from its segment, as a fraction of the side


# Measurement and normalization


def compute_segment_lengths(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the distances (n - 1,) between consecutive `points` (n, 2)."""
    dx, dy = (points[1:] - points[:-1]).T
    return np.hypot(dx, dy)


def compute_stroke_length(stroke: NDArray[np.float64]) -> float:
    return float(compute_segment_lengths(stroke).sum())


def compute_arc_lengths(stroke: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the cumulative arc length (n,) at each point of `stroke` (n, 2)."""
    positions = np.zeros(len(stroke))
    compute_segment_lengths(stroke).cumsum(out=positions[1:])
    return positions


def interpolate_points(queries: np.ndarray, positions: np.ndarray, points: np.ndarray) -> NDArray[np.float64]:
    """Return the points (len(queries), 2) at `queries`, along `points` (n, 2) with increasing `positions` (n,)."""
    return np.column_stack([np.interp(queries, positions, column) for column in points.T])


def resample_stroke(stroke: NDArray[np.float64], point_count: int) -> NDArray[np.float64]:
    """Return (point_count, 2) points that are evenly spaced along `stroke`, including both ends."""
    positions = compute_arc_lengths(stroke)
    return interpolate_points(np.linspace(0, positions[-1], point_count), positions, stroke)


def compute_stroke_lengths(sketch: Sketch) -> NDArray[np.float64]:
    """Return the arc length (strokes,) of each stroke."""
    starts, stops = compute_arc_lengths(sketch.points)[sketch.get_end_indices()].T
    return stops - starts


def resample_strokes(sketch: Sketch, counts: np.ndarray) -> NDArray[np.float64]:
    """Return the concatenated points (counts.sum(), 2) of all strokes, with stroke i resampled to `counts[i]`."""
    positions = compute_arc_lengths(sketch.points)
    starts, stops = positions[sketch.get_end_indices()].T
    spacings = (stops - starts) / np.maximum(counts - 1, 1)
    stroke_indices = np.arange(len(counts)).repeat(counts)
    first_indices = counts.cumsum() - counts
    index_in_stroke = np.arange(len(stroke_indices)) - first_indices[stroke_indices]
    queries = starts[stroke_indices] + index_in_stroke * spacings[stroke_indices]
    return interpolate_points(queries, positions, sketch.points)


def to_complex(points: np.ndarray) -> np.ndarray:
    """Return `points` (..., 2) as complex numbers (...)."""
    return points[..., 0] + 1j * points[..., 1]


def to_pairs(points: np.ndarray) -> NDArray[np.float64]:
    """Return complex `points` (...) as coordinates (..., 2)."""
    return np.stack([points.real, points.imag], -1)


def compute_stroke_indices(sketch: Sketch) -> np.ndarray:
    """Return the stroke index (n,) of each point."""
    return sketch.lifts.cumsum() - sketch.lifts


def is_dot(sketch: Sketch) -> np.ndarray:
    """Return a mask (n,) of the points that are single-point strokes."""
    return sketch.lifts & np.roll(sketch.lifts, 1)


def build_segments(sketch: Sketch) -> np.ndarray:
    """Return the segment (n, 2, 2) that starts at each point. That of a stroke's last point has zero length."""
    starts = np.arange(len(sketch.points))
    ends = np.where(sketch.lifts, starts, starts + 1)
    return sketch.points[np.column_stack([starts, ends])]


def rotate_points(points: NDArray[np.float64], angle: float) -> NDArray[np.float64]:
    """Return `points` (n, 2) rotated clockwise on the page by `angle` radians, about their bounding box's centre."""
    centre, _ = Sketch([points]).compute_bounds()
    cos, sin = np.cos(angle), np.sin(angle)
    return (points - centre) @ np.array([(cos, sin), (-sin, cos)]) + centre


def normalize_sketches(sketches: Sequence[Sketch]) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.intp]]:
    """Return concatenated (points, lifts, sketch_indices), with each sketch normalized as by `fit_to_side(1)`."""
    counts = np.array([len(sketch.points) for sketch in sketches])
    first_indices = counts.cumsum() - counts
    sketch_indices = np.repeat(np.arange(len(sketches)), counts)
    points = np.concatenate([sketch.points for sketch in sketches])
    lifts = np.concatenate([sketch.lifts for sketch in sketches])
    low = np.minimum.reduceat(points, first_indices)  # (sketches, 2)
    high = np.maximum.reduceat(points, first_indices)
    centre = (low + high) / 2
    side = (high - low).max(1, keepdims=True)
    side[side == 0] = 1  # a dot
    return (points - centre[sketch_indices]) / side[sketch_indices], lifts, sketch_indices


def fit_to_corner(points: NDArray[np.float64], side: float) -> NDArray[np.float64]:
    """Return `points` (n, 2) translated so that each axis starts at 0, and scaled to a longest side of `side`."""
    points = points - points.min(0)
    return points * (side / (points.max() or 1.0))


# Simplification


def simplify_to_limit(sketch: Sketch, max_points: int) -> Sketch:
    """Return `sketch` with at most `max_points` points, by Douglas-Peucker at the smallest tolerance that fits.

    If the endpoints alone exceed `max_points`, strokes are first joined across their shortest gaps.
    """
    if len(sketch.points) <= max_points:
        return sketch
    if 2 * sketch.lifts.sum() > max_points:
        sketch = _join_strokes(sketch, stroke_count=max(max_points // 3, 1))
    lines = to_linestrings(sketch)
    _, side = sketch.compute_bounds()
    fine, coarse = 0.0, 2 * side
    for _ in range(16):  # a bisection, in which `coarse` always fits
        middle = (fine + coarse) / 2
        simplified = shapely.simplify(lines, middle, preserve_topology=False)
        if shapely.count_coordinates(simplified) <= max_points:
            coarse = middle
        else:
            fine = middle
    return simplify_to_tolerance(sketch, coarse)


def _join_strokes(sketch: Sketch, stroke_count: int) -> Sketch:
    """Return `sketch` with `stroke_count` strokes, by joining consecutive strokes across the shortest gaps."""
    gap_indices = np.flatnonzero(sketch.lifts)[:-1]  # the point before each gap
    shortest_first = gap_indices[compute_segment_lengths(sketch.points)[gap_indices].argsort(kind="stable")]
    lifts = sketch.lifts.copy()
    lifts[shortest_first[: len(gap_indices) + 1 - stroke_count]] = False
    return Sketch.from_points(sketch.points, lifts, sketch.category)


def simplify_like_quickdraw(sketch: Sketch, tolerance: float = QUICKDRAW_TOLERANCE) -> Sketch:
    """Return `sketch` simplified as Quick, Draw! was. `tolerance` is a fraction of the longest side.

    A sketch that is already sparse loses only its collinear points.
    """
    _, side = sketch.compute_bounds()
    simplified = simplify_to_tolerance(sketch, tolerance * side)
    if len(simplified.points) < _DENSE_KEPT_FRACTION * len(sketch.points):
        return simplified
    return simplify_to_tolerance(sketch, QUICKDRAW_TOLERANCE * side / 10)


def simplify_to_tolerance(sketch: Sketch, tolerance: float) -> Sketch:
    """Return `sketch` simplified by Douglas-Peucker to within `tolerance`. Every stroke keeps its endpoints."""
    lines = shapely.simplify(to_linestrings(sketch), tolerance, preserve_topology=False)
    points, stroke_index = shapely.get_coordinates(lines, return_index=True)
    lifts = np.diff(stroke_index, append=-1) != 0
    differs_from_next = np.diff(points, axis=0, append=0).any(1)
    is_kept = lifts | differs_from_next  # a dot is one point again
    return Sketch.from_points(points[is_kept], lifts[is_kept], sketch.category)


def to_linestrings(sketch: Sketch) -> np.ndarray:
    """Return an array (strokes,) of shapely LineStrings."""
    repeats = 1 + is_dot(sketch)  # shapely needs two points for a line
    return shapely.linestrings(sketch.points.repeat(repeats, 0), indices=compute_stroke_indices(sketch).repeat(repeats))


# Subdivision


def densify_sketch(sketch: Sketch, spacing: float) -> tuple[Sketch, np.ndarray]:
    """Return (`sketch` with segments no longer than `spacing`, the original point index that each point follows)."""
    vectors = np.zeros_like(sketch.points)
    vectors[:-1] = (sketch.points[1:] - sketch.points[:-1]) * ~sketch.lifts[:-1, None]
    piece_counts = (np.hypot(*vectors.T) // spacing).astype(int) + 1
    source_indices = np.arange(len(vectors)).repeat(piece_counts)
    remaining_pieces = piece_counts.cumsum()[source_indices] - np.arange(len(source_indices))
    fraction = 1 - remaining_pieces / piece_counts[source_indices]
    points = sketch.points[source_indices] + vectors[source_indices] * fraction[:, None]
    return Sketch.from_points(points, sketch.lifts[source_indices], sketch.category), source_indices


def subdivide_rows(rows: np.ndarray, length: int) -> np.ndarray:
    """Return the same strokes as `length` rows of (x, y, pen), by splitting the longest segments of `rows`.

    The pen is 1 where it lifts, and otherwise -1. Any further columns are interpolated like x and y.
    """
    added_count = length - len(rows)
    if not added_count:
        return rows
    pen_is_down = rows[:-1, 2:3] < 0
    vectors = np.zeros_like(rows)  # from each point to the next in its stroke
    vectors[:-1] = (rows[1:] - rows[:-1]) * pen_is_down

    # A segment's priority for a kth new point is its length over k. The highest priorities are selected.
    priorities = np.hypot(vectors[:, :1], vectors[:, 1:2]) / np.arange(1, added_count + 1)  # (points, added_count)
    selected = (-priorities).argpartition(added_count - 1, axis=None)[:added_count]
    piece_counts = 1 + np.bincount(selected // added_count, minlength=len(rows))  # of each segment

    segment_indices = np.arange(len(rows)).repeat(piece_counts)
    stops = piece_counts.cumsum()
    fraction = 1 - (stops[segment_indices] - np.arange(length)) / piece_counts[segment_indices]
    result = rows[segment_indices] + vectors[segment_indices] * fraction[:, None]
    result[:, 2] = -1  # a dot that was repeated stays one stroke
    result[stops - 1, 2] = rows[:, 2]
    return result


# Curves


def compute_bezier_points(stroke: np.ndarray, side: float) -> np.ndarray:
    """Return a smooth curve through `stroke`: the first point, then two handles and an endpoint per cubic Bézier.

    `side` is the longest side of the whole drawing. With fewer than two different points, there is no segment.
    The demo's `page/curves.js` does the same in the browser.

    Drawings are simplified to within about 1% of their side, so a curve has short segments wherever it turns fast.
    A turn beside a long segment was therefore a corner, and the same turn between short ones was round.
    """
    points = to_complex(stroke)
    is_new = np.append(True, np.diff(points) != 0)
    points = points[is_new]
    if len(points) == 1:
        return stroke[:1]
    vectors = np.diff(points)

    # The segments before and after each point. An open stroke's ends bend as the points next to them do.
    before = np.append(vectors[-1], vectors)
    after = np.append(vectors, vectors[0])
    if points[0] != points[-1] and len(vectors) > 1:
        before[[0, -1]] = before[[1, -2]]
        after[[0, -1]] = after[[1, -2]]
    turns = np.angle(after / before)
    lengths = np.abs([before, after])
    is_corner = (turns**2 * lengths.max(0) > _CORNER_THRESHOLD * side) | (np.abs(turns) > _MAX_SMOOTH_TURN)
    turns[is_corner] = 0
    max_spans = _MAX_BEND_SPAN * lengths.min(0)

    start_handles = points[:-1] + _compute_handles(vectors, -turns[:-1] / 2, max_spans[:-1], side)
    end_handles = points[1:] - _compute_handles(vectors, turns[1:] / 2, max_spans[1:], side)
    curve = np.append(points[0], np.column_stack([start_handles, end_handles, points[1:]]))
    return to_pairs(curve)


def _compute_handles(vectors: np.ndarray, angles: np.ndarray, max_spans: np.ndarray, side: float) -> np.ndarray:
    """Return complex handle offsets at `angles` to `vectors`: a circular arc's, limited so long lines stay straight."""
    sizes = np.minimum(np.abs(vectors), max_spans) / (3 * np.cos(angles / 2) ** 2)
    offsets = sizes * np.abs(np.sin(angles))
    sizes /= np.maximum(1, offsets / (_MAX_HANDLE_OFFSET * side))
    return sizes * np.exp(1j * (np.angle(vectors) + angles))
