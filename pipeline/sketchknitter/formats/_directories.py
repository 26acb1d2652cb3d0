"""Finding the sketch files under a directory, and inferring each one's category from its path."""

import os
import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from sketchknitter.formats.base import Format

_TRAILING_NUMBER = re.compile(r"(^|[\s_-]*)\(?\d+\)?$")  # as in owl_12 or owl (2)
_HEXADECIMAL = re.compile(r"(u\+?|uni)?[0-9a-f-]+", re.IGNORECASE)


def walk_visible_files(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[list[Path]]:
    """Yield the non-hidden files of `directory`, then of each subdirectory. Symlinks are followed, except in cycles."""
    ancestors |= {directory.resolve()}
    entries = [entry for entry in os.scandir(directory) if not entry.name.startswith(".")]
    yield [Path(entry) for entry in entries if entry.is_file()]
    for entry in entries:
        if entry.is_dir() and Path(entry).resolve() not in ancestors:
            yield from walk_visible_files(Path(entry), ancestors)


def infer_categories(root: Path, find_format: Callable[[Path], Format]) -> dict[Path, str]:
    """Return {file: category} for the readable files under `root`, in name order, without vector files' previews."""
    categories: dict[Path, str] = {}
    for files in walk_visible_files(root):
        formats = {file: file_format for file in files if (file_format := find_format(file)).read}
        vector_files = [file for file in formats if not formats[file].is_bitmap]
        preview_stems = {name.casefold() for file in vector_files for name in (file.stem, file.name)}
        readable = [file for file in formats if not (formats[file].is_bitmap and file.stem.casefold() in preview_stems)]
        code_stems = _find_code_stems([formats[file].get_stem(file) for file in readable])
        categories |= {file: infer_category(file, root, formats[file], code_stems) for file in readable}
    return dict(sorted(categories.items()))


def infer_category(file: Path, root: Path, file_format: Format, code_stems: Container[str] = ()) -> str:
    """Return the subdirectory's name, or the stem without its number. A code gets the name of `root`."""
    stem = file_format.get_stem(file)
    if file_format.named_by_category:
        return stem.removesuffix(".full")  # sketch-rnn has both cat.npz and cat.full.npz
    if file.parent != root:
        return file.parent.name.strip()
    return (stem not in code_stems and _TRAILING_NUMBER.sub("", stem)) or root.resolve().name.strip()


def _find_code_stems(stems: list[str]) -> set[str]:
    """Return the stems that are codes or variants of one, as 04e01-Brush is of 04e01, if those are the majority."""
    codes = {stem for stem in stems if _is_code(stem)}
    codes |= {stem for stem in stems if re.split(r"[\s_.-]", stem)[0] in codes}
    return codes | set(filter(_HEXADECIMAL.fullmatch, stems)) if 2 * len(codes) > len(stems) else set()


def _is_code(stem: str) -> bool:
    """Return whether `stem` is a number or an ID, such as 04af, and not a word."""
    word = _TRAILING_NUMBER.sub("", stem)
    return not word or (any(map(str.isdigit, word)) and not re.search(r"[^\W\d_a-fA-F]{2}|[^\W\d_]{5}", word))
