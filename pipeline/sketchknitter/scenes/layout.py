"""Scene layout: from sketches and their relations to sketches in page coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchknitter.prompts.results import Relation, RelationKind
from sketchknitter.scenes.backdrop import build_floor, build_ground, build_water
from sketchknitter.scenes.catalog import Feature, Place, get_profile
from sketchknitter.scenes.grouping import Grouping
from sketchknitter.scenes.items import Group, Item, compute_box
from sketchknitter.scenes.page import Page, arrange_page
from sketchknitter.sketch import Sketch

_MAX_SIZE_RATIO = 3.5  # of the largest thing to the smallest, before relations scale them
_MIN_OUTDOOR_SIZE = 1.0  # a smaller thing in the sky, such as a balloon, can be in a room
_MAX_INDOOR_SIZE = 1.5  # a larger thing, such as a tree, is outdoors even beside furniture
_TEXTURE_ASPECT = 3.5
_SIZE_JITTER = 0.12  # among several items of one thing


class SceneThing(NamedTuple):
    """The sketches of one noun, the place that the prompt gives it, if any, and a factor on its usual size."""

    sketches: Sequence[Sketch]
    place: Place | None = None
    scale: float = 1.0


class Layout(NamedTuple):
    """Sketches in page coordinates, back to front, and the index of each among the input's, and the ground lines."""

    sketches: list[Sketch]
    indices: list[int]
    backdrop: list[Sketch]


def lay_out_scene(
    things: Sequence[SceneThing],
    relations: Sequence[Relation],
    page_size: tuple[float, float],
    rng: np.random.Generator,
) -> Layout:
    """Return the layout of `things` on a page of `page_size`. `relations` index `things`."""
    supports = {relation.reference for relation in relations if relation.kind is RelationKind.ON}
    items_by_thing = [
        [_create_item(sketch, thing.place, index in supports) for sketch in thing.sketches]
        for index, thing in enumerate(things)
    ]
    items = [item for members in items_by_thing for item in members]
    _compress_sizes(items)
    for thing, members in zip(things, items_by_thing, strict=True):
        for item in members:
            item.scale *= thing.scale
        for item in members[1:]:
            item.scale *= 1 + rng.uniform(-_SIZE_JITTER, _SIZE_JITTER)

    grouping = Grouping(items_by_thing, relations, rng.permutation([-1, 1]).tolist())
    groups = grouping.groups
    page = arrange_page(groups, grouping.above_links, page_size[0] / page_size[1], rng)
    shift = page.box.centre[0] - compute_box(items).centre[0]
    for group in groups:
        group.translate((shift, 0))
    groups.sort(key=lambda group: (not group.place.is_floating, group.box.bottom))
    indices = [items.index(item) for group in groups for item in group.items]
    originals = [sketch for thing in things for sketch in thing.sketches]
    sketches = [copy_attributes(originals[index], _map_to_page(items[index], page, page_size)) for index in indices]
    return Layout(sketches, indices, _build_backdrop(groups, page, page_size, rng))


def _map_to_page(item: Item, page: Page, page_size: tuple[float, float]) -> Sketch:
    points = item.to_scene(item.sketch.points) - page.box[:2]
    return item.sketch.with_points(points * (page_size[0] / page.box.width))


def _build_backdrop(
    groups: list[Group], page: Page, page_size: tuple[float, float], rng: np.random.Generator
) -> list[Sketch]:
    """Return the page's lines, from the top. The land is a floor if its largest thing is indoors, with no sky."""
    lines, scale = [], page_size[1] / page.box.height
    if page.horizon is not None:
        y = (page.horizon - page.box.top) * scale
        items = [item for group in groups for item in group.items]
        largest = max(items, key=lambda item: (not item.is_elevated, item.scale))
        places = {group.place for group in groups}
        features = {feature for item in items for feature in item.profile.features}
        has_sky = any(item.profile.place is Place.SKY and item.profile.size >= _MIN_OUTDOOR_SIZE for item in items)
        indoor_sizes = [item.profile.size for item in items if item.profile.place is Place.INDOORS]
        is_furnished = largest.profile.place is Place.INDOORS or (
            max(indoor_sizes, default=0) > _MIN_OUTDOOR_SIZE and largest.profile.size < _MAX_INDOOR_SIZE
        )
        is_indoors = Place.WALL in places or (is_furnished and not has_sky)
        is_indoors = is_indoors and page.waterline is None
        lines.append(build_floor(y, page_size) if is_indoors else build_ground(y, page_size, features, rng))
    if page.waterline is not None:
        lines.append(build_water((page.waterline - page.box.top) * scale, page_size))
    if page.seabed_line is not None:
        lines.append(build_ground((page.seabed_line - page.box.top) * scale, page_size, {Feature.SAND}, rng))
    return lines


def copy_attributes(source: Sketch, target: Sketch) -> Sketch:
    """Return `target`, with the category, color and template flag of `source`."""
    target.category, target.color, target.from_template = source.category, source.color, source.from_template
    return target


def _create_item(sketch: Sketch, place: Place | None, is_support: bool) -> Item:
    profile = get_profile(sketch.category)
    if is_support and sketch.category == "broom":  # it is ridden with its longest axis horizontal
        centred = sketch.points - sketch.points.mean(0)
        sketch = sketch.with_points(centred @ np.linalg.svd(centred, full_matrices=False).Vh.T)
    if Feature.TEXTURE in profile.features and (extent := np.ptp(sketch.points, axis=0)).all():
        sketch = sketch.with_points(sketch.points * (max(1, _TEXTURE_ASPECT * extent[1] / extent[0]), 1))
    return Item(sketch, profile._replace(place=place or profile.place))


def _compress_sizes(items: list[Item]) -> None:
    """Raise the sizes to a power below 1 if their ratio exceeds `_MAX_SIZE_RATIO`."""
    scales = [item.scale for item in items]
    ratio = max(scales) / min(scales)
    if ratio > _MAX_SIZE_RATIO:
        for item in items:
            item.scale **= np.log(_MAX_SIZE_RATIO) / np.log(ratio)
