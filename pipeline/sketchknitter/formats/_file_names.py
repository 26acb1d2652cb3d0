"""Output names with `{category}` and `{index}`, which give each sketch a file of its own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sketchknitter.sketch import Sketch

_PLACEHOLDER = re.compile(r"\{(?:category|(index)(?::(0[1-9])d?)?)\}", re.IGNORECASE)
_UNSAFE_CHARACTERS = re.compile(r'[<>:"/\\|?*]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_MAX_NAME_BYTES = 100


def is_name_pattern(path: Path) -> bool:
    return bool(_PLACEHOLDER.search(str(path)))


def expand_name_pattern(pattern: Path, suffix: str, sketches: Sequence[Sketch]) -> list[Path]:
    """Return a distinct path for each sketch. Indices start at 1, and a repeated name gets -2, -3 and so on."""
    paths, used_keys = [], set()
    counts: Counter[str] = Counter()
    for index, sketch in enumerate(sketches, 1):
        name = _fill_placeholders(str(pattern), _sanitize_name(sketch.category), index)
        stem, ending = name[: -len(suffix)], name[-len(suffix) :]
        while name.casefold() in used_keys:  # some file systems ignore case
            counts[stem.casefold()] += 1
            name = f"{stem}-{counts[stem.casefold()] + 1}{ending}"
        used_keys.add(name.casefold())
        paths.append(Path(name))
    return paths


def _fill_placeholders(pattern: str, category: str, index: int) -> str:
    return _PLACEHOLDER.sub(lambda match: format(index, match[2] or "") if match[1] else category, pattern)


def _sanitize_name(category: str | None) -> str:
    """Return `category` as one path component that is valid on Linux, macOS and Windows, and is not hidden."""
    text = " ".join(unicodedata.normalize("NFC", category or "").split())
    text = _UNSAFE_CHARACTERS.sub("_", "".join(character if character.isprintable() else "_" for character in text))
    text = text.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").lstrip(". -~").rstrip(". ")
    return f"_{text}" if _WINDOWS_DEVICE.fullmatch(text) else text or "sketch"
