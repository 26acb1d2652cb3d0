"""Training a classifier's `kind_head`, which leaves its category predictions unchanged."""

import numpy as np
import torch
from torch import Tensor, nn

from sketchknitter import Sketch
from sketchknitter.models.classifier import DrawingType, SketchClassifier
from sketchknitter.raster import rasterize_points, to_unit_points
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.examples import split_examples
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.data.non_doodles import generate_multi_object_page, generate_non_doodle
from sketchknitter_train.engine.batches import to_device
from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.jobs.base import ExampleJob
from sketchknitter_train.jobs.classifier import ClassifierBatch, compute_classification_loss, corrupt_randomly

PRESETS = {"kinds": Optimization(steps=1600, learning_rate=3e-3, muon=False, warmup_steps=20, ema_decay=0.98)}

_KIND_FRACTIONS = {
    DrawingType.FINISHED: 0.5,
    DrawingType.UNFINISHED: 0.24,
    DrawingType.SEVERAL: 0.13,
    DrawingType.OTHER: 0.13,
}
_HEAD_WIDTH = 256
_VALIDATION_COUNT = 2048


class KindsJob(ExampleJob[SketchClassifier, ClassifierBatch]):
    """Trains only `kind_head`, on the classifier's frozen features."""

    def __init__(self, classifier: SketchClassifier, drawings: Drawings) -> None:
        self.model = SketchClassifier.from_config(classifier.config, kind_width=_HEAD_WIDTH)
        self.model.load_state_dict(classifier.state_dict(), strict=False)
        self.model.requires_grad_(False)
        self.model.kind_head.requires_grad_(True)
        self.train, self.validation = split_examples(drawings, list(drawings), _VALIDATION_COUNT)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> ClassifierBatch:
        return _build_batch(self.train.select_subset(indices).sketches, rng)

    def compute_loss(self, model: nn.Module, batch: ClassifierBatch) -> Tensor:
        self.model.body.eval()  # freezes the batch normalization statistics
        return compute_classification_loss(self._compute_logits(model, batch), batch.labels)

    def _compute_logits(self, model: nn.Module, batch: ClassifierBatch) -> Tensor:
        images = rasterize_points(batch.points, batch.lifts, batch.owner, self.model.config.image_size)
        return model(images, drawing_types=True)[0]

    def compute_validation_metrics(self, model: SketchClassifier) -> dict[str, float]:
        """Return the loss, and the accuracy for each `Kind`."""
        batch = to_device(_build_batch(self.validation.sketches, np.random.default_rng(0)), model.device)
        logits = self._compute_logits(model, batch)
        is_correct = (logits.argmax(1) == batch.labels).float()
        metrics = {"loss": compute_classification_loss(logits, batch.labels).mean().item()}
        for kind in DrawingType:
            metrics[kind.name.lower()] = is_correct[batch.labels == kind].mean().nan_to_num().item()
        return metrics


def _build_batch(doodles: list[Sketch], rng: np.random.Generator) -> ClassifierBatch:
    """Return a batch with one example of a random `Kind` for each doodle."""
    kinds = rng.choice(list(_KIND_FRACTIONS), len(doodles), p=list(_KIND_FRACTIONS.values()))
    sketches = []
    for doodle, kind in zip(doodles, kinds, strict=True):
        if kind == DrawingType.FINISHED:
            sketch = _corrupt_doodle(doodle, rng)
        elif kind == DrawingType.UNFINISHED:
            sketch = _truncate_doodle(doodle, rng)
        else:
            others = [doodles[index] for index in rng.integers(len(doodles), size=rng.choice([1, 1, 1, 2, 3]))]
            is_page = kind == DrawingType.SEVERAL
            sketch = generate_multi_object_page([doodle, *others], rng) if is_page else generate_non_doodle(rng)
            if rng.random() < 0.25:
                sketch = corruptions.erase_ink(sketch, rng.uniform(0, 0.25), rng, radius=0.04).to_sketch()
        sketches.append(sketch)
    return ClassifierBatch(*to_unit_points(sketches), torch.from_numpy(kinds), len(kinds))


def _corrupt_doodle(doodle: Sketch, rng: np.random.Generator) -> Sketch:
    """Return a randomly corrupted doodle. Its disconnected parts must not be classified as several objects."""
    selector = rng.random()
    if selector < 0.3:
        return corruptions.erase_random_ink(doodle, rng).to_sketch()
    if selector < 0.34:
        return corruptions.deform_offsets(doodle, rng.uniform(0, 0.15), rng)
    return corrupt_randomly(doodle, rng, allow_truncation=False) if selector < 0.8 else doodle


def _truncate_doodle(doodle: Sketch, rng: np.random.Generator) -> Sketch:
    """Return the doodle's first strokes, its first points, or its left or right side."""
    selector, point_count = rng.random(), len(doodle.points)
    stroke_stops = np.flatnonzero(doodle.lifts) + 1
    stroke_stops = stroke_stops[stroke_stops < 0.7 * point_count]
    if selector < 0.5 and len(stroke_stops):
        return doodle.take_prefix(int(rng.choice(stroke_stops)))
    if selector > 0.85 and np.ptp(doodle.points[:, 0]):
        return corruptions.split_by_line(doodle, np.array([rng.choice([-1, 1]), 0]), rng.uniform(0.4, 0.6))[0]
    return doodle.take_prefix(1 + int(rng.uniform(0.15, 0.65) * point_count))
