"""Segmentation of a page into objects, each of which is edited in its own coordinate frame."""

from collections.abc import Iterable, Sequence
from itertools import compress
from numbers import Integral

import numpy as np
import shapely

from sketchknitter.editing.config import PAGE
from sketchknitter.geometry import compute_stroke_indices, to_linestrings
from sketchknitter.models.classifier import DrawingType, SketchClassifier
from sketchknitter.sketch import Sketch


def validate_strokes(strokes: Iterable[int] | None, sketch: Sketch, sketch_index: int) -> np.ndarray:
    """Validate `strokes` and return them as sorted non-negative indices, or all indices if it is None."""
    count = int(sketch.lifts.sum())
    if strokes is None:
        return np.arange(count)
    indices = list(strokes)
    if not indices:
        raise ValueError("strokes must not be empty: pass None to edit all strokes")
    for index in indices:
        if not isinstance(index, Integral) or isinstance(index, bool):
            raise TypeError(f"strokes must contain integer indices, got {index!r}")
        if not -count <= index < count:
            raise ValueError(f"sketch {sketch_index} has no stroke {index}: strokes must be from 0 to {count - 1}")
    return np.unique([int(index) % count for index in indices])


def select_strokes(sketch: Sketch, indices: np.ndarray) -> Sketch:
    """Return the strokes at the sorted `indices`."""
    is_selected = np.isin(compute_stroke_indices(sketch), indices)
    return Sketch.from_points(sketch.points[is_selected], sketch.lifts[is_selected], sketch.category)


def find_objects(
    classifier: SketchClassifier | None, page: Sketch, split_adjacent: bool = False, category: str | None = None
) -> list[np.ndarray]:
    """Return the stroke indices of each object in `page`, ordered by each object's last stroke.

    Geometry proposes the groups. A doodle can have disjoint parts, so `classifier` decides whether to split.
    If `split_adjacent`, side-by-side groups are also split, unless they are recognized as one object.
    Groups that match `category` better together than alone, such as a bicycle's wheels, are one object.
    """
    lines, single_object = to_linestrings(page.fit_to_side(1)), [np.arange(page.lifts.sum())]
    has_type_head = classifier is not None and classifier.config.kind_width
    groups = group_strokes(lines, PAGE.box_padding if has_type_head else PAGE.fallback_gap / 2)
    if len(groups) > 1:
        groups = _merge_small_groups(lines, groups)
    if not 1 < len(groups) <= PAGE.max_objects or not shapely.length(lines).any():
        return single_object
    groups.sort(key=np.max)
    if classifier is None or not has_type_head:
        return groups

    (probs,), features = classifier.classify_sketches([page])
    (type_probs,) = classifier.predict_types(features)
    is_known = probs.max() > PAGE.known_prob or (type_probs[DrawingType.OTHER] > 0.5 and len(groups) > 2)
    is_separated = split_adjacent and not is_known and _is_side_by_side(_compute_bounds(lines, groups))
    is_single = type_probs[DrawingType.FINISHED] + type_probs[DrawingType.OTHER] > 0.5
    if is_single and not is_separated:
        return single_object

    part_probs, features = classifier.classify_sketches([select_strokes(page, group) for group in groups])
    column = classifier.find_column(category)
    if column >= 0 and probs[column] > max(PAGE.plausible_prob, part_probs[:, column].max()):
        return single_object
    part_types = classifier.predict_types(features)
    best_part_prob = (part_types[:, DrawingType.FINISHED] * part_probs.amax(1)).max()
    threshold = PAGE.part_prob_if_several if type_probs[DrawingType.SEVERAL] > 0.35 else PAGE.part_prob
    if not (best_part_prob > threshold or is_separated):
        return single_object
    return _merge_pairs(lines, groups, (part_types[:, DrawingType.UNFINISHED] > 0.5).numpy(), part_probs.numpy())


def _is_side_by_side(bounds: np.ndarray) -> bool:
    """Return whether horizontal gaps separate all `bounds` (groups, 4), and none is a flat line."""
    left, top, right, bottom = bounds[bounds[:, 0].argsort()].T
    size = _compute_sizes(bounds).max()
    return bool((left[1:] - right[:-1]).min() > 0.1 * size and (bottom - top).min() > 0.1 * size)


