"""Relations in which groups lie within another item's bounds: "in", and "under" a shelter."""

from collections.abc import Callable

import numpy as np

from sketchknitter.categories import normalize_category
from sketchknitter.prompts.catalog import is_member
from sketchknitter.scenes.catalog import Feature
from sketchknitter.scenes.items import Box, Group, Item, build_grid, compute_clearances

type CostFunction = Callable[[Group, Item, np.ndarray], np.ndarray]

_GRID_SIZE = 17
_SHRINK_STEPS = 0.88 ** np.arange(24)
_MAX_AREA_FRACTION = 0.3  # of a container's box, that the boxes of its contents cover
_MIN_SOLIDITY = 0.45  # below this, the interior is the convex hull
_CANOPY_HEIGHT = 0.58  # as a fraction of a tree's height
_IMMERSION, _BODY_IMMERSION = 0.3, 0.42  # the fraction of a subject's height that is below a vessel's rim
_MAX_DEPTH = 0.88  # as a fraction of the height of a vessel's wall
_MIN_DEPTH_FACTOR = 0.7  # by which a subject may shrink to fit a shallow vessel


def place_in(subjects: list[Group], container: Item, host: Group) -> float:
    """Put `subjects` within the area of `container`, add them to `host`, and return their scale factor."""
    box = container.box
    is_deck = container.has_feature(Feature.DECK)
    area = sum(subject.box.width * subject.box.height for subject in subjects)
    max_factor = (0.65 if is_deck else 0.55) * box.side / max(subject.box.side for subject in subjects)
    factor = min(1, max_factor, np.sqrt(_MAX_AREA_FRACTION * box.width * (box.side if is_deck else box.height) / area))
    bottom = box.top + _CANOPY_HEIGHT * box.height if container.has_feature(Feature.CANOPY) else box.bottom
    bases = build_grid(np.linspace(box.left, box.right, _GRID_SIZE), np.linspace(box.top, bottom, _GRID_SIZE))
    return _fit_groups(subjects, container, host, factor, bases, _compute_interior_costs)


def place_under(subjects: list[Group], shelter: Item, host: Group) -> float:
    """Stand `subjects` below the top of `shelter`, add them to `host`, and return their scale factor."""
    box = shelter.box
    max_height = 0.65 * box.height / max(subject.box.height for subject in subjects)
    factor = min(1, max_height, 0.8 * box.width / sum(subject.box.width for subject in subjects))
    heights = box.bottom + box.height * np.array([0, 0.06, 0.12, 0.2])
    bases = build_grid(np.linspace(box.left, box.right, 2 * _GRID_SIZE - 1), heights)
    return _fit_groups(subjects, shelter, host, factor, bases, _compute_shelter_costs)


def place_in_vessel(subjects: list[Group], vessel: Item, host: Group) -> float:
    """Put `subjects` behind the wall of `vessel` so that they protrude, and return their scale factor."""
    left, rim, right, bottom = _find_wall(vessel)
    max_depth = _MAX_DEPTH * (bottom - rim)
    has_body = is_member(normalize_category(subjects[0].items[0].sketch.category or ""), "being")
    immersion = _BODY_IMMERSION if has_body else _IMMERSION
    slot_width = 0.9 * (right - left) / len(subjects)
    max_width = max(slot_width * (1.2 if len(subjects) > 1 else 1), 0.8 * vessel.box.side / len(subjects))
    spacing = max(slot_width, 0.7 * max_width)
    factor = min(min(max_width / one.box.width, 1.1 * vessel.box.side / one.box.height) for one in subjects)
    factor = min(factor, 1.3)
    required_depth = factor * immersion * max(one.box.height for one in subjects)
    factor *= np.clip(max_depth / required_depth, _MIN_DEPTH_FACTOR, 1)
    for index, subject in enumerate(subjects):
        subject.rescale(factor)
        depth = min(immersion * subject.box.height, max_depth)
        subject.move_base_to((left + right) / 2 + (index - (len(subjects) - 1) / 2) * spacing, rim + depth)
        position = host.items.index(vessel)
        host.items[position:position] = subject.items
    return min(1, factor)


