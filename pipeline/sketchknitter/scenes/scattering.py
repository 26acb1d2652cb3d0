"""Positions for floating groups, in the space that standing groups leave."""

import math
from collections.abc import Sequence

import numpy as np

from sketchknitter.scenes.catalog import Place
from sketchknitter.scenes.grouping import Link
from sketchknitter.scenes.items import Box, Group, build_grid, compute_box, compute_clearances

_GRID_SIZE = 22
_MAX_ALIGNED_SUBJECTS = 2  # more are above their reference, but may extend past its sides


def draw_targets(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return fractional positions (count, 2), whose x starts near a side and spreads evenly by the golden ratio."""
    xs = (rng.uniform(0.72, 0.85) + 0.382 * np.arange(count)) % 1
    return np.column_stack([xs if rng.random() < 0.5 else 1 - xs, rng.random(count)])


def scatter_groups(
    groups: list[Group], region: Box, placed: list[Group], links: Sequence[Link], gap: float, targets: np.ndarray
) -> bool:
    """Move each group to the emptiest position in `region`, append it to `placed`, and return whether all fit.

    Each group tends towards its row of `targets`, from `draw_targets`.
    """
    obstacles = np.concatenate([np.empty((0, 4)), *(group.boxes for group in placed)])
    is_below = any(group.place is Place.WATER for group in groups)
    placed_items = {item for group in placed for item in group.items}
    relevant = [link for link in links if placed_items.issuperset(link.subjects if is_below else link.references)]
    linked = {item for link in relevant for item in link.subjects + link.references}
    for group, (target_x, target_y) in zip(
        sorted(groups, key=lambda one: linked.isdisjoint(one.items)), targets, strict=True
    ):
        group.move_base_to(0, 0)
        box = group.box
        if box.height > region.height:
            return False
        xs = np.linspace(region.left + box.width / 2, region.right - box.width / 2, _GRID_SIZE)
        offsets = build_grid(xs, np.linspace(region.top + box.height, region.bottom, _GRID_SIZE))
        clearances = compute_clearances(group.boxes, offsets, obstacles)
        borders = np.minimum(offsets + box[:2] - region[:2], region[2:] - offsets - box[2:]).min(1)
        max_clearance = 0.45 * math.sqrt(region.width * region.height / len(groups))
        scores = np.minimum(np.minimum(clearances, 2.5 * borders + 2 * gap), max_clearance)
        target = region.left + target_x * region.width, region.top + box.height + 0.4 * target_y * region.height
        scores -= 0.2 * np.hypot(*(offsets - target).T) + _compute_link_costs(group, offsets, relevant)
        scores[clearances < gap] = -np.inf
        if np.isinf(scores.max()):
            return False
        group.translate(offsets[scores.argmax()])
        obstacles = np.concatenate([obstacles, group.boxes])
        placed.append(group)
    return True


def _compute_link_costs(group: Group, offsets: np.ndarray, links: Sequence[Link]) -> np.ndarray:
    """Return a cost for each of the `offsets` of `group`, which is infinite where it violates an "above" link."""
    costs, is_upper = np.zeros(len(offsets)), group.place is not Place.WATER
    for link in links:
        own, other = (link.subjects, link.references) if is_upper else (link.references, link.subjects)
        if members := [item for item in own if item in group.items]:
            box, fixed = compute_box(members), compute_box(other)
            gaps = fixed.top - box.bottom - offsets[:, 1] if is_upper else offsets[:, 1] + box.top - fixed.bottom
            distances = np.abs(offsets[:, 0] + box.centre[0] - fixed.centre[0])
            max_distance = (0.3 if len(own) == 1 else 0.5) * (box.width + fixed.width)
            if len(members) == len(own) == _MAX_ALIGNED_SUBJECTS:  # the middle of a pair is over the reference
                max_distance = 0.35 * fixed.width
            is_aligned = (distances < max_distance) | (len(own) > _MAX_ALIGNED_SUBJECTS)
            costs += np.where((gaps > 0) & is_aligned, distances * (1.5 if len(own) == 1 else 0.4) + 0.2 * gaps, np.inf)
    return costs
