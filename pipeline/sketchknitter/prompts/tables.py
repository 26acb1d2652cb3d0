"""Readers for the vocabulary files in `data/`."""

import re
from functools import cache
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent / "data"

Section = list[tuple[str, list[str]]]


def split_words(text: str) -> list[str]:
    """Return the items of a comma-separated list."""
    return [word for item in text.split(",") if (word := item.strip())]


def _read_lines(file_name: str) -> list[str]:
    lines = (DATA_DIRECTORY / file_name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def read_english() -> dict[str, Section]:
    """Return the (key, words) entries of each section of `english.txt`."""
    _, *parts = re.split(r"\[(\w+)\]", " ".join(_read_lines("english.txt")))
    sections = {}
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        entries = (entry.split(":") for entry in body.split(";")[:-1])
        sections[name] = [(key.strip(), split_words(words)) for key, words in entries]
    return sections


@cache
def read_translations(language: str) -> dict[str, Section]:
    """Return the (key, words) entries of each section of `translations.txt`, from the column of `language`."""
    header, *lines = _read_lines("translations.txt")
    column = header.split("|").index(language)
    sections: dict[str, Section] = {}
    for line in lines:
        if line.startswith("["):
            entries = sections[line.strip("[]")] = []
        else:
            cells = line.split("|")
            entries.append((cells[0], split_words(cells[column])))
    return sections
