"""Guides: the U-Net's conditioning for an edit, with one row (x, y, pen, given) for each point that it outputs.

A given row holds an input point. A free row holds the input point that it would continue from.
Training builds its examples with the same functions.
"""

from typing import NamedTuple

import numpy as np

from sketchknitter.codec import SketchCodec, subdivide_rows, to_rows
from sketchknitter.geometry import compute_stroke_indices
from sketchknitter.sketch import Sketch

EXTENSION_ROWS = 3  # free rows at each end of a stroke, in healing
_MIN_SPARE_ROWS = 12  # free rows for strokes that are missing entirely
MAX_GUIDE_LENGTH = 256


class HealingLayout(NamedTuple):
    """A healing guide (length, 4), and the indices of its free rows."""

    guide: np.ndarray
    extensions: np.ndarray  # (strokes, 2, REACH): the free rows before and after each stroke, from the stroke outwards
    first_spare_row: int


def count_healing_rows(point_count: int, stroke_count: int) -> int:
    return point_count + 2 * EXTENSION_ROWS * stroke_count + _MIN_SPARE_ROWS


def build_healing_layout(sketch: Sketch, codec: SketchCodec) -> HealingLayout:
    """Return a layout with free rows at both ends of each stroke and spare rows last. The U-Net may leave any unused.

    In a free row at a stroke's end, the pen column holds the row's offset from that end, negative before the stroke.
    """
    ends = sketch.get_end_indices()  # (strokes, 2)
    stroke_of_point = compute_stroke_indices(sketch)
    row_of_point = np.arange(len(sketch.points)) + EXTENSION_ROWS * (2 * stroke_of_point + 1)
    outwards = np.array([[-1], [1]]) * np.arange(1, EXTENSION_ROWS + 1)
    extensions = row_of_point[ends][..., None] + outwards

    guide = np.zeros((codec.rounded(count_healing_rows(len(sketch.points), len(ends))), 4))
    guide[:, :2] = sketch.points[-1]
    guide[row_of_point, :3] = to_rows(sketch)
    guide[row_of_point, 3] = 1
    guide[extensions, :2] = sketch.points[ends][:, :, None]
    guide[extensions, 2] = outwards / EXTENSION_ROWS
    return HealingLayout(guide, extensions, int(extensions[-1, 1, -1]) + 1)


def build_refining_guide(rows: np.ndarray, codec: SketchCodec) -> np.ndarray:
    """Return a guide in which all `rows` (x, y, pen, ...) are given. Extra columns follow the guide's four."""
    subdivided = subdivide_rows(rows, codec.rounded(len(rows)))
    return np.concatenate([subdivided[:, :3], np.ones((len(subdivided), 1)), subdivided[:, 3:]], 1)


def completing_guide(sketch: Sketch, length: int) -> np.ndarray:
    """Return a guide (length, 4) with the points of `sketch` as given rows, followed by free rows."""
    guide, count = np.zeros((length, 4)), len(sketch.points)
    guide[count:, :2] = sketch.points[-1]
    guide[:count, :3] = to_rows(sketch)
    guide[:count, 3] = 1
    return guide
