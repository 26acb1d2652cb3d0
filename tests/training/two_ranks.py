"""Train a few steps and save this rank's final weights. test_training.py runs this in two processes."""

import os
import sys
from pathlib import Path

import torch

from sketchknitter_train.data.load import read_by_category
from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet import UNetJob

preset = Preset(Optimization(steps=4, batch_size=16, accumulation=2), {"widths": (16, 32), "depths": (1, 1)})
job = UNetJob(preset, read_by_category(Path(sys.argv[1])), None)
trainer = Trainer(job, preset.optimization, Run(Path("run")))
assert trainer.accelerator.num_processes == 2
trainer.train()
torch.save(job.model.state_dict(), f"rank-{os.environ['RANK']}.pt")
