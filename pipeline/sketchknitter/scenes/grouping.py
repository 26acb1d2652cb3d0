"""Joining items into rigid groups, one relation at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sketchknitter.categories import normalize_category
from sketchknitter.prompts.catalog import is_member
from sketchknitter.prompts.results import Relation, RelationKind
from sketchknitter.scenes.adjacency import (
    join_in_rows,
    place_above,
    place_beside,
    place_between,
    place_in_front,
    place_in_hand,
)
from sketchknitter.scenes.catalog import Feature, Place
from sketchknitter.scenes.containment import place_in, place_in_vessel, place_under
from sketchknitter.scenes.grounding import ground_relations
from sketchknitter.scenes.items import Group, Item
from sketchknitter.scenes.support import place_on, place_on_neck

# Contact comes first, because the later relations move whole groups.
_PRIORITIES = {
    RelationKind.HELD_BY: 0,
    RelationKind.IN: 0,
    RelationKind.ON: 0,
    RelationKind.UNDER: 0,
    RelationKind.IN_FRONT_OF: 1,
    RelationKind.BEHIND: 2,
    RelationKind.BESIDE: 3,
    RelationKind.LEFT_OF: 3,
    RelationKind.RIGHT_OF: 3,
    RelationKind.ABOVE: 4,
}
# These join their subjects into a row, and their references, so floating and standing things get separate links.
_ROW_KINDS = (RelationKind.ABOVE, RelationKind.BEHIND, RelationKind.IN_FRONT_OF)
_LATERAL_KINDS = (RelationKind.BESIDE, RelationKind.BEHIND, RelationKind.IN_FRONT_OF)
_MAX_FLANKING_SUBJECTS = 4  # more form a block on one side
_SIDES = {RelationKind.LEFT_OF: -1, RelationKind.RIGHT_OF: 1}
_MIN_LANDSCAPE_SIZE = 2.0
_MAX_INHERITING_SIZE = 0.8  # as a fraction of the size of the support
_MAX_RESTING_SIZE = 1.5  # of a thing that rests on what is "under" it, as a multiple of the size of that
_MAX_VESSEL_SUBJECTS = 4  # more are drawn within the vessel's area


class Link(NamedTuple):
    """A relation between all the `subjects` and all the `references`."""

    kind: RelationKind
    subjects: list[Item]
    references: list[Item]


class Grouping:
    """Groups of items, and the "above" links between them that are left to the page layout.

    `things` has the items of each thing that `relations` index. Things beside others take `sides` in turn.
    """

    def __init__(self, things: Sequence[list[Item]], relations: Sequence[Relation], sides: Sequence[int]) -> None:
        self._group_by_item = {item: Group([item], item.profile.place) for items in things for item in items}
        self._sides = itertools.cycle(sides)
        self.above_links: list[Link] = []
        for link in _build_links(things, relations):
            self._apply_link(link)

    @property
    def groups(self) -> list[Group]:
        return self._get_groups(list(self._group_by_item))

    def _get_groups(self, items: list[Item]) -> list[Group]:
        return list(dict.fromkeys(self._group_by_item[item] for item in items))

    def _register_group(self, group: Group) -> Group:
        self._group_by_item.update(dict.fromkeys(group.items, group))
        return group

    def _apply_link(self, link: Link) -> None:
        """Merge the groups of `link`. A subject that is already in a reference's group stays where it is."""
        hosts = self._get_groups(link.references)
        subjects = [group for group in self._get_groups(link.subjects) if group not in hosts]
        if not subjects:
            return
        if _PRIORITIES[link.kind] == 0:
            for index, reference in enumerate(link.references[: len(subjects)]):
                assigned = subjects[index :: len(link.references)]
                neckwear = [group for group in assigned if group.items[0].has_feature(Feature.NECKWEAR)]
                for part in filter(None, ([group for group in assigned if group not in neckwear], neckwear)):
                    self._attach_groups(link.kind, part, reference)
        elif link.kind in (RelationKind.BESIDE, *_SIDES):
            if not _is_across_shore(subjects + hosts):
                self._register_group(self._join_beside(subjects, link, hosts))
        elif link.kind is RelationKind.ABOVE:
            self._raise_groups(subjects, link, hosts)
        else:
            row = join_in_rows(subjects)
            layers = [
                (row, [item for item in link.subjects if item in row.items]),
                (join_in_rows(hosts), link.references),
            ]
            front, back = layers if link.kind is RelationKind.IN_FRONT_OF else layers[::-1]
            self._register_group(place_in_front(*front, *back))

    def _join_beside(self, subjects: list[Group], link: Link, hosts: list[Group]) -> Group:
        """Return one group, with `subjects` between several `hosts`, or next to one."""
        if link.kind is RelationKind.BESIDE and len(hosts) > 1:
            return place_between(subjects, hosts)
        host = join_in_rows(hosts)
        for subject in subjects if len(subjects) <= _MAX_FLANKING_SUBJECTS else [join_in_rows(subjects)]:
            sides = [_SIDES[link.kind]] if link.kind in _SIDES else [side := next(self._sides), -side]
            place_beside(subject, link.references, host, sides)
            if (host.place.is_floating and not subject.place.is_floating) or subject.place is Place.SURFACE:
                host.place = subject.place
        return host

    def _attach_groups(self, kind: RelationKind, subjects: list[Group], reference: Item) -> None:
        host = self._group_by_item[reference]
        place = _select_placement(kind, subjects, reference)
        if kind is not RelationKind.UNDER:
            for subject in subjects:
                subject.mark_elevated()
        elif subjects[0].place in (Place.SURFACE, Place.WATER):
            host.place = Place.SURFACE  # a boat under a bridge
        factor = place(subjects, reference, host)
        self._register_group(host).rescale(factor**-0.5)  # the host grows by as much as its subjects shrink

    def _raise_groups(self, subjects: list[Group], link: Link, hosts: list[Group]) -> None:
        """Leave `subjects` to the page layout if their band is above that of `hosts`, and otherwise stack them."""
        upper, lower = ({group.place for group in groups} for groups in (subjects, hosts))
        if upper <= {Place.SKY, Place.SURFACE, Place.GROUND} and lower <= {Place.WATER, Place.SEABED}:
            self.above_links.append(link)
            return
        if upper == {Place.GROUND} and lower == {Place.SURFACE}:  # the land is always above the boats
            return
        host = join_in_rows(hosts)
        if upper <= {Place.SKY, Place.WALL} and not host.place.is_floating:
            if len(subjects) == 2:  # separately, each would need to be directly above a narrow reference
                self._register_group(join_in_rows(subjects))
            self.above_links.append(link)
        else:
            place_above(join_in_rows(subjects), link.references, host)
        self._register_group(host)


