"""The tagged words that pass from the lexicon to the grammar."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple


class Role(StrEnum):
    """A word's part of speech. The vocabulary files use the lower-case names as keys."""

    NOUN = auto()
    UNLISTED = auto()  # a word that the lexicon lacks
    ADJECTIVE = auto()
    COLOR = auto()
    VERB = auto()
    NUMBER = auto()
    PAIR = auto()
    MEASURE = auto()  # makes the number before it a description: "three legged"
    COLLECTIVE = auto()  # "some", "herd"
    ARTICLE = auto()
    DEFINITE = auto()
    DETERMINER = auto()
    PICTURE = auto()  # refers to the drawing, and not to its subject: "cartoon"
    SETTING = auto()  # a noun that is not an object: "sky", "left"
    RELATION = auto()
    WEARING = auto()
    HOLDING = auto()
    WITH = auto()
    OF = auto()
    AND = auto()
    STOP = auto()  # the end of a sentence
    PREPOSITION = auto()
    NEGATION = auto()
    NAMING = auto()
    PRONOUN = auto()
    AUXILIARY = auto()  # a verb or an adjective may follow: "is", "we"
    PARTICLE = auto()  # is skipped, without ending a noun phrase
    FILLER = auto()


DETERMINERS = frozenset({Role.ARTICLE, Role.DEFINITE, Role.DETERMINER, Role.COLLECTIVE, Role.NUMBER, Role.PAIR})
MODIFIERS = frozenset({Role.ADJECTIVE, Role.COLOR})
CONTENT_ROLES = MODIFIERS | {Role.NOUN, Role.UNLISTED}


class Entry(NamedTuple):
    """A lexicon entry. `value` is a noun's English name, a CSS color, a `RelationKind` or a number."""

    role: Role
    value: str = ""
    is_plural: bool = False


@dataclass(slots=True)
class Term:
    """One or more tokens with one meaning. `key` is their words, and `start` and `end` are offsets in the prompt."""

    role: Role
    value: str
    is_plural: bool
    key: str
    start: int
    end: int
