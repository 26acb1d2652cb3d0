"""Train a classifier's kind head: `accelerate launch train/train_kinds.py --help`."""

from pathlib import Path
from typing import Annotated

import torch
from typer import Option

from sketchknitter.hub.index import BUNDLED_DIRECTORY
from sketchknitter.hub.model_directory import load_component
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.inputs import load_drawings
from sketchknitter_train.jobs.kinds import PRESETS, KindsJob


def main(
    run: Run,
    classifier: Annotated[Path | None, Option(help="Its directory. [default: the bundled one]")] = None,
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = "kinds",
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 1000,
) -> None:
    """Write a copy of a classifier that distinguishes finished doodles from unfinished ones, pages and writing."""
    optimization = select_preset(PRESETS, preset)
    start = load_component(SketchClassifier, classifier or BUNDLED_DIRECTORY / "classifier")
    drawings = load_drawings(data, categories, start.config.categories, per_category)
    torch.manual_seed(run.seed)
    Trainer(KindsJob(start, drawings), optimization, run).train()


if __name__ == "__main__":
    launch_training(main)
