"""Parse counts written as digits or as words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

from sketchknitter.prompts.languages import Language

_MAX_NUMBER_WORDS = 6
_CJK_NUMERALS = frozenset("零一二三四五六七八九十百千万")
_INTEGER = re.compile(r"\d+|\d{1,3}([,. ]\d{3})+")


def match_number(words: Sequence[str], language: Language) -> tuple[int, str]:
    """Return (word_count, digits) for the number at the start of `words`. `word_count` is 0 if there is none."""
    if words[0][-1].isdecimal():
        return 1, words[0]
    if language.is_cjk:
        digits = [int(unicodedata.numeric(word)) for word in takewhile(_CJK_NUMERALS.__contains__, words)]
        return len(digits), str(combine_numbers(digits))
    if language.has_text2num:
        from text_to_num import text2num

        candidates = list(takewhile(str.isalpha, words[:_MAX_NUMBER_WORDS]))
        for count in range(len(candidates), 0, -1):
            if candidates[count - 1] not in ("and", "y", "et", "e", "und", "o"):
                try:
                    return count, str(text2num(" ".join(candidates[:count]), language.code))
                except ValueError:
                    continue
    return 0, ""


def parse_count(digits: str, text: str) -> int:
    """Return `digits` as a positive integer. `text` is the prompt, for the error message."""
    count = int(re.sub(r"\D", "", digits)) if _INTEGER.fullmatch(digits) else 0
    if count < 1:
        raise ValueError(f"sketch count must be an integer of at least 1, got {digits} in {text.strip()!r}")
    return count


def combine_numbers(numbers: Sequence[int]) -> int:
    """Return the value of consecutive number words: 2, 12 is two dozen, and 2, 100, 5 is two hundred and five."""
    terms: list[int] = []
    for number in numbers:
        factor = 0
        while terms and terms[-1] < number and number >= 10:
            factor += terms.pop()
        terms.append(number * (factor or 1))
    return sum(terms)
