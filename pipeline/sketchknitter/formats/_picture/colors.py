"""Colour validation, contrast and shades."""

import re

import numpy as np
from PIL import ImageColor

DARK_BACKGROUND = "#23262e"
_MIN_CONTRAST = 1.15  # as a WCAG ratio
_MAX_DARK_LUMINANCE = 0.1
_SOFTENING = 0.3  # the fraction of white in the shade of a name that `_SHADES` lacks
_SHADES = {
    "red": "#f4574f",
    "orange": "#ffa64d",
    "yellow": "#ffe14d",
    "green": "#6fcb6b",
    "blue": "#62a5f5",
    "purple": "#ab7fe0",
    "pink": "#ffa8c8",
    "brown": "#b5835a",
    "black": "#5a5e68",  # lighter than the pen, so that inner lines show
    "gray": "#b4b8bf",
    "grey": "#b4b8bf",
}


def is_color(text: object) -> bool:
    """Return whether `text` is a CSS colour name or a hexadecimal colour."""
    if not isinstance(text, str):
        return False
    return text.lower() in ImageColor.colormap or bool(re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", text))


def validate_color(name: str, value: str | None, keywords: tuple[str, ...] = ()) -> None:
    if value is not None and value not in keywords and not is_color(value):
        choices = "".join(f"{keyword}, " for keyword in keywords)
        raise ValueError(f"{name} must be {choices}a name such as navy, or hexadecimal as in #0044cc, got {value!r}")


def _compute_luminance(color: str) -> float:
    channels = np.array(ImageColor.getrgb(color)) / 255
    return float(channels**2.2 @ (0.2126, 0.7152, 0.0722))


def has_contrast(first: str, second: str) -> bool:
    """Return whether a line of one colour is visible on the other."""
    darker, lighter = sorted(map(_compute_luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05) >= _MIN_CONTRAST


def is_dark(color: str) -> bool:
    return _compute_luminance(color) < _MAX_DARK_LUMINANCE


def mix_colors(base: str, other: str, fraction: float) -> str:
    """Return `base` with `fraction` of `other`, in hexadecimal."""
    channels = zip(ImageColor.getrgb(base), ImageColor.getrgb(other), strict=True)
    return "#" + "".join(f"{round(start + fraction * (stop - start)):02x}" for start, stop in channels)


def soften_color(color: str) -> str:
    """Return a shade of a named `color` that suits a fill. A hexadecimal one is unchanged."""
    return color if color.startswith("#") else _SHADES.get(color.lower()) or mix_colors(color, "white", _SOFTENING)
