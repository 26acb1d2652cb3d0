"""The commands that edit and recognize sketches."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sketchknitter.cli.model import LazyModel, create_generator
from sketchknitter.cli.options import Category, Count, Input, Method, Model, Neatness, Seed, Strokes, validate_numbers
from sketchknitter.cli.output import Output, add_output_options
from sketchknitter.formats import read_sketches
from sketchknitter.sketch import Sketch, validate_sketches


def _run_edit(
    task: str,
    path: Path,
    output: Output,
    category: str | None,
    count: int,
    seed: int | None,
    model: str | None,
    strokes: str | None,
    **options: Any,
) -> None:
    sketches = read_sketches(path)
    validate_sketches(sketches)
    selected = None if strokes is None else _parse_stroke_indices(strokes)
    validate_numbers(seed, count)
    edit = getattr(LazyModel(model).pipeline, task)
    result = edit(sketches, category, count, strokes=selected, generator=create_generator(seed), **options)
    output.protect_inputs([path], result.sketches)
    output.write_file(result.sketches)
    for note, note_count in Counter(filter(None, result.notes)).items():
        prefix = f"In {note_count} of {len(result.notes)} sketches: " if len(result.notes) > 1 else ""
        print(prefix + note, file=sys.stderr)


def _parse_stroke_indices(text: str) -> list[int]:
    indices: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,6})(?:\s*-\s*([0-9]{1,6}))?\s*", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise ValueError(f"--strokes takes numbers and rising ranges, as in 0,3,5-8, got {part!r}")
        indices += range(int(match[1]), int(match[2] or match[1]) + 1)
    return indices


@add_output_options
def heal(
    output: Output,
    path: Input,
    category: Category = None,
    strokes: Strokes = None,
    gaps_only: Annotated[bool, Option("--gaps-only", help="Only join loose ends, and invent nothing.")] = False,
    count: Count = 1,
    method: Method = None,
    seed: Seed = None,
    model: Model = None,
) -> None:
    """Fill in what is missing, and keep the ink that is there."""
    _run_edit("heal", path, output, category, count, seed, model, strokes, method=method, gaps_only=gaps_only)


@add_output_options
def refine(
    output: Output,
    path: Input,
    category: Category = None,
    strokes: Strokes = None,
    strength: Annotated[float, Option(help="From 0, which changes nothing, to 1, which redraws freely.")] = 0.5,
    count: Count = 1,
    method: Method = None,
    seed: Seed = None,
    model: Model = None,
) -> None:
    """Redraw shaky or distorted sketches."""
    _run_edit("refine", path, output, category, count, seed, model, strokes, method=method, strength=strength)


@add_output_options
def complete(
    output: Output,
    path: Input,
    category: Category = None,
    strokes: Strokes = None,
    neatness: Neatness = None,
    count: Count = 1,
    seed: Seed = None,
    model: Model = None,
) -> None:
    """Keep the strokes that are there, and draw the rest."""
    _run_edit("complete", path, output, category, count, seed, model, strokes, neatness=neatness)


@add_output_options
def morph(
    output: Output,
    first: Annotated[Path, Argument(help="A file with one sketch.")],
    last: Annotated[Path, Argument(help="Another.")],
    frames: int = 16,
    seed: Seed = None,
    model: Model = None,
) -> None:
    """Go from one sketch to another. A .gif plays the frames."""
    output.protect_inputs([first, last])
    start, end = _read_single_sketch(first), _read_single_sketch(last)
    validate_numbers(seed, frames)
    result = LazyModel(model).pipeline.morph(start, end, frames, generator=create_generator(seed))
    output.write_file(result.sketches)


def _read_single_sketch(path: Path) -> Sketch:
    sketches = read_sketches(path)
    if len(sketches) != 1:
        raise ValueError(f"{path} holds {len(sketches)} sketches, and a morph takes one from each file")
    return sketches[0]


def recognize(
    path: Input, top: Annotated[int, Option(min=1, help="Guesses for each sketch.")] = 3, model: Model = None
) -> None:
    """Say what each sketch shows, one line for each."""
    sketches = read_sketches(path)
    for guesses in LazyModel(model).pipeline.recognize(sketches, top_k=top):
        print(", ".join(f"{name} {probability:.1%}" for name, probability in guesses))
