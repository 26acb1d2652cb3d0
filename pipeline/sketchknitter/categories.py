"""Lookup of user-supplied category names in the categories of a model or data set."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache


class UnknownCategoryError(ValueError):
    """The input `words` match no category. `nearest` holds the suggestions, if any, best first."""

    def __init__(self, words: str, nearest: Sequence[str]) -> None:
        super().__init__(words, nearest)
        self.words, self.nearest = words, nearest

    def __str__(self) -> str:
        suggestions = f"; the nearest are {', '.join(map(repr, self.nearest))}" if self.nearest else ""
        return f"unknown category {self.words!r}{suggestions}"


def normalize_category(name: str) -> str:
    """Return the lookup key of `name`: case-folded, with underscores as spaces."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").casefold().split())


@lru_cache(maxsize=8)
def build_category_index(categories: tuple[str, ...]) -> dict[str, int]:
    """Return a mapping from each category's lookup key to its index."""
    return {normalize_category(name): index for index, name in enumerate(categories)}


def get_category_index(name: str, categories: Sequence[str], default: int = -1) -> int:
    return build_category_index(tuple(categories)).get(normalize_category(name), default)


def find_category_indices(names: Iterable[str], categories: Sequence[str]) -> list[int]:
    """Return the index in `categories` of each name. Raise `UnknownCategoryError` if one has no match."""
    indices = build_category_index(tuple(categories))
    result = []
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"category must be a string such as 'cat', got {name!r}")
        key = normalize_category(name)
        if key in indices:
            result.append(indices[key])
        elif categories:
            nearest = [categories[indices[other]] for other in _suggest_keys(key, list(indices))]
            raise UnknownCategoryError(name, nearest)
        else:
            raise ValueError(f"unknown category {name!r}: this model has no categories, so omit category")
    return result


def _suggest_keys(key: str, keys: list[str]) -> list[str]:
    """Return up to three of `keys`: first those that contain `key` as a word, then those with similar spelling."""
    containing = [other for other in keys if key in other.split()]
    similar = difflib.get_close_matches(key, keys, n=3, cutoff=0)
    return list(dict.fromkeys(containing + similar))[:3]
