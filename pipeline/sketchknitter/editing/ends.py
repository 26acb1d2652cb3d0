"""The ends of lines: which are loose, and where they were going. Line `i` has the ends `2 * i` and `2 * i + 1`."""

from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.editing.config import HEAL, LINES
from sketchknitter.geometry import build_segments, compute_arc_lengths, densify_sketch, interpolate_points, to_complex
from sketchknitter.sketch import Sketch

_SAMPLE_COUNT = 9  # along each span
_MAX_SEGMENT = 0.05  # long diagonal segments are split, because their boxes would make the search quadratic


class LineEnds(NamedTuple):
    """Arrays (2 * lines,), and the sketch's longest side. `points` and `headings` are complex."""

    points: np.ndarray
    headings: np.ndarray  # outward unit vectors, or 0 for a dot
    curvatures: np.ndarray  # the outward turn per length
    lengths: np.ndarray  # of the end's line, at most the perimeter of its box, so that a scribble counts as short
    side: float


def find_loose_ends(lines: Sketch, clearance: float = LINES.contact_distance) -> np.ndarray:
    """Return a mask (2 * lines,) of the ends with no other line, or distant part of their own, within `clearance`."""
    _, side = lines.compute_bounds()
    lines, _ = densify_sketch(lines, _MAX_SEGMENT * side)
    ends = lines.get_end_indices().ravel()
    starts = np.flatnonzero(~lines.lifts)
    ink = shapely.linestrings(build_segments(lines)[starts])
    end, segment = shapely.STRtree(ink).query(shapely.points(lines.points[ends]), "dwithin", clearance * side)

    # The arc length from the end to the segment, plus `side` for each pen lift.
    arc = compute_arc_lengths(lines.points) + side * np.append(0, lines.lifts[:-1]).cumsum()
    end_arc = arc[ends[end]]
    to_start, to_stop = (abs(arc[starts[segment] + step] - end_arc) for step in (0, 1))
    path_distance = np.minimum(to_start, to_stop)
    is_loose = np.ones(len(ends), dtype=bool)
    is_loose[end[path_distance > 4 * max(clearance, LINES.contact_distance) * side]] = False
    return is_loose


def measure_ends(lines: Sketch) -> LineEnds:
    """Return the line or circular arc that best fits each end, over the longest span that it fits well."""
    _, side = lines.compute_bounds()
    arc, indices = compute_arc_lengths(lines.points), lines.get_end_indices()
    lengths = np.diff(arc[indices]).repeat(2)
    spans = np.minimum(lengths[:, None], np.array(HEAL.heading_spans) * side)  # (ends, spans)
    inwards = np.tile([1, -1], len(indices))[:, None] * spans
    queries = arc[indices].reshape(-1, 1, 1) + inwards[..., None] * np.linspace(1, 0, _SAMPLE_COUNT)
    samples = to_complex(interpolate_points(queries.ravel(), arc, lines.points)).reshape(queries.shape)

    angles, turns, residuals = _fit_arcs(samples)
    spans = spans.clip(1e-9 * side)
    scores = (residuals + HEAL.heading_noise * side) / spans
    best = np.arange(len(spans)), scores.argmin(1)
    headings = np.exp(1j * angles[best]) * (lengths > HEAL.min_gap * side)
    sizes = np.maximum.reduceat(lines.points, indices[:, 0]) - np.minimum.reduceat(lines.points, indices[:, 0])
    lengths = np.minimum(lengths, 2 * sizes.sum(1).repeat(2))
    return LineEnds(to_complex(lines.points[indices.ravel()]), headings, turns[best] / spans[best], lengths, side)


def _fit_arcs(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (final angle, total turn, largest residual) of the arc through complex `samples` (..., count).

    The turn is 0 unless an arc fits clearly better than a straight line, since tremor alone gives some curvature.
    """
    steps = np.diff(samples)
    angles = np.unwrap(np.angle(steps))
    times = (np.arange(steps.shape[-1]) + 0.5) / steps.shape[-1] - 0.5
    mean_angles = angles.mean(-1)
    turns = angles @ times / (times @ times)

    def compute_residuals(turn: np.ndarray) -> np.ndarray:
        fitted = mean_angles[..., None] + turn[..., None] * times
        errors = (abs(steps) * np.exp(1j * fitted) - steps).cumsum(-1)
        return abs(errors - errors.mean(-1, keepdims=True)).max(-1)

    arc_residuals, line_residuals = compute_residuals(turns), compute_residuals(0 * turns)
    is_curved = arc_residuals < 0.5 * line_residuals
    turns = turns * is_curved
    return mean_angles + turns / 2, turns, np.where(is_curved, arc_residuals, line_residuals)