def _select_placement(
    kind: RelationKind, subjects: list[Group], reference: Item
) -> Callable[[list[Group], Item, Group], float]:
    """Return the function that puts `subjects` in contact with `reference`."""
    if kind is RelationKind.UNDER:
        return place_under
    if kind is RelationKind.HELD_BY:
        return place_in_hand
    is_neckwear = all(subject.items[0].has_feature(Feature.NECKWEAR) for subject in subjects)
    if (
        kind is RelationKind.ON
        and is_neckwear
        and is_member(normalize_category(reference.sketch.category or ""), "being")
    ):
        return place_on_neck
    is_food = all(subject.place is Place.INDOORS for subject in subjects)
    is_hung = all(subject.place is Place.WALL for subject in subjects) and reference.sketch.category == "door"
    if is_hung or reference.has_feature(Feature.DECK) or (reference.has_feature(Feature.CANOPY) and is_food):
        return place_in
    is_on_top = kind is RelationKind.ON and reference.profile.place is not Place.WALL  # "on" a window is in its frame
    if is_on_top or reference.has_feature(Feature.LEDGE) or reference.has_feature(Feature.SEAT):
        return place_on
    is_swimming = any(subject.place is Place.WATER for subject in subjects)
    if reference.has_feature(Feature.VESSEL) and len(subjects) <= _MAX_VESSEL_SUBJECTS and not is_swimming:
        return place_in_vessel
    return place_in


def _is_across_shore(groups: list[Group]) -> bool:
    """Return whether `groups` include both a boat and a thing that must stay on land, so that no row can hold them."""
    land = [group for group in groups if group.place is Place.GROUND]
    has_boat = any(group.place is Place.SURFACE for group in groups)
    return has_boat and not all(group.items[0].has_feature(Feature.SUBMERSIBLE) for group in land)


def _build_links(things: Sequence[list[Item]], relations: Sequence[Relation]) -> list[Link]:
    """Return the links in the order in which to apply them, with a subject's own subjects before it."""
    normalized = [_normalize_relation(relation, things) for relation in relations]
    normalized = list(dict.fromkeys(_inherit_support(relation, normalized, things) for relation in normalized))
    normalized = ground_relations(normalized, [items[0].profile for items in things])

    def is_floating(kind: RelationKind, index: int) -> bool:
        return kind in _ROW_KINDS and things[index][0].profile.place.is_floating

    references_by_subject: dict[tuple[RelationKind, int, bool], list[int]] = defaultdict(list)
    for kind, subject, reference in normalized:
        references_by_subject[kind, subject, is_floating(kind, reference)].append(reference)
    subjects_by_references: dict[tuple[RelationKind, tuple[int, ...], bool], list[int]] = defaultdict(list)
    for (kind, subject, _), references in references_by_subject.items():
        subjects_by_references[kind, tuple(references), is_floating(kind, subject)].append(subject)

    depths = [0] * len(things)  # of each thing, in the chain of what it is related to. The loop is finite on a cycle
    for _ in things:
        for _, subject, reference in normalized:
            depths[subject] = max(depths[subject], min(depths[reference] + 1, len(things)))
    keys = sorted(
        subjects_by_references,
        key=lambda key: (_PRIORITIES[key[0]], not is_floating(key[0], key[1][0]), -depths[key[1][0]], key[2]),
    )
    return [
        Link(
            kind,
            [
                item
                for index in subjects_by_references[kind, references, has_floating_subjects]
                for item in things[index]
            ],
            [item for index in references for item in things[index]],
        )
        for kind, references, has_floating_subjects in keys
    ]


