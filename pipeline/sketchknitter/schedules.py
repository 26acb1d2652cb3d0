"""Schedules: which timesteps a sketch passes through. Timestep -1 is the finished sketch. This imports no torch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sketchknitter.errors import ScheduleError
from sketchknitter.utils.arguments import validate_count, validate_fraction

if TYPE_CHECKING:
    from torch import Tensor

SPACINGS = {"linear": 1, "quadratic": 2}  # with a fraction x of the steps left, x ** power of the timesteps is left
SHORT_SCHEDULES = "hybrid", "truncated"  # which omit the noisiest timesteps
SCHEDULES = (*SPACINGS, "shortcut", "leap", *SHORT_SCHEDULES)
_TRUNCATED_FRACTION = 0.52  # of the timesteps, which the truncated schedule covers
_HYBRID_FRACTION = 0.6  # of the leap's timestep, where the hybrid's ordinary steps start


@dataclass(frozen=True)
class Shortcut:
    """Advance by `skip` positions while recognizability is below `threshold`, and by `stride` otherwise.

    There are as many positions as timesteps. With linear `spacing`, which is the paper's, they are the timesteps.
    """

    skip: int
    stride: int
    threshold: float
    spacing: str
    num_train_timesteps: int

    def __post_init__(self) -> None:
        validate_count("skip", self.skip)
        validate_count("stride", self.stride)
        validate_fraction("threshold", self.threshold)
        if self.spacing not in SPACINGS:
            raise ValueError(f"spacing must be {' or '.join(SPACINGS)}, got {self.spacing!r}")

    def select_prev_timestep(self, timestep: Tensor, recognizability: Tensor | None) -> Tensor:
        """Return each sketch's next timestep (batch,), which is at least one lower (Eq. 6)."""
        if recognizability is None:
            raise ValueError("the shortcut needs each sketch's recognizability, got None")
        total, power = self.num_train_timesteps, SPACINGS[self.spacing]
        skips = recognizability.cpu() < self.threshold
        position = ((timestep + 1) / total) ** (1 / power)
        position = (position - (self.skip * skips + self.stride * ~skips) / total).clamp(min=0)
        return (position**power * total).round().long().minimum(timestep) - 1


class Schedule(NamedTuple):
    """Decreasing `timesteps`, of which the first `leap_count` are leaps. A `shortcut` selects among them."""

    timesteps: list[int]
    leap_count: int = 0
    shortcut: Shortcut | None = None


def build_schedule(name: str, step_count: int | None, config: Mapping[str, Any]) -> Schedule:
    """Return the schedule `name`, from the scheduler's `config`. Without a `step_count`, it has the config's.

    Raises `ScheduleError` if the schedule cannot take `step_count` steps, or needs leaps that `config` lacks.
    """
    total, leaps = config["num_train_timesteps"], config["leaps"]
    if name not in SCHEDULES:
        raise ValueError(f"unknown schedule {name!r}; choose from {', '.join(SCHEDULES)}")
    if name in ("leap", "hybrid") and not leaps:
        raise ScheduleError(name, "leaps", (), "only generates, and requires a model that has learned leaps")
    if name == "shortcut":
        if step_count is not None:
            raise ScheduleError(name, "num_inference_steps", step_count, "selects its own number of steps")
        shortcut = Shortcut(config["skip"], config["stride"], config["threshold"], config["spacing"], total)
        return Schedule(list(range(total))[::-1], shortcut=shortcut)
    if name in SPACINGS:
        return Schedule(space_timesteps(step_count or config["num_inference_steps"], name, total))

    first = int(_TRUNCATED_FRACTION * total if name == "truncated" else _HYBRID_FRACTION * leaps[0])
    max_count = len(leaps) if name == "leap" else first
    if step_count is not None and step_count > max_count:
        raise ScheduleError(name, "num_inference_steps", step_count, f"has at most {max_count} distinct steps")
    if name == "leap":
        timesteps = validate_timesteps(leaps[:step_count], total)
        return Schedule(timesteps, len(timesteps))
    leap_count = int(name == "hybrid")
    ordinary_count = (step_count or config["num_inference_steps"]) - leap_count
    ordinary = space_timesteps(ordinary_count + 1, "quadratic", first + 1)[:-1]  # the last has next to no noise
    return Schedule([*leaps[:leap_count], *ordinary], leap_count)


def space_timesteps(count: int, spacing: str, num_train_timesteps: int) -> list[int]:
    """Return `count` distinct timesteps, decreasing from the noisiest."""
    if not isinstance(count, Integral) or not 1 <= count <= num_train_timesteps:
        raise ValueError(f"the number of steps must be an integer from 1 to {num_train_timesteps}, got {count!r}")
    steps_left = np.arange(count, 0, -1)
    timesteps_left = ((steps_left / count) ** SPACINGS[spacing] * num_train_timesteps).round()
    timesteps_left = np.maximum(timesteps_left, steps_left)  # leaves a timestep for each later step
    return (timesteps_left.astype(np.int64) - 1).tolist()


def validate_timesteps(timesteps: Sequence[int], num_train_timesteps: int) -> list[int]:
    """Validate that `timesteps` strictly decrease, and return them as a list."""
    array = np.array(timesteps.tolist() if hasattr(timesteps, "tolist") else timesteps)  # a tensor may be on a GPU
    are_integers = array.ndim == 1 and len(array) > 0 and array.dtype.kind == "i"
    if not (are_integers and array[0] < num_train_timesteps and array[-1] >= 0 and (np.diff(array) < 0).all()):
        raise ValueError(f"timesteps must be decreasing integers from {num_train_timesteps - 1} to 0, got {timesteps}")
    return array.tolist()


def get_plain_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a scheduler's `config` with the defaults of neatness 0 in place of those of its own neatness."""
    return {**config, **(config.get("plain_defaults") or {}), "plain_defaults": None}
