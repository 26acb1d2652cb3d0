"""The commands that generate sketches, and that list or export what generates them."""

import secrets
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sketchknitter.backends.sessions import HAS_ONNXRUNTIME
from sketchknitter.cli.model import LazyModel
from sketchknitter.cli.options import Model, Neatness, Seed, validate_numbers
from sketchknitter.cli.output import Output, add_output_options
from sketchknitter.sampling.plan import Settings
from sketchknitter.sampling.streams import draw_seeds
from sketchknitter.utils.arguments import validate_fraction


@add_output_options
def generate(
    output: Output,
    categories: Annotated[
        list[str] | None, Argument(help='What to draw, as in "two cats and a bus". [default: anything]')
    ] = None,
    count: Annotated[int | None, Option("--count", "-n", help="How many of each. [default: 1]")] = None,
    seed: Seed = None,
    neatness: Neatness = None,
    detail: Annotated[float | None, Option(help="From 0, short drawings, to 1, long ones. [default: a mix]")] = None,
    whole: Annotated[bool, Option("--whole", help="Draw every animal with its body.")] = False,
    candidates: Annotated[int, Option(min=1, help="Make each sketch the best of so many.")] = 1,
    steps: Annotated[int | None, Option(help="Denoising steps.")] = None,
    schedule: Annotated[str | None, Option(help="truncated, hybrid, leap, quadratic, linear or shortcut.")] = None,
    guidance: Annotated[float | None, Option(help="Higher is more typical and less varied.")] = None,
    eta: Annotated[float | None, Option(help="Fresh noise in each step, from 0 to 1.")] = None,
    model: Model = None,
) -> None:
    """Draw sketches."""
    for name, value in (("neatness", neatness), ("detail", detail)):
        if value is not None:
            validate_fraction(name, value)
    validate_numbers(seed, 1 if count is None else count)
    from sketchknitter.cli.requests import parse_arguments, report_readings
    from sketchknitter.sampling.requests import apply_colors, select_categories

    lazy_model, seed = LazyModel(model), secrets.randbits(32) if seed is None else seed
    things = parse_arguments(categories, lazy_model.categories + lazy_model.template_names, count) if categories else []
    names = select_categories(things, draw_seeds(seed, len(things))) or [None] * (count or 1)
    settings = Settings(num_inference_steps=steps, schedule=schedule, guidance_scale=guidance, eta=eta)
    sketches = lazy_model.generate_sketches(names, 1, seed, neatness, detail, whole, candidates, settings)
    apply_colors(sketches, things)
    output.enable_smoothing().write_file(sketches)
    report_readings(things)


def export(
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")] = Path("model.onnx"),
    int8: Annotated[bool, Option("--int8", help="Half the size and faster, for onnxruntime only.")] = False,
    model: Model = None,
) -> None:
    """Write the sampler as one ONNX graph, and the classifier beside it, to draw without torch."""
    if output.suffix.lower() != ".onnx":
        raise ValueError(f"an export is an .onnx file, got {output}")
    if not HAS_ONNXRUNTIME:
        raise OSError("exporting needs onnx and onnxruntime, which are installed with sketchknitter on Python 3.14")
    from sketchknitter.export.files import export_onnx

    written = export_onnx(LazyModel(model, on_cpu=True).pipeline.build_components(), output, int8)
    print(f"Wrote {' and '.join(map(str, written))}", file=sys.stderr)


def list_categories(model: Model = None) -> None:
    """List what the model has learned to draw, and then the templates."""
    lazy_model = LazyModel(model)
    for line in [*lazy_model.categories, *(f"{name} (template)" for name in lazy_model.template_names)]:
        print(line)
