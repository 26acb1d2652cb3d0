"""A run's infinite stream of batches."""

import itertools
import math
import multiprocessing
from typing import NamedTuple

import numpy as np
from torch.utils.data import DataLoader, Dataset

from sketchknitter_train.engine.batches import Batch
from sketchknitter_train.engine.job import Job

_MAX_WORKERS = 16


class WeightedBatch(NamedTuple):
    batch: Batch
    weight: float  # batch size / full batch size, so that examples in a short batch are not overweighted


class BatchStream(Dataset[WeightedBatch]):
    """This rank's shard of each batch of a run, as a function of only `seed` and the batch index."""

    def __init__(self, job: Job, batch_size: int, seed: int, rank: int, num_ranks: int) -> None:
        self.job, self.batch_size, self.seed = job, batch_size, seed
        self.rank, self.num_ranks = rank, num_ranks
        self._start_epoch(0)
        self.full_batch_size = max(map(len, self.plan))
        self.epoch_length = len(self.plan)  # later plans of another length are truncated or cycled

    def __getitem__(self, batch_index: int) -> WeightedBatch:
        epoch, index_in_epoch = divmod(batch_index, self.epoch_length)
        if epoch != self.epoch:
            self._start_epoch(epoch)
        indices = self.plan[index_in_epoch % len(self.plan)]
        shard_size = math.ceil(len(indices) / self.num_ranks)  # the first indices repeat to make the shards equal
        shard = np.resize(indices, (shard_size, self.num_ranks))[:, self.rank]
        batch = self.job.build_batch(shard, np.random.default_rng([self.seed, batch_index, self.rank + 1]))
        return WeightedBatch(batch, len(indices) / self.full_batch_size)

    def _start_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        self.plan = self.job.plan_epoch(self.batch_size, np.random.default_rng([self.seed, epoch]))


def count_loader_workers(core_count: int) -> int:
    """Return the worker count for a GPU run: 0 without fork, as other start methods pickle the job to each worker."""
    if "fork" not in multiprocessing.get_all_start_methods():
        return 0
    return min(_MAX_WORKERS, max(0, core_count - 2))


def make_loader(stream: BatchStream, start_index: int, workers: int, pin_memory: bool) -> DataLoader[WeightedBatch]:
    """Return a loader of the batches of `stream`, beginning at `start_index`."""
    return DataLoader(
        stream,
        batch_size=None,
        sampler=itertools.count(start_index),
        collate_fn=lambda batch: batch,  # the default would turn arrays into tensors
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,
        pin_memory=pin_memory,
    )
