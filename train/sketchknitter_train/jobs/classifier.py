"""Training a classifier: its presets and its loss."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sketchknitter import Sketch
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.raster import rasterize_points, to_unit_points
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.examples import shuffle_indices, split_examples, split_into_batches
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.jobs.base import ExampleJob

_VALIDATION_COUNT = 8192
_SCRIBBLE_FRACTION = 0.015  # these get random labels, so that meaningless input gets low confidence
_MIN_CATEGORY_SIZE = 1000  # a category with fewer drawings is repeated to about this many per epoch


@dataclass(frozen=True)
class ClassifierPreset:
    model: dict[str, Any]
    optimization: Optimization
    uses_corruptions: bool = False  # also trains on corrupted drawings and scribbles


_BUNDLED = {"image_size": 60, "stem_stride": 3, "widths": (64, 128, 256), "depths": (0, 1, 2), "feature_width": 768}

PRESETS = {
    # For a CPU.
    "classifier": ClassifierPreset(
        _BUNDLED, Optimization(steps=2500, accumulation=4, learning_rate=4e-3, weight_decay=0.05, ema_decay=0.98), True
    ),
    # The bundled classifier, for a GPU.
    "release-classifier": ClassifierPreset(
        _BUNDLED, Optimization(steps=3700, batch_size=3072, learning_rate=4e-3, weight_decay=0.05, ema_decay=0.99), True
    ),
    # Scores samples, and is never used by the pipeline.
    "scorer": ClassifierPreset(
        {"image_size": 64, "stem_stride": 4, "widths": (48, 96, 192), "depths": (0, 2, 2), "feature_width": 512},
        Optimization(steps=3000, accumulation=4, learning_rate=4e-3, weight_decay=0.05, ema_decay=0.98),
    ),
}


class ClassifierBatch(NamedTuple):
    """The rasterizer's inputs, so that sketches are rendered on the device, and `labels` (batch,)."""

    points: Tensor
    lifts: Tensor
    owner: Tensor
    labels: Tensor
    num_examples: int


def compute_classification_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy (batch,). It makes the top probability the paper's recognizability (Section 3.5)."""
    return F.cross_entropy(logits, labels, reduction="none")


class ClassifierJob(ExampleJob[SketchClassifier, ClassifierBatch]):
    def __init__(self, preset: ClassifierPreset, drawings: Drawings) -> None:
        self.preset = preset
        self.model = SketchClassifier(list(drawings), **preset.model)
        self.train, self.validation = split_examples(drawings, list(drawings), _VALIDATION_COUNT)

    def get_hidden_matrices(self) -> list[nn.Parameter]:
        kernels = [parameter for parameter in self.model.parameters() if parameter.ndim == 4]
        return kernels[1:]  # the first is the input layer

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        counts = np.bincount(self.train.labels)
        repeats = np.maximum(1, min(_MIN_CATEGORY_SIZE, int(counts.max())) // counts)
        return split_into_batches(shuffle_indices(repeats[self.train.labels], rng), batch_size)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> ClassifierBatch:
        examples = self.train.select_subset(indices)
        sketches, labels = examples.sketches, examples.labels
        if self.preset.uses_corruptions:
            for index, is_scribble in enumerate(rng.random(len(sketches)) < _SCRIBBLE_FRACTION):
                if is_scribble:
                    sketches[index] = corruptions.shuffle_offsets(sketches[index], rng)
                    labels[index] = rng.integers(len(self.model.config.categories))
                else:
                    sketches[index] = corrupt_randomly(sketches[index], rng)
        return ClassifierBatch(*to_unit_points(sketches), torch.from_numpy(labels), len(labels))

    def compute_loss(self, model: nn.Module, batch: ClassifierBatch) -> Tensor:
        images = rasterize_points(batch.points, batch.lifts, batch.owner, self.model.config.image_size)
        logits, _ = model(images)
        return compute_classification_loss(logits, batch.labels)

    def compute_validation_metrics(self, model: SketchClassifier) -> dict[str, float]:
        probs, _ = model.classify_sketches(self.validation.sketches)
        labels = torch.from_numpy(self.validation.labels)
        return {
            "loss": F.nll_loss(probs.clamp(min=1e-12).log(), labels).item(),
            "top1": (probs.argmax(1) == labels).float().mean().item(),
        }


def corrupt_randomly(sketch: Sketch, rng: np.random.Generator, allow_truncation: bool = True) -> Sketch:
    """Return `sketch` or, about half the time, a copy with missing parts, jitter or diffusion noise."""
    selector, amount = rng.random(2).tolist()
    if selector < 0.33:
        return corruptions.drop_points(sketch, 0.05 + 0.35 * amount, rng, dots=selector < 0.16).to_sketch()
    if selector < 0.35:
        return corruptions.erase_ink(sketch, 0.4 * amount, rng).to_sketch()
    if selector < 0.38 and allow_truncation:
        return sketch.take_prefix(1 + int((0.3 + 0.6 * amount) * len(sketch.points)))
    if selector < 0.44:
        return corruptions.jitter_points(sketch, 0.06 * amount, rng)
    if selector < 0.49:
        return corruptions.add_diffusion_noise(sketch, 10 * amount - 3, rng)
    return sketch
