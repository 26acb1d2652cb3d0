"""Train the stroke orderer: `accelerate launch train/train_orderer.py --help`."""

from typing import Annotated

import torch
from typer import Option

from sketchknitter.cli.options import Model
from sketchknitter_train.data.categories import PAPER_TEN
from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.inputs import load_drawings, load_model
from sketchknitter_train.jobs.orderer import PRESETS, OrdererJob


def main(
    run: Run,
    model: Model = None,
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = "orderer",
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 10_000,
) -> None:
    """Train the network that puts shuffled strokes in order for healing, and write a copy of the model that has it."""
    optimization = select_preset(PRESETS, preset)
    pipe = load_model(model)
    drawings = load_drawings(data, categories, pipe.categories or PAPER_TEN, per_category)
    torch.manual_seed(run.seed)
    Trainer(OrdererJob(drawings, pipe), optimization, run).train()


if __name__ == "__main__":
    launch_training(main)
