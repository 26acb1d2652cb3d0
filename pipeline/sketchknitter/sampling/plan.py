"""The sampling plan: each step's timestep, task, guidance and temperature, as data. This imports no torch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from sketchknitter.errors import Capability, MissingCapabilityError, ScheduleError
from sketchknitter.models.tasks import Task
from sketchknitter.schedules import (
    SHORT_SCHEDULES,
    Schedule,
    Shortcut,
    build_schedule,
    get_plain_config,
    validate_timesteps,
)
from sketchknitter.utils.arguments import validate_count, validate_fraction

if TYPE_CHECKING:
    from sketchknitter.sampling.swapped import SchedulerAdapter

_SHORTCUT_SETTINGS = {"skip", "stride", "threshold", "spacing"}
_NEAT_KEYS = "schedule", "num_inference_steps", "guidance_scale", "eta"  # the config's, which depend on neatness
_SHORT_STEP_COUNT = 6  # of the truncated and the hybrid schedules
_MAX_SCALED_STEP_COUNT = 64  # more steps would start a redrawing at a noise level that smears it

# The values at neatness 1. Lower neatness interpolates linearly between the model's plain defaults and these.
_NEAT_GUIDANCE = 3.5
_RANKED_GUIDANCE = 2.4  # for a U-Net that takes ranks, except in the short schedules
_NEAT_STEP_COUNT = 13
_NEAT_TEMPERATURE = 0.3
_COOLING_END, _COOLING_START = 180, 290  # timesteps. Above them the layout is chosen, and cooling would cost variety


class Settings(TypedDict, total=False):
    """The keywords that generating and editing share. `SketchKnitterPipeline.__call__` describes them."""

    num_inference_steps: int | None
    schedule: str | None
    timesteps: Sequence[int] | None
    skip: int | None
    stride: int | None
    threshold: float | None
    spacing: str | None
    guidance_scale: float | None
    eta: float | None
    solver_order: int | None


@dataclass(frozen=True)
class ModelCapabilities:
    """What a plan depends on: the scheduler's config, as `defaults`, and what the networks have learned."""

    defaults: Mapping[str, Any]
    max_guidance: float
    takes_traits: bool
    has_recognizer: bool
    last_leap: Task

    def has_learned_guidance(self, scale: float) -> bool:
        """Return whether the U-Net applies the guidance `scale` by itself, in one pass."""
        return 1 <= scale <= self.max_guidance


class PlanStep(NamedTuple):
    """One U-Net evaluation. `temperature` is the factor on the fresh noise with which a sample arrives here."""

    timestep: int
    task: Task
    guidance_scale: float
    temperature: float = 1.0


@dataclass(frozen=True)
class SamplingPlan:
    """The steps in order. With a `shortcut`, they cover every timestep, and each sketch skips some of them."""

    steps: Sequence[PlanStep]
    eta: float = 0.0
    solver_order: int = 1
    neatness: float = 0.0
    shortcut: Shortcut | None = None
    adapter: SchedulerAdapter | None = None  # takes the steps, if the scheduler was swapped

    def start_at(self, timestep: int) -> SamplingPlan:
        """Return the plan without its steps above `timestep`, and with a first step at `timestep`."""
        if self.adapter:
            self.adapter.refuse_setting("an edit that starts part of the way")
        first = self.steps[0]._replace(timestep=min(timestep, self.steps[0].timestep))
        return replace(self, steps=[first, *(step for step in self.steps if step.timestep < first.timestep)])

    def scale_to(self, timestep: int) -> SamplingPlan:
        """Return as many ordinary steps, spaced like these, from `timestep` or the lowest one that holds them."""
        if self.adapter:
            self.adapter.refuse_setting("redrawing a sketch or a template")
        if self.shortcut:
            raise ValueError("schedule='shortcut' starts from pure noise, so it cannot redraw a sketch or a template")
        if (count := len(self.steps)) > (max_count := max(timestep + 1, _MAX_SCALED_STEP_COUNT)):
            raise ValueError(f"redrawing a sketch or a template takes at most {max_count} steps, got {count}")
        fractions = np.array([step.timestep + 1 for step in self.steps]) / (self.steps[0].timestep + 1)
        spare_count = max(0, timestep + 1 - count)  # each step takes one timestep, and a share of the others
        timesteps = ((fractions * spare_count).astype(int) + np.arange(count)[::-1]).tolist()
        tasks = [Task.GENERATE] * len(timesteps)
        temperatures = _compute_temperatures(timesteps, self.neatness)
        return replace(self, steps=_build_steps(timesteps, tasks, self.steps[0].guidance_scale, temperatures))


