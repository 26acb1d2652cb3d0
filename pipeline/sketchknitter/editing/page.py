"""The first stage of every edit: split a page into the objects to edit, and the ink that each must avoid."""

from collections.abc import Sequence

import numpy as np

from sketchknitter.editing.config import PAGE
from sketchknitter.editing.objects import find_objects, group_strokes, select_strokes
from sketchknitter.editing.obstacles import InkGroups, Obstacles
from sketchknitter.editing.writing import find_writing
from sketchknitter.geometry import to_linestrings
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.ruling import find_ruling
from sketchknitter.sketch import Sketch


def split_page(
    classifier: SketchClassifier | None,
    page: Sketch,
    selected: np.ndarray,
    only_last: bool,
    category: str | None,
    neighbours: Sequence[Sketch] = (),
) -> tuple[list[np.ndarray], list[Obstacles | None]]:
    """Return the stroke indices of each object among the `selected` strokes, or `only_last`, and its obstacles.

    Ruling and writing are no objects, unless they are all of a drawing with a `category`, such as a fence or grass.
    Ruling is no obstacle either, since drawings lie across it. `neighbours` are the other things in the page's scene.
    """
    ink = np.flatnonzero(~find_ruling(page))
    rows = [ink[row] for row in find_writing(classifier, select_strokes(page, ink))] if len(ink) else []
    drawn = np.setdiff1d(np.intersect1d(selected, ink), np.concatenate([ink[:0], *rows]))
    if not len(drawn):
        if category is None:
            return [], []
        ink, rows, drawn = np.union1d(ink, selected), [], selected

    found = find_objects(classifier, select_strokes(page, drawn), only_last, category if only_last else None)
    objects = [drawn[indices] for indices in (found[-1:] if only_last else found)]
    groups = [drawn[indices] for indices in found] + rows
    others = np.setdiff1d(ink, np.concatenate(groups))
    if len(others):
        lines = to_linestrings(page.fit_to_side(1))[others]
        groups += [others[indices] for indices in group_strokes(lines, PAGE.box_padding)]
    if len(groups) + len(neighbours) == 1:
        return objects, [None]
    lines = to_linestrings(page)
    ink_groups = InkGroups.from_lines([*(lines[group] for group in groups), *map(to_linestrings, neighbours)])
    return objects, [Obstacles(ink_groups, index) for index in range(len(found) - len(objects), len(found))]
