"""Gaps that geometry alone can close, by extrapolating two ends to a smooth join or a corner."""

import math
from typing import NamedTuple

import numpy as np
import scipy
import shapely

from sketchknitter.editing.config import HEAL, LINES
from sketchknitter.editing.ends import LineEnds
from sketchknitter.geometry import compute_stroke_length, resample_stroke, to_complex, to_linestrings, to_pairs
from sketchknitter.sketch import Sketch

_NEIGHBOUR_COUNT = 16  # ends that each end may join, which keeps the search linear
_MAX_CANDIDATES = 600  # the best pairs, of which each costs a search for crossings
_CURVE_TIMES = np.linspace(0, 1, 13)


class Gap(NamedTuple):
    """The indices of the one or two ends that `stroke` continues."""

    ends: tuple[int, ...]
    stroke: np.ndarray
    is_straight: bool = False  # whether both ends belong to long straight lines
    is_evident: bool = True  # whether it is tiny, or lies on the course of both lines


class _Pairs(NamedTuple):
    """Arrays (pairs,) of ends that may be joined. `corners` are complex, and NaN for a smooth join."""

    first: np.ndarray
    second: np.ndarray
    corners: np.ndarray
    costs: np.ndarray
    is_evident: np.ndarray


def find_gaps(lines: Sketch, ends: LineEnds, is_loose: np.ndarray, strict: bool = False) -> list[Gap]:
    """Return the gaps between the ends in the mask `is_loose`, best first: one per end at most, none crossing ink.

    If `strict`, a gap must be small relative to its lines, and lie on the course of both.
    """
    usable = np.flatnonzero(is_loose & (ends.headings != 0))
    if len(usable) < 2:
        return []
    neighbours, ink = _list_neighbours(ends, usable), shapely.STRtree(to_linestrings(lines))
    gaps: list[Gap] = []
    is_used = np.zeros(len(is_loose), dtype=bool)
    for _ in range(1 if strict else 2):  # a piece between two gaps is anchored once one of them is closed
        is_anchored = (is_used | ~is_loose).reshape(-1, 2)[:, ::-1].ravel() & (not strict)
        pairs = _score_pairs(ends, neighbours[:, ~is_used[neighbours].any(0)], is_anchored, strict)
        for index in pairs.costs.argsort(kind="stable")[: min(_MAX_CANDIDATES, np.isfinite(pairs.costs).sum())]:
            pair = [int(pairs.first[index]), int(pairs.second[index])]
            if not is_used[pair].any():
                stroke = _build_bridge(ends, pair, pairs.corners[index])
                if not _crosses_ink(stroke, ink, ends.side):
                    is_long = ends.lengths[pair].min() > HEAL.heading_spans[0] * ends.side
                    is_straight = bool(is_long and not ends.curvatures[pair].any())
                    gaps.append(Gap(tuple(pair), stroke, is_straight, bool(pairs.is_evident[index])))
                    is_used[pair] = True
    return gaps


def find_junctions(ends: LineEnds, is_free: np.ndarray, gaps: list[Gap]) -> list[Gap]:
    """Return a stroke from each end in `is_free` that points at one of `gaps`, as where a junction was erased."""
    if not gaps:
        return []
    samples = to_complex(np.stack([resample_stroke(gap.stroke, 33) for gap in gaps]))
    targets, reaches = samples.ravel(), 0.7 * abs(np.diff(samples)).sum(1).repeat(samples.shape[1])
    tree, junctions = scipy.spatial.KDTree(to_pairs(targets)), []
    for end in np.flatnonzero(is_free & (ends.headings != 0)).tolist():
        start = ends.points[end]
        _, near = tree.query((start.real, start.imag), min(len(targets), 3 * samples.shape[1]))
        offsets = (targets[near] - start) * ends.headings[end].conj()
        is_reached = (abs(offsets) < reaches[near]) & (abs(np.angle(offsets)) < HEAL.max_deviation / 2)
        if is_reached.any():
            best = np.where(is_reached, abs(offsets.imag) + 0.05 * offsets.real, np.inf).argmin()
            junctions.append(Gap((end,), to_pairs(np.array([start, targets[near[best]]]))))
    return junctions


