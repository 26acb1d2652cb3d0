"""Training the U-Net."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from sketchknitter import SketchKnitterPipeline
from sketchknitter.formats.png import load_cairosvg
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.unet import SketchUNet
from sketchknitter_train.data.batches import DenoisingBatch
from sketchknitter_train.data.hashes import save_hashes
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.engine.job import Job, copy_as_float16
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet_parts.batches import DenoisingBatcher
from sketchknitter_train.jobs.unet_parts.model import build_initial_model, compile_unets, find_hidden_matrices
from sketchknitter_train.jobs.unet_parts.monitoring import compute_validation_losses, render_sample_grid
from sketchknitter_train.jobs.unet_parts.training_set import TrainingSet
from sketchknitter_train.losses.denoising import compute_unet_loss

_LABEL_OFFSETS_LR_SCALE = 8.0  # they start at zero, and each row is in few batches


class UNetJob(Job[SketchUNet, DenoisingBatch]):
    """Denoising, with the pen state as a third channel or, in the paper's model, from a separate head."""

    def __init__(self, preset: Preset, drawings: Drawings, start: SketchKnitterPipeline | None) -> None:
        load_cairosvg()  # sample grids need it, so fail before training if it is missing
        self.preset = preset
        self.has_fixed_shapes = bool(preset.packed_row_count)
        self.fine_tuned = start is not None
        self.model, self.scheduler = build_initial_model(preset, list(drawings), start)
        self.classifier = start.classifier if start else None
        self.orderer = start.orderer if start else None
        self.recognizer: RecognizabilityHead | None = None  # a long run invalidates the initial model's head
        self.data = TrainingSet(preset, drawings, self.model)
        self.data.record_lengths(self.model)
        self.batcher = DenoisingBatcher(preset, self.model, self.scheduler, self.data)

    def get_hidden_matrices(self) -> list[nn.Parameter]:
        return find_hidden_matrices(self.model)

    def get_lr_scale(self, name: str) -> float:
        return _LABEL_OFFSETS_LR_SCALE if name.startswith("label_offsets.") else 1.0

    def prepare_training(self, device: torch.device) -> None:
        compile_unets([self.model], self.has_fixed_shapes)
        self.data.add_ranks(self.classifier, device)
        if self.model.config.quality_tuned and (self.preset.tunes_quality or not self.preset.ranks_only):
            self.data.record_ranked_lengths(self.model)

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return self.data.plan_epoch(batch_size, rng)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> DenoisingBatch:
        return self.batcher.build_training_batch(self.data.train.select_subset(indices), rng)

    def compute_loss(self, model: nn.Module, batch: DenoisingBatch) -> Tensor:
        return compute_unet_loss(model, batch, self.preset.pen_weight)

    def compute_validation_metrics(self, model: SketchUNet) -> dict[str, float]:
        return compute_validation_losses(model, self.batcher)

    def describe_data(self) -> dict[str, Any]:
        return self.data.build_summary(self.fine_tuned)

    def save_model(self, model: SketchUNet, directory: Path) -> None:
        unet = copy_as_float16(model)
        pipe = SketchKnitterPipeline(unet, self.scheduler, self.classifier, self.recognizer, self.orderer)
        pipe.save_pretrained(directory)
        save_hashes(self.data.hashes, directory)

    def render_samples(self, model: SketchUNet) -> Image.Image:
        return render_sample_grid(model, self.scheduler, self.data)
