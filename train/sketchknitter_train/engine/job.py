"""The interface between the training loop and a model."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from sketchknitter.models.base import SafeModel
from sketchknitter_train.engine.batches import Batch


@dataclass(frozen=True)
class Optimization:
    """Optimizer settings. One step takes `accumulation` batches, each split among the processes."""

    steps: int
    batch_size: int = 128
    accumulation: int = 1
    learning_rate: float = 2e-3
    muon: bool = True  # for the hidden matrices; AdamW optimizes the rest
    betas: tuple[float, float] = (0.9, 0.98)
    weight_decay: float = 0.02
    warmup_steps: int = 100
    anneal_share: float = 0.6  # the final fraction of the run, in which the learning rate decays to 0
    ema_decay: float = 0.998
    watch_steps: int = 0  # the interval between calls of `compute_early_stopping_loss`; 0 disables early stopping


class Job[ModelT: SafeModel, BatchT: Batch](ABC):
    """A model, its data and its loss."""

    model: ModelT
    has_fixed_shapes = False  # whether every batch has the same shapes, so that a step can be a CUDA graph

    def get_hidden_matrices(self) -> list[nn.Parameter]:
        """Return the parameters that Muon optimizes."""
        return []

    def get_lr_scale(self, name: str) -> float:
        """Return the learning rate multiplier of the parameter `name`."""
        return 1.0

    def prepare_training(self, device: torch.device) -> None:  # noqa: B027
        """Called once before training starts, when the model is on `device`."""

    @abstractmethod
    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return one pass over the training examples, as an array of indices for each batch."""

    @abstractmethod
    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> BatchT:
        """Return the examples at `indices`, on the CPU. All randomness comes from `rng`, so resuming is exact."""

    @abstractmethod
    def compute_loss(self, model: nn.Module, batch: BatchT) -> Tensor:
        """Return the losses whose mean is minimized. `model` is `self.model` in Accelerate's wrapper."""

    @abstractmethod
    def compute_validation_metrics(self, model: ModelT) -> dict[str, float]:
        """Return the metrics of `model` on the validation examples, by name."""

    def compute_early_stopping_loss(self, model: ModelT) -> float:
        """Return a loss on held-out examples, which rises when `model` starts to overfit."""
        return self.compute_validation_metrics(model)["loss"]

    @abstractmethod
    def describe_data(self) -> dict[str, Any]:
        """Return the entries of `training.json` that describe the data."""

    def save_model(self, model: ModelT, directory: Path) -> None:
        """Write `model` to `directory` in the format that users load."""
        copy_as_float16(model).save_pretrained(directory)

    def render_samples(self, model: ModelT) -> Image.Image | None:
        """Return a contact sheet of samples from `model`, or None if it generates no sketches."""
        return None


def copy_as_float16[ModuleT: nn.Module](model: ModuleT) -> ModuleT:
    """Return a copy of `model` in float16, the dtype of saved models."""
    return copy.deepcopy(model).half()