def _normalize_relation(relation: Relation, things: Sequence[list[Item]]) -> Relation:
    """Return `relation`, with "under" reversed to "on" or "above" unless its reference is a shelter."""
    kind, subject, reference = relation
    lower, upper = things[subject][0], things[reference][0]
    if kind is RelationKind.IN and upper.has_feature(Feature.HEADWEAR) and lower.profile.size > upper.profile.size:
        return Relation(RelationKind.ON, reference, subject)  # a cat in a hat
    if kind is RelationKind.IN and upper.has_feature(Feature.WEATHER):
        return Relation(RelationKind.ABOVE, reference, subject)  # a snowman in the snow
    is_landscape = len(things[reference]) > len(things[subject]) and upper.profile.size > _MIN_LANDSCAPE_SIZE
    is_landscape = (is_landscape and not lower.profile.place.is_floating) or upper.has_feature(Feature.SCENERY)
    if kind is RelationKind.IN and upper.has_feature(Feature.ENCLOSURE):
        return Relation(RelationKind.BEHIND, subject, reference)
    if kind is RelationKind.IN and is_landscape:
        return Relation(RelationKind.IN_FRONT_OF, subject, reference)  # a fox in a forest
    if kind is RelationKind.ABOVE and upper.has_feature(Feature.ROUTE) and lower.profile.place is Place.GROUND:
        return Relation(RelationKind.ON, subject, reference)
    if kind is RelationKind.ABOVE and lower.has_feature(Feature.SHELTER) and not upper.profile.place.is_floating:
        return Relation(RelationKind.UNDER, reference, subject)  # an umbrella over a towel
    is_submerged = lower.profile.place is Place.WATER and upper.profile.place is Place.SURFACE
    if kind in (RelationKind.BEHIND, RelationKind.IN_FRONT_OF) and is_submerged:
        return Relation(RelationKind.ABOVE, reference, subject)
    is_sea = upper.has_feature(Feature.FLAT) and upper.profile.place is Place.SURFACE
    if kind is RelationKind.ABOVE and is_sea and lower.profile.place is Place.SURFACE:
        return Relation(RelationKind.ON, subject, reference)
    if kind is RelationKind.IN and is_sea and lower.profile.place in (Place.WATER, Place.SEABED):
        return Relation(RelationKind.ABOVE, reference, subject)  # a drawing of the ocean is only its waves
    if kind is RelationKind.UNDER and lower.has_feature(Feature.FLAT) and upper.has_feature(Feature.ROUTE):
        return Relation(RelationKind.IN_FRONT_OF, subject, reference)  # a river is too large to fit under a bridge
    if kind is not RelationKind.UNDER or upper.has_feature(Feature.SHELTER):
        return relation
    is_apart = upper.profile.place.is_floating or lower.profile.place.is_floating or upper.has_feature(Feature.FLAT)
    is_apart = is_apart or (lower.profile.place, upper.profile.place) == (Place.SURFACE, Place.GROUND)
    if not is_apart and upper.profile.size > _MAX_RESTING_SIZE * lower.profile.size:
        return Relation(RelationKind.IN_FRONT_OF, subject, reference)  # a tower with a knight below
    return Relation(RelationKind.ABOVE if is_apart else RelationKind.ON, reference, subject)


def _inherit_support(relation: Relation, relations: list[Relation], things: Sequence[list[Item]]) -> Relation:
    """Return `relation`, unless it puts a thing beside one on or in something larger, which then holds both."""
    kind, subject, reference = relation
    supports = {other.subject: other for other in relations if other.kind in (RelationKind.ON, RelationKind.IN)}
    if kind not in _LATERAL_KINDS or subject in supports or reference not in supports:
        return relation
    support = supports[reference]
    own, holder = things[subject][0], things[support.reference][0]
    if holder.has_feature(Feature.GLOBE) and not own.profile.place.is_floating:
        return support._replace(subject=subject)  # a flag behind an astronaut on the moon
    is_enclosed = holder.has_feature(Feature.VESSEL)
    is_smaller = own.profile.size < _MAX_INHERITING_SIZE * holder.profile.size and not is_enclosed
    return support._replace(subject=subject) if is_smaller and kind is RelationKind.BESIDE else relation
