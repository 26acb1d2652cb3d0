"""Relations between whole groups: "beside", "above", and "in front of"."""

import math
from collections.abc import Sequence

import numpy as np

from sketchknitter.scenes.catalog import Feature, Place
from sketchknitter.scenes.items import Group, Item, build_grid, compute_box, compute_clearances

_HAND_RANGE = (0.4, 0.72)  # fractions of the holder's height, from its top
_MAX_HELD_SIZE, _MAX_HANDLE_SIZE = 0.45, 0.75  # as fractions of the holder's side
_GAP = 0.15  # as a fraction of the smaller neighbour's side
_TARGET_HIDDEN, _MAX_HIDDEN = 0.14, 0.35  # fractions of the ink of an item that is behind another
_CORNER_OFFSET = 0.5  # as a fraction of the offset at which two boxes stop overlapping
_MAX_BETWEEN_ROW_LENGTH = 10
_TOP_WEIGHT = 2  # the extra weight in those fractions of the upper half, which usually has the head


def join_in_rows(groups: list[Group], max_length: int = 4) -> Group:
    """Return one group of `groups` side by side, on a common baseline. More than `max_length` form several rows."""
    row_count = math.ceil(math.sqrt(len(groups) / max_length))
    gap = _GAP * min(group.box.side for group in groups)
    baseline = 0.0
    for indices in np.array_split(np.arange(len(groups)), row_count):
        row = [groups[index] for index in indices]
        baseline += max(group.box.height for group in row) + gap
        x = -sum(group.box.width + gap for group in row) / 2
        for group in row:
            group.move_base_to(x + (group.box.width + gap) / 2, baseline)
            x += group.box.width + gap
    return Group((item for group in groups for item in group.items), groups[0].place)


def place_beside(subject: Group, references: list[Item], host: Group, sides: Sequence[int]) -> None:
    """Add `subject` to `host` at the nearest free position on `sides` of `references`: -1 is left, 1 is right."""
    box, own = compute_box(references), subject.box
    if host.place.is_floating and subject.place.is_floating:
        y = box.centre[1] + own.height / 2
    elif subject.place in (Place.SKY, Place.WALL):
        y = box.top + min(0.6 * own.height, 0.6 * box.height)
    elif host.place.is_floating:
        y = box.bottom + own.height - min(0.6 * own.height, 0.6 * box.height)
    else:
        y = host.box.bottom if all(item.is_elevated for item in references) else box.bottom
    subject.move_base_to(box.centre[0], y)
    gap = _GAP * math.sqrt(box.side * own.side)
    distances = (box.width + own.width) / 2 + gap + np.linspace(0, host.box.width, 40)
    offsets = build_grid(np.outer(distances, sides).ravel(), np.zeros(1))
    is_free = compute_clearances(subject.boxes, offsets, host.boxes) >= 0.9 * gap
    subject.translate(offsets[is_free.argmax()])
    host.items += subject.items


def place_between(subjects: list[Group], hosts: list[Group]) -> Group:
    """Return one row, with `subjects` in the middle of `hosts`. A floating subject is raised to half their height."""
    middle = len(hosts) // 2
    row = join_in_rows(hosts[:middle] + subjects + hosts[middle:], _MAX_BETWEEN_ROW_LENGTH)
    if standing := [group for group in hosts + subjects if not group.place.is_floating]:
        row.place, height = standing[0].place, max(group.box.height for group in standing)
        for subject in subjects:
            if subject.place.is_floating:
                subject.translate((0, -0.7 * max(height - subject.box.height, 0)))
    return row


