"""Titles and captions, wrapped and scaled to fit a box."""

import math
import textwrap
import unicodedata
import warnings
from dataclasses import dataclass

import numpy as np

from sketchknitter.formats._picture.glyphs import CAP_HEIGHT, find_glyphs

# In font units.
_LINE_HEIGHT = 36  # with room for accents and descenders
_ASCENT = 28
_EM = 29
_MAX_LINE_COUNT = 8


@dataclass(frozen=True)
class Label:
    """Centred `lines` of text. `centre` is that of the block, and `scale` is coordinate units per font unit."""

    lines: list[str]
    centre: tuple[float, float]
    scale: float
    has_glyphs: bool

    @property
    def cap_height(self) -> float:
        return CAP_HEIGHT * self.scale

    @property
    def font_size(self) -> float:
        return _EM * self.scale

    def compute_size(self) -> np.ndarray:
        """Return the block's (width, height)."""
        return _measure_lines(self.lines, self.has_glyphs) * self.scale

    def compute_baselines(self) -> np.ndarray:
        """Return the y of each line."""
        offsets = (np.arange(len(self.lines)) - len(self.lines) / 2) * _LINE_HEIGHT + _ASCENT
        return self.centre[1] + offsets * self.scale

    def build_strokes(self) -> list[np.ndarray]:
        """Return the strokes of the glyphs, in reading order."""
        strokes = []
        for line, baseline in zip(self.lines, self.compute_baselines(), strict=True):
            x = self.centre[0] - _measure_line(line, has_glyphs=True) * self.scale / 2
            for glyph in (glyph for character in line for glyph in find_glyphs(character) or ()):
                strokes += [stroke * self.scale + (x, baseline) for stroke in glyph.strokes]
                x += glyph.advance * self.scale
        return strokes


def fit_label(
    text: str | None, centre: tuple[float, float], box: tuple[float, float], cap_height: float
) -> Label | None:
    """Return `text` as large as fits `box` (width, height), up to `cap_height`, or `None` if it is blank.

    If the fonts lack a character, the label is for a system font, and a warning says so.
    """
    text = " ".join(unicodedata.normalize("NFC", text or "").split())
    if not text:
        return None
    missing = [character for character in dict.fromkeys(text) if find_glyphs(character) is None]
    if missing:
        warnings.warn(
            f"the single-stroke font lacks {''.join(missing[:20])!r}, so {text[:40]!r} is written as text, "
            "which needs an installed font with those characters and does not plot",
            stacklevel=1,
        )
    labels = []
    for line_count in range(1, _MAX_LINE_COUNT + 1):
        lines = _wrap_text(text, line_count)
        scale = min(cap_height / CAP_HEIGHT, *(box / _measure_lines(lines, not missing)))
        labels.append(Label(lines, centre, scale, not missing))
        if scale * _LINE_HEIGHT * (line_count + 1) > box[1] or scale == cap_height / CAP_HEIGHT:
            break
    return max(labels, key=lambda label: label.scale)


def _wrap_text(text: str, line_count: int) -> list[str]:
    """Return at most `line_count` lines of similar length. Only a text without spaces is broken within words."""
    width = math.ceil(len(text) / line_count)
    while len(lines := textwrap.wrap(text, width, break_long_words=" " not in text)) > line_count:
        width += 1 + width // 20
    return lines


def _measure_lines(lines: list[str], has_glyphs: bool) -> np.ndarray:
    return np.array([max(_measure_line(line, has_glyphs) for line in lines), _LINE_HEIGHT * len(lines)])


def _measure_line(line: str, has_glyphs: bool) -> float:
    """Return the width in font units. For a system font, that is an upper estimate."""
    if has_glyphs:
        return sum(glyph.advance for character in line for glyph in find_glyphs(character) or ())
    return _EM * sum(1.25 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)
