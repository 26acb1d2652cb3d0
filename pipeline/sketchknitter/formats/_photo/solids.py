"""Tracing of solid areas of ink, which thinning reduces to their medial axes. Lengths are in pixels."""

import cv2
import numpy as np
import scipy

from sketchknitter.formats._photo.ink import find_bounds
from sketchknitter.formats._photo.tracing import smooth_line

_MAX_ERROR = 8  # from the centre of a drawn line to the nearest traced line
_MAX_RESIDUAL_FRACTION = 0.02  # of the ink's contour that may exceed `_MAX_ERROR`, as the tips of corners do
_MIN_PEN_WIDTH = 3
_MAX_ELONGATION = 8  # length over thickness; a longer area is the line of a wider pen
_MAX_SCRIBBLE_DEPTH = 4  # in pen widths; a deeper area is coloured in


def outline_solid_areas(ink: np.ndarray, skeleton: np.ndarray) -> np.ndarray:
    """Return the mask `ink` with each solid area reduced to an outline of the pen's width.

    An area of overlapping lines also keeps its core, so that the traced lines cover all of it.
    """
    bounds = find_bounds(ink)
    depths, width = _measure_depths(ink[bounds], skeleton[bounds])
    is_inner = depths > width
    count, labels = cv2.connectedComponents(is_inner.astype(np.uint8))
    inner_labels, inner_depths = labels[is_inner], depths[is_inner]
    max_depths = np.zeros(count, np.float32)
    np.maximum.at(max_depths, inner_labels, inner_depths)
    axis_lengths = np.bincount(labels[skeleton[bounds]], minlength=count)
    is_solid = (max_depths > width / 2 + _MAX_ERROR) & (axis_lengths < _MAX_ELONGATION * 2 * max_depths)
    is_core = (max_depths < _MAX_SCRIBBLE_DEPTH * width)[inner_labels] & (inner_depths > 1.5 * width)
    outlined = ink.copy()
    outlined[bounds][is_inner] = ~is_solid[inner_labels] | is_core
    return outlined


def trace_residual_ink(ink: np.ndarray, skeleton: np.ndarray, lines: list[np.ndarray]) -> list[np.ndarray]:
    """Return the strokes that `lines`, redrawn at the pen's width, lack to reach the edge of the mask `ink`.

    They are lines of a wide pen that merged with their neighbours, in areas too small to outline.
    """
    rows, columns = bounds = find_bounds(ink)
    depths, width = _measure_depths(ink[bounds], skeleton[bounds])
    if width < _MAX_ERROR:  # beside a narrow pen, the residual is mostly shading
        return []
    contours, _ = cv2.findContours((depths >= width / 2).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    paths = [contour[:, 0] + np.array([columns.start, rows.start]) + 0.5 for contour in contours]
    tree = scipy.spatial.KDTree(np.concatenate(lines))
    errors = [tree.query(path)[0] for path in paths]
    if (np.concatenate(errors) > _MAX_ERROR).mean() < _MAX_RESIDUAL_FRACTION:
        return []
    strokes = []
    for path, distances in zip(paths, errors, strict=True):
        indices = np.roll(np.arange(len(path)), -distances.argmin())  # so that no run wraps around
        for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(distances[indices] > _MAX_ERROR / 2)[0]):
            if distances[indices[run]].max() > _MAX_ERROR:
                strokes.append(smooth_line(path[indices[run]], width))
    return strokes


def _measure_depths(ink: np.ndarray, skeleton: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each pixel's distance from the paper, and the width of the lines that overlap no other."""
    depths = cv2.distanceTransform(ink.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return depths, max(_MIN_PEN_WIDTH, 2 * float(np.quantile(depths[skeleton], 0.2)))
