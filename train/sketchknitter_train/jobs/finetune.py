"""Fine-tuning a model on a few new categories, with only their drawings and the model itself."""

import numpy as np

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.batches import DenoisingBatch
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.reshaping import resize_head_categories
from sketchknitter_train.jobs.unet import UNetJob
from sketchknitter_train.jobs.unet_parts.monitoring import compute_validation_loss

_VALIDATION_COUNT = 384  # the few held-out drawings are repeated, each time with different noise
_SCALE_STD, _SHEAR_STD, _MAX_WARP = 0.08, 0.04, 0.008


class FineTuneJob(UNetJob):
    """Half of each batch is the user's drawings, augmented. The rest is replayed samples, against forgetting."""

    def __init__(self, preset: Preset, drawings: Drawings, start: SketchKnitterPipeline) -> None:
        super().__init__(preset, drawings, start)
        if start.recognizer is not None:
            self.recognizer = resize_head_categories(start.recognizer, len(self.model.config.categories))
        validation = self.data.validation
        self.data.validation = validation.select_subset(np.arange(_VALIDATION_COUNT) % len(validation))
        self.data.add_replay(start, neat=self.model.config.quality_tuned)

    def build_batch(self, indices: np.ndarray, rng: np.random.Generator) -> DenoisingBatch:
        examples = self.data.train.select_subset(indices)
        for index in np.flatnonzero(np.isin(examples.labels, self.data.data_labels)):
            examples.sketches[index] = _augment_sketch(examples.sketches[index], rng)
        return self.batcher.build_training_batch(examples, rng)

    def compute_early_stopping_loss(self, model: SketchUNet) -> float:
        return compute_validation_loss(model, self.batcher, {Task.GENERATE: 1.0})


def _augment_sketch(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    std = np.array([[_SCALE_STD, _SHEAR_STD], [_SHEAR_STD, _SCALE_STD]])
    matrix = np.eye(2) + rng.standard_normal((2, 2)) * std
    return corruptions.warp_strokes(sketch.with_points(sketch.points @ matrix), _MAX_WARP * rng.random(), rng)
