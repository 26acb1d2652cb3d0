"""Train a sketch classifier: `accelerate launch train/train_classifier.py --help`."""

from typing import Annotated

import torch
from typer import Option

from sketchknitter_train.data.categories import CATEGORIES
from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.classifier import PRESETS, ClassifierJob
from sketchknitter_train.jobs.inputs import load_drawings


def main(
    run: Run,
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = "classifier",
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 10_000,
) -> None:
    """Train a classifier of sketches."""
    config = select_preset(PRESETS, preset)
    drawings = load_drawings(data, categories, CATEGORIES, per_category)
    torch.manual_seed(run.seed)
    Trainer(ClassifierJob(config, drawings), config.optimization, run).train()


if __name__ == "__main__":
    launch_training(main)
