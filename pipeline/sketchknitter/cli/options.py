"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

MAX_COUNT = 1_000_000

Model = Annotated[str | None, Option(help="A model directory or Hub id. [default: the bundled model]")]
Input = Annotated[Path, Argument(help="A sketch file, an image of a drawing, or a directory of them.")]
Count = Annotated[int, Option("--count", "-n", help="How many of each.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same sketches.")]
Neatness = Annotated[
    float | None, Option(help="From 0, as people doodle, to 1, neatest and least varied. [default: the model's]")
]
Category = Annotated[str | None, Option(help="What the sketches show. [default: the file's own, or inferred]")]
Strokes = Annotated[str | None, Option(help="The strokes to edit, counted from 0, as in 0,3,5-8. [default: all]")]
Method = Annotated[str | None, Option(help="trained, paper or paper-vgg. [default: the best that the model has]")]


def validate_numbers(seed: int | None, count: int) -> None:
    """Validate `seed` and `count`, before the model is loaded."""
    if not 1 <= count <= MAX_COUNT:
        raise ValueError(f"the count must be from 1 to {MAX_COUNT:,}, got {count}")
    if seed is not None and not 0 <= seed < 2**32:
        raise ValueError(f"the seed must be from 0 to {2**32 - 1}, got {seed}")