def find_dashes(ends: LineEnds, gaps: list[Gap]) -> np.ndarray:
    """Return a mask (2 * lines,) of the ends of dashes: three or more nearly straight lines, evenly spaced."""
    other = np.full(len(ends.points), -1)
    for gap in gaps:
        if compute_stroke_length(gap.stroke) < 1.1 * math.dist(*gap.stroke[[0, -1]]):
            other[list(gap.ends)] = gap.ends[::-1]
    spaces = abs(ends.points - ends.points[other]).reshape(-1, 2)
    chords = abs(np.diff(ends.points.reshape(-1, 2)))[:, 0]
    neighbours, lengths = other.reshape(-1, 2), ends.lengths[::2]
    all_lengths = np.column_stack([lengths, ends.lengths[neighbours]])
    is_dash = (neighbours >= 0).all(1) & (chords > 0.9 * lengths)
    is_dash &= spaces.min(1) > HEAL.min_dash_space * lengths
    for sizes in (spaces, all_lengths):
        is_dash &= sizes.max(1) < HEAL.max_dash_ratio * sizes.min(1)
    is_dash[neighbours[is_dash] // 2] = True
    return is_dash.repeat(2)


def _list_neighbours(ends: LineEnds, usable: np.ndarray) -> np.ndarray:
    """Return the distinct pairs (2, pairs) of `usable` ends that are among each other's nearest."""
    points, count = to_pairs(ends.points[usable]), min(_NEIGHBOUR_COUNT, len(usable))
    _, nearest = scipy.spatial.KDTree(points).query(points, count)
    first, second = np.sort([np.arange(len(usable)).repeat(count), nearest.ravel()], axis=0)
    return usable[np.array(np.divmod(np.unique((first * len(usable) + second)[first < second]), len(usable)))]


def _score_pairs(ends: LineEnds, both: np.ndarray, is_anchored: np.ndarray, strict: bool) -> _Pairs:
    """Return how the ends in `both` (2, pairs) join, at a cost of their penalized length, or infinity for no gap."""
    chords = ends.points[both[::-1]] - ends.points[both]
    widths, curvatures = abs(chords[0]), ends.curvatures[both]
    angles = np.angle(chords * ends.headings[both].conj())  # from each heading to the other end
    deviations = angles - np.arcsin((curvatures * widths / 2).clip(-1, 1))
    max_angle = abs(angles).max(0)
    deviation = np.minimum(abs(deviations).max(0), max_angle)
    is_predictive = widths * abs(curvatures) < 2.5  # a tight curl predicts nothing beyond its diameter

    max_ratio = HEAL.max_strict_gap_ratio if strict else HEAL.max_gap_ratio
    reaches = max_ratio * ends.lengths[both] * (1 + 2 * is_anchored[both])  # such a line goes on beyond its other end
    shorter = ends.lengths[both].min(0)
    # The only opening of an otherwise closed line may be wider.
    is_only_opening = both.size == 2 and both[0, 0] // 2 == both[1, 0] // 2 and not strict
    max_gap = HEAL.max_gap * (1.5 if is_only_opening else 1)
    max_widths = np.minimum(reaches.max(0), 6 * max_ratio * shorter).clip(max=max_gap * ends.side)

    is_smooth = (deviation < HEAL.max_deviation) & (max_angle < np.pi / 2) & is_predictive.all(0)
    corners = _find_corners(ends, both, angles, np.minimum(reaches, max_widths))
    is_corner = ~is_smooth & ~np.isnan(corners)
    is_near = (widths < np.minimum(max_widths / 2, 3 * shorter)) & ~is_smooth & ~is_corner & (not strict)
    # The ends of a wobbly line only face each other.
    is_facing = is_near & (max_angle < HEAL.max_facing_angle) & is_predictive.all(0)
    # A gap that stops at a corner lies on the course of one end only.
    aims = np.where(is_predictive, np.minimum(abs(deviations), abs(angles)), np.pi)
    is_aimed = is_near & ~is_facing & (aims.min(0) < 1.5 * HEAL.max_deviation) & (max_angle < HEAL.max_corner_turn)
    targets = np.where(aims[0] < aims[1], both[1], both[0])
    stops = ends.points[targets] + LINES.join_distance * ends.side * ends.headings[targets]

    is_gap = is_smooth | is_corner | is_facing | is_aimed
    is_gap &= (widths > HEAL.min_gap * ends.side) & (widths < max_widths)
    corner_lengths = abs(corners - ends.points[both]).sum(0)
    costs = np.where(is_corner, 2 * corner_lengths, widths * (1 + deviation / HEAL.max_deviation))
    is_evident = (is_smooth & (abs(angles).sum(0) < np.pi / 2)) | (max_angle < 1.5 * HEAL.max_deviation)
    is_evident |= widths < 3 * HEAL.min_gap * ends.side
    corners = np.select([is_corner, is_aimed], [corners, stops], np.nan)
    return _Pairs(both[0], both[1], corners, np.where(is_gap, costs, np.inf), is_evident)


def _find_corners(ends: LineEnds, both: np.ndarray, angles: np.ndarray, max_legs: np.ndarray) -> np.ndarray:
    """Return the complex point (pairs,) at which the ends in `both` meet within `max_legs` (2, pairs), or NaN.

    It is the apex of a triangle on the chord. Each leg bends as its line did, by half its turn on average.
    """
    chords, curvatures = ends.points[both[1]] - ends.points[both[0]], ends.curvatures[both]
    legs = np.zeros_like(angles)
    for _ in range(2):
        bases = angles - (curvatures * legs / 2).clip(-1, 1)
        turn = abs(bases).sum(0)
        legs = abs(chords * np.sin(bases[::-1])) / np.sin(turn.clip(1e-3, HEAL.max_corner_turn))
    is_corner = (bases.prod(0) < 0) & (turn < HEAL.max_corner_turn)
    is_corner &= legs.max(0) < np.minimum(HEAL.max_leg_ratio * legs.min(0), 2 / 3 * HEAL.max_gap * ends.side)
    is_corner &= ((legs < max_legs) & (legs * abs(curvatures) < 0.8)).all(0)
    return np.where(is_corner, ends.points[both[0]] + legs[0] * np.exp(1j * (np.angle(chords) - bases[0])), np.nan)


def _build_bridge(ends: LineEnds, pair: list[int], corner: complex) -> np.ndarray:
    """Return the points of a stroke that leaves both ends of `pair` along their headings."""
    (start, stop), (leaving, returning) = ends.points[pair], ends.headings[pair]
    if np.isnan(corner):
        curve = _build_curve(start, leaving, stop, returning)
    else:
        curve = np.append(_build_arc(start, leaving, corner)[:-1], _build_arc(stop, returning, corner)[::-1])
    line = shapely.linestrings(to_pairs(curve)).simplify(LINES.exact_tolerance * ends.side, preserve_topology=False)
    return shapely.get_coordinates(line)


def _build_arc(start: complex, heading: complex, stop: complex) -> np.ndarray:
    return _build_curve(start, heading, stop, -np.exp(2j * np.angle(stop - start)) / heading)


def _build_curve(start: complex, leaving: complex, stop: complex, returning: complex) -> np.ndarray:
    """Return complex samples of a cubic Bézier whose handles have a circular arc's length."""
    turn = abs(np.angle(leaving / (stop - start))) + abs(np.angle(returning / (start - stop)))
    handle = abs(stop - start) / (3 * np.cos(turn / 4) ** 2)
    controls = np.array([start, start + handle * leaving, stop + handle * returning, stop])
    t = _CURVE_TIMES[:, None]
    basis = np.array([1, 3, 3, 1]) * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)
    return basis @ controls


def _crosses_ink(stroke: np.ndarray, ink: shapely.STRtree, side: float) -> bool:
    """Return whether `stroke` intersects `ink` anywhere but at its ends, or at a line's end that it passes."""
    line = shapely.linestrings(stroke)
    crossed = ink.geometries[ink.query(line, "intersects")]
    if len(crossed) > _NEIGHBOUR_COUNT:
        return True
    tips = shapely.multipoints(np.concatenate([shapely.get_point(crossed, 0), shapely.get_point(crossed, -1)]))
    crossings = shapely.points(shapely.get_coordinates(shapely.intersection(line, crossed)))
    return not shapely.dwithin(crossings, tips, HEAL.min_gap * side).all()