def build_sampling_plan(
    model: ModelCapabilities,
    settings: Settings,
    neatness: float = 0.0,
    task: Task = Task.GENERATE,
    task_defaults: Mapping[str, Any] | None = None,
    adapter: SchedulerAdapter | None = None,
) -> SamplingPlan:
    """Return the plan that honours every value in `settings`, or raise `ValueError`.

    Args:
        model: gives the default of each setting at this `neatness`.
        task: what the U-Net is asked for in ordinary steps.
        task_defaults: an edit's own defaults, which replace the model's. An edit takes no leaps.
        adapter: a swapped scheduler, which selects the timesteps and takes the steps.
    """
    requested = _validate_settings(settings)
    validate_fraction("neatness", neatness)
    if adapter:
        options = _get_defaults(model, "quadratic", neatness, can_leap=False) | dict(task_defaults or {}) | requested
        schedule = Schedule(adapter.set_timesteps(requested))
    else:
        options, schedule = _select_schedule(model, requested, neatness, task_defaults)

    temperatures = _compute_temperatures(schedule.timesteps, 0 if options["schedule"] == "leap" else neatness)
    last_leap = model.defaults["leaps"][-1:]
    leaps = [model.last_leap if t in last_leap else Task.LEAP for t in schedule.timesteps[: schedule.leap_count]]
    tasks = leaps + [task] * (len(schedule.timesteps) - len(leaps))
    steps = _build_steps(schedule.timesteps, tasks, options["guidance_scale"], temperatures)
    return SamplingPlan(steps, options["eta"], options["solver_order"], neatness, schedule.shortcut, adapter)


def _compute_temperatures(timesteps: Sequence[int], neatness: float) -> list[float]:
    temperatures = np.ones(len(timesteps), np.float32)
    progress = ((_COOLING_START - np.array(timesteps[1:])) / (_COOLING_START - _COOLING_END)).clip(0, 1)
    temperatures[1:] = 1 + (_interpolate(1, _NEAT_TEMPERATURE, neatness) - 1) * progress
    return temperatures.tolist()


def _build_steps(
    timesteps: Sequence[int], tasks: Sequence[Task], guidance_scale: float, temperatures: Sequence[float]
) -> list[PlanStep]:
    return [
        PlanStep(timestep, task, guidance_scale, temperature)
        for timestep, task, temperature in zip(timesteps, tasks, temperatures, strict=True)
    ]


def derive_config_defaults(model: ModelCapabilities) -> dict[str, Any]:
    """Return the entries that make the scheduler's config state what a call without settings does."""
    plain = model.defaults
    if plain["plain_defaults"] or not plain["neatness"]:
        return {}
    options, _ = _select_schedule(model, {}, plain["neatness"], None)
    return {key: options[key] for key in _NEAT_KEYS} | {"plain_defaults": {key: plain[key] for key in _NEAT_KEYS}}


def _validate_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that are not `None`. Any of the shortcut's own settings requests the shortcut."""
    if unknown := settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"unknown setting {min(unknown)!r}; choose from {', '.join(Settings.__annotations__)}")
    requested: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    validate_count("the number of steps", requested.get("num_inference_steps", 1))
    validate_fraction("eta", requested.get("eta", 0))
    if not 0 <= requested.get("guidance_scale", 1) < math.inf:
        raise ValueError(f"guidance_scale must be a finite number from 0 up, got {requested['guidance_scale']}")
    if requested.get("solver_order", 1) not in (1, 2):
        raise ValueError(f"solver_order must be 1 or 2, got {requested['solver_order']}")
    for setting in sorted(requested.keys() & _SHORTCUT_SETTINGS):
        if requested.setdefault("schedule", "shortcut") != "shortcut":
            raise ScheduleError(requested["schedule"], setting, requested[setting], "takes no setting of the shortcut")
    if "timesteps" in requested and requested.keys() & {"schedule", "num_inference_steps"}:
        raise ValueError("timesteps replaces schedule and its settings, so pass one or the other")
    return requested


