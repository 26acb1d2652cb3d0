"""Training the stroke orderer: its preset and its loss."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.editing.heal import Healing
from sketchknitter.models.orderer import StrokeOrderer
from sketchknitter.models.stroke_ends import StrokeEnds
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.examples import Examples, split_examples, split_into_batches
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.engine.batches import to_device
from sketchknitter_train.engine.job import Optimization, copy_as_float16
from sketchknitter_train.jobs.base import ExampleJob

PRESETS = {
    "orderer": Optimization(
        steps=8000, batch_size=768, learning_rate=4e-3, warmup_steps=50, anneal_share=0.75, ema_decay=0.99
    )
}
_VALIDATION_COUNT = 4096
_GROUP_SIZE = 64  # drawings with similar endpoint counts, which are padded to one size
_TYPICAL_STROKE_COUNT = 10
_CATEGORY_DROPOUT = 0.1


class OrdererBatch(NamedTuple):
    """Each list has one entry per group of drawings."""

    ends: list[StrokeEnds]
    labels: list[Tensor]
    num_examples: int


class OrdererJob(ExampleJob[StrokeOrderer, OrdererBatch]):
    """Trains a pointer network to predict the stroke order of a corrupted drawing."""

    def __init__(self, drawings: Drawings, pipe: SketchKnitterPipeline) -> None:
        if not pipe.unet.config.editing:
            raise ValueError("a stroke orderer is only used for healing, which requires a U-Net with editing=True")
        self.pipe = pipe
        self.model = StrokeOrderer(len(pipe.categories))
        if pipe.orderer is not None and pipe.orderer.config.num_categories == len(pipe.categories):
            self.model = pipe.orderer
        names = pipe.categories or list(drawings)
        self.train, self.validation = split_examples(drawings, names, _VALIDATION_COUNT)

    def get_hidden_matrices(self) -> list[nn.Parameter]:
        excluded = ("waves", "category_in", "gap_", "pair_bias")
        matrices = {name: parameter for name, parameter in self.model.named_parameters() if parameter.ndim == 2}
        return [matrix for name, matrix in matrices.items() if not any(part in name for part in excluded)]

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> OrdererBatch:
        return self._build_batch(self.train.select_subset(indices), rng)

    def _build_batch(self, examples: Examples, rng: np.random.Generator) -> OrdererBatch:
        sketches = [_fragment_sketch(sketch, rng) for sketch in examples.sketches]
        drops_category = rng.random(len(sketches)) < _CATEGORY_DROPOUT
        labels = np.where(drops_category, self.pipe.unet.null_category, examples.labels)
        groups = split_into_batches(np.argsort([_count_endpoints(sketch) for sketch in sketches]), _GROUP_SIZE)
        ends = [StrokeEnds.from_sketches([sketches[index] for index in group]) for group in groups]
        return OrdererBatch(ends, [torch.from_numpy(labels[group]) for group in groups], len(sketches))

    def compute_loss(self, model: nn.Module, batch: OrdererBatch) -> Tensor:
        """Return the scaled negative log-likelihood (batch,) of each true order, as in Vinyals et al. (2015)."""
        return -torch.cat(list(map(model, batch.ends, batch.labels))) / _TYPICAL_STROKE_COUNT

    def compute_validation_metrics(self, model: StrokeOrderer) -> dict[str, float]:
        batch = self._build_batch(self.validation, np.random.default_rng(0))
        return {"loss": self.compute_loss(model, to_device(batch, model.device)).mean().item()}

    def save_model(self, model: StrokeOrderer, directory: Path) -> None:
        components = self.pipe.components | {"orderer": copy_as_float16(model)}
        SketchKnitterPipeline(**components).save_pretrained(directory)


def _fragment_sketch(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    """Return `sketch`, usually with parts removed, and truncated to the stroke count that healing accepts."""
    selector = rng.random()
    if selector < 0.1:
        sketch = corruptions.erase_random_ink(sketch, rng).to_sketch()
    elif selector < 0.94:
        sketch = corruptions.drop_points(sketch, rng.uniform(0.08, 0.4), rng, dots=selector < 0.65).to_sketch()
    _, last_indices = sketch.get_stroke_ends()
    return sketch.take_prefix(int(last_indices[: Healing.max_strokes][-1]) + 1)


def _count_endpoints(sketch: Sketch) -> int:
    """Return the number of endpoints: two for each stroke, and one for each dot."""
    return 1 + int(np.count_nonzero(sketch.lifts[1:] | sketch.lifts[:-1]))
