"""Rows of standing groups, with the tallest at the back."""

import math

import numpy as np

from sketchknitter.scenes.items import Group, build_grid, compute_clearances

_MAX_SEARCHED_GROUPS = 7
_SHIFTS = np.array(
    [0.12, -0.12, 0.25, -0.25, 0.37, -0.37, 0.5, -0.5]
)  # of a row, as fractions of the width that it leaves


def split_rows(groups: list[Group], width: float, gap: float) -> list[list[Group]]:
    """Return the fewest rows of similar width that hold `groups` in order, within `width` and `gap` apart."""
    widths = np.array([group.box.width + gap for group in groups])
    for row_count in range(max(1, math.ceil(widths.sum() / (width + gap))), len(groups)):
        row_indices = ((widths.cumsum() - widths / 2) / widths.sum() * row_count).astype(int)
        if np.bincount(row_indices, widths).max() <= width + gap:
            return [[groups[index] for index in np.flatnonzero(row_indices == row)] for row in np.unique(row_indices)]
    return [[group] for group in groups]


def pack_rows(groups: list[Group], width: float, gap: float, is_mirrored: bool) -> float:
    """Stand `groups`, which are in order from back to front, in rows from y = 0 down. Return the last baseline."""
    rows = split_rows(groups, width, gap)
    if len(rows) == 2 and len(groups) <= _MAX_SEARCHED_GROUPS:  # an uneven split may interlock better
        splits = [[groups[:count], groups[count:]] for count in range(1, len(groups))]
        fitting = [split for split in splits if all(len(split_rows(row, width, gap)) == 1 for row in split)]
        rows = min([rows, *fitting], key=lambda split: _stack_rows(split, width, gap, is_mirrored))
    return _stack_rows(rows, width, gap, is_mirrored)


def _stack_rows(rows: list[list[Group]], width: float, gap: float, is_mirrored: bool) -> float:
    """Stand `rows` one in front of another, from y = 0 down, and return the last baseline."""
    baseline, obstacles = 0.0, np.empty((0, 4))
    first_shift = 0.3 if [*map(len, rows[:2])] == [1, 1] else 0  # so that two single groups do not form a column
    for index, row in enumerate(rows):
        is_reversed = is_mirrored != bool(index % 2)
        ordered = row[1::2][::-1] + row[::2]  # the tallest is near the middle
        slack = _spread_row(ordered[::-1] if is_reversed else ordered, width, gap)
        tallest = max(group.box.height for group in row)
        shifts = _SHIFTS if index else np.array([first_shift])
        # The first free offset is the highest one, and then the one nearest to the centre.
        ys = np.maximum(baseline + np.linspace(0.35 * tallest, tallest + gap, 6), tallest)
        offsets = build_grid(shifts * slack * (1 if is_reversed else -1), ys)
        is_free = compute_clearances(np.concatenate([group.boxes for group in row]), offsets, obstacles) >= 0.7 * gap
        x, baseline = offsets[is_free.argmax()]
        for group in row:
            group.translate((x, baseline))
        obstacles = np.concatenate([obstacles, *(group.boxes for group in row)])
    return baseline


def _spread_row(row: list[Group], width: float, gap: float) -> float:
    """Stand `row` on y = 0, centred in `width`, and return the width that it leaves at its two ends."""
    unused = width - sum(group.box.width for group in row)
    spacing = max(gap, unused / len(row))
    slack = max(unused - spacing * (len(row) - 1), 0)
    x = slack / 2
    for group in row:
        group.move_base_to(x + group.box.width / 2, 0)
        x += group.box.width + spacing
    return slack
