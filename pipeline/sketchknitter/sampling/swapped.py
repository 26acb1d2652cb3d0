"""One of diffusers' own schedulers, swapped in for `SketchScheduler`."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, Self

import torch
from diffusers import SchedulerMixin
from torch import Tensor

from sketchknitter.sampling.streams import Streams
from sketchknitter.scheduler import Estimate, SketchScheduler, SketchSchedulerOutput, Transition
from sketchknitter.schedules import validate_timesteps

_DEFAULT_STEP_COUNT = 50  # diffusers' usual number; its schedulers space their steps evenly, which takes more of them


def to_sketch_scheduler(swapped: SchedulerMixin) -> SketchScheduler:
    """Return the `SketchScheduler` with the same config. `from_config` keeps the keys that a scheduler does not use."""
    keys = inspect.signature(SketchScheduler).parameters
    scheduler = SketchScheduler(**{key: value for key, value in swapped.config.items() if key in keys})
    levels = getattr(swapped, "alphas_cumprod", None)
    has_same_levels = levels is not None and torch.allclose(levels.cpu().float(), scheduler.alphas_cumprod)
    if not has_same_levels or swapped.config.get("timestep_type") == "continuous":
        raise ValueError(
            f"this {type(swapped).__name__} does not use the timesteps and noise levels that the model was trained on: "
            "make one such as DDIM, DPM-Solver or Euler with `from_config(pipe.scheduler.config)`"
        )
    return scheduler


class SchedulerAdapter:
    """Gives a swapped scheduler the `apply_transition` of `SketchScheduler`, for sketches that all move together.

    diffusers' schedulers keep state between steps, so each call and each batch has its own copy.
    Some, such as Euler, keep samples on a scale of their own. Outside a step they are on the U-Net's.
    """

    def __init__(self, swapped: SchedulerMixin, scheduler: SketchScheduler) -> None:
        self.swapped, self.scheduler, self.name = copy.deepcopy(swapped), scheduler, type(swapped).__name__
        self.takes_noise = _accepts_keyword(swapped.step, "variance_noise")
        self.streams: Streams = []
        self.step_index = 0

    def refuse_setting(self, description: str) -> NoReturn:
        raise ValueError(
            f"{description} requires SketchScheduler, got {self.name}: "
            "restore it with `pipe.scheduler = SketchScheduler.from_config(pipe.scheduler.config)`"
        )

    def set_timesteps(self, requested: dict[str, Any]) -> list[int]:
        """Return the timesteps for the `requested` settings. Those that the scheduler cannot honour are refused."""
        for setting in sorted(requested.keys() & {"schedule", "solver_order"}):
            self.refuse_setting(f"{setting}={requested[setting]!r}")
        if requested.get("eta") and not _accepts_keyword(self.swapped.step, "eta"):
            raise ValueError(f"{self.name} takes no eta, got {requested['eta']}")
        if "timesteps" not in requested:
            self.swapped.set_timesteps(requested.get("num_inference_steps", _DEFAULT_STEP_COUNT))
        elif _accepts_keyword(self.swapped.set_timesteps, "timesteps"):
            total = self.scheduler.config.num_train_timesteps
            self.swapped.set_timesteps(timesteps=validate_timesteps(requested["timesteps"], total))
        else:
            raise ValueError(f"{self.name} chooses its own timesteps: pass num_inference_steps")
        rounded = self.swapped.timesteps.float().round().long()  # the U-Net has only seen integer timesteps
        timesteps = rounded[rounded >= 0].tolist()  # trailing spacing ends with -1 for some numbers of steps
        if timesteps[0] < timesteps[-1]:
            raise ValueError(f"{self.name} adds noise to a sample, so it cannot draw one")
        return timesteps

    def start_batch(self, streams: Streams) -> Self:
        """Return a copy at its first step, for a batch with these random `streams`."""
        adapter = copy.copy(self)
        adapter.swapped, adapter.streams = copy.deepcopy(self.swapped), streams
        return adapter

    def apply_transition(
        self, transition: Transition, output: Tensor, sample: Tensor, noise: Tensor | None, last: Estimate | None
    ) -> SketchSchedulerOutput:
        options: dict[str, Any] = {"eta": transition.eta} if _accepts_keyword(self.swapped.step, "eta") else {}
        if self.takes_noise:
            options["variance_noise"] = torch.zeros_like(sample) if noise is None else noise
        elif _accepts_keyword(self.swapped.step, "generator"):
            options["generator"] = [torch.Generator().manual_seed(int(rng.integers(2**62))) for rng in self.streams]

        own_timestep, own_sample = self.swapped.timesteps[self.step_index], sample / self._get_input_scale()
        prev_sample = self.swapped.step(output, own_timestep, own_sample, **options).prev_sample
        self.step_index += 1
        if transition.prev_timestep.max() < 0:
            return SketchSchedulerOutput(prev_sample, prev_sample, transition.prev_timestep)
        x0, _ = self.scheduler.predict_x0_eps(output, transition.timestep, sample)
        return SketchSchedulerOutput(prev_sample * self._get_input_scale(), x0, transition.prev_timestep)

    def _get_input_scale(self) -> float:
        return float(self.swapped.scale_model_input(torch.ones(()), self.swapped.timesteps[self.step_index]))


def _accepts_keyword(function: Callable[..., Any], keyword: str) -> bool:
    return keyword in inspect.signature(function).parameters
