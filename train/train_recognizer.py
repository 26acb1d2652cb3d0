"""Train the recognizability head: `accelerate launch train/train_recognizer.py --help`."""

from pathlib import Path
from typing import Annotated

import torch
from typer import Option

from sketchknitter.cli.options import Model
from sketchknitter.hub.index import BUNDLED_DIRECTORY
from sketchknitter.hub.model_directory import load_component
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter_train.data.categories import PAPER_TEN
from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.inputs import load_drawings, load_model
from sketchknitter_train.jobs.recognizer import PRESETS, RecognizerJob


def main(
    run: Run,
    model: Model = None,
    classifier: Annotated[Path | None, Option(help="Its directory. [default: the model's, else bundled]")] = None,
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = "recognizer",
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 10_000,
) -> None:
    """Train the head that shortcut sampling needs, and write a copy of the model that has it."""
    config = select_preset(PRESETS, preset)
    pipe = load_model(model)
    if classifier or pipe.classifier is None:
        pipe.classifier = load_component(SketchClassifier, classifier or BUNDLED_DIRECTORY / "classifier")
    drawings = load_drawings(data, categories, pipe.categories or PAPER_TEN, per_category)
    torch.manual_seed(run.seed)
    Trainer(RecognizerJob(config, drawings, pipe), config.optimization, run).train()


if __name__ == "__main__":
    launch_training(main)
