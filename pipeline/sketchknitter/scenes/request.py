"""What a text asks a scene to show. None of this needs torch."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchknitter.prompts.catalog import is_member
from sketchknitter.prompts.parser import parse_text
from sketchknitter.prompts.results import Prompt, Relation, RelationKind, Thing, UnknownThing
from sketchknitter.scenes.catalog import Feature, Place, Profile, get_profile
from sketchknitter.scenes.grounding import CONTACT_KINDS
from sketchknitter.scenes.settings import find_places

MAX_THINGS = 100
_PLURAL_COUNT = 3  # of a plural without a number
_MAX_SHARED_SIZE_RATIO = 1.8
_CONTACT_VERBS = "eat|kick|chas|read|play|sniff|hug|feed|walk|pull|push|build|water|nibbl|throw"
_YOUNG_ANIMALS = "duckling|kitten|pup|lamb|calf|calves|foal|piglet|fawn"
_SMALL_SCALE, _LARGE_SCALE = 0.72, 1.35
_SIZE_ADJECTIVES = {"little|small|tiny|baby": _SMALL_SCALE, "big|large|huge|giant": _LARGE_SCALE}
_HOLDING_WORDS = "with|flying|flies|waving|waves|licking"
# Without the palm trees, the handle or the narrow tip of the usual drawing.
_SUPPORT_VARIANTS = {"island": "sandbank", "beach": "sandbank", "basket": "open basket", "moon": "full moon"}
_WORN_FEATURES = {Feature.HEADWEAR, Feature.NECKWEAR}


class RequestedThing(NamedTuple):
    """A noun of the text. `place` is set if the text gives it one, and `variant` if a template is drawn for it."""

    thing: Thing
    count_in_scene: int
    place: Place | None
    variant: str | None = None
    scale: float = 1.0  # a factor on the usual size

    def get_place(self) -> Place | None:
        """Return `place`. By default, a variant has the place of the requested name."""
        return self.place or (get_profile(self.thing.category).place if self.variant else None)

    def select_names(self, rng: np.random.Generator) -> list[str]:
        """Return a name for each sketch. A group word's choices repeat only after all have been used."""
        choices = rng.permutation(self.thing.choices or [self.variant or self.thing.category]).tolist()
        return [choices[index % len(choices)] for index in range(self.count_in_scene)]


class SceneRequest(NamedTuple):
    """`relations` index `things`."""

    things: list[RequestedThing]
    relations: list[Relation]
    unknown: list[UnknownThing]


