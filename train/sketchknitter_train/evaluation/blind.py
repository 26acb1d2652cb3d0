"""Blind sheets: shuffled, numbered sketches from several sources, with a key that maps each cell to its source."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from sketchknitter import Sketch
from sketchknitter.formats.png import to_png
from sketchknitter.formats.style import Style
from sketchknitter.models.quality import MAX_SCORE, MIN_SCORE
from sketchknitter.utils.atomic import stage_files
from sketchknitter_train.evaluation.metrics import Estimate, estimate_mean

_KEY_FILENAME = "key.json"
_CELLS_PER_SHEET = 40
_MIN_ACCEPTABLE_SCORE, _MIN_GOOD_SCORE = 3, 4
_STYLE = Style(columns=8, captions=True, smooth=True)


def write_sheets(sources: Mapping[str, Sequence[Sketch]], names: Sequence[str], directory: Path, seed: int) -> None:
    """Write the sheets and their key. Each source has one sketch for each category in `names`, in that order."""
    cells = [(source, *pair) for source, sketches in sources.items() for pair in zip(names, sketches, strict=True)]
    captioned_sketches, key = [], []
    for number, index in enumerate(np.random.default_rng(seed).permutation(len(cells)), 1):
        source, name, sketch = cells[index]
        captioned_sketches.append(Sketch(sketch.strokes, f"{number} {name}"))
        key.append({"number": number, "source": source, "category": name})
    with stage_files(directory) as staging_directory:
        for sheet_number, start in enumerate(range(0, len(cells), _CELLS_PER_SHEET), 1):
            png = to_png(captioned_sketches[start : start + _CELLS_PER_SHEET], _STYLE)
            (staging_directory / f"sheet-{sheet_number:02}.png").write_bytes(png)
        record = {"seed": seed, "sources": list(sources), "cells": key}
        (staging_directory / _KEY_FILENAME).write_text(json.dumps(record, indent=2) + "\n")


def read_key(directory: Path) -> dict[str, list[int]]:
    """Return the cell numbers of each source."""
    try:
        key = json.loads((directory / _KEY_FILENAME).read_text())
        return {name: [cell["number"] for cell in key["cells"] if cell["source"] == name] for name in key["sources"]}
    except (FileNotFoundError, LookupError, TypeError, ValueError):
        raise ValueError(f"directory {directory} has no {_KEY_FILENAME} written by the `draw` command") from None


def read_scores(path: Path) -> dict[int, float]:
    """Return the score of each cell number, from a text file of entries such as `12=3.5`."""
    scores = {}
    for entry in path.read_text(encoding="utf-8-sig").replace(",", " ").split():
        match = re.fullmatch(r"([0-9]+)=([0-9](?:\.[0-9]+)?)", entry)
        if not match or not MIN_SCORE <= float(match[2]) <= MAX_SCORE:
            raise ValueError(f"{path}: {entry!r} is not NUMBER=SCORE with a score from {MIN_SCORE} to {MAX_SCORE}")
        if int(match[1]) in scores:
            raise ValueError(f"{path}: cell {match[1]} is scored twice")
        scores[int(match[1])] = float(match[2])
    return scores


def summarize_scores(key: Mapping[str, Sequence[int]], scores: Mapping[int, float]) -> dict[str, list[Estimate]]:
    """Return each source's mean score, and the fractions of its cells that are acceptable and good."""
    if mismatched := scores.keys() ^ {number for numbers in key.values() for number in numbers}:
        number = min(mismatched)
        raise ValueError(f"there is no cell {number}" if number in scores else f"cell {number} has no score")
    by_source = {source: torch.tensor([scores[number] for number in numbers]) for source, numbers in key.items()}
    return {
        source: list(map(estimate_mean, (values, values >= _MIN_ACCEPTABLE_SCORE, values >= _MIN_GOOD_SCORE)))
        for source, values in by_source.items()
    }


def estimate_kept_fractions(key: Mapping[str, Sequence[int]], kept: Collection[int]) -> dict[str, Estimate]:
    """Return the fraction of each source's cells whose numbers are in `kept`."""
    all_numbers = {number for numbers in key.values() for number in numbers}
    if unknown := set(kept) - all_numbers:
        raise ValueError(f"there is no cell {min(unknown)}: valid numbers are 1 to {len(all_numbers)}")
    return {source: estimate_mean(torch.tensor([cell in kept for cell in cells])) for source, cells in key.items()}
