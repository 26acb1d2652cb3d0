"""Normalize saved strokes so that each drawn line is exactly one stroke. Sizes are fractions of the longest side."""

import math

import numpy as np
import scipy
import shapely

from sketchknitter.editing.config import LINES, PAGE
from sketchknitter.geometry import compute_arc_lengths, compute_stroke_length, compute_stroke_lengths, resample_stroke
from sketchknitter.sketch import Sketch

_OUTLINE_POINTS = 160


def normalize_lines(sketch: Sketch) -> Sketch:
    """Return `sketch` with pen outlines reduced to centre lines, duplicates removed and touching strokes joined."""
    _, side = sketch.compute_bounds()
    strokes = sketch.strokes
    longest_first = np.argsort(-compute_stroke_lengths(sketch))[: PAGE.max_doodle_lines]  # each takes a millisecond
    pen_width = 0.0
    for index in longest_first:
        strokes[index], width = _extract_centre_line(strokes[index], side, pen_width)
        pen_width = max(pen_width, width)
    return Sketch(_join_strokes(_remove_duplicates(strokes, side), side))


def is_closed(stroke: np.ndarray, side: float) -> bool:
    return len(stroke) > 3 and np.hypot(*(stroke[0] - stroke[-1])) < LINES.join_distance * side


def _extract_centre_line(stroke: np.ndarray, side: float, pen_width: float) -> tuple[np.ndarray, float]:
    """Return (centre line, width) if `stroke` is the outline of a thin line, otherwise (`stroke`, 0).

    An outline that is no wider than `pen_width`, which longer ones have shown, may be half as long.
    """
    if not is_closed(stroke, side):
        return stroke, 0
    length = compute_stroke_length(stroke) / 2
    width = shapely.Polygon(stroke).area / (length or 1)
    min_ratio = LINES.min_pen_ratio / (2 if width <= pen_width else 1)
    if not 0 < width < min(LINES.max_pen_width * side, length / min_ratio):
        return stroke, 0

    # Folded at one of its tips, the outline's two halves lie side by side.
    ring = resample_stroke(stroke, _OUTLINE_POINTS + 1)[:-1]
    tips, steps = np.arange(_OUTLINE_POINTS // 2)[:, None], np.arange(_OUTLINE_POINTS // 2 + 1)
    forwards, backwards = ring[(tips + steps) % _OUTLINE_POINTS], ring[tips - steps]
    tip = np.linalg.norm(forwards - backwards, axis=-1).mean(1).argmin()
    chords = shapely.shortest_line(shapely.points(forwards[tip]), shapely.LineString(backwards[tip]))
    if shapely.length(chords).max() > 2 * width:
        return stroke, 0
    middle = shapely.get_coordinates(shapely.centroid(chords))
    positions = compute_arc_lengths(middle)
    return middle[(width / 2 < positions) & (positions < positions[-1] - width / 2)], width  # without the pen's caps


def _remove_duplicates(strokes: list[np.ndarray], side: float) -> list[np.ndarray]:
    """Drop strokes that repeat the previous one: whiteboards draw each line twice, and a closed outline has 2 rings."""
    kept = strokes[:1]
    for stroke in strokes[1:]:
        if not _is_duplicate(kept[-1], stroke, side):
            kept.append(stroke)
    return kept


def _is_duplicate(first: np.ndarray, second: np.ndarray, side: float) -> bool:
    limit = LINES.max_duplicate_distance * side
    same_box = max(np.abs(first.min(0) - second.min(0)).max(), np.abs(first.max(0) - second.max(0)).max()) < limit
    if not same_box or min(len(first), len(second)) < 2:
        return False
    turns_back = np.hypot(*(first[-1] - second[0])) < LINES.join_distance * side and not is_closed(first, side)
    distance = shapely.hausdorff_distance(shapely.LineString(first), shapely.LineString(second))
    return not turns_back and distance < min(limit, compute_stroke_length(first) / LINES.min_duplicate_ratio)


def _join_strokes(strokes: list[np.ndarray], side: float) -> list[np.ndarray]:
    """Return each chain of touching strokes as one stroke, with the list position and direction of its first."""
    links = _link_ends(strokes, side)
    lines, used = [], set()
    for first, stroke in enumerate(strokes):
        if first in used:
            continue
        used.add(first)
        suffix: list[np.ndarray] = []
        prefix: list[np.ndarray] = []
        for end, pieces in ((2 * first + 1, suffix), (2 * first, prefix)):
            while end in links and links[end] // 2 not in used:
                index, is_last_point = divmod(links[end], 2)
                used.add(index)
                piece = strokes[index][::-1] if is_last_point else strokes[index]
                pieces.append(piece[1:])
                end = 2 * index + 1 - is_last_point  # the piece's other end
        lines.append(np.concatenate([*(piece[::-1] for piece in reversed(prefix)), stroke, *suffix]))
    return lines


def _link_ends(strokes: list[np.ndarray], side: float) -> dict[int, int]:
    """Return a symmetric map between joined ends, where stroke `i` has the ends `2 * i` and `2 * i + 1`.

    Consecutive strokes join if they touch, until the chain closes. Other ends join only where exactly two meet.
    """
    ends = np.array([point for stroke in strokes for point in stroke[[0, -1]]])
    radius = LINES.join_distance * side
    free = np.repeat([len(stroke) > 1 for stroke in strokes], 2)  # a dot joins nothing
    pairs, start = [], 0  # the first end of the chain so far
    for end in range(1, len(ends), 2):
        if free[end] and math.dist(ends[end], ends[start]) < radius < compute_stroke_length(strokes[end // 2]):
            free[[start, end]] = False
        elif end + 1 < len(ends) and free[end] and free[end + 1] and math.dist(ends[end], ends[end + 1]) < radius:
            pairs.append((end, end + 1))
            free[[end, end + 1]] = False
            continue
        start = end + 1

    remaining = np.flatnonzero(free)
    if len(remaining):
        _, nearest = scipy.spatial.KDTree(ends[remaining]).query(ends[remaining], 3, distance_upper_bound=radius)
        is_pair = (nearest < len(remaining)).sum(1) == 2
        pairs += [(first, second) for first, second in remaining[nearest[is_pair, :2]].tolist()]
    return {end: other for pair in pairs for end, other in (pair, pair[::-1])}
