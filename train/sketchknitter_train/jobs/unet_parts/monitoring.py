"""Monitoring a U-Net: validation losses and a grid of samples."""

import numpy as np
import torch
from PIL import Image

from sketchknitter import SketchKnitterPipeline
from sketchknitter.formats.png import to_image
from sketchknitter.formats.style import Style
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data.examples import split_into_batches
from sketchknitter_train.engine.batches import to_device
from sketchknitter_train.jobs.unet_parts.batches import DenoisingBatcher, TaskFractions
from sketchknitter_train.jobs.unet_parts.training_set import TrainingSet
from sketchknitter_train.losses.denoising import compute_unet_loss

_VALIDATION_BATCH_SIZE = 256
_GRID_ROWS, _GRID_COLUMNS = 8, 8


def compute_validation_losses(unet: SketchUNet, batcher: DenoisingBatcher) -> dict[str, float]:
    """Return the loss on the whole task mix as "loss", and on each task by its name."""
    mixes = {"loss": batcher.task_fractions}
    if len(batcher.task_fractions) > 1:
        mixes |= {task.name.lower(): {task: 1.0} for task in batcher.task_fractions}
    return {name: compute_validation_loss(unet, batcher, fractions) for name, fractions in mixes.items()}


def compute_validation_loss(unet: SketchUNet, batcher: DenoisingBatcher, task_fractions: TaskFractions) -> float:
    """Return the mean loss on the validation drawings, with a fixed seed for the noise."""
    examples, rng = batcher.data.validation, np.random.default_rng(0)
    losses = []
    for indices in split_into_batches(np.arange(len(examples)), _VALIDATION_BATCH_SIZE):
        batch = batcher.build_batch(examples.select_subset(indices), rng, task_fractions)
        losses.append(compute_unet_loss(unet, to_device(batch, unet.device), batcher.preset.pen_weight))
    return torch.cat(losses).mean().item()


def render_sample_grid(unet: SketchUNet, scheduler: SketchScheduler, data: TrainingSet) -> Image.Image:
    """Return an image with a row for each of the data's most repeated categories, from a fixed seed."""
    pipe = SketchKnitterPipeline(unet, scheduler)
    pipe.set_progress_bar_config(disable=True)
    labels = sorted(data.data_labels, key=lambda label: -data.repeats[label])[:_GRID_ROWS]
    names = [data.names[label] if pipe.categories else None for label in labels]
    output = pipe(names, num_sketches=_GRID_COLUMNS, generator=torch.Generator().manual_seed(0))
    return to_image(output.sketches, Style(columns=_GRID_COLUMNS), cell=128)
