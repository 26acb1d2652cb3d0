"""The result types of the prompt parser."""

from enum import StrEnum
from typing import NamedTuple


class RelationKind(StrEnum):
    ON = "on"
    UNDER = "under"
    ABOVE = "above"
    BESIDE = "beside"
    LEFT_OF = "left of"
    RIGHT_OF = "right of"
    HELD_BY = "held by"
    IN = "in"
    BEHIND = "behind"
    IN_FRONT_OF = "in front of"


class Thing(NamedTuple):
    """A noun that can be drawn. For a group word such as "animals", `category` is the first of `choices`."""

    category: str
    quantity: int | None = None  # None if the prompt gives no count
    color: str | None = None  # a CSS color name
    text: str = ""  # the prompt's words for the noun, without article, count or adjectives
    choices: tuple[str, ...] = ()  # the categories to mix
    is_plural: bool = False


class UnknownThing(NamedTuple):
    """A noun that matches no category. `suggestions` are categories of similar meaning, best first."""

    text: str
    suggestions: tuple[str, ...] = ()


class Relation(NamedTuple):
    """`things[subject]` is `kind` `things[reference]`."""

    kind: RelationKind
    subject: int
    reference: int


class Prompt(NamedTuple):
    things: list[Thing]
    relations: list[Relation]
    unknown: list[UnknownThing]