def place_in_hand(subjects: list[Group], holder: Item, host: Group) -> float:
    """Add `subjects` to `host` at the outermost points of the middle of `holder`, and return a scale factor of 1."""
    box, points = holder.box, holder.outline
    distances = np.abs(points[:, 1] - box.top - np.mean(_HAND_RANGE) * box.height)
    points = points[distances <= distances.min() + np.ptp(_HAND_RANGE) / 2 * box.height]
    hands = points[[points[:, 0].argmin(), points[:, 0].argmax()]]
    hands = hands[hands[:, 1].argsort()]  # the raised hand is first
    for index, subject in enumerate(subjects):
        has_handle = subject.items[0].has_feature(Feature.HANDLE)
        subject.rescale(min(1, (_MAX_HANDLE_SIZE if has_handle else _MAX_HELD_SIZE) * box.side / subject.box.side))
        own, outline, hand = subject.box, subject.items[0].outline, hands[index % 2]
        outward = np.array([np.sign(hand[0] - box.centre[0]) * own.width, 0])
        grip = outline[outline[:, 1].argmax()] - (0, 0.05 * own.height) if has_handle else own.centre - 0.3 * outward
        subject.translate(hand - grip + (0.8 * (index // 2) + 0.15 * subject.place.is_floating) * outward)
        position = host.items.index(holder) + (not has_handle)  # a balloon or an umbrella must not hide the face
        host.items[position:position] = subject.items
    return 1


def place_above(subject: Group, references: list[Item], host: Group) -> None:
    """Add `subject` to `host` above `references`, with a gap."""
    box = compute_box(references)
    subject.mark_elevated()
    subject.move_base_to(box.centre[0], host.box.top - 2 * _GAP * min(box.side, subject.box.side))
    host.items += subject.items


def place_in_front(front: Group, front_items: list[Item], back: Group, back_items: list[Item]) -> Group:
    """Return one group in which `front_items` partly cover `back_items`, and no item of `back` is mostly hidden."""
    far = compute_box(back_items)
    if len(back_items) > 1:  # a row such as mountains is distant, so what is in front of it is enlarged
        is_flat = front.items[0].has_feature(Feature.FLAT)
        factor = min((0.9 if is_flat else 0.55) * far.width / front.box.width, 0.8 * far.height / front.box.height)
        front.rescale(max(1, factor))
    first_baseline = min((item.box.bottom for item in front.items if not item.is_elevated), default=front.box.bottom)
    front.translate((far.centre[0] - compute_box(front_items).centre[0], back.box.bottom - first_baseline))
    near = compute_box(front_items)
    smaller_height = min(near.height, far.height)
    if back.place.is_floating and not front.place.is_floating:  # as the sun behind a mountain
        ys = far.bottom - near.top - np.linspace(0.1, 1.2, 8) * smaller_height
    elif front.place.is_floating:
        ys = far.centre[1] - near.centre[1] + np.linspace(0, 0.5, 6) * smaller_height
    else:
        row_height = back.box.bottom - front.box.top
        ys = np.linspace(0.3, 0.9, 6) * math.sqrt(row_height * min(row_height, far.height))
    reach = (near.width + far.width) / 2
    offsets = build_grid(np.linspace(-reach, reach, 23)[1:-1], ys)

    costs = 0.15 * np.abs(offsets[:, 1] - ys[0]) / smaller_height
    # A single thing covers a corner, since in the middle it would seem to be inside.
    target = _CORNER_OFFSET if len(front_items) == len(back_items) == 1 else 0
    costs += 0.4 * np.abs(np.abs(offsets[:, 0]) / reach - target)
    for item in back.items:
        hidden = _compute_hidden_fractions(item, front, offsets)
        costs += 20 * np.maximum(hidden - _MAX_HIDDEN, 0)
        if item in back_items:
            costs += (np.abs(hidden - _TARGET_HIDDEN) + 0.3 * (hidden == 0)) / len(back_items)
        else:
            costs += 3 * hidden + 0.5 * (hidden > 0)
    front.translate(offsets[costs.argmin()])
    return Group(back.items + front.items, back.place if front.place.is_floating else front.place)


def _compute_hidden_fractions(item: Item, front: Group, offsets: np.ndarray) -> np.ndarray:
    """Return the fraction (k,) of the ink of `item` that `front` covers, for each of its `offsets` (k, 2)."""
    points = item.samples - offsets[:, None]
    is_hidden = np.zeros(points.shape[:2], dtype=bool)
    for cover in front.items:
        rows = compute_clearances(np.array([cover.box]), offsets, np.array(item.box)) < 0
        is_hidden[rows] |= cover.contains_points(points[rows], use_hull=cover.solidity < 0.2)
    weights = 1 + _TOP_WEIGHT * (item.samples[:, 1] < item.box.centre[1])
    return is_hidden @ weights / weights.sum()
