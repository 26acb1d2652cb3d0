"""Correct misspelt words. A real word is never corrected, because a wrong drawing is worse than a refusal."""

import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import lru_cache

from sketchknitter.prompts.catalog import list_generalizations
from sketchknitter.prompts.dictionary import get_parts_of_speech, load_word_frequencies
from sketchknitter.prompts.languages import ENGLISH
from sketchknitter.prompts.lexicon import Lexicon
from sketchknitter.prompts.terms import Entry, Role

_MIN_LENGTH = 3
_MIN_LENGTH_FOR_ANY_EDIT = 5
_MIN_LENGTH_FOR_TWO_EDITS = 8
_MAX_CANDIDATES = 150
_MIN_COMMON_FREQUENCY = 300  # the dictionary's rarest words have 50
# Spellings of one sound, applied in order.
_SOUND_RULES = (
    ("^kn", "n"), ("^wr", "r"), ("chr", "kr"), ("wh", "w"), ("ph", "f"),
    ("igh", "i"), ("tch", "ch"), ("c(?=[eiy])|z", "s"),
    ("qu", "kw"), ("ck|c(?!h)|q", "k"), ("x", "ks"), ("j", "g"), ("ngu", "ngw"), (r"([^o])\1", r"\1"),
    ("(?<=[^aeiou])(le|[aeiou]l)$", "l"), ("(ie|ey|y)$", "i"), ("(?<=...)e$", ""),
)  # fmt: skip


class _Error(IntEnum):
    """A kind of misspelling. A lower value is stronger evidence for the correction."""

    SAME_SOUND = 0
    SLIP = 1  # two letters are transposed, or one is omitted
    VOWELS = 2
    ONE_EDIT = 3
    TWO_EDITS = 4


def correct_spelling(word: str, lexicon: Lexicon, is_strict: bool = False) -> Entry | None:
    """Return the entry that `word` misspells, or None if it is a real word or is ambiguous.

    With `is_strict`, for a language that the prompt gives no other sign of, `word` must sound like a long noun.
    """
    if len(word) < (_MIN_LENGTH_FOR_ANY_EDIT + 1 if is_strict else _MIN_LENGTH) or get_parts_of_speech(word):
        return None
    entries = {key: entry for key, entry in lexicon.others.items() if " " not in key} | lexicon.joined_nouns
    error, entry = _find_best_entry(re.sub(r"(.)\1\1+", r"\1\1", word), entries, lexicon)
    is_english = lexicon.language is ENGLISH
    # The other languages' dictionaries lack many real words, so they need stronger evidence.
    max_error = _Error.TWO_EDITS if is_english else _Error.SLIP if is_strict else _Error.VOWELS
    if entry is None or error > max_error:
        return None
    frequencies = load_word_frequencies(lexicon.language.code)
    if not is_english:
        is_real = any(form in frequencies for form, _ in lexicon.language.list_base_forms(word))
        return None if is_real or word in load_word_frequencies(ENGLISH.code) else entry
    if word in frequencies:  # whose rarest words include misspellings, such as "appel"
        return entry if error is _Error.SAME_SOUND and frequencies[word] < _MIN_COMMON_FREQUENCY else None
    is_ambiguous = error is _Error.TWO_EDITS and any(
        frequencies[other] >= _MIN_COMMON_FREQUENCY for other in _find_similar_words(word, frequencies.keys(), 1)
    )
    return None if is_ambiguous else entry


def correct_phrase(words: Sequence[str], lexicon: Lexicon) -> Entry | None:
    """Return the compound noun that `words` misspell, if their first or last is spelt correctly."""
    first, last, joined = words[0], words[-1], "".join(words)
    entries = {
        key: entry
        for key, entry in lexicon.joined_nouns.items()
        if (key.startswith(first) or key.endswith(last)) and abs(len(key) - len(joined)) < min(3, len(first), len(last))
    }
    error, entry = _find_best_entry(joined, entries, lexicon)
    return entry if error < _Error.TWO_EDITS else None


def _find_best_entry(word: str, entries: dict[str, Entry], lexicon: Lexicon) -> tuple[_Error, Entry | None]:
    """Return the likeliest error and its entry. The entry is None if two different things are equally likely."""
    candidates = [
        (error, entries[key]._replace(is_plural=is_plural or entries[key].is_plural))
        for form, is_plural in lexicon.language.list_base_forms(word)
        for key in _find_similar_words(form, entries.keys(), len(form) // 2 + 1)
        if (error := _classify_error(form, key)) is not None and (entries[key].role is Role.NOUN or not is_plural)
    ]
    best_error = min((error for error, _ in candidates), default=_Error.TWO_EDITS)
    best = [entry for error, entry in candidates if error is best_error]
    best = [entry for entry in best if not entry.is_plural] or best
    drawable = [entry for entry in best if entry.role is Role.NOUN and lexicon.catalog.find_category(entry.value)]
    if not best or len({list(list_generalizations(entry.value))[-1] for entry in drawable}) > 1:
        return best_error, None
    return best_error, (drawable or best)[0]


def _find_similar_words(word: str, words: Collection[str], max_distance: int) -> list[str]:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    matches = process.extract(word, words, scorer=OSA.distance, score_cutoff=max_distance, limit=_MAX_CANDIDATES)
    return [match[0] for match in matches]


def _classify_error(word: str, key: str) -> _Error | None:
    """Return the error that turns `key` into `word`, or None if that is implausible."""
    from rapidfuzz.distance import OSA

    word_sound, key_sound = _encode_sound(word), _encode_sound(key)
    if min(len(word), len(key)) < _MIN_LENGTH or word_sound[0] != key_sound[0]:
        return None
    if word_sound == key_sound:
        return _Error.SAME_SOUND
    distance, sound_distance = OSA.distance(word, key), OSA.distance(word_sound, key_sound)
    if distance == 1 and (sorted(word) == sorted(key) or len(word) < len(key)):
        return _Error.SLIP
    if max(len(word), len(key)) < _MIN_LENGTH_FOR_ANY_EDIT:
        return None
    is_long = len(key) > _MIN_LENGTH_FOR_ANY_EDIT
    has_same_consonants = re.sub("[aeiouy]+", "a", word_sound) == re.sub("[aeiouy]+", "a", key_sound)
    if has_same_consonants and (sound_distance == 1 or (is_long and sound_distance == 2)):
        return _Error.VOWELS
    if distance == 1 or (is_long and sound_distance == 1):
        return _Error.ONE_EDIT
    return _Error.TWO_EDITS if min(distance, sound_distance) <= 2 and len(key) >= _MIN_LENGTH_FOR_TWO_EDITS else None


@lru_cache(maxsize=16384)
def _encode_sound(word: str) -> str:
    for pattern, replacement in _SOUND_RULES:
        word = re.sub(pattern, replacement, word)
    return word
