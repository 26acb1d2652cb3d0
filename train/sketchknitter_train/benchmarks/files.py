"""Benchmark of reading and converting files. The time should be linear in the file size."""

import struct
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter_train.benchmarks.timing import run_cli, time_call
from sketchknitter_train.evaluation.own_drawings import ICONS, parse_svg_path
from sketchknitter_train.evaluation.photo_scenes import render_photo
from sketchknitter_train.evaluation.report import format_table

_DRAWING_COUNTS = (1000, 100_000)
_STROKE_COUNT, _POINTS_PER_STROKE = 5, 10


def benchmark_files() -> str:
    """Return Markdown timings for random drawings of five strokes of ten points, about Quick, Draw!'s average."""
    rng = np.random.default_rng(0)
    times = defaultdict(list)  # for each task, the seconds at each count
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for count in _DRAWING_COUNTS:
            source = directory / f"{count}.bin"
            source.write_bytes(b"".join(_make_random_record(rng) for _ in range(count)))
            for suffix in (".bin", ".ndjson", ".npz"):
                path = source.with_suffix(suffix)
                if suffix != ".bin":
                    times[f"convert .bin to {suffix}"].append(time_call(run_cli, "convert", source, "-o", path))
                times[f"read {suffix}"].append(time_call(read_sketches, path))
        sketches = read_sketches(source)
        write_sketches(sketches[0], directory / "one.svg")
        svg_seconds = time_call(run_cli, "convert", directory / "one.svg", "-o", directory / "one.ndjson")
        image_table = _benchmark_images(directory, sketches, rng)
    rows = [[task, *(f"{seconds:.3f} s" for seconds in by_count)] for task, by_count in times.items()]
    table = format_table(["Drawings", *(f"{count:,}" for count in _DRAWING_COUNTS)], rows)
    help_seconds = time_call(run_cli, "--help")
    return f"{table}\n`--help`: {help_seconds:.2f} s. Converting one SVG: {svg_seconds:.2f} s.\n\n{image_table}"


def _benchmark_images(directory: Path, sketches: list[Sketch], rng: np.random.Generator) -> str:
    """Return a table of read times for SVG files and photos, each at a typical size and at ten times that size."""
    files = {}
    for count in (2000, 20_000):
        write_sketches(sketches[:count], path := directory / f"sheet-{count}.svg")
        files[f"An SVG of {count:,} drawings"] = path
        rules = "".join(f".pen-{number} {{ stroke: black }}" for number in range(count))
        (path := directory / f"style-{count}.svg").write_text(f'<svg><style>{rules}</style><path d="M0 0H9V9"/></svg>')
        files[f"An SVG of {count:,} style rules"] = path
    for size in ((1264, 948), (4000, 3000)):
        photo = render_photo(parse_svg_path(ICONS["house"]), rng, size).image
        photo.save(path := directory / f"photo-{size[0]}.jpg", quality=90)
        files[f"A photo of {size[0] * size[1] / 1e6:.1f} megapixels"] = path
    read_sketches(directory / "photo-1264.jpg")  # warm-up, which imports the libraries
    rows = [[name, f"{time_call(read_sketches, path):.2f} s"] for name, path in files.items()]
    return format_table(["Reading", "Time"], rows)


def _make_random_record(rng: np.random.Generator) -> bytes:
    """Return one random drawing in Quick, Draw!'s binary format."""
    header = struct.pack("<Q2sbIH", 0, b"ZZ", 1, 0, _STROKE_COUNT)  # key, country, recognized, time, strokes
    strokes = [struct.pack("<H", _POINTS_PER_STROKE) + rng.bytes(2 * _POINTS_PER_STROKE) for _ in range(_STROKE_COUNT)]
    return header + b"".join(strokes)
