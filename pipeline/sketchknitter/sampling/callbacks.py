"""The caller's function that runs after each step, by diffusers' convention, and the progress estimate."""

from collections.abc import Callable, Sequence
from typing import Any

from diffusers import DiffusionPipeline
from diffusers.callbacks import MultiPipelineCallbacks, PipelineCallback
from torch import Tensor

from sketchknitter.sampling.batch import Batch

Callback = Callable[[Any, int, Tensor, dict[str, Any]], dict[str, Any] | None]

# The entries of a callback's `state`, each computed from a batch and its indices in the result.
CALLBACK_INPUTS: dict[str, Callable[[Batch, list[int]], Any]] = {
    "latents": lambda batch, indices: batch.sample.clone(),
    "pred_original_sample": lambda batch, indices: batch.x0.clone(),
    "sketches": lambda batch, indices: batch.decode_sketches(),
    "indices": lambda batch, indices: indices,
}


class StepCallback:
    """A callback, and the `names` of the state entries that it receives, which by default are all of them."""

    def __init__(self, function: Callback, names: Sequence[str] | None) -> None:
        if isinstance(function, PipelineCallback | MultiPipelineCallbacks):
            names = function.tensor_inputs
        self.function = function
        self.names = list(CALLBACK_INPUTS if names is None else names)
        if unknown := [name for name in self.names if name not in CALLBACK_INPUTS]:
            raise ValueError(f"callback_on_step_end_tensor_inputs must be among {list(CALLBACK_INPUTS)}, got {unknown}")

    def __call__(self, pipe: DiffusionPipeline, step: int, timesteps: Tensor, batch: Batch, indices: list[int]) -> None:
        state = {name: CALLBACK_INPUTS[name](batch, indices) for name in self.names}
        changes = self.function(pipe, step, timesteps, state) or {}
        if "latents" in changes:
            batch.sample.copy_(changes["latents"])


class ProgressEstimate:
    """The progress of a call with `result_count` results, over all of its batches."""

    def __init__(self, result_count: int) -> None:
        self.result_count = result_count
        self.finished_counts: dict[int, float] = {}  # for the first result index of each batch

    def update_percentage(self, batch: Batch, indices: list[int]) -> int:
        """Record a step of `batch`, whose rows have the result `indices`, and return the call's percentage."""
        self.finished_counts[indices[0]] = batch.estimate_progress() / len(indices) * len(set(indices))
        return round(100 * sum(self.finished_counts.values()) / self.result_count)
