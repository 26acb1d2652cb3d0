"""Rewriting relations so that a standing thing leaves the ground only if it is itself on, in or above another."""

from collections.abc import Sequence

from sketchknitter.prompts.results import Relation, RelationKind
from sketchknitter.scenes.catalog import Feature, Place, Profile

CONTACT_KINDS = (RelationKind.ON, RelationKind.IN, RelationKind.HELD_BY)
_VERTICAL_KINDS = (*CONTACT_KINDS, RelationKind.ABOVE, RelationKind.UNDER)


def ground_relations(relations: Sequence[Relation], profiles: Sequence[Profile]) -> list[Relation]:
    """Return normalized `relations`, without any that would join a standing thing to a raised one.

    In "a tent under the moon with a campfire in front", the reference of the campfire becomes the tent.
    """
    relations = [
        _lower_holder(one, relations, profiles) for one in relations if not _is_false_conjunct(one, relations, profiles)
    ]
    supports = {one.subject: one.reference for one in relations if one.kind in CONTACT_KINDS}
    roots = [_follow_chain(index, supports) for index in range(len(profiles))]
    above = [one for one in relations if one.kind is RelationKind.ABOVE]
    above.sort(key=lambda one: not profiles[roots[one.reference]].place.is_floating)  # a standing reference overrides
    lower_roots = {roots[one.subject]: roots[one.reference] for one in above}
    bases = [_follow_chain(root, lower_roots) for root in roots]
    is_raised = [base != root for base, root in zip(bases, roots, strict=True)]
    is_standing = [not (is_raised[root] or profiles[root].place.is_floating) for root in roots]

    grounded = []
    for relation in relations:
        kind, subject, reference = relation
        if kind in _VERTICAL_KINDS:
            grounded.append(relation)
        elif is_standing[subject] and is_raised[reference]:
            if is_standing[bases[reference]] and bases[reference] != roots[subject]:
                grounded.append(Relation(kind, subject, bases[reference]))
        elif not (is_raised[subject] and is_standing[reference]):
            grounded.append(relation)
    return grounded


def _follow_chain(index: int, successors: dict[int, int]) -> int:
    """Return the last index of the chain of `successors` from `index`. The loop is finite on a cycle."""
    for _ in successors:
        index = successors.get(index, index)
    return index


def _is_false_conjunct(relation: Relation, relations: Sequence[Relation], profiles: Sequence[Profile]) -> bool:
    """Return whether "above" applies only to the next thing, as in "with daffodils and the sun above"."""
    kind, subject, _ = relation
    return (
        kind is RelationKind.ABOVE
        and relation._replace(subject=subject + 1) in relations
        and (profiles[subject].place, profiles[subject + 1].place) == (Place.GROUND, Place.SKY)
    )


def _lower_holder(relation: Relation, relations: Sequence[Relation], profiles: Sequence[Profile]) -> Relation:
    """Return `relation`, unless its "above" applies to a held thing, as in "a boy flying a kite above a hill"."""
    kind, subject, reference = relation
    held = [one.subject for one in relations if one.kind is RelationKind.HELD_BY and one.reference == subject]
    is_standing = not (profiles[subject].place.is_floating or profiles[reference].place.is_floating)
    if kind is RelationKind.ABOVE and is_standing and any(profiles[index].place is Place.SKY for index in held):
        is_support = not profiles[reference].features.isdisjoint((Feature.LEDGE, Feature.DECK))
        return relation._replace(kind=RelationKind.ON if is_support else RelationKind.BESIDE)
    return relation
