"""Line correspondence between two sketches, for morphing."""

import numpy as np
import scipy

from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.geometry import (
    QUICKDRAW_TOLERANCE,
    compute_arc_lengths,
    compute_stroke_length,
    interpolate_points,
    resample_stroke,
    simplify_to_tolerance,
    to_complex,
)
from sketchknitter.sketch import Sketch

_SAMPLE_COUNT = 32  # per line
_MAX_LINES = 60  # per sketch, longest first
_MAX_LOOP_GAP = 0.06  # between a loop's ends, as a fraction of its length
_SPACING = 0.03 * ENCODED_SIDE
_VANISHING_COST = 0.22 * ENCODED_SIDE  # for a line to appear or vanish, as an equivalent displacement


def match_lines(first: Sketch, last: Sketch) -> tuple[Sketch, Sketch]:
    """Return both sketches, of side `SIDE`, with corresponding strokes and points. Unmatched lines pair with a dot."""
    simplified = [simplify_to_tolerance(sketch, QUICKDRAW_TOLERANCE * ENCODED_SIDE / 8) for sketch in (first, last)]
    sources, targets = (sorted(sketch.strokes, key=compute_stroke_length, reverse=True) for sketch in simplified)
    pairs = _assign_lines(sources[:_MAX_LINES], targets[:_MAX_LINES])
    lines = [_resample_pair(sources[i], _orient_line(sources[i], targets[j])) for i, j in pairs.items()]
    lines += [(line, _collapse_line(line)) for index, line in enumerate(sources) if index not in pairs]
    lines += [(_collapse_line(line), line) for index, line in enumerate(targets) if index not in pairs.values()]
    starts, stops = zip(*lines, strict=True)
    return Sketch(starts), Sketch(stops)


def _assign_lines(sources: list[np.ndarray], targets: list[np.ndarray]) -> dict[int, int]:
    """Return the assignment of `sources` to `targets`, by index, that minimizes length-weighted displacement."""
    points = np.stack([resample_stroke(line, _SAMPLE_COUNT) for line in sources])
    distances = np.column_stack([_compute_distances(points, _list_traversals(line)).min(1) for line in targets])
    source_lengths = np.array([compute_stroke_length(line) for line in sources])
    target_lengths = np.array([compute_stroke_length(line) for line in targets])
    gains = (source_lengths[:, None] + target_lengths + QUICKDRAW_TOLERANCE) * (2 * _VANISHING_COST - distances)
    shorter, longer = np.minimum.outer(source_lengths, target_lengths), np.maximum.outer(source_lengths, target_lengths)
    gains *= np.sqrt((shorter + QUICKDRAW_TOLERANCE) / (longer + QUICKDRAW_TOLERANCE))
    rows, columns = scipy.optimize.linear_sum_assignment(gains.clip(0), maximize=True)
    return {row: column for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if gains[row, column] > 0}


def _is_loop(line: np.ndarray) -> bool:
    return bool(np.hypot(*(line[0] - line[-1])) < _MAX_LOOP_GAP * compute_stroke_length(line))


def _is_clockwise(loop: np.ndarray) -> bool:
    points = to_complex(loop)
    return bool((points.conj() * np.roll(points, -1)).imag.sum() > 0)


def _list_traversals(line: np.ndarray) -> np.ndarray:
    """Return samples (traversals, points, 2) of `line` in both directions and, for a loop, from each start point."""
    points = resample_stroke(line, _SAMPLE_COUNT)
    starts = np.arange(_SAMPLE_COUNT - 1 if _is_loop(line) else 1)[:, None]
    forwards = points[(starts + np.arange(_SAMPLE_COUNT)) % (_SAMPLE_COUNT - 1)] if len(starts) > 1 else points[None]
    return np.concatenate([forwards, forwards[:, ::-1]])


def _compute_distances(lines: np.ndarray, traversals: np.ndarray) -> np.ndarray:
    return np.linalg.norm(lines[:, None] - traversals, axis=-1).mean(-1)


def _orient_line(reference: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Return `line` with the direction and start point that best match `reference`."""
    traversals = _list_traversals(line)
    samples = resample_stroke(reference, _SAMPLE_COUNT)[None]
    distances = _compute_distances(samples, traversals).reshape(2, -1)  # (directions, starts)
    if _is_loop(reference) and _is_loop(line):  # opposite windings would collapse halfway through the morph
        distances[int(_is_clockwise(reference) == _is_clockwise(line))] = np.inf
    backwards, start = divmod(int(distances.argmin()), distances.shape[1])
    if start:
        positions = compute_arc_lengths(line)
        position = start / (_SAMPLE_COUNT - 1) * positions[-1]
        cut, point = positions.searchsorted(position), interpolate_points(np.array([position]), positions, line)
        line = np.concatenate([point, line[cut:], line[:cut], point])
    return line[::-1] if backwards else line


def _resample_pair(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Resample both lines at the union of their vertices' arc fractions, plus enough points for blends to curve."""
    positions = [compute_arc_lengths(line) for line in (source, target)]
    source_knots, target_knots = (arc / (arc[-1] or 1) for arc in positions)
    uniform = np.linspace(0, 1, 2 + int(max(arc[-1] for arc in positions) / _SPACING))
    fractions = np.unique(np.concatenate([source_knots, target_knots, uniform]).round(6))
    return interpolate_points(fractions, source_knots, source), interpolate_points(fractions, target_knots, target)


def _collapse_line(line: np.ndarray) -> np.ndarray:
    return np.tile(resample_stroke(line, 3)[1], (len(line), 1))
