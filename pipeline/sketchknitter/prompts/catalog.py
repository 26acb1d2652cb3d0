"""Resolve English nouns to the names that a caller can draw."""

from collections.abc import Iterator
from functools import cache, lru_cache

from sketchknitter.prompts.tables import read_english, split_words
from sketchknitter.prompts.tokens import build_key

MAX_SUGGESTIONS = 3


@cache
def load_synonyms() -> dict[str, str]:
    """Return the more general or more usual name for each synonym."""
    return {word.lstrip("*"): name for name, words in read_english()["synonyms"] for word in words}


@cache
def load_table(section: str) -> dict[str, list[str]]:
    """Return the words for each name in the keys of `section`."""
    table: dict[str, list[str]] = {}
    for keys, words in read_english()[section]:
        for key in split_words(keys):
            table.setdefault(key.lstrip("*") or key, []).extend(words)
    return table


@cache
def list_members(name: str) -> tuple[str, ...]:
    """Return the names in a group or class, recursively. Any other name is its own only member."""
    members = load_table("groups").get(name) or load_table("classes").get(name)
    return tuple(dict.fromkeys(leaf for member in members for leaf in list_members(member))) if members else (name,)


def list_generalizations(noun: str) -> Iterator[str]:
    """Yield `noun`, and then each name that may replace it: "xmas tree", "christmas tree", "tree"."""
    yield noun
    if noun in load_synonyms():
        yield from list_generalizations(load_synonyms()[noun])


@lru_cache(maxsize=4096)
def is_member(noun: str, group: str) -> bool:
    """Return whether `noun` is a kind of `group`, which is a name, a group or a class."""
    members = list_members(group)
    return any(name == group or list_members(name)[0] in members for name in list_generalizations(noun))


@lru_cache(maxsize=4096)
def is_listed(section: str, key_noun: str, noun: str) -> bool:
    """Return whether `section` has an entry with a key that covers `key_noun` and a word that covers `noun`."""
    rows = (words for key, words in load_table(section).items() if key == "*" or is_member(key_noun, key))
    return any(word == "*" or is_member(noun, word) for words in rows for word in words)


class Catalog:
    """The names that can be drawn. `names` maps lexicon keys to them."""

    def __init__(self, known: tuple[str, ...]) -> None:
        keys = {name.lower() if name.isascii() and name.isalpha() else build_key(name): name for name in known}
        short_keys = {key.removeprefix("the "): name for key, name in keys.items()}
        self.names = short_keys | keys

    def find_category(self, noun: str) -> str | None:
        return next((self.names[name] for name in list_generalizations(noun) if name in self.names), None)

    def find_choices(self, noun: str) -> tuple[str, ...]:
        """Return the categories of the group word `noun`, or nothing for another noun."""
        members = list_members(noun) if noun in load_table("groups") else ()
        return tuple(self.names[member] for member in members if member in self.names)

    def suggest_categories(self, noun: str) -> tuple[str, ...]:
        """Return the categories that are listed as similar in meaning to `noun`."""
        nouns = set(list_generalizations(noun))
        rows = (keys for keys, words in read_english()["unsupported"] if not nouns.isdisjoint(words))
        return tuple(self.names[key] for key in split_words(next(rows, "")) if key in self.names)[:MAX_SUGGESTIONS]


@lru_cache(maxsize=8)
def build_catalog(known: tuple[str, ...]) -> Catalog:
    return Catalog(known)
