"""Splitting a drawing of any size into parts that the U-Net can take, and joining them again."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.codec import ENCODED_SIDE, SketchCodec, to_rows
from sketchknitter.geometry import (
    QUICKDRAW_TOLERANCE,
    compute_stroke_indices,
    densify_sketch,
    subdivide_rows,
    to_linestrings,
)
from sketchknitter.sketch import Sketch

MAX_POINT_COUNT = 50_000  # after simplification
_STROKE_TOLERANCE = 0.035  # of simplification, as a fraction of a stroke's own side, so that small circles stay round
_MAX_SEGMENT_LENGTH = 0.2  # as a fraction of the drawing's side. A line needs inner points to bend


class Part(NamedTuple):
    """Some of a sketch's points, in the U-Net's frame: `rows[:, :2] * scale + centre` are the sketch's coordinates.

    Attributes:
        rows: (length, 3) of x, y and pen, where `length` is valid for the codec.
        positions: (length,), each row's point index in the sketch, which is fractional for an inserted point.
    """

    rows: np.ndarray
    positions: np.ndarray
    centre: np.ndarray
    scale: float


def compute_stroke_sides(sketch: Sketch) -> np.ndarray:
    """Return the longest side (strokes,) of each stroke's bounding box."""
    firsts, _ = sketch.get_stroke_ends()
    return (np.maximum.reduceat(sketch.points, firsts) - np.minimum.reduceat(sketch.points, firsts)).max(1)


def simplify_strokes(sketch: Sketch) -> Sketch:
    """Return every stroke of `sketch`, at about the point density of the training data. Small ones keep their shape."""
    _, side = sketch.compute_bounds()
    tolerances = np.minimum(QUICKDRAW_TOLERANCE * side, _STROKE_TOLERANCE * compute_stroke_sides(sketch))
    lines = shapely.simplify(to_linestrings(sketch), tolerances, preserve_topology=False)
    points, stroke_indices = shapely.get_coordinates(lines, return_index=True)
    simplified = Sketch.from_points(points, np.diff(stroke_indices, append=-1) != 0, sketch.category)
    result, _ = densify_sketch(simplified, _MAX_SEGMENT_LENGTH * side)
    if len(result.points) > MAX_POINT_COUNT:
        raise ValueError(
            f"point count {len(result.points):,} after simplification exceeds the maximum of {MAX_POINT_COUNT:,}"
        )
    return result


def estimate_part_count(sketch: Sketch, codec: SketchCodec) -> int:
    return math.ceil(len(sketch.points) / codec.max_length)


def split_into_parts(sketch: Sketch, codec: SketchCodec) -> list[Part]:
    """Return parts that together hold each point of `sketch` once. Strokes that are near each other share a part."""
    runs = [
        np.arange(start, min(start + codec.max_length, last + 1))
        for first, last in sketch.get_end_indices().tolist()
        for start in range(first, last + 1, codec.max_length)
    ]
    centres = np.array([sketch.points[run].mean(0) for run in runs])
    groups = _iter_groups(np.arange(len(runs)), centres, np.array([len(run) for run in runs]), codec.max_length)
    return [_build_part(sketch, [runs[index] for index in group], codec) for group in groups]


def _iter_groups(indices: np.ndarray, centres: np.ndarray, counts: np.ndarray, max_count: int) -> Iterator[np.ndarray]:
    """Bisect `indices` along the wider axis of their `centres`, until each group's `counts` sum to `max_count`."""
    if counts[indices].sum() <= max_count:
        yield np.sort(indices)
        return
    axis = np.ptp(centres[indices], axis=0).argmax()
    indices = indices[centres[indices, axis].argsort(kind="stable")]
    cumulative_counts = counts[indices].cumsum()
    middle = np.abs(cumulative_counts[:-1] - cumulative_counts[-1] / 2).argmin() + 1
    for half in (indices[:middle], indices[middle:]):
        yield from _iter_groups(half, centres, counts, max_count)


def _build_part(sketch: Sketch, runs: Sequence[np.ndarray], codec: SketchCodec) -> Part:
    selected = Sketch(sketch.points[run] for run in runs)
    centre, side = selected.compute_bounds()
    rows = np.column_stack([to_rows(selected.fit_to_side(ENCODED_SIDE)), np.concatenate(runs)])
    rows = subdivide_rows(rows, codec.rounded(len(rows)))
    return Part(rows[:, :3], rows[:, 3], centre, side / ENCODED_SIDE)


def join_parts(sketch: Sketch, parts: Sequence[Part], outputs: Sequence[np.ndarray]) -> Sketch:
    """Return the strokes of `sketch`, in their order, with each part's points moved to its entry in `outputs`."""
    points = np.concatenate([rows[:, :2] * part.scale + part.centre for part, rows in zip(parts, outputs, strict=True)])
    positions, order = np.unique(np.concatenate([part.positions for part in parts]), return_index=True)
    stroke_indices = compute_stroke_indices(sketch)[positions.astype(int)]
    return Sketch.from_points(points[order], np.diff(stroke_indices, append=-1) != 0, sketch.category)
