"""The "on" relation: resting groups on the outline of an item."""

import numpy as np

from sketchknitter.scenes.catalog import Feature
from sketchknitter.scenes.items import Group, Item, build_grid

_MAX_ROW_LENGTH = 7  # further subjects form a pile
_MAX_OVERHANG = 1.8
_COLUMN_COUNT = 14  # across a subject, at which its underside is measured
_POSITION_COUNT = 25
_NECK_RANGE = (0.24, 0.5)  # fractions of the wearer's height, from its top
_SEAT_RANGE = (0.3, 0.8)  # fractions of the support's height, from its top
# How far a subject overlaps its support, as fractions of the subject's height.
_CONTACT_DEPTH, _HEADWEAR_DEPTH, _RIDER_DEPTH = 0.035, 0.22, 0.3


def place_on(subjects: list[Group], support: Item, host: Group) -> float:
    """Rest `subjects` on `support`, add them to `host`, and return the factor by which they were scaled."""
    surface = _find_surface(support)
    left, right = surface[:, 0].min(), surface[:, 0].max()
    row_length = min(len(subjects), _MAX_ROW_LENGTH)
    is_worn = all(subject.items[0].has_feature(Feature.HEADWEAR) for subject in subjects)
    max_width = (0.6 if is_worn else 0.85) * max(right - left, 0.5 * support.box.side) / row_length
    max_height = (0.4 if is_worn else 0.9) * support.box.side
    factor = min(1, *(min(max_width / one.box.width, max_height / one.box.height) for one in subjects))
    if row_length == 1 and not is_worn and not support.has_feature(Feature.SEAT):
        factor = min(factor**0.6, _MAX_OVERHANG * factor)  # an elephant on a ball stays larger than the ball
    depth = _HEADWEAR_DEPTH if is_worn else _RIDER_DEPTH if support.has_feature(Feature.MOUNT) else _CONTACT_DEPTH

    for index, subject in enumerate(subjects):
        subject.rescale(factor)
        slot_width = (right - left) / row_length
        centre = left + (index % row_length + 0.5) * slot_width
        reach = 0.2 * slot_width if row_length == 1 else max(0, slot_width - subject.box.width) / 2
        if is_worn and row_length == 1:
            centre, reach = _find_summit(support), 0
        others = [item.outline for item in host.items[host.items.index(support) + 1 :] if _is_above(item, surface)]
        _drop_group(subject, np.concatenate([surface, *others]), centre, reach)
        subject.translate((0, min(depth * subject.box.height, 0.2 * support.box.height)))
        host.items += subject.items
    return factor


def place_on_neck(subjects: list[Group], wearer: Item, host: Group) -> float:
    """Add `subjects` to `host` across the narrowest row below the head of `wearer`, and return a scale factor of 1."""
    box = wearer.box
    xs, ys = np.linspace(box.left, box.right, 40), box.top + box.height * np.linspace(*_NECK_RANGE, 16)
    is_inside = wearer.contains_points(build_grid(xs, ys)).reshape(len(ys), len(xs))
    counts = is_inside.sum(1)
    row = np.where(counts > 0, counts, np.inf).argmin()
    x = np.median(xs[is_inside[row]]) if counts[row] else box.centre[0]
    width = np.clip(1.3 * counts[row] / len(xs) * box.width, 0.28 * box.side, 0.42 * box.side)
    for subject in subjects:
        subject.rescale(width / subject.box.side)
        subject.move_base_to(x, ys[row] + 0.82 * subject.box.height)
        host.items += subject.items
    return 1


def _find_surface(support: Item) -> np.ndarray:
    """Return the points (n, 2) that can bear a subject: the outline, or a seat's longest horizontal line."""
    box, points = support.box, support.outline
    if not support.has_feature(Feature.SEAT):
        return points
    steps = np.abs(np.diff(points, axis=0))
    level = points[1:][steps[:, 0] > 3 * steps[:, 1]]
    heights = box.top + box.height * np.linspace(*_SEAT_RANGE, 12)
    is_near = np.abs(level[:, 1] - heights[:, None]) < 0.06 * box.height  # (heights, points)
    counts = is_near.sum(1)
    if not counts.any():
        return points
    seat = level[is_near[np.argmax(counts >= 0.6 * counts.max())]]  # the highest of the long lines
    return build_grid(np.linspace(seat[:, 0].min(), seat[:, 0].max(), 100), np.median(seat[:, 1:], 0))


def _find_summit(support: Item) -> float:
    """Return the x of the middle of the top fifth of `support`, which is usually its head."""
    box, points = support.box, support.outline
    xs = points[points[:, 1] <= box.top + 0.2 * box.height + support.scale / 50, 0]
    is_near = np.abs(xs - xs[:, None]) < 0.25 * box.side  # a head has more ink than a raised tail
    return float(np.median(xs[is_near[is_near.sum(1).argmax()]]))


def _is_above(item: Item, surface: np.ndarray) -> bool:
    return bool(item.box.top < surface[:, 1].min())


def _drop_group(group: Group, surface: np.ndarray, centre: float, reach: float) -> None:
    """Lower `group` until it touches `surface`, within `reach` of x = `centre`, where it leaves the smallest gap."""
    group.move_base_to(0, 0)
    box = group.box
    points = np.concatenate([item.outline for item in group.items])
    underside = -_compute_skylines(points * (1, -1), np.array([box.left]), box.width)[0]
    shifts = np.linspace(-reach, reach, _POSITION_COUNT)
    gaps = _compute_skylines(surface, centre + shifts + box.left, box.width) - underside  # (positions, columns)
    drops = gaps.min(1)
    if not np.isfinite(drops).any():  # a gap in the surface: use its nearest point
        group.move_base_to(*surface[np.abs(surface[:, 0] - centre).argmin()])
        return
    is_base = underside >= underside.max() - 0.25 * box.height
    residuals = np.minimum(gaps[:, is_base] - np.nan_to_num(drops, posinf=0)[:, None], box.side).mean(1)
    best = np.where(np.isfinite(drops), residuals + 0.15 * np.abs(shifts), np.inf).argmin()
    group.translate((centre + shifts[best], drops[best]))


def _compute_skylines(points: np.ndarray, lefts: np.ndarray, width: float) -> np.ndarray:
    """Return the smallest y (len(lefts), _COLUMN_COUNT) of `points` in each column of each window, or infinity."""
    columns = np.floor((points[:, 0] - lefts[:, None]) / width * _COLUMN_COUNT).astype(int)
    rows, indices = np.nonzero((columns >= 0) & (columns < _COLUMN_COUNT))
    skylines = np.full((len(lefts), _COLUMN_COUNT), np.inf)
    np.minimum.at(skylines, (rows, columns[rows, indices]), points[indices, 1])
    return skylines
