"""Single-stroke glyphs: Hershey's Latin, Greek and Russian letters, with accents composed onto them."""

# ruff: noqa: RUF001

import unicodedata
from functools import cache, lru_cache
from string import ascii_letters, ascii_lowercase, ascii_uppercase
from typing import NamedTuple

import numpy as np

CAP_HEIGHT = 21  # in font units, whose origin is the left end of the baseline, with y down
_HERSHEY_BASELINE = 9
_ASCII = "".join(map(chr, range(32, 127)))
_GREEK = "ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ"
_RUSSIAN = "АБЭДЙФГЖИЧКЛМНОПШРСТЮВЩХУЗ"
# Each font's characters, and the ASCII codes under which it stores them.
_FONTS = {
    "futural": (_ASCII, _ASCII),
    "greeks": (_GREEK + "αβγδεζηθικλμνξοπρστυφχψω°", ascii_uppercase[:24] + ascii_lowercase[:24] + "\x7f"),
    "cyrillic": (_RUSSIAN.lower() + _RUSSIAN + "ЕЪЯЬЦЫеъяьцы", ascii_letters + "[]^_`${|}~%&"),
}
# Equivalent spellings of characters that have no glyph and no decomposition.
_SPELLINGS = str.maketrans(
    dict(zip("‘’‚“”„«»‐–—−⁄×ς", '\'\'\'"""""----/xσ', strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
    | {"ø": "o\u0338", "Ø": "O\u0338", "ł": "l\u0337", "Ł": "L\u0337"}
)
_ROTATED = {"¿": "?", "¡": "!"}
# Combining marks, relative to the top centre of a letter's ink, and then relative to the baseline below that.
_MARKS_ABOVE = {
    "\u0300": [[(-2, -7), (2, -3)]],
    "\u0301": [[(-2, -3), (2, -7)]],
    "\u0302": [[(-4, -3), (0, -7), (4, -3)]],
    "\u0303": [[(-5, -4), (-2, -6), (2, -4), (5, -6)]],
    "\u0304": [[(-4, -4), (4, -4)]],
    "\u0306": [[(-4, -7), (-2, -4), (2, -4), (4, -7)]],
    "\u0307": [[(0, -5), (0, -4)]],
    "\u0308": [[(-3, -5), (-3, -4)], [(3, -5), (3, -4)]],
    "\u030a": [[(0, -3), (-2, -5), (0, -7), (2, -5), (0, -3)]],
    "\u030b": [[(-3, -3), (-1, -7)], [(2, -3), (4, -7)]],
    "\u030c": [[(-4, -7), (0, -3), (4, -7)]],
}
_MARKS_ON_BASELINE = {
    "\u0323": [[(0, 4), (0, 5)]],
    "\u0326": [[(1, 3), (-1, 7)]],
    "\u0327": [[(0, 0), (0, 2), (2, 4), (1, 6), (-2, 6)]],
    "\u0328": [[(4, 0), (2, 3), (3, 6), (6, 6)]],
    "\u0337": [[(-5, -8), (3, -14)]],
    "\u0338": [[(-6, 2), (6, -18)]],
}


class Glyph(NamedTuple):
    strokes: list[np.ndarray]
    advance: float


@cache
def _load_font(name: str) -> dict[str, Glyph]:
    from HersheyFonts import HersheyFonts

    font = HersheyFonts()
    font.load_default_font(name)
    glyphs, stored_glyphs = {}, font.all_glyphs
    for character, code in zip(*_FONTS[name], strict=True):
        stored = stored_glyphs[code]
        origin = np.array([stored.left_offset, _HERSHEY_BASELINE], dtype=float)
        glyphs[character] = Glyph([stroke - origin for stroke in stored.strokes], stored.char_width)
    return glyphs


def _find_base_glyph(character: str) -> Glyph | None:
    if character in _ROTATED:
        strokes, advance = _load_font("futural")[_ROTATED[character]]
        return Glyph([(advance, -15) - stroke for stroke in strokes], advance)
    if character == "э":  # the font has the capital in its position
        strokes, advance = _load_font("cyrillic")["Э"]
        return Glyph([stroke * (0.8, 2 / 3) for stroke in strokes], advance * 0.8)
    if character == "ı":
        strokes, advance = _load_font("futural")["i"]
        return Glyph(strokes[1:], advance)
    return next(
        (_load_font(name)[character] for name, (characters, _) in _FONTS.items() if character in characters), None
    )


def _add_mark(glyph: Glyph, mark: str) -> Glyph | None:
    if not glyph.strokes or not (mark in _MARKS_ABOVE or mark in _MARKS_ON_BASELINE):
        return None
    top = min(stroke[:, 1].min() for stroke in glyph.strokes)
    anchor = np.array([glyph.advance / 2, top if mark in _MARKS_ABOVE else 0])
    strokes = [anchor + stroke for stroke in _MARKS_ABOVE.get(mark) or _MARKS_ON_BASELINE[mark]]
    return Glyph(glyph.strokes + strokes, glyph.advance)


@lru_cache(maxsize=1024)
def find_glyphs(character: str) -> list[Glyph] | None:
    """Return the glyphs that spell one NFC `character`, or `None` if the fonts lack it."""
    spelling = unicodedata.normalize("NFKD", character).translate(_SPELLINGS)
    if spelling[0] == "i" and spelling[1:2] in _MARKS_ABOVE:
        spelling = "ı" + spelling[1:]
    glyphs: list[Glyph] = []
    for part in spelling:
        glyph = _add_mark(glyphs.pop(), part) if glyphs and unicodedata.combining(part) else _find_base_glyph(part)
        if glyph is None:
            return None
        glyphs.append(glyph)
    return glyphs
