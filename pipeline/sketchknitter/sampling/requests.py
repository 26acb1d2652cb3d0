"""From a call's `category` argument to a category and a colour for each sketch. This imports no torch."""

from collections.abc import Iterable, Sequence

import numpy as np

from sketchknitter.prompts.parser import Categories, Thing, parse_thing
from sketchknitter.sampling.streams import Seed
from sketchknitter.sketch import Sketch
from sketchknitter.utils.arguments import validate_count


def resolve_things(category: Categories, num_sketches: int, known: Sequence[str]) -> list[Thing | None]:
    """Return the thing that each text in `category` names, repeated `num_sketches` times. `None` is any category."""
    validate_count("the number of sketches", num_sketches)
    texts = list(category) if isinstance(category, Iterable) and not isinstance(category, str) else [category]
    if not texts:
        raise ValueError("category must contain at least one name, got an empty list")
    things = {text: None if text is None else parse_thing(text, known) for text in dict.fromkeys(texts)}
    return [things[text] for text in texts for _ in range(num_sketches)]


def select_categories(things: Sequence[Thing | None], seeds: Sequence[Seed]) -> list[str | None]:
    """Return a category for each thing. Consecutive seeds cycle through a random permutation of a group's choices."""
    return [thing and _select_category(thing, seed) for thing, seed in zip(things, seeds, strict=True)]


def _select_category(thing: Thing, seed: Seed) -> str:
    if not thing.choices:
        return thing.category
    base, index = seed
    order = np.random.default_rng([base, 0, 1]).permutation(len(thing.choices))  # no sketch's stream has this seed
    return thing.choices[order[index % len(order)]]


def apply_colors(sketches: Iterable[Sketch], things: Iterable[Thing | None]) -> None:
    """Set each sketch's `color` to its thing's. There are fewer sketches than things after an interrupt."""
    for sketch, thing in zip(sketches, things, strict=False):
        sketch.color = thing.color if thing else None
