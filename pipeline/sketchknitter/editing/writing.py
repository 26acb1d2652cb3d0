"""Detection of writing: rows of strokes of similar height, which go up and down many times and touch no other ink."""

import numpy as np
import scipy
import shapely

from sketchknitter.editing.config import PAGE
from sketchknitter.editing.objects import compute_group_bounds, group_by_label, group_strokes, select_strokes
from sketchknitter.geometry import to_linestrings
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.sketch import Sketch

_MAX_DOODLES = 4  # in a row; single letters also resemble doodles
_NEIGHBOUR_COUNT = 12  # strokes that each stroke may link to, which keeps the search linear


def find_writing(classifier: SketchClassifier | None, page: Sketch) -> list[np.ndarray]:
    """Return the stroke indices of each row of writing in `page`, with its dots and accents."""
    lines = to_linestrings(page.fit_to_side(1))
    bounds = shapely.bounds(lines)
    groups = group_by_label(_link_neighbours(bounds))
    left, top, right, bottom = compute_group_bounds(bounds, groups).T
    aspects = (right - left) / np.maximum(bottom - top, 1e-9)
    wide = np.flatnonzero((aspects > PAGE.min_row_aspect) & (bottom > top))
    counts = {index: _count_crossings(lines[groups[index]], bottom[index] - top[index]) for index in wide}
    dense = [index for index in wide if counts[index] >= max(PAGE.min_row_crossings, PAGE.row_density * aspects[index])]
    if not dense:
        return []

    # Inside a drawing, a short row is more likely a pair of eyes or some windows.
    rows = _extend_rows(bounds, [groups[index] for index in dense])
    other_ink = shapely.multilinestrings(np.delete(lines, np.concatenate(rows)))
    hull = other_ink.convex_hull
    shapely.prepare(other_ink)
    rows = [
        row
        for row, index in zip(rows, dense, strict=True)
        if shapely.intersects(other_ink, lines[row]).mean() < PAGE.max_touching_fraction
        and (counts[index] >= 2 * PAGE.min_row_crossings or not shapely.intersects(hull, lines[row]).any())
    ]
    is_doodle = len(rows) == 1 and classifier is not None and _is_row_of_doodles(classifier, page, lines, rows[0])
    return [] if is_doodle else rows


def _is_row_of_doodles(classifier: SketchClassifier, page: Sketch, lines: np.ndarray, row: np.ndarray) -> bool:
    """Return whether `row` is a wide doodle, such as a train, or a few doodles side by side."""
    parts = [select_strokes(page, row[indices]) for indices in group_strokes(lines[row], PAGE.box_padding)]
    aspects = [np.ptp(part.points[:, 0]) / (np.ptp(part.points[:, 1]) or 1e-9) for part in parts]
    if len(parts) > _MAX_DOODLES or min(aspects) > 3 * PAGE.min_row_aspect:
        return False
    probs, features = classifier.classify_sketches(parts)
    return bool((probs.amax(1) * classifier.predict_doodle_probs(features)).mean() > PAGE.part_prob)


def _count_crossings(lines: np.ndarray, height: float) -> int:
    """Return at how many distinct positions `lines`, a row of `height`, cross their middle line."""
    middle = np.median(shapely.bounds(lines)[:, 1::2].mean(1))
    points, stroke_indices = shapely.get_coordinates(lines, return_index=True)
    is_crossing = np.diff(points[:, 1] > middle) & (np.diff(stroke_indices) == 0)
    return len(np.unique(points[:-1][is_crossing, 0] // (height / 6)))


def _link_neighbours(bounds: np.ndarray) -> np.ndarray:
    """Return a label (strokes,) that is shared by chains of strokes of similar height on one line."""
    centres, sizes = (bounds[:, 2:] + bounds[:, :2]) / 2, bounds[:, 2:] - bounds[:, :2]
    count = min(_NEIGHBOUR_COUNT, len(bounds))
    _, nearest = scipy.spatial.KDTree(centres * (1, 3)).query(centres * (1, 3), np.arange(count) + 1)
    first, second = np.arange(len(bounds)).repeat(count), nearest.ravel()
    shorter, taller = np.sort([sizes[first, 1], sizes[second, 1]], axis=0)
    distance_x, distance_y = abs(centres[first] - centres[second]).T
    gap = distance_x - (sizes[first, 0] + sizes[second, 0]) / 2
    is_linked = (taller < PAGE.max_letter_ratio * shorter) & (gap < 1.5 * taller) & (distance_y < taller / 2)
    graph = scipy.sparse.coo_array((is_linked, (first, second)), shape=(len(bounds), len(bounds)))
    graph.eliminate_zeros()
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def _extend_rows(bounds: np.ndarray, rows: list[np.ndarray]) -> list[np.ndarray]:
    """Return `rows` with the strokes of their size beside and within them: short words, dots and accents."""
    row_bounds = compute_group_bounds(bounds, rows)
    heights = row_bounds[:, 3] - row_bounds[:, 1]
    boxes = shapely.box(*(row_bounds + heights[:, None] * (-3, -0.5, 3, 0.5)).T)
    row_indices, stroke_indices = shapely.STRtree(shapely.box(*bounds.T)).query(boxes)
    is_within = shapely.intersects_xy(boxes[row_indices], bounds[stroke_indices, :2])
    is_within &= shapely.intersects_xy(boxes[row_indices], bounds[stroke_indices, 2:])
    labels = np.full(len(bounds), -1)
    labels[stroke_indices[is_within]] = row_indices[is_within]
    for index, row in enumerate(rows):
        labels[row] = index
    return [np.flatnonzero(labels == index) for index in range(len(rows))]
