"""From the arguments of `generate` to the things to draw, and the notices on how they were read."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import inflection

from sketchknitter.categories import get_category_index, normalize_category
from sketchknitter.cli.options import MAX_COUNT
from sketchknitter.prompts.parser import GROUP_SIZE, Thing, parse_prompt


def parse_arguments(arguments: Sequence[str], known: Sequence[str], count: int | None) -> list[Thing]:
    """Return a thing for each sketch. `count` is the number of sketches for each requested one."""
    things = _parse_things(arguments, known)
    counts = [_get_sketch_count(thing, count) for thing in things]
    if sum(counts) > MAX_COUNT:
        raise ValueError(f"sketch count {sum(counts):,} exceeds the maximum of {MAX_COUNT:,}")
    return [thing for thing, sketch_count in zip(things, counts, strict=True) for _ in range(sketch_count)]


def _get_sketch_count(thing: Thing, count: int | None) -> int:
    if thing.choices and thing.is_plural and thing.quantity is None and count is None:
        return min(GROUP_SIZE, len(thing.choices))
    return (thing.quantity or 1) * (count or 1)


def _parse_things(arguments: Sequence[str], known: Sequence[str]) -> list[Thing]:
    """Parse each argument if all are requests, as in `cat "a red bus"`, or else their sentence, as in `a red bus`."""
    with suppress(ValueError):
        return [thing for text in _join_compounds(arguments, known) for thing in parse_prompt(text, known)]
    return parse_prompt(" ".join(arguments), known)


def _join_compounds(arguments: Sequence[str], known: Sequence[str]) -> list[str]:
    """Join consecutive arguments that spell one name, such as `fire truck`. `sun flower` stays two exact names."""
    names_by_key = {_to_key(name): name for name in known}
    texts = list(arguments[:1])
    for text in arguments[1:]:
        pair = f"{texts[-1]} {text}"
        name = names_by_key.get(_to_key(pair)) or names_by_key.get(inflection.singularize(_to_key(pair)))
        if name and (" " in name or min(get_category_index(word, known) for word in (texts[-1], text)) < 0):
            texts[-1] = pair
        else:
            texts.append(text)
    return texts


def _to_key(text: str) -> str:
    return normalize_category(text).replace(" ", "")


def report_readings(things: Iterable[Thing]) -> None:
    """Print each word that was drawn as a category of another name."""
    for text, category in dict.fromkeys((thing.text, thing.category) for thing in things if not thing.choices):
        name = _to_key(category.removeprefix("The "))
        if text and _to_key(text).removeprefix("the") not in (name, inflection.pluralize(name), _to_key(category)):
            print(f"Drew {text!r} as {category}", file=sys.stderr)
