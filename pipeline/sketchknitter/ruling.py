"""Detection of a page's ruling: lines, a grid or dots that repeat exactly across the page."""

import numpy as np
import scipy
import shapely

from sketchknitter.geometry import to_linestrings
from sketchknitter.sketch import Sketch

_MIN_RULE_COUNT = 5
# Fractions of the page.
_MIN_EXTENT = 0.6  # of the ruling, along each axis
_MAX_DOT_SIZE = 0.015
_TOLERANCE = 1e-4


def find_ruling(page: Sketch) -> np.ndarray:
    """Return a mask (strokes,) of the ruling, with its margin lines and frame."""
    if page.lifts.sum() < _MIN_RULE_COUNT:
        return np.zeros(page.lifts.sum(), dtype=bool)
    lines = to_linestrings(page.fit_to_side(1))
    bounds = shapely.bounds(lines)
    sizes = bounds[:, 2:] - bounds[:, :2]
    extent = _compute_extent(bounds)
    (is_row, has_rows), (is_column, has_columns) = (_find_rules(bounds, extent, axis) for axis in (0, 1))
    is_frame = abs(shapely.length(lines) - 2 * extent.sum()) < 0.1 * extent.sum()
    is_frame &= (sizes > 0.95 * extent).all(1) & (shapely.get_num_points(lines) == 5)
    return (is_row | is_column | is_frame) & (has_rows or has_columns) | _find_dot_grid(bounds, extent)


def _find_rules(bounds: np.ndarray, extent: np.ndarray, axis: int) -> tuple[np.ndarray, bool]:
    """Return a mask (strokes,) of the long exact lines along `axis`, and whether they are many and evenly spaced.

    A line may be in pieces, where the drawing covers it.
    """
    starts, stops, positions = bounds[:, axis], bounds[:, axis + 2], bounds[:, 1 - axis]
    is_rule = np.zeros(len(bounds), dtype=bool)
    exact = np.flatnonzero(bounds[:, 3 - axis] - positions < _TOLERANCE)
    if len(exact):
        levels, labels = np.unique(positions[exact].round(4), return_inverse=True)
        is_long = np.bincount(labels, (stops - starts)[exact]) > 0.75 * _MIN_EXTENT * extent[axis]
        is_rule[exact] = is_long[labels]
        levels = levels[is_long]
        if len(levels) >= _MIN_RULE_COUNT and np.ptp(levels) > _MIN_EXTENT * extent[1 - axis]:
            return is_rule, _is_evenly_spaced(levels)
    return is_rule, False


def _find_dot_grid(bounds: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Return a mask (strokes,) of the dots of the commonest size, if they fill a grid across the page."""
    sizes = (bounds[:, 2:] - bounds[:, :2]).max(1)
    is_small = sizes < _MAX_DOT_SIZE
    is_dot = is_small.copy()
    if is_dot.sum() >= _MIN_RULE_COUNT**2:
        is_dot &= abs(sizes - np.median(sizes[is_dot])) < _TOLERANCE
    if is_dot.sum() < _MIN_RULE_COUNT**2:
        return np.zeros_like(is_dot)
    columns, rows = (np.unique(positions.round(4)) for positions in bounds[is_dot, :2].T)
    is_wide = (_compute_extent(bounds[is_dot]) > _MIN_EXTENT * extent).all()
    is_grid = is_wide and len(columns) * len(rows) < 2 * is_dot.sum() and all(map(_is_evenly_spaced, (columns, rows)))
    # The drawing may cover part of a dot, or a dot may be of another size.
    for levels, positions in zip((columns, rows), bounds[:, :2].T, strict=True):
        is_small &= (
            scipy.spatial.KDTree(levels[:, None]).query(positions[:, None])[0] <= sizes[is_dot].max() + _TOLERANCE
        )
    return is_small & is_grid


def _compute_extent(bounds: np.ndarray) -> np.ndarray:
    return bounds[:, 2:].max(0) - bounds[:, :2].min(0)


def _is_evenly_spaced(positions: np.ndarray) -> bool:
    steps = np.diff(positions)
    return bool(len(steps) and np.isclose(steps, np.median(steps), rtol=0.03).mean() > 0.6)
