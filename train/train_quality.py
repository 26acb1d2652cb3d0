"""Fit the quality head to scored drawings: `python train/train_quality.py --help`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sketchknitter import SketchKnitterPipeline
from sketchknitter.utils.console import run_command
from sketchknitter_train.data.scored import read_scored_drawings
from sketchknitter_train.engine.job import copy_as_float16
from sketchknitter_train.jobs.quality_head import fit_quality_head


def main(
    files: Annotated[list[Path], Argument(help=".ndjson files of drawings with a score, one for each rating set.")],
    model: Annotated[str, Option(help="A model directory, a Hub id or 'bundled'.")] = "bundled",
    output: Annotated[Path, Option(help="A new directory for the model.")] = Path("runs/quality"),
    reset: Annotated[bool, Option("--reset", help="Discard the model's head, which is otherwise the prior.")] = False,
) -> None:
    """Write a copy of the model whose classifier predicts these scores."""
    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"{output} is not empty: pass another --output")
    rating_sets = [read_scored_drawings(file) for file in files]
    pipe = SketchKnitterPipeline.from_pretrained(None if model == "bundled" else model)
    if pipe.classifier is None:
        raise ValueError(f"the quality head requires a classifier, but --model {model} has none")
    classifier, correlation = fit_quality_head(pipe.classifier, rating_sets, reset)
    pipe.register_modules(classifier=copy_as_float16(classifier))
    pipe.save_pretrained(output)
    print(f"Fitted to {sum(map(len, rating_sets)):,} drawings. The model is in {output}")
    print(f"Cross-validated correlation within categories: {correlation:.2f}")


if __name__ == "__main__":
    run_command(main)
