"""The command that generates variations of given sketches."""

from typing import Annotated

from typer import Option

from sketchknitter.cli.model import LazyModel, create_generator
from sketchknitter.cli.options import Category, Count, Input, Model, Neatness, Seed, validate_numbers
from sketchknitter.cli.output import Output, add_output_options
from sketchknitter.formats import read_sketches
from sketchknitter.utils.arguments import validate_fraction


@add_output_options
def vary(
    output: Output,
    path: Input,
    category: Category = None,
    count: Count = 4,
    strength: Annotated[float, Option(help="From 0, which changes nothing, to 1, which changes the most.")] = 0.5,
    neatness: Neatness = None,
    seed: Seed = None,
    model: Model = None,
) -> None:
    """Draw more sketches like these, or turn an icon into a doodle."""
    validate_fraction("strength", strength)
    validate_numbers(seed, count)
    output.protect_inputs([path])
    sketches = read_sketches(path)
    result = LazyModel(model).pipeline.generate_variations(
        sketches, category, count, strength, neatness=neatness, generator=create_generator(seed)
    )
    output.enable_smoothing().write_file(result.sketches)
