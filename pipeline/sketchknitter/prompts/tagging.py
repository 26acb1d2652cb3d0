"""Detect a prompt's language, and convert its text to terms."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise

from sketchknitter.prompts.catalog import Catalog, load_table
from sketchknitter.prompts.dictionary import get_parts_of_speech, load_emoji_names
from sketchknitter.prompts.languages import CHINESE, ENGLISH, JAPANESE, LATIN_SCRIPT_LANGUAGES, RUSSIAN, Language
from sketchknitter.prompts.lexicon import Lexicon, build_lexicon
from sketchknitter.prompts.matching import match_terms
from sketchknitter.prompts.spelling import correct_phrase, correct_spelling
from sketchknitter.prompts.terms import CONTENT_ROLES, Entry, Role, Term
from sketchknitter.prompts.tokens import CJK_CHARACTERS, split_tokens

# The language with the lowest total cost is selected. A word that its lexicon lacks costs 1.
_FOREIGN_LANGUAGE_COST = 0.4
_TERM_COST = 0.0001  # breaks ties: 白鳥 is a Japanese swan, and not a Chinese white bird
_DICTIONARY_WORD_COST = 0.3  # for a word that only the general English dictionary has
_EMOJI_ONLY_LANGUAGES = tuple(map(Language, ("it", "ko", "ar", "fa")))


def tag_text(text: str, catalog: Catalog) -> tuple[list[Term], Lexicon]:
    """Return the terms of `text`, and the lexicon of the language that explains most of it."""
    tokens = split_tokens(text)
    english = build_lexicon(ENGLISH, catalog)
    readings = [(match_terms(tokens, english, text), english)]
    if _compute_cost(*readings[0]) > _FOREIGN_LANGUAGE_COST:
        lexicons = [build_lexicon(language, catalog) for language in _list_candidate_languages(text)]
        readings += [(match_terms(tokens, lexicon, text), lexicon) for lexicon in lexicons]
    terms, lexicon = min(readings, key=lambda reading: _compute_cost(*reading))
    if lexicon is english:
        terms = _join_misspelt_phrases(terms, lexicon)
    others = [other for _, other in readings if other is not lexicon]
    list_guesses = partial(_list_guesses, lexicon=lexicon, others=others)
    guess_entry = cache(lambda key: next(filter(None, list_guesses(key)), None))
    for term in terms:
        if term.role is Role.UNLISTED and (entry := guess_entry(term.key)):
            term.role, term.value, term.is_plural = entry
    return terms, lexicon


def _list_candidate_languages(text: str) -> Sequence[Language]:
    if re.search("[\u3041-\u30fa]", text):
        return [JAPANESE]
    if re.search(f"[{CJK_CHARACTERS}]", text):
        return [CHINESE, JAPANESE]
    return [RUSSIAN] if re.search("[\u0400-\u04ff]", text) else LATIN_SCRIPT_LANGUAGES


def _compute_cost(terms: list[Term], lexicon: Lexicon) -> float:
    words = [term.key for term in terms if term.role is Role.UNLISTED]
    if lexicon.language is not ENGLISH:
        return sum(len(word.split()) for word in words) + _FOREIGN_LANGUAGE_COST + _TERM_COST * len(terms)
    name_count = sum(
        first.role is Role.NOUN and second.role is Role.NAMING and second.key not in lexicon.others
        for first, second in pairwise(terms)
    )
    return name_count + sum(_DICTIONARY_WORD_COST if _is_english(word) else 1 + (not word.isascii()) for word in words)


def _is_english(word: str) -> bool:
    return word.isascii() and word not in load_table("homographs")["foreign"] and bool(get_parts_of_speech(word))


def _list_guesses(key: str, lexicon: Lexicon, others: list[Lexicon]) -> Iterator[Entry | None]:
    """Yield the readings of an unlisted word, most reliable first. Each is computed only if it is needed."""
    is_english = lexicon.language is ENGLISH
    if is_english and _is_english(key):
        return
    for other in others if is_english else others[:1]:  # the first is English, if the prompt is not
        entry = other.nouns.get(key) if is_english else other.find_entry(key.split())
        yield entry if entry and entry.role is Role.NOUN else None
    if not is_english:
        yield _find_emoji_name(key, lexicon.language)
    if not lexicon.language.is_cjk:
        yield correct_spelling(key, lexicon)
    if is_english:
        yield from (_find_emoji_name(key, other.language) for other in others)
        yield from (correct_spelling(key, other, is_strict=True) for other in others)
    if not lexicon.language.is_cjk:
        yield from (_find_emoji_name(key, language) for language in _EMOJI_ONLY_LANGUAGES)


def _find_emoji_name(key: str, language: Language) -> Entry | None:
    names = load_emoji_names(language.code)
    forms = language.list_base_forms(key)
    return next((Entry(Role.NOUN, names[form], is_plural) for form, is_plural in forms if form in names), None)


def _join_misspelt_phrases(terms: list[Term], lexicon: Lexicon) -> list[Term]:
    """Replace the terms of each misspelt compound noun, such as "ice creem", by that noun."""
    joined: list[Term] = []
    for term in terms:
        joined.append(term)
        for parts in (joined[-3:], joined[-2:]):
            is_misspelt = any(part.role is Role.UNLISTED and not _is_english(part.key) for part in parts)
            words = [word for part in parts for word in part.key.split()]
            is_compound = len(parts) > 1 and parts[0].role in CONTENT_ROLES and term.role in CONTENT_ROLES
            if is_misspelt and is_compound and (entry := correct_phrase(words, lexicon)):
                joined[-len(parts) :] = [Term(*entry, " ".join(words), parts[0].start, term.end)]
                break
    return joined
