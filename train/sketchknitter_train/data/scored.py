"""Reading scored drawings: Quick, Draw! `.ndjson` records with a `score`, and optionally `whole`."""

from pathlib import Path
from typing import Any, NamedTuple

from sketchknitter import Sketch
from sketchknitter.formats.quickdraw import read_ndjson_records
from sketchknitter.models.quality import MAX_SCORE, MIN_SCORE


class ScoredDrawing(NamedTuple):
    sketch: Sketch
    category: str
    score: float
    whole: bool | None  # false for an animal's head without a body, and None if that was not labelled


def read_scored_drawings(path: Path) -> list[ScoredDrawing]:
    """Return the file's records. One without a `word` takes the file's name as its category."""
    try:
        drawings = [_parse_record(*entry, path.stem) for entry in read_ndjson_records(path, path.stem)]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not drawings:
        raise ValueError(f"{path} contains no drawings")
    return drawings


def _parse_record(sketch: Sketch, record: dict[str, Any], location: str, default_category: str) -> ScoredDrawing:
    score, whole = record.get("score"), record.get("whole")
    if type(score) not in (int, float) or not MIN_SCORE <= record["score"] <= MAX_SCORE:
        raise ValueError(f'{location}: "score" must be a number from {MIN_SCORE} to {MAX_SCORE}, got {score!r}')
    if not isinstance(whole, bool | None):
        raise ValueError(f'{location}: "whole" must be true or false, got {whole!r}')
    if not len(sketch.points):
        raise ValueError(f"{location}: the drawing is empty")
    return ScoredDrawing(sketch, sketch.category or default_category, record["score"], whole)
