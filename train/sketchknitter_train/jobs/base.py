"""The base of the jobs whose epoch is one shuffled pass over their training examples."""

from typing import Any

import numpy as np

from sketchknitter.models.base import SafeModel
from sketchknitter_train.data.examples import Examples, split_into_batches
from sketchknitter_train.engine.batches import Batch
from sketchknitter_train.engine.job import Job


class ExampleJob[ModelT: SafeModel, BatchT: Batch](Job[ModelT, BatchT]):
    train: Examples

    def plan_epoch(self, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
        return split_into_batches(rng.permutation(len(self.train)), batch_size)

    def describe_data(self) -> dict[str, Any]:
        return {"drawings": len(self.train)}
