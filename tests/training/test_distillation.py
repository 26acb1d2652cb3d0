from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate.state import AcceleratorState

from helpers import make_generator
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.distill.job import LeapJob
from sketchknitter_train.jobs.distill.presets import LeapPreset
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet import UNetJob

TEACHER = Preset(
    Optimization(steps=250, batch_size=64, warmup_steps=5, learning_rate=1e-2, ema_decay=0.9),
    unet={"widths": (16, 32), "depths": (1, 1), "condition_width": 16, "max_length": 8},
)
STUDENT = replace(TEACHER, optimization=replace(TEACHER.optimization, steps=100, batch_size=32, learning_rate=3e-3))


def make_heptagon(rng):
    """Return a randomly rotated regular heptagon. Their mean is a point, so a leap that predicts the mean fails."""
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, 8)
    return Sketch([np.column_stack([np.cos(angles), np.sin(angles)])])


def compute_side_variation(pipe):
    """Return the mean coefficient of variation of the side lengths of sampled heptagons."""
    pipe.unet.fast_math = False
    sketches = pipe("heptagon", 256, generator=make_generator(), schedule="leap", neatness=0).sketches
    sides = np.array([np.linalg.norm(np.diff(sketch.points, axis=0), axis=1) for sketch in sketches])
    return (sides.std(1) / sides.mean(1)).mean()


def train_pipeline(job, preset, directory):
    AcceleratorState._reset_state(reset_partial_state=True)
    Trainer(job, preset.optimization, Run(Path(directory), mixed_precision="no", threads=1)).train()
    return SketchKnitterPipeline.from_pretrained(directory)


def test_distillation_reduces_leap_sampling_error(rng):
    torch.manual_seed(0)
    drawings = {"heptagon": [make_heptagon(rng) for _ in range(400)]}
    teacher = train_pipeline(UNetJob(TEACHER, drawings, None), TEACHER, "teacher")
    job = LeapJob(LeapPreset(STUDENT), drawings, teacher)
    before = compute_side_variation(SketchKnitterPipeline(job.model.student, job.scheduler))
    after = compute_side_variation(train_pipeline(job, STUDENT, "student"))
    assert after < 0.9 * before
