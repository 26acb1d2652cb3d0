"""Completion of half of a symmetric object by its reflection."""

import numpy as np

from sketchknitter.editing.config import COMPLETE
from sketchknitter.editing.ends import find_loose_ends
from sketchknitter.sketch import Sketch


def reflect_half(lines: Sketch) -> list[np.ndarray]:
    """Return the reflected strokes if the loose ends of `lines` lie along its left or right edge, otherwise none."""
    ends = lines.points[lines.get_end_indices().ravel()][find_loose_ends(lines)]
    width, height = np.ptp(lines.points, axis=0)
    tolerance = COMPLETE.edge_tolerance * max(width, height)
    for direction in (1, -1):
        edge = (direction * lines.points[:, 0]).max()
        cut_ends = ends[direction * ends[:, 0] > edge - tolerance]
        if len(cut_ends) > 1 and np.ptp(cut_ends[:, 1]) > 0.4 * height and width < 1.5 * height:
            axis = direction * edge
            reflections = [line * (-1, 1) + (2 * axis, 0) for line in lines.strokes]
            for reflection in reflections:  # join the reflected ends to the originals
                endpoints = reflection[[0, -1]]
                at_edge = np.abs(endpoints[:, 0] - axis) < tolerance
                reflection[[0, -1], 0] = np.where(at_edge, 2 * axis - endpoints[:, 0], endpoints[:, 0])
            return reflections
    return []
