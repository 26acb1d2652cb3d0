"""Surprise: the denoising error of one fixed U-Net on a sketch.

It decreases with smoother lines and correctly positioned parts, but also for sparse drawings: check ink and recall too.
"""

import os
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.categories import find_category_indices
from sketchknitter.utils.hardware import select_device
from sketchknitter_train.data.noising import compute_noisy_sample, compute_velocity

_LOG_SNR = torch.tensor(3.0)
_NOISE_SEED = 0
_BATCH_SIZE = 64


class Surprise:
    """Measures sketches with the U-Net of a model directory or Hub id. Values from two models are not comparable."""

    def __init__(self, model: str | os.PathLike[str]) -> None:
        pipe = SketchKnitterPipeline.from_pretrained(model, device=select_device(), dtype=torch.float32)
        self.unet = pipe.unet
        self.predicts_noise = pipe.scheduler.config.prediction_type == "epsilon"

    def get_labels(self, names: Sequence[str]) -> Tensor:
        """Return the U-Net's (names,) category indices. Raise `ValueError` for an unknown category."""
        if not self.unet.config.categories:
            return torch.full((len(names),), self.unet.null_category)
        try:
            return torch.tensor(find_category_indices(names, self.unet.config.categories))
        except ValueError as error:
            raise ValueError(f"the surprise model has an {error}") from None

    def __call__(self, sketches: Sequence[Sketch], names: Sequence[str]) -> Tensor:
        """Return the (sketches,) mean squared errors of the x and y velocity, conditioned on the categories `names`."""
        labels = self.get_labels(names)
        rng = np.random.default_rng(_NOISE_SEED)
        batches = [slice(start, start + _BATCH_SIZE) for start in range(0, len(sketches), _BATCH_SIZE)]
        return torch.cat([self._compute_errors(sketches[batch], labels[batch], rng) for batch in batches])

    @torch.no_grad()
    def _compute_errors(self, sketches: Sequence[Sketch], labels: Tensor, rng: np.random.Generator) -> Tensor:
        encoded = [self.unet.codec.encode(sketch)[:, : self.unet.channels] for sketch in sketches]
        lengths = [len(rows) for rows in encoded]
        clean = torch.from_numpy(np.concatenate(encoded)).float()  # (points, channels)
        noise = torch.from_numpy(rng.standard_normal(clean.shape, dtype=np.float32))
        noisy = compute_noisy_sample(_LOG_SNR, clean, noise)
        device = self.unet.device
        log_snr = _LOG_SNR.repeat(len(sketches))
        output = self.unet(noisy.to(device), log_snr=log_snr, category=labels.to(device), lengths=lengths).sample.cpu()
        if self.predicts_noise:
            error = (output - noise) / _LOG_SNR.sigmoid().sqrt()  # converted to a velocity error
        else:
            error = output - compute_velocity(_LOG_SNR, clean, noise)
        return torch.stack([rows.square().mean() for rows in error[:, :2].split(lengths)])
