"""The command that draws a scene."""

import sys
from typing import Annotated

from typer import Argument, Option

from sketchknitter.cli.model import LazyModel, create_generator
from sketchknitter.cli.options import Model, Neatness, Seed, validate_numbers
from sketchknitter.cli.output import Output, add_output_options


@add_output_options
def scene(
    output: Output,
    text: Annotated[list[str], Argument(help='What to draw, as in "a cat on a table".')],
    seed: Seed = None,
    aspect: Annotated[float | None, Option(help="Width divided by height, without --page. [default: 1.33]")] = None,
    ground: Annotated[bool, Option(help="Draw a line where the ground, floor or water begins.")] = True,
    neatness: Neatness = None,
    candidates: Annotated[
        int | None, Option(min=1, help="Make each thing the best of so many. [default: more for animals]")
    ] = None,
    model: Model = None,
) -> None:
    """Draw several things as one picture."""
    from sketchknitter.scenes.request import describe_unknown

    validate_numbers(seed, 1)
    result = LazyModel(model).pipeline.generate_scene(
        " ".join(text),
        page=output.style.page,
        aspect=aspect,
        ground=ground,
        neatness=neatness,
        num_candidates=candidates,
        generator=create_generator(seed),
    )
    output.write_file(result.sketches)
    if result.unknown:
        print(f"Left out, because it cannot be drawn: {describe_unknown(result.unknown)}", file=sys.stderr)
