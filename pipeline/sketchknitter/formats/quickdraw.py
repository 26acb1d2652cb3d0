"""The files of Google's Quick, Draw! data set: `.bin`, `.ndjson`, `.json` and Kaggle's `.csv`."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from sketchknitter.formats._picture.colors import is_color
from sketchknitter.formats.base import Format
from sketchknitter.formats.excalidraw import parse_scene
from sketchknitter.formats.jsontext import load_json, parse_json
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch

_HEADER_SIZE = 17  # key (8 bytes), country (2), recognized (1), time (4), stroke count (2)
_CHUNK_SIZE = 2048  # drawings unpacked at once
_MAX_TITLE_LINES = 10
MAX_LINE_LENGTH = 64 * 2**20  # characters in one `.ndjson` or `.csv` record


def read_bin(path: Path, category: str) -> Iterator[Sketch]:
    """Yield the sketches of a `.bin` file: each is a header, then per stroke a 16-bit count, x bytes and y bytes."""
    data = path.read_bytes()
    offset = number = 0
    while offset < len(data):
        starts, sizes = [], []  # of each stroke: the offset of its x bytes, and its number of points
        stroke_counts: list[int] = []
        while offset < len(data) and len(stroke_counts) < _CHUNK_SIZE:
            number += 1
            try:
                country = data[offset + 8 : offset + 10]
                recognized = data[offset + 10]
                stroke_count = data[offset + 15] | data[offset + 16] << 8
                if not country.isupper() or recognized > 1 or not stroke_count:
                    raise ValueError(f"record {number} is not a Quick, Draw! binary record")
                offset += _HEADER_SIZE
                for _ in range(stroke_count):
                    size = data[offset] | data[offset + 1] << 8
                    if not size:
                        raise ValueError(f"record {number} has a stroke with no points")
                    starts.append(offset + 2)
                    sizes.append(size)
                    offset += 2 + 2 * size
                data[offset - 1]  # raises IndexError if the record's last byte is missing
            except IndexError:
                raise ValueError(f"record {number} is truncated") from None
            stroke_counts.append(stroke_count)
        yield from _unpack_records(data, np.array(starts), np.array(sizes), stroke_counts, category)


def _unpack_records(
    data: bytes, starts: np.ndarray, sizes: np.ndarray, counts: list[int], category: str
) -> Iterator[Sketch]:
    """Yield sketches with `counts` strokes each. One vectorized gather reads all their points, for speed."""
    ends = sizes.cumsum()
    firsts = ends - sizes
    x_offsets = np.repeat(starts - firsts, sizes) + np.arange(ends[-1])
    y_offsets = x_offsets + np.repeat(sizes, sizes)
    points = np.frombuffer(data, np.uint8)[np.column_stack([x_offsets, y_offsets])].astype(np.float64)
    lifts = np.zeros(len(points), dtype=bool)
    lifts[ends - 1] = True
    last_strokes = np.cumsum(counts) - 1
    for start, stop in pairwise([0, *ends[last_strokes].tolist()]):
        yield Sketch.from_points(points[start:stop], lifts[start:stop], category)


def read_ndjson(path: Path, category: str) -> Iterator[Sketch]:
    """Yield a sketch for each line's JSON object, simplified or raw. The timestamps of raw strokes are ignored."""
    return (sketch for sketch, _, _ in read_ndjson_records(path, category))


def read_ndjson_records(path: Path, category: str) -> Iterator[tuple[Sketch, dict[str, Any], str]]:
    """Yield (sketch, record, location) for each line, for callers that need a record's other fields."""
    for number, line in enumerate(_read_lines(path), 1):
        if not line.isspace():
            location = f"line {number}"
            record = parse_json(line, location)
            yield _parse_record(record, category, location), record, location