def parse_scene(text: str, known: Sequence[str]) -> SceneRequest:
    """Return the request in `text`. Raise `ValueError` if it names nothing in `known`, or too many things."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string such as 'a cat on a table', got {text!r}")
    prompt = parse_text(text, known)
    if not prompt.things:
        reason = f": {describe_unknown(prompt.unknown)}" if prompt.unknown else ""
        raise ValueError(f"text {text!r} names nothing that can be drawn{reason}")
    counts = [thing.quantity or (_PLURAL_COUNT if thing.is_plural else 1) for thing in prompt.things]
    if sum(counts) > MAX_THINGS:
        raise ValueError(f"thing count {sum(counts):,} exceeds a scene's maximum of {MAX_THINGS}")
    things = list(map(RequestedThing, prompt.things, counts, find_places(text, prompt.things, known)))
    relations = prompt.relations + _find_worn_things(text, prompt) + _find_shared_relations(prompt)
    relations += _find_held_things(text, prompt.things, relations)
    relations += _find_verb_objects(text, prompt.things, relations)
    variants = (_select_variant(index, thing, relations, text) for index, thing in enumerate(things))
    things = [one._replace(variant=name) if name in known else one for one, name in zip(things, variants, strict=True)]
    things = [one._replace(scale=_find_scale(text, one.thing)) for one in things]
    return SceneRequest(things, relations, prompt.unknown)


def describe_unknown(unknown: Sequence[UnknownThing]) -> str:
    """Return the nouns with their suggestions, as in "'superhero' (try 'person'), 'idea'"."""
    return ", ".join(
        f"{text!r} (try {' or '.join(map(repr, suggestions))})" if suggestions else repr(text)
        for text, suggestions, *_ in unknown
    )


def _find_scale(text: str, thing: Thing) -> float:
    """Return the factor that an adjective of size, or the name of a young animal, applies to the size of `thing`."""
    noun = re.escape(thing.text)
    if re.match(rf"({_YOUNG_ANIMALS})", thing.text, re.IGNORECASE):
        return _SMALL_SCALE
    scales = (scale for words, scale in _SIZE_ADJECTIVES.items() if re.search(rf"\b({words}) {noun}", text, re.I))
    return next(scales, 1.0)


def _find_worn_things(text: str, prompt: Prompt) -> list[Relation]:
    """Return an "on" relation for each phrase such as "a snowman with a hat"."""
    related = {index for relation in prompt.relations for index in (relation.subject, relation.reference)}
    return [
        Relation(RelationKind.ON, index, index - 1)
        for index, thing in enumerate(prompt.things)
        if index and index not in related and get_profile(thing.category).features & _WORN_FEATURES
        if re.search(rf"\bwith (\w+ ){{0,3}}{re.escape(thing.text)}", text, re.IGNORECASE)
    ]


def _find_held_things(text: str, things: Sequence[Thing], relations: list[Relation]) -> list[Relation]:
    """Return a "held by" relation for each phrase such as "a boy flying a kite" or "a girl with a balloon"."""
    subjects = {relation.subject for relation in relations}
    return [
        Relation(RelationKind.HELD_BY, index, index - 1)
        for index, (holder, thing) in enumerate(pairwise(things), 1)
        if index not in subjects and not thing.is_plural and Feature.HANDLE in get_profile(thing.category).features
        if is_member(holder.category, "character")
        if re.search(
            rf"{re.escape(holder.text)} (is )?({_HOLDING_WORDS}) (\w+ ){{1,2}}{re.escape(thing.text)}",
            text,
            re.IGNORECASE,
        )
    ]


def _find_verb_objects(text: str, things: Sequence[Thing], relations: list[Relation]) -> list[Relation]:
    """Return a "beside" relation for each otherwise unrelated object, as in "a rabbit eating a carrot"."""
    related = {index for relation in relations for index in (relation.subject, relation.reference)}
    return [
        Relation(RelationKind.BESIDE, index, index - 1)
        for index, thing in enumerate(things)
        if index and index not in related and (thing.quantity or 1) == 1
        if re.search(rf"\b({_CONTACT_VERBS})\w* (\w+ ){{1,3}}{re.escape(thing.text)}", text, re.IGNORECASE)
    ]


def _find_shared_relations(prompt: Prompt) -> list[Relation]:
    """Return a copy of each relation for the unrelated things that are listed directly before its subject."""
    # A thing that is in or held by the one before it, as in "a bowl of apples", moves with that one.
    attached = {
        one.subject for one in prompt.relations if one.kind in CONTACT_KINDS and one.reference == one.subject - 1
    }
    related = {index for _, *indices in prompt.relations if indices[0] not in attached for index in indices}
    profiles = [get_profile(thing.category) for thing in prompt.things]
    shared = []
    for kind, subject, reference in prompt.relations:
        for index in range(subject - 1, -1, -1) if reference > subject else ():
            if index in attached:
                continue
            if index in related or not _can_share(kind, profiles[index], profiles[subject], profiles[reference]):
                break
            shared.append(Relation(kind, index, reference))
    return shared


def _can_share(kind: RelationKind, candidate: Profile, subject: Profile, reference: Profile) -> bool:
    """Return whether `candidate` plausibly has the same relation to `reference` as `subject`."""
    is_same_band = (candidate.place is Place.SKY) == (subject.place is Place.SKY)
    if kind in (RelationKind.ON, RelationKind.IN, RelationKind.UNDER) and not reference.place.is_floating:
        return is_same_band and candidate.size < min(reference.size, _MAX_SHARED_SIZE_RATIO * subject.size)
    return is_same_band and kind in (RelationKind.UNDER, RelationKind.ABOVE, RelationKind.IN_FRONT_OF)


def _select_variant(index: int, thing: RequestedThing, relations: list[Relation], text: str) -> str | None:
    """Return the template that suits the relations of thing `index` better than its usual drawing, if there is one."""
    contacts = [one for one in relations if one.kind in CONTACT_KINDS]
    is_support = any(one.reference == index for one in contacts)
    if thing.thing.category in _SUPPORT_VARIANTS and is_support:
        return _SUPPORT_VARIANTS[thing.thing.category]
    if thing.thing.category in ("tree", "christmas tree") and re.search(r"christmas|xmas", text, re.IGNORECASE):
        return "pine tree" if is_support else "christmas tree"  # that template has a star of its own
    if thing.thing.category == "bed" and any(
        one.reference == index and one.kind is RelationKind.IN for one in contacts
    ):
        return "single bed"  # its quilt is deep enough to hide the legs of a sleeper
    if thing.thing.category == "sailboat" and is_support and "sail" not in text.lower():
        return "rowboat"
    is_airborne = thing.place in (None, Place.SKY) and all(one.subject != index for one in contacts)
    return "flying bird" if thing.thing.category == "bird" and is_airborne else None