def _merge_pairs(
    lines: np.ndarray, groups: list[np.ndarray], unfinished: np.ndarray, probs: np.ndarray
) -> list[np.ndarray]:
    """Merge consecutive `unfinished` groups of similar size, such as two wheels, into one object."""
    bounds = _compute_bounds(lines, groups)
    sizes, boxes = _compute_sizes(bounds), shapely.box(*bounds.T)
    smaller, larger = np.sort([sizes[:-1], sizes[1:]], axis=0)
    heights = bounds[:, 1::2]  # each group's top and bottom
    steps: np.ndarray = np.diff(heights, axis=0)
    offsets: np.ndarray = abs(steps).max(1)
    is_aligned: np.ndarray = offsets < 0.25 * larger
    overlap: np.ndarray = np.minimum(probs[:-1], probs[1:])
    is_similar: np.ndarray = overlap.sum(1) > 0.5
    is_related: np.ndarray = is_similar | (is_aligned & (probs[:-1].max(1) < PAGE.known_prob))
    same_size: np.ndarray = smaller > 0.7 * larger
    is_close: np.ndarray = shapely.distance(boxes[:-1], boxes[1:]) < 1.5 * larger
    is_pair: np.ndarray = np.all([unfinished[:-1], unfinished[1:], same_size, is_related, is_close], axis=0)
    return _merge_groups(groups, np.append(0, (~is_pair).cumsum()))


def group_strokes(lines: np.ndarray, fraction: float, margin: float = 0.0) -> list[np.ndarray]:
    """Merge strokes until no two groups' boxes intersect, each padded by `fraction` of its size plus `margin`."""
    groups = list(np.arange(len(lines))[:, None])
    while True:
        bounds = _compute_bounds(lines, groups)
        padding = fraction * _compute_sizes(bounds) + margin + 1e-6
        boxes = shapely.box(*(bounds + padding[:, None] * (-1, -1, 1, 1)).T)
        regions = shapely.get_parts(shapely.union_all(boxes))
        if len(regions) == len(groups):
            return groups
        region_of_group = np.empty(len(groups), dtype=int)
        group_indices, region_indices = shapely.STRtree(regions).query(shapely.centroid(boxes), "intersects")
        region_of_group[group_indices] = region_indices
        groups = _merge_groups(groups, region_of_group)


def _merge_small_groups(lines: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
    """Merge each small group into a nearby large one, and cluster the others, such as blades of grass."""
    bounds = _compute_bounds(lines, groups)
    sizes, boxes = _compute_sizes(bounds), shapely.box(*bounds.T)
    large = np.flatnonzero(sizes >= PAGE.max_part_size * sizes.max())
    if len(large) > PAGE.max_objects:
        return groups
    gaps = shapely.distance(boxes[:, None], boxes[large]) / (sizes[large] + 1e-6)  # (groups, large ones)
    nearest = large[gaps.argmin(1)]
    is_attached = gaps.min(1) < PAGE.attach_distance
    objects = _merge_groups(list(compress(groups, is_attached)), nearest[is_attached])
    if is_attached.all():
        return objects
    remaining = np.concatenate(list(compress(groups, ~is_attached)))
    remaining.sort()
    margin = PAGE.attach_distance * sizes.max() / 2
    clusters = [remaining[group] for group in group_strokes(lines[remaining], PAGE.box_padding, margin)]
    is_tiny = _compute_sizes(_compute_bounds(lines, clusters)) < PAGE.min_object_size * sizes.max()
    return objects + list(compress(clusters, ~is_tiny))


def _compute_bounds(lines: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    return compute_group_bounds(shapely.bounds(lines), groups)


def compute_group_bounds(stroke_bounds: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """Return (groups, 4): left, top, right and bottom."""
    bounds: np.ndarray = stroke_bounds[np.concatenate(groups)]
    lengths = [0, *map(len, groups[:-1])]
    starts: np.ndarray = np.cumsum(lengths)
    minima: np.ndarray = np.minimum.reduceat(bounds[:, :2], starts)
    maxima: np.ndarray = np.maximum.reduceat(bounds[:, 2:], starts)
    return np.hstack([minima, maxima])


def _compute_sizes(bounds: np.ndarray) -> np.ndarray:
    return (bounds[:, 2:] - bounds[:, :2]).max(1)


def _merge_groups(groups: Sequence[np.ndarray], labels: np.ndarray) -> list[np.ndarray]:
    strokes, stroke_labels = np.concatenate(groups), labels.repeat(list(map(len, groups)))
    return [np.sort(strokes[indices]) for indices in group_by_label(stroke_labels)]


def group_by_label(labels: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each distinct value in `labels`, in increasing order of value."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def merge_results(page: Sketch, objects: Sequence[np.ndarray], results: Sequence[Sketch]) -> Sketch:
    """Return `page` with the strokes at each entry of `objects` replaced by its result. Extra strokes go last."""
    strokes, added = page.strokes, []
    for indices, result in zip(objects, results, strict=True):
        edited = result.strokes
        edited += [np.empty((0, 2))] * (len(indices) - len(edited))
        for index, stroke in zip(indices, edited, strict=False):
            strokes[index] = stroke
        added += edited[len(indices) :]
    categories = {result.category for result in results}
    return Sketch([*strokes, *added], categories.pop() if len(categories) == 1 else None)
