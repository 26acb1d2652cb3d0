"""The PyTorch backend, which packs the sketches of a padded batch end to end."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from sketchknitter.backends.interface import UNetInputs
from sketchknitter.models.packing import Packing
from sketchknitter.models.unet import SketchUNet

_MAX_CPU_POINTS, _MAX_CUDA_POINTS = 8192, 2**19  # in one pass, roughly


@dataclass(frozen=True)
class TorchBackend:
    unet: SketchUNet

    @torch.inference_mode()
    def run_unet(self, inputs: UNetInputs, guidance: Tensor, traits: Tensor) -> tuple[Tensor, Tensor | None]:
        prediction = inputs.sample.new_zeros(*inputs.sample.shape[:2], 3)
        summary = inputs.sample.new_zeros(len(inputs.sample), self.unet.config.widths[-1])
        for chunk in _split_into_chunks(tuple(inputs.lengths.tolist()), inputs.sample.device):
            output = self.unet(
                inputs.sample[chunk.points],
                log_snr=chunk.select_rows(inputs.log_snr),
                category=chunk.select_rows(inputs.labels),
                guide=None if inputs.guide is None else inputs.guide[chunk.points],
                task=inputs.task,
                guidance=chunk.select_rows(guidance),
                lengths=chunk.packing,
                summarize=inputs.summarize,
                traits=chunk.select_rows(traits),
            )
            prediction[chunk.points] = output.rows
            if output.summary is not None:
                summary[chunk.sketches] = output.summary
        return prediction, None if output.summary is None else summary


class _Chunk:
    """The sketches of one pass."""

    def __init__(self, sketches: np.ndarray, lengths: np.ndarray, device: torch.device) -> None:
        self.sketches = torch.from_numpy(sketches)  # their indices in the batch
        self.packing = Packing(lengths, device)
        # The indices of their points in a padded batch.
        self.points = self.sketches.to(device)[self.packing.sketch_index], self.packing.point_index

    def select_rows(self, values: Tensor) -> Tensor:
        """Return this chunk's rows of `values` (batch, ...), on the device."""
        return values[self.sketches].to(self.packing.device)


@lru_cache(maxsize=16)  # each step of a batch has the same lengths
def _split_into_chunks(batch_lengths: tuple[int, ...], device: torch.device) -> list[_Chunk]:
    """Return the sketches in order of length, in as few chunks of about equal size as hold their points."""
    lengths = np.array(batch_lengths)
    order = lengths.argsort(kind="stable")
    total = lengths.sum()
    chunk_count = math.ceil(total / (_MAX_CUDA_POINTS if device.type == "cuda" else _MAX_CPU_POINTS))
    last_points = lengths[order].cumsum() - 1
    chunk_indices = last_points * chunk_count // total
    boundaries = np.flatnonzero(np.diff(chunk_indices)) + 1
    return [_Chunk(sketches, lengths[sketches], device) for sketches in np.split(order, boundaries)]
