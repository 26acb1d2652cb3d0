"""Split a prompt into words, numerals and punctuation."""

import re
import unicodedata
from typing import NamedTuple

CJK_CHARACTERS = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff"
_NUMERAL = r"(?:(?<![\w-])[-\u2212])?(?<!<)(?:\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+(?:[.,/]\d+)?)"
# A CJK character is a token of its own, because those scripts do not separate words.
_TOKEN = re.compile(rf"{_NUMERAL}|[,;&+/\n.!?:、。]|[^\W\d_\u3005-\u9fff]+|[^\W\d_]")
_KATAKANA_TO_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}


class Token(NamedTuple):
    """`word` is the case-folded form of the prompt's characters from `start` to `end`."""

    word: str
    start: int
    end: int


def split_tokens(text: str) -> list[Token]:
    """Return the tokens of `text`. An emoji becomes the words of its English name, and a comma."""
    tokens = [Token(_fold_case(match[0]), *match.span()) for match in _TOKEN.finditer(text)]
    if not text.isascii() and any(unicodedata.category(character) == "So" for character in text):
        tokens = sorted(tokens + _split_emoji(text), key=lambda token: token.start)
    return tokens


def build_key(name: str) -> str:
    """Return the lexicon key of `name`: its tokens, joined by spaces."""
    return " ".join(_TOKEN.findall(_fold_case(name)))


def remove_accents(text: str) -> str:
    """Return `text` without Latin and Cyrillic diacritics. Japanese voicing marks are kept."""
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFD", text.replace("œ", "oe"))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_KATAKANA_TO_HIRAGANA)


def _split_emoji(text: str) -> list[Token]:
    import emoji

    tokens = []
    for match in emoji.emoji_list(text):
        name = emoji.demojize(match["emoji"]).replace("_", " ")
        name = re.sub(r" with .*| \S+ skin tone.*", "", name.strip(":"))
        tokens += [Token(word, match["match_start"], match["match_end"]) for word in [*build_key(name).split(), ","]]
    return tokens