def _select_schedule(
    model: ModelCapabilities, requested: dict[str, Any], neatness: float, task_defaults: Mapping[str, Any] | None
) -> tuple[dict[str, Any], Schedule]:
    """Return every setting's value, and the schedule, which is quadratic if the default one rejects a setting."""

    def fit_schedule(name: str) -> tuple[dict[str, Any], Schedule]:
        options = _get_defaults(model, name, neatness, task_defaults is None) | dict(task_defaults or {}) | requested
        return options, _build_valid_schedule(model, options, requested)

    if task_defaults is None and not requested.keys() & {"schedule", "timesteps"}:
        with suppress(ScheduleError, MissingCapabilityError):
            return fit_schedule(_get_default_schedule(model, neatness))
    return fit_schedule(requested.get("schedule", "quadratic"))


def _get_default_schedule(model: ModelCapabilities, neatness: float) -> str:
    config, plain_name = model.defaults, get_plain_config(model.defaults)["schedule"]
    if not neatness:
        return plain_name
    if config["plain_defaults"]:
        return config["schedule"]
    if plain_name == "leap" and not config["neat_leaps"]:
        return "hybrid"
    return "truncated" if plain_name == "quadratic" and model.takes_traits else plain_name  # as after fine-tuning


def _get_defaults(model: ModelCapabilities, name: str, neatness: float, can_leap: bool) -> dict[str, Any]:
    """Return the scheduler's config with the defaults of the schedule `name` at `neatness`."""
    config, plain = model.defaults, get_plain_config(model.defaults)
    leaps = (neatness and plain["neat_leaps"]) or plain["leaps"] if can_leap else ()
    neat_guidance = _RANKED_GUIDANCE if model.takes_traits else _NEAT_GUIDANCE
    if name == "leap":
        guidance = _interpolate(plain["leap_guidance_scale"], min(neat_guidance, model.max_guidance), neatness)
        defaults = {"num_inference_steps": len(leaps), "guidance_scale": guidance, "eta": 0.0, "solver_order": 1}
    else:
        is_short, step_count = name in SHORT_SCHEDULES, plain["num_inference_steps"]
        step_count = max(step_count, round(_interpolate(step_count, _NEAT_STEP_COUNT, neatness)))
        neat_guidance = _NEAT_GUIDANCE if is_short and model.has_learned_guidance(_NEAT_GUIDANCE) else neat_guidance
        defaults = {
            "num_inference_steps": _SHORT_STEP_COUNT if is_short else step_count,
            "guidance_scale": _interpolate(plain["guidance_scale"], neat_guidance, neatness),
            "eta": _interpolate(plain["eta"], 1, min(1, 2 * neatness)),
        }
    if config["plain_defaults"] and neatness and (name, neatness) == (config["schedule"], config["neatness"]):
        defaults |= {key: config[key] for key in _NEAT_KEYS}
    return plain | defaults | {"schedule": name, "leaps": leaps}


def _build_valid_schedule(model: ModelCapabilities, options: dict[str, Any], requested: dict[str, Any]) -> Schedule:
    """Return the schedule or the timesteps in `options`, after validating that the model can follow them."""
    name = options["schedule"]
    if "timesteps" in options and not requested.keys() & {"schedule", "num_inference_steps"}:
        return Schedule(validate_timesteps(options["timesteps"], options["num_train_timesteps"]))
    if name == "shortcut" and not model.has_recognizer:
        raise MissingCapabilityError("the shortcut", Capability.RECOGNIZER)
    step_count: Any = options["num_inference_steps"] if name != "shortcut" else requested.get("num_inference_steps")
    leaps, plain_step_count = options["leaps"], get_plain_config(model.defaults)["num_inference_steps"]
    if name == "leap" and leaps and len(leaps) < step_count < plain_step_count:
        # So few ordinary steps would be far worse than the leaps. Repeating the last leap keeps their quality.
        schedule = Schedule([*leaps, *leaps[-1:] * (step_count - len(leaps))], step_count)
    else:
        schedule = build_schedule(name, step_count, options)
    scale = options["guidance_scale"] if name == "hybrid" else requested.get("guidance_scale", 1)
    if schedule.leap_count and not model.has_learned_guidance(scale):
        raise ScheduleError(name, "guidance_scale", scale, f"takes a guidance scale from 1 to {model.max_guidance:g}")
    for setting in ("eta", "solver_order") if name == "leap" else ():
        if setting in requested:
            raise ScheduleError(name, setting, requested[setting], "takes no eta or solver_order")
    return schedule


def _interpolate(plain: float, neat: float, neatness: float) -> float:
    return plain + (neat - plain) * neatness
