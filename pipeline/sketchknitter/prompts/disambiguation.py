"""Select the role of each ambiguous or unlisted term from its neighbors."""

# ruff: noqa: RUF001 (Cyrillic letters are intended)

import re

from sketchknitter.prompts.dictionary import get_parts_of_speech
from sketchknitter.prompts.languages import ENGLISH
from sketchknitter.prompts.lexicon import Lexicon
from sketchknitter.prompts.terms import CONTENT_ROLES, DETERMINERS, MODIFIERS, Role, Term
from sketchknitter.prompts.verbs import is_listed_verb

_BOUNDARY = Term(Role.STOP, "", False, "", 0, 0)
_NOUN_PRECEDERS = DETERMINERS | MODIFIERS | {Role.WITH, Role.RELATION, Role.HOLDING}
_OBJECT_STARTS = DETERMINERS | {Role.PRONOUN}
_COMPLEMENT_STARTS = _OBJECT_STARTS | {Role.RELATION, Role.PREPOSITION, Role.WITH}
# The endings of adjectives and verbs, in languages that mark them.
_MODIFIER_ENDINGS = {
    "ru": "..(ый|ий|ой|ая|яя|ое|ые|ие|ую|ых|ого|[аяеёию]т|[ауя]ют|ть|ся)$",
    "es": "..(ando|iendo|mente)$",
    "pt": "..(ando|endo|indo|mente)$",
    "ja": "^([\u3041-\u3096] )?[くるいたてだねよ]$",
}


def assign_roles(terms: list[Term], lexicon: Lexicon, text: str) -> None:
    """Update `terms` in place, so that none is UNLISTED. A word that may be a noun remains one, to be reported."""
    padded = [_BOUNDARY, _BOUNDARY, *terms, _BOUNDARY]
    has_article = False  # whether the current noun phrase began with "a"
    for earlier, previous, term, following in zip(padded, padded[1:], padded[2:], padded[3:], strict=False):
        other = lexicon.others.get(term.key) if term.role is Role.NOUN else None
        if other and other.role in MODIFIERS and _is_in_modifier_position(previous, following, lexicon):
            term.role, term.value = other.role, other.value
        elif lexicon.language is ENGLISH:
            term.role = _select_english_role(previous, term, following, has_article)
        elif term.role is Role.UNLISTED:
            is_adjacent = previous.role is Role.NOUN or (previous.role in MODIFIERS and earlier.role is Role.NOUN)
            term.role = _select_foreign_role(term, is_adjacent, following, lexicon, text)
        if term.role is Role.NOUN and not term.value:
            term.value = term.key
        has_article = term.role is Role.ARTICLE or (has_article and term.role in CONTENT_ROLES)


def _is_in_modifier_position(previous: Term, following: Term, lexicon: Lexicon) -> bool:
    """Return whether a word such as "orange" describes another noun."""
    if lexicon.language.is_head_first:
        return previous.role in CONTENT_ROLES
    return following.role in CONTENT_ROLES or previous.role is Role.AUXILIARY


def _select_english_role(previous: Term, term: Term, following: Term, has_article: bool) -> Role:
    if term.role is Role.VERB and previous.role in _NOUN_PRECEDERS and not term.key.endswith(("ing", "ed")):
        return Role.VERB if following.role is Role.ARTICLE else Role.NOUN  # as in "a big hug"
    if term.role is Role.PICTURE and previous.role is Role.WITH:
        return Role.NOUN  # as in "with stickers"
    is_displayed = previous.role is Role.ARTICLE and following.role is Role.RELATION and following.value != "in"
    if term.role is Role.PICTURE and term.key in ("picture", "photo") and is_displayed:
        term.value = "picture frame"  # as in "a picture above a bed"
        return Role.NOUN
    if term.role is Role.NOUN:
        is_verb = is_listed_verb(term.key) and _is_in_verb_position(previous, term, following, has_article)
        return Role.VERB if is_verb else Role.NOUN
    if term.role is not Role.UNLISTED:
        return term.role
    tags = get_parts_of_speech(term.key)
    is_participle = term.key.endswith(("ing", "ed")) and (not tags or "VERB" in tags)
    if previous.role in (Role.NOUN, Role.AUXILIARY) and is_participle:
        return Role.VERB
    if "VERB" in tags and ("NOUN" not in tags or _is_in_verb_position(previous, term, following, has_article)):
        return Role.VERB if previous.role not in DETERMINERS or is_participle else Role.ADJECTIVE
    is_predicate = "ADJ" in tags and previous.role is Role.AUXILIARY
    return Role.ADJECTIVE if tags and ("NOUN" not in tags or is_predicate) else Role.NOUN


def _is_in_verb_position(previous: Term, term: Term, following: Term, has_article: bool) -> bool:
    """Return whether `term`, which can be a noun or a verb, is the verb of the subject before it."""
    if previous.role in (Role.AUXILIARY, Role.VERB):
        return following.role in _OBJECT_STARTS or previous.key in ("i", "we", "to", "can", "that", "who")
    if previous.role is not Role.NOUN:
        return False
    if following.role in (Role.ARTICLE, Role.DEFINITE) or term.key == "can":
        return True
    if term.key == "fly" and following.role is Role.RELATION:  # "a bee and a bird fly over"
        return True
    if term.key.endswith("s") == previous.is_plural:  # it does not agree with the subject
        return False
    if previous.is_plural:  # "cats fish" is a list, and "birds fly" is not
        return following.role in _COMPLEMENT_STARTS or term.role is Role.UNLISTED or term.key in ("fly", "love")
    return (
        has_article
        or following.role in _COMPLEMENT_STARTS
        or (following.role is Role.NOUN and is_listed_verb(term.key))
    )


def _select_foreign_role(term: Term, follows_noun: bool, following: Term, lexicon: Lexicon, text: str) -> Role:
    """Return the role of an unlisted word. With no dictionary of word classes, position and spelling decide."""
    language = lexicon.language
    if language.code == "de" and text[term.start].isupper() and term.start > 0:
        return Role.NOUN
    if re.search(_MODIFIER_ENDINGS.get(language.code, "(?!)"), term.key):
        return Role.VERB
    if language.is_cjk:
        return Role.NOUN
    precedes_noun = following.role is Role.NOUN and not language.is_head_first
    return Role.VERB if follows_noun or precedes_noun else Role.NOUN
