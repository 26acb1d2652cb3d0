"""Operations on offsets (points, 2), the displacements by which refining moves a sketch's points."""

import numpy as np
import scipy

from sketchknitter.geometry import compute_arc_lengths, compute_stroke_indices, densify_sketch, interpolate_points
from sketchknitter.sketch import Sketch

_MAX_SAMPLES = 150_000  # beyond a sketch's own points
_NEIGHBOUR_COUNT = 10  # samples that are searched for a joint
_MAX_GRID_CELLS = 400  # along the longest side


def clip_norms(offsets: np.ndarray, max_norm: float) -> np.ndarray:
    return offsets / np.maximum(1, np.linalg.norm(offsets, axis=1, keepdims=True) / max_norm)


def transfer_offsets(points: np.ndarray, lines: Sketch, offsets: np.ndarray, spacing: float) -> np.ndarray:
    """Return offsets for `points`, interpolated from the `offsets` of `lines` at the nearest position on them."""
    fine, fine_offsets = _sample_offsets(lines, offsets, spacing)
    return fine_offsets[scipy.spatial.KDTree(fine.points).query(points)[1]]


def preserve_joints(sketch: Sketch, offsets: np.ndarray, radius: float, spacing: float) -> np.ndarray:
    """Return `offsets`, corrected so that ends within `radius` of another stroke follow it, and loops stay closed."""
    fine, fine_offsets = _sample_offsets(sketch, offsets, spacing)
    ends, fine_ends = sketch.get_end_indices(), fine.get_end_indices().ravel()
    tips = sketch.points[ends.ravel()]
    distances, nearest = scipy.spatial.KDTree(fine.points).query(tips, np.arange(_NEIGHBOUR_COUNT) + 1)
    nearest = nearest.clip(max=len(fine.points) - 1)
    is_other = compute_stroke_indices(fine)[nearest] != np.arange(len(tips))[:, None] // 2
    is_host = is_other & (distances < radius) & ~np.isin(nearest, fine_ends)
    hosts = nearest[np.arange(len(tips)), is_host.argmax(1)]
    targets = fine_offsets[np.where(is_host.any(1), hosts, fine_ends)]

    # Ends that meet each other all move as the first of them does.
    distances, nearest = scipy.spatial.KDTree(tips).query(tips, np.arange(_NEIGHBOUR_COUNT) + 1)
    targets = targets[np.where(distances < radius, nearest, len(tips)).min(1)]
    arc = compute_arc_lengths(sketch.points) + 1e-9 * np.arange(len(offsets))
    return offsets + interpolate_points(arc, arc[ends.ravel()], targets - offsets[ends.ravel()])


def blur_offsets(sketch: Sketch, offsets: np.ndarray, sigma: float) -> np.ndarray:
    """Return `offsets` averaged over all ink within about `sigma`, so that nearby edges move together."""
    cell = max(sigma / 2, sketch.compute_bounds()[1] / _MAX_GRID_CELLS)
    fine, fine_offsets = _sample_offsets(sketch, offsets, cell)
    origin = sketch.points.min(0)
    cells = np.rint((fine.points - origin) / cell).astype(int)
    sums = np.zeros((3, *(cells.max(0) + 2)))
    for grid, values in zip(sums, (*fine_offsets.T, 1), strict=True):
        np.add.at(grid, tuple(cells.T), values)
    sums = scipy.ndimage.gaussian_filter(sums, max(1.0, sigma / cell), axes=(1, 2))
    x, y, weight = (scipy.ndimage.map_coordinates(grid, (sketch.points - origin).T / cell, order=1) for grid in sums)
    return np.column_stack([x, y]) / weight[:, None]


def _sample_offsets(sketch: Sketch, offsets: np.ndarray, spacing: float) -> tuple[Sketch, np.ndarray]:
    """Return `sketch` subdivided to about `spacing`, and `offsets` interpolated to its points."""
    arc = compute_arc_lengths(sketch.points)
    fine, source = densify_sketch(sketch, max(spacing, arc[-1] / _MAX_SAMPLES))
    steps = np.arange(len(source)) - source.searchsorted(source)
    return fine, interpolate_points(source + steps / np.bincount(source)[source], np.arange(len(offsets)), offsets)