def read_json(path: Path, category: str) -> Iterator[Sketch]:
    """Yield the sketches of one record, a list of records, or an Excalidraw scene."""
    data = load_json(path)
    if isinstance(data, dict) and "elements" in data:
        return parse_scene(data, category)
    records = enumerate(data if isinstance(data, list) else [data], 1)
    return (_parse_record(record, category, f"record {number}") for number, record in records)


def read_csv(path: Path, category: str) -> Iterator[Sketch]:
    """Yield a sketch for each row after the header. The `drawing` column holds JSON."""
    lines = (line for line in _read_lines(path) if line.strip(",;\t| \n"))
    separator, names = _read_csv_header(lines)
    csv.field_size_limit(max(MAX_LINE_LENGTH, csv.field_size_limit()))
    for number, fields in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
        location = f"record {number}"
        if len(fields) != len(names):
            raise ValueError(f"{location} is truncated or misquoted: expected {len(names)} fields, got {len(fields)}")
        record = {name: value.strip() for name, value in zip(names, fields, strict=True) if value.strip()}
        record["drawing"] = parse_json(record.get("drawing", ""), location)
        yield _parse_record(record, category, location)


def _read_csv_header(lines: Iterator[str]) -> tuple[str, list[str]]:
    """Return (separator, column names). A title, or Excel's `sep=` line, may precede the header."""
    declared_separator = line = ""
    for line in islice(lines, _MAX_TITLE_LINES + 1):
        if match := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            declared_separator = match[1]
        separator = declared_separator or max(",;\t|", key=line.count)
        names = [name.strip().lower() for name in next(csv.reader([line[:10_000]], delimiter=separator))]
        if "drawing" in names:
            return separator, names
    raise ValueError('the header has no "drawing" column' if line else "the file holds no drawings")


def _read_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        lines = iter(lambda: file.readline(MAX_LINE_LENGTH + 1), "")  # limits the memory for one line
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE_LENGTH:
                raise ValueError(f"line {number} is longer than the limit of {MAX_LINE_LENGTH:,} characters")
            yield line


def _parse_record(record: Any, default_category: str, location: str) -> Sketch:
    if not isinstance(record, dict) or not isinstance(record.get("drawing"), list):
        raise ValueError(f'{location} has no "drawing" list')
    category = record.get("word", default_category)
    if not isinstance(category, str | None):
        raise ValueError(f'{location}: "word" must be a string, got {type(category).__name__}')
    try:
        strokes = [_parse_stroke(*stroke) for stroke in record["drawing"]]
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{location}: each stroke must be equally long lists of x values and y values") from None
    sketch = Sketch(strokes, category)
    if not np.isfinite(sketch.points).all():
        raise ValueError(f"{location} has coordinates that are not finite")
    sketch.color = record["color"] if is_color(record.get("color")) else None
    sketch.from_template, sketch.is_frame = record.get("from_template") is True, record.get("is_frame") is True
    return sketch


def _parse_stroke(xs: list[float], ys: list[float], times: Any = None) -> np.ndarray:
    return np.array([[*xs], [*ys]], dtype=np.float64).T


def to_ndjson(sketches: Sequence[Sketch], style: Style) -> bytes:
    """Return one JSON line for each sketch, with exact coordinates."""
    lines = [json.dumps(_to_record(sketch), separators=(",", ":")) + "\n" for sketch in sketches]
    return "".join(lines).encode()


def _to_record(sketch: Sketch) -> dict[str, Any]:
    strokes: list[np.ndarray] = sketch.strokes
    if (sketch.points % 1 == 0).all() and (np.abs(sketch.points) < 2**53).all():
        strokes = [stroke.astype(np.int64) for stroke in strokes]
    metadata = {name: value for name in ("color", "from_template", "is_frame") if (value := getattr(sketch, name))}
    return {"word": sketch.category, **metadata, "drawing": [stroke.T.tolist() for stroke in strokes]}


FORMATS = [
    Format(".bin", read_bin, named_by_category=True),
    Format(".ndjson", read_ndjson, to_ndjson, streams=True),
    Format(".json", read_json),
    Format(".csv", read_csv),
]
