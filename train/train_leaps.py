"""Distill a U-Net to generate in a few leaps: `accelerate launch train/train_leaps.py --help`."""

from typing import Annotated

import torch
from typer import Option

from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.distill.job import LeapJob
from sketchknitter_train.jobs.distill.presets import PRESETS
from sketchknitter_train.jobs.inputs import load_drawings, load_initial_model, read_allowed_inputs


def main(
    run: Run,
    model: Annotated[str, Option(help="The teacher: a model directory or a Hub id.")],
    student: Annotated[str | None, Option(help="The student: a model or 'bundled'. [default: the teacher]")] = None,
    preset: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = "leaps",
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 20_000,
) -> None:
    """Write a copy of the model that also generates in a few leaps, and does so by default."""
    config = select_preset(PRESETS, preset)
    allowed_inputs = read_allowed_inputs(run)
    teacher = load_initial_model(model, allowed_inputs)
    student_pipe = load_initial_model(student, allowed_inputs) if student else None
    drawings = load_drawings(data, categories, teacher.categories, per_category)
    torch.manual_seed(run.seed)
    job = LeapJob(config, drawings, teacher, student_pipe)
    job.data.inherit_hashes(model, student)
    Trainer(job, config.base.optimization, run).train()


if __name__ == "__main__":
    launch_training(main)
