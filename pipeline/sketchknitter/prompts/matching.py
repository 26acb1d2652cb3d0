"""Segment tokens into the words and fixed phrases of one lexicon."""

import re
from itertools import pairwise

from sketchknitter.prompts.languages import ENGLISH
from sketchknitter.prompts.lexicon import Lexicon
from sketchknitter.prompts.numerals import match_number
from sketchknitter.prompts.terms import Entry, Role, Term
from sketchknitter.prompts.tokens import Token
from sketchknitter.prompts.verbs import is_listed_verb

_MAX_PHRASE_TOKENS = 12
_ONE_CJK_SCRIPT = re.compile("[\u3041-\u3096]+|[\u30a1-\u30fc]+|[\u3400-\u9fff]+")


def match_terms(tokens: list[Token], lexicon: Lexicon, text: str) -> list[Term]:
    """Return terms that cover `tokens` with the fewest unlisted tokens, and then with the fewest terms."""
    words = [token.word for token in tokens]
    # best[i] is (unlisted_count, term_count, end, entry) for the tokens from index i.
    best = {len(words): (0, 0, 0, Entry(Role.STOP))}
    for start in reversed(range(len(words))):
        options = []
        for length, entry in _list_matches(words[start : start + _MAX_PHRASE_TOKENS], lexicon):
            unlisted_count, term_count, _, _ = best[start + length]
            options.append((unlisted_count + (entry.role is Role.UNLISTED), term_count + 1, start + length, entry))
        best[start] = min(options, key=lambda option: (option[0], option[1], -option[2]))
    terms, start = [], 0
    while start < len(words):
        _, _, end, entry = best[start]
        terms.append(Term(*entry, " ".join(words[start:end]), tokens[start].start, tokens[end - 1].end))
        start = end
    _mark_names(terms, lexicon, text)
    return _join_cjk_compounds(terms, text) if lexicon.language.is_cjk else terms


def _join_cjk_compounds(terms: list[Term], text: str) -> list[Term]:
    """Merge adjacent nouns and unlisted characters of one script, since 鱼缸 is not a fish and a vat."""
    joined: list[Term] = []
    for term in terms:
        if joined and _is_one_word(joined[-1], term, text):
            first = joined.pop()
            term = Term(Role.UNLISTED, "", False, f"{first.key} {term.key}", first.start, term.end)
        joined.append(term)
    return joined


def _is_one_word(first: Term, second: Term, text: str) -> bool:
    roles = {first.role, second.role}
    if first.end != second.start or not roles <= {Role.NOUN, Role.UNLISTED}:
        return False
    is_same_script = bool(_ONE_CJK_SCRIPT.fullmatch(text[first.end - 1 : first.end + 1]))
    return is_same_script and (Role.UNLISTED in roles or " " not in first.key or " " not in second.key)


def _list_matches(words: list[str], lexicon: Lexicon) -> list[tuple[int, Entry]]:
    """Return (word_count, entry) for each reading of the start of `words`. The first of equal length is preferred."""
    entries = ((length, lexicon.find_entry(words[:length])) for length in range(1, len(words) + 1))
    matches = [(length, entry) for length, entry in entries if entry]
    first_role = matches[0][1].role if matches and matches[0][0] == 1 else None
    if first_role is None and lexicon.language is ENGLISH and is_listed_verb(words[0]):
        return [*matches, (1, Entry(Role.VERB))]
    if first_role in (None, Role.NUMBER) or lexicon.language.is_cjk:
        length, digits = match_number(words, lexicon.language)
        matches += [(length, Entry(Role.NUMBER, digits))] if length else []
    return [*matches, (1, Entry(Role.UNLISTED))]


def _mark_names(terms: list[Term], lexicon: Lexicon, text: str) -> None:
    """Give the NAMING role to each proper name, as in "a cat named Tom" or "my dog Rex"."""
    for previous, term in pairwise(terms):
        is_capitalized = text[term.start].isupper() and lexicon.language.code != "de"
        is_introduced = previous.role is Role.NAMING and (previous.key in lexicon.others or is_capitalized)
        is_apposed = previous.role is Role.NOUN and is_capitalized and text[previous.start].islower()
        if (is_introduced and term.role in (Role.NOUN, Role.UNLISTED)) or (is_apposed and term.role is Role.UNLISTED):
            term.role = Role.NAMING
