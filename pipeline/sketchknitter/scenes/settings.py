"""Words that only name a setting, as in "in the sky" and "underwater". They set places, and are not drawn."""

import re
from collections.abc import Sequence
from itertools import compress

from sketchknitter.prompts.catalog import is_member
from sketchknitter.prompts.parser import parse_text
from sketchknitter.prompts.results import RelationKind, Thing
from sketchknitter.scenes.catalog import Feature, Place, get_profile

_PLACES = {
    "sky": Place.SKY,
    "air": Place.SKY,
    "ground": Place.GROUND,
    "sand": Place.GROUND,
    "floor": Place.INDOORS,
    "room": Place.INDOORS,
    "wall": Place.WALL,
    "seabed": Place.SEABED,
    "sea floor": Place.SEABED,
    "ocean floor": Place.SEABED,
}
_UNDERWATER = re.compile(r"\b(under ?(the )?water|undersea)\b", re.IGNORECASE)
_IN_SPACE = re.compile(r"\b(in|into|through|outer) space\b", re.IGNORECASE)


def find_places(text: str, things: Sequence[Thing], known: Sequence[str]) -> list[Place | None]:
    """Return the place that `text` gives each of its `things`, or `None` where the usual place holds."""
    if _IN_SPACE.search(text):
        return [Place.SKY] * len(things)
    profiles = [get_profile(thing.category) for thing in things]
    is_on_land = [profile.place in (Place.GROUND, Place.INDOORS) for profile in profiles]
    has_swimmer = any(profile.place is Place.WATER for profile in profiles)
    can_sink = all(Feature.SUBMERSIBLE in one.features for one in compress(profiles, is_on_land))
    has_boat = any(one.place is Place.SURFACE and Feature.FLAT not in one.features for one in profiles)
    if (_UNDERWATER.search(text) and (can_sink or not has_boat)) or (has_swimmer and can_sink and any(is_on_land)):
        return [Place.SEABED if is_sunk else None for is_sunk in is_on_land]
    places = {
        index: place
        for index, place in _find_related_places(text, things, known).items()
        if place is not Place.WALL or not is_member(things[index].category, "being")  # a cat does not hang on a wall
    }
    return [places.get(index, Place.SKY if _is_flying(text, thing) else None) for index, thing in enumerate(things)]


def _is_flying(text: str, thing: Thing) -> bool:
    """Return whether a ground thing flies, as in "a dragon flying above", but not "a boy flying a kite"."""
    noun = re.escape(thing.text)
    pattern = (
        rf"\b(flying {noun}|{noun} (is |are )?(flying|flies|soaring|hovering)(?! (an?|the|his|her|their|my|kites)\b))"
    )
    return get_profile(thing.category).place is Place.GROUND and bool(re.search(pattern, text, re.IGNORECASE))


def _find_related_places(text: str, things: Sequence[Thing], known: Sequence[str]) -> dict[int, Place]:
    """Return {index in `things`: place} for things in or on a setting, by parsing with the settings as names."""
    settings = [name for name in _PLACES if name not in known]
    if not any(name in text.lower() for name in settings):
        return {}
    prompt = parse_text(text, [*known, *settings])
    names = [thing.category for thing in prompt.things]
    indices = [index for index, name in enumerate(names) if name not in settings]
    if [names[index] for index in indices] != [thing.category for thing in things]:
        return {}
    return {
        indices.index(subject): _PLACES[names[reference]]
        for kind, subject, reference in prompt.relations
        if kind in (RelationKind.IN, RelationKind.ON) and subject in indices and reference not in indices
    }