def _find_wall(vessel: Item) -> Box:
    """Return the wide part of the silhouette, with the width of its rim. It excludes steam, taps, masts and legs."""
    box = vessel.box
    xs, ys = np.linspace(box.left, box.right, 40), np.linspace(box.top, box.bottom, 40)
    is_inside = vessel.contains_points(build_grid(xs, ys), use_hull=vessel.solidity < 0.2).reshape(len(ys), len(xs))
    counts = is_inside.sum(1)
    is_wide = counts >= 0.5 * counts.max()
    row = int(is_wide.argmax())
    end = row + int(np.append(is_wide[row:], False).argmin())
    columns = xs[is_inside[row : row + 4].any(0)]
    return Box(columns.min(), ys[row], columns.max(), ys[end - 1]) if len(columns) else box


def _fit_groups(
    subjects: list[Group],
    reference: Item,
    host: Group,
    max_factor: float,
    bases: np.ndarray,
    compute_costs: CostFunction,
) -> float:
    """Move each subject to the cheapest of `bases` (k, 2), at the largest common scale at which none collide."""
    neighbours = [item.box for item in host.items[host.items.index(reference) + 1 :]]
    box, factor = reference.box, 1.0
    for next_factor in max_factor * _SHRINK_STEPS:
        obstacles = np.array(neighbours).reshape(-1, 4)
        for subject in subjects:
            subject.rescale(next_factor / factor)
        factor = next_factor
        for index, subject in enumerate(subjects):
            subject.move_base_to(0, 0)
            target_x = box.left + box.width * (index + 1) / (len(subjects) + 1)
            costs = compute_costs(subject, reference, bases) + 0.4 * np.abs(bases[:, 0] - target_x) / box.side
            costs[compute_clearances(subject.boxes, bases, obstacles) < 0.015 * box.side] = np.inf
            subject.translate(bases[costs.argmin()])
            if np.isinf(costs.min()) and factor > max_factor * _SHRINK_STEPS[-1]:
                break
            obstacles = np.concatenate([obstacles, subject.boxes])
        else:
            break
    host.items += [item for subject in subjects for item in subject.items]
    return factor


def _compute_interior_costs(subject: Group, container: Item, bases: np.ndarray) -> np.ndarray:
    """Return a cost for each base, which is infinite unless `subject` is inside. On a deck, only its feet are."""
    points = np.concatenate([item.samples for item in subject.items])
    is_deck = container.has_feature(Feature.DECK)
    if is_deck and not subject.place.is_floating:
        points = points[points[:, 1] >= points[:, 1].max() - 0.25 * subject.box.height]
    use_hull = is_deck or container.solidity < _MIN_SOLIDITY
    padded = points + 0.12 * (points - subject.box.centre)
    is_inside = container.contains_points(padded[:: 1 + len(points) // 40] + bases[:, None], use_hull).all(1)
    box = container.box
    if subject.place.is_floating or container.has_feature(Feature.SHELTER):
        target_y = box.centre[1] + subject.box.height / 2
    else:
        target_y = box.top + box.height * (0.7 if is_deck else 1)
    costs = _compute_covered_fractions(subject, container, bases) * (0.3 if is_deck else 1)
    return np.where(is_inside, costs + 0.4 * np.abs(bases[:, 1] - target_y) / box.height, np.inf)


def _compute_shelter_costs(subject: Group, shelter: Item, bases: np.ndarray) -> np.ndarray:
    """Return a cost for each base, which is infinite if `subject` protrudes far or covers much of `shelter`."""
    box = shelter.box
    covered = _compute_covered_fractions(subject, shelter, bases)
    overhangs = np.abs(bases[:, 0] - box.centre[0]) + 0.3 * subject.box.width - box.width / 2
    costs = 4 * covered + 0.7 * (bases[:, 1] - box.bottom) / box.height
    return np.where((covered < 0.12) & (overhangs < 0), costs, np.inf)


def _compute_covered_fractions(subject: Group, reference: Item, offsets: np.ndarray) -> np.ndarray:
    """Return the fraction (k,) of the ink of `reference` within the box of `subject`, for each of `offsets`."""
    box = subject.box
    local = reference.samples - offsets[:, None]
    return ((local >= box[:2]) & (local <= box[2:])).all(2).mean(1)
