"""Turn a prompt into the things to draw, and report how its words were read."""

import re
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import inflection

from sketchknitter.categories import UnknownCategoryError, normalize_category
from sketchknitter.prompts.parser import Thing, UnknownThing, expand_requests, parse_text
from sketchknitter.scenes.request import parse_scene
from sketchknitter_space.serialization import Response
from sketchknitter_space.validation import LIMITS

_COMPANION_PATTERN = re.compile(r"\b(with|wearing|holding)\b", re.IGNORECASE)


class RequestedSketch(NamedTuple):
    category: str | None  # None for any category
    color: str | None = None


def expand_things(things: Sequence[Thing], count: int) -> list[RequestedSketch]:
    """Return `count` sketches that cycle through `things`, unless one of them has a quantity of its own."""
    has_quantity = any(thing.quantity for thing in things)
    if has_quantity:
        count = len(expand_requests(things, LIMITS["count"]))  # raises if that exceeds the limit
    names = [cycle(thing.choices or [thing.category]) for thing in things]
    sizes = [len(expand_requests([thing], LIMITS["count"])) if has_quantity else 1 for thing in things]
    indices = [index for index, size in enumerate(sizes) for _ in range(size)]
    return [RequestedSketch(next(names[index]), things[index].color) for index in islice(cycle(indices), count)]


def parse_drawable_things(text: str, known: Sequence[str]) -> tuple[list[Thing], list[UnknownThing]]:
    """Return (things, unknown nouns) in `text`. Raise `UnknownCategoryError` if it names nothing in `known`."""
    things, _, unknown = parse_text(text, known)
    if not things:
        raise UnknownCategoryError(unknown[0].text, unknown[0].suggestions)
    return things, unknown


def describes_scene(text: str, known: Sequence[str]) -> bool:
    """Return whether `text` relates its things to each other or to a setting, as "a cat on a table" does."""
    things = parse_scene(text, known).things
    has_companions = len(things) > 1 and _COMPANION_PATTERN.search(text)
    return bool(parse_text(text, known).relations or has_companions or any(thing.place for thing in things))


def describe_readings(things: Sequence[Thing]) -> list[Response]:
    """Return {text, category} for each word that is drawn as a category of another name."""
    pairs = dict.fromkeys((thing.text, thing.category) for thing in things if thing.text and not thing.choices)
    return [{"text": text, "category": name} for text, name in pairs if _to_key(text) != _to_key(name)]


def _to_key(name: str) -> str:
    return inflection.pluralize(normalize_category(name).removeprefix("the ").replace(" ", ""))


def describe_unknown(text: str, unknown: Sequence[UnknownThing]) -> Response:
    """Return the `unknown` nouns, and `suggestions` for the first: {category, text} with it replaced in `text`."""
    suggestions = []
    if unknown:
        match = re.search(rf"(?<!\w){re.escape(unknown[0].text)}(?!\w)", text, re.IGNORECASE)
        before, after = (text[: match.start()], text[match.end() :]) if match else ("", "")
        suggestions = [{"category": name, "text": f"{before}{name}{after}"} for name in unknown[0].suggestions]
    return {"unknown": [thing.text for thing in unknown], "suggestions": suggestions}
