"""PNG sheets of uncurated sketches, for visual inspection alongside the metrics."""

import math
from collections.abc import Sequence

import numpy as np

from sketchknitter import Sketch
from sketchknitter.formats.png import to_png
from sketchknitter.formats.style import Style
from sketchknitter_train.evaluation.editing import PAPER_STRIDE, Repairs
from sketchknitter_train.evaluation.reference import Reference

_MAX_CATEGORIES = 24
_MAX_PER_CATEGORY = 12
_COMPARISON_COLUMNS = 10
_CELL_SIZE = 96  # pixels


def render_category_sheet(sketches: Sequence[Sketch], reference: Reference) -> bytes:
    """Return a PNG with one row for each of the first categories, holding its first sketches."""
    counts = [len(group) for group in reference.test.values()][:_MAX_CATEGORIES]
    columns = min(_MAX_PER_CATEGORY, *counts)
    starts = np.cumsum(counts) - counts
    cells = [sketch for start in starts for sketch in sketches[start : start + columns]]
    return to_png(cells, Style(columns=columns), cell=_CELL_SIZE)


def render_method_sheet(originals: Sequence[Sketch], repairs: Sequence[Repairs], num_categories: int) -> bytes:
    """Return a PNG with a row of `originals`, about one per category, above one row for each method's `repairs`."""
    common_indices = range(0, len(originals), PAPER_STRIDE)  # the indices that every method processes
    indices = common_indices[:: math.ceil(len(common_indices) / num_categories)][:_MAX_CATEGORIES]
    cells = [originals[index] for index in indices]
    cells += [results[index // stride] for _, results, stride in repairs for index in indices]
    return to_png(cells, Style(columns=len(indices)), cell=_CELL_SIZE)


def render_comparison_sheet(before: Sequence[Sketch], after: Sequence[Sketch]) -> bytes:
    """Return a PNG of the first sketches of `after`, each below its counterpart in `before`, which may be empty."""
    columns, cells = _COMPARISON_COLUMNS, []
    for start in range(0, min(len(after), (4 if before else 8) * columns), columns):
        for row in filter(None, (before[start : start + columns], after[start : start + columns])):
            cells += [*row, *[Sketch([])] * (columns - len(row))]
    return to_png(cells, Style(columns=columns), cell=128)
