"""Parse a prompt into things, counts, colors and relations. `known` is always the list of names that can be drawn."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import cycle, islice

import inflection

from sketchknitter.categories import UnknownCategoryError, find_category_indices, get_category_index
from sketchknitter.prompts.catalog import build_catalog, load_synonyms, load_table
from sketchknitter.prompts.disambiguation import assign_roles
from sketchknitter.prompts.grammar import build_prompt
from sketchknitter.prompts.phrases import split_phrases
from sketchknitter.prompts.results import Prompt, Relation, RelationKind, Thing, UnknownThing
from sketchknitter.prompts.tagging import tag_text
from sketchknitter.prompts.tokens import build_key
from sketchknitter.utils.arguments import validate_count

__all__ = ["Prompt", "Relation", "RelationKind", "Thing", "UnknownThing"]

Categories = str | Iterable[str | None] | None

MAX_CHARACTERS = 1000
GROUP_SIZE = 6  # the number of sketches for a plural group word with no count, such as "animals"


class MultipleCategoriesError(ValueError):
    """`text` requests several sketches where one category is required. `names` holds the categories found in it."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        super().__init__(text, names)
        self.text, self.names = text, names

    def __str__(self) -> str:
        advice = "pass a list of names or num_sketches, or call generate_scene for one picture"
        return f"category {self.text!r} requests several drawings: {advice}"


def parse_text(text: str, known: Sequence[str]) -> Prompt:
    """Return the things, relations and unknown nouns in `text`. A text that names nothing is itself unknown."""
    if not isinstance(text, str):
        raise TypeError(f"category must be a string such as 'cat', got {text!r}")
    if (index := get_category_index(text, known)) >= 0:
        return Prompt([Thing(known[index], text=text.strip())], [], [])
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"prompt length {len(text):,} exceeds the maximum of {MAX_CHARACTERS:,} characters")
    text = unicodedata.normalize("NFKC", text)
    terms, lexicon = tag_text(text, build_catalog(tuple(known)))
    assign_roles(terms, lexicon, text)
    prompt = build_prompt(split_phrases(terms, lexicon), lexicon, text)
    return prompt if prompt.things or prompt.unknown else Prompt([], [], [UnknownThing(text.strip())])


def parse_prompt(text: str, known: Sequence[str]) -> list[Thing]:
    """Return the things in `text`. Raise `UnknownCategoryError` for the first noun that is not in `known`."""
    prompt = parse_text(text, known)
    if not known:
        find_category_indices([text], known)  # raises the error for a model with no categories
    if prompt.unknown:
        raise UnknownCategoryError(*prompt.unknown[0])
    return prompt.things


def parse_thing(text: str, known: Sequence[str]) -> Thing:
    """Return the single thing that `text` names."""
    things = parse_prompt(text, known)
    if len(things) > 1 or things[0].quantity not in (None, 1):
        raise MultipleCategoriesError(text, [thing.category for thing in things])
    return things[0]


def parse_category(text: str, known: Sequence[str]) -> str:
    """Return the single category in `known` that `text` names."""
    return parse_thing(text, known).category


def repeat_categories(thing: Thing, count: int) -> list[str]:
    """Return `count` categories for `thing`, cycling through the choices of a group word."""
    return list(islice(cycle(thing.choices or [thing.category]), count))


def resolve_labels(category: Categories, num_sketches: int, known: Sequence[str]) -> list[int]:
    """Return `num_sketches` indices in `known` for each name. `None` is the null label, `len(known)`."""
    validate_count("the number of sketches", num_sketches)
    names = list(category) if isinstance(category, Iterable) and not isinstance(category, str) else [category]
    if not names:
        raise ValueError("category must contain at least one name, got an empty list")
    labels: dict[str | None, list[int]] = {None: [len(known)] * num_sketches}
    for name in dict.fromkeys(names):
        if name is not None:
            labels[name] = find_category_indices(repeat_categories(parse_thing(name, known), num_sketches), known)
    return [label for name in names for label in labels[name]]


def expand_requests(requests: Sequence[Thing], max_count: int) -> list[str]:
    """Return the category of each requested sketch."""
    group_size = max(1, min(GROUP_SIZE, max_count // max(1, len(requests))))
    counts = [
        thing.quantity or (min(group_size, len(thing.choices)) if thing.choices and thing.is_plural else 1)
        for thing in requests
    ]
    if sum(counts) > max_count:
        raise ValueError(f"sketch count {sum(counts):,} exceeds the maximum of {max_count:,}")
    return [name for thing, count in zip(requests, counts, strict=True) for name in repeat_categories(thing, count)]


def list_everyday_names(known: Sequence[str]) -> dict[str, str]:
    """Return the category for each name in `known`, each English synonym, and their plurals, in lower case."""
    catalog = build_catalog(tuple(known))
    names = {noun: name for noun in [*catalog.names, *load_synonyms()] if (name := catalog.find_category(noun))}
    return {inflection.pluralize(noun): name for noun, name in names.items()} | names


def search_categories(text: str, known: Sequence[str]) -> list[str]:
    """Return the matches for a search box: names that contain `text`, then synonyms, then what `text` parses as."""
    if len(text) > MAX_CHARACTERS or not (key := build_key(text)):
        return [] if text.strip() else list(known)
    catalog = build_catalog(tuple(known))
    partial_keys = sorted((other for other in catalog.names if key in other), key=lambda k: (k != key, k.find(key)))
    synonyms = [synonym for synonym in load_synonyms() if synonym.startswith(key)]
    matches = [name for noun in partial_keys + synonyms if (name := catalog.find_category(noun))]
    try:
        prompt = parse_text(text, known) if not matches or key in load_table("groups") else Prompt([], [], [])
    except ValueError:  # an invalid count
        return []
    matches += [name for thing in prompt.things for name in thing.choices or [thing.category]]
    return list(dict.fromkeys(matches + [name for unknown in prompt.unknown for name in unknown.suggestions]))
