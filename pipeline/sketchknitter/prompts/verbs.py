"""Recognize the forms of common English verbs without loading a dictionary."""

import re
from functools import cache

from sketchknitter.prompts.tables import read_english


@cache
def _load_verbs() -> frozenset[str]:
    return frozenset(dict(read_english()["words"])["verb"])


def is_listed_verb(word: str) -> bool:
    """Return whether `word` is a form of a verb in `english.txt`."""
    stem = re.sub("(ing|ed|es|s)$", "", word)
    forms = {word, stem, f"{stem}e", re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)}
    return not _load_verbs().isdisjoint(forms if stem != word else {word})
