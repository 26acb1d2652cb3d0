"""DDIM (Song et al., 2021), with a timestep for each sample, the paper's shortcut, and leaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import diffusers
import torch
from diffusers import DDIMScheduler
from diffusers.configuration_utils import register_to_config
from diffusers.utils import BaseOutput
from diffusers.utils.torch_utils import randn_tensor
from torch import Tensor

from sketchknitter.models.noise_schedule import BETA_END, BETA_START, NUM_TIMESTEPS
from sketchknitter.models.traits import DEFAULT_NEATNESS
from sketchknitter.schedules import SPACINGS, Schedule, build_schedule, get_plain_config, validate_timesteps
from sketchknitter.utils.arguments import validate_count

_COMPATIBLES = "DDIM", "DPMSolverMultistep", "EulerDiscrete", "EulerAncestralDiscrete", "HeunDiscrete", "UniPCMultistep"


@dataclass
class SketchSchedulerOutput(BaseOutput):
    """The less noisy samples, the clean sketches that the model predicted, and each sample's new timestep."""

    prev_sample: Tensor
    pred_original_sample: Tensor
    prev_timestep: Tensor


class Estimate(NamedTuple):
    """The clean sketches that were predicted at some timesteps."""

    timestep: Tensor
    x0: Tensor


class Transition(NamedTuple):
    """One step from `timestep` to `prev_timestep`. The other fields are tensors only while a graph is traced."""

    timestep: Tensor
    prev_timestep: Tensor
    eta: float | Tensor
    is_leap: bool | Tensor
    is_second_order: bool | Tensor


class SketchScheduler(DDIMScheduler):
    """The paper's noise schedule (Eq. 34). Timestep -1 is the clean sketch, and samples are never clipped.

    The settings from `schedule` to `neatness` are the pipeline's defaults, saved with the model. `plain_defaults` has
    those that differ at neatness 0; if it is `None`, all are for neatness 0, and the others are derived from them.
    `leaps` are the timesteps from which the U-Net has learned to draw a finished sketch, and `neat_leaps` those from
    which it has learned to draw a neat one. `clip_sample` and `timestep_spacing` are for other schedulers.
    """

    _compatibles: list[str] = []  # noqa: RUF012  # loading would import every one of them

    @register_to_config
    def __init__(
        self,
        num_train_timesteps: int = NUM_TIMESTEPS,
        beta_start: float = BETA_START,
        beta_end: float = BETA_END,
        prediction_type: str = "v_prediction",
        schedule: str = "quadratic",
        num_inference_steps: int = 8,
        guidance_scale: float = 1.5,
        eta: float = 0.0,
        solver_order: int = 2,
        skip: int = 160,
        stride: int = 30,
        threshold: float = 0.2,
        spacing: str = "linear",
        leaps: Sequence[int] = (),
        leap_guidance_scale: float = 1.2,
        neat_leaps: Sequence[int] = (),
        neatness: float = DEFAULT_NEATNESS,
        clip_sample: bool = False,
        timestep_spacing: str = "trailing",
        plain_defaults: dict[str, Any] | None = None,
    ) -> None:
        if prediction_type not in ("v_prediction", "epsilon"):
            raise ValueError(f"prediction_type must be 'v_prediction' or 'epsilon', got {prediction_type!r}")
        if clip_sample:
            raise ValueError("clip_sample must be False, got True")
        # Undecorated, or DDIM's other options would be saved as if they applied here.
        DDIMScheduler.__init__.__wrapped__(self, num_train_timesteps, beta_start, beta_end)
        # `from_config` drops the keys listed here, and another scheduler would fill in its own defaults for them.
        self.register_to_config(_use_default_values=[])

        self.log_snr = self.alphas_cumprod.logit()
        signal_power = torch.cat([self.alphas_cumprod, torch.ones(1)])  # the last entry is timestep -1
        self._scales = torch.stack([signal_power, 1 - signal_power]).sqrt()
        self._schedule = Schedule(list(range(num_train_timesteps))[::-1])

    @property
    def compatibles(self) -> list[type]:
        """The scheduler classes that can be made from this one's config."""
        return [SketchScheduler, *(getattr(diffusers, f"{name}Scheduler") for name in _COMPATIBLES)]

    def set_timesteps(
        self,
        num_inference_steps: int | None = None,
        device: str | torch.device | None = None,
        schedule: str | None = None,
        timesteps: Sequence[int] | None = None,
    ) -> None:
        """Choose the schedule that `step` follows. The default is the config's spacing, or else quadratic.

        Leaps and the shortcut have to be asked for by name, since they need more of the loop: the U-Net's leaping
        task, or the recognizability. With the shortcut, `timesteps` holds only the first, and `step` gives the rest.
        """
        config = get_plain_config(self.config)
        if timesteps is None:
            if num_inference_steps is not None:
                validate_count("the number of steps", num_inference_steps)
            default_name = config["schedule"] if config["schedule"] in SPACINGS else "quadratic"
            self._schedule = build_schedule(schedule or default_name, num_inference_steps, config)
        elif schedule is None and num_inference_steps is None:
            self._schedule = Schedule(validate_timesteps(timesteps, config["num_train_timesteps"]))
        else:
            raise ValueError("timesteps replaces schedule and num_inference_steps, so pass one or the other")
        is_fixed = self._schedule.shortcut is None
        self.timesteps = torch.tensor(self._schedule.timesteps[: None if is_fixed else 1], device=device)
        self.num_inference_steps = len(self.timesteps) if is_fixed else None

    def step(
        self,
        model_output: Tensor,
        timestep: int | Tensor,
        sample: Tensor,
        eta: float = 0.0,
        *,
        recognizability: Tensor | None = None,
        last_estimate: Estimate | None = None,
        generator: torch.Generator | None = None,
        variance_noise: Tensor | None = None,
        return_dict: bool = True,
    ) -> SketchSchedulerOutput | tuple[Tensor, ...]:
        """Choose each sample's next timestep, and take it there. The scheduler keeps no state between steps.

        Args:
            model_output: the U-Net's velocity or noise (batch, points, channels).
            timestep: one for all, or one for each sample (batch,).
            sample: the noisy points, shaped like `model_output`.
            eta: the fraction of fresh noise, from 0 (DDIM) to 1 (DDPM).
            recognizability: a probability for each sample (batch,), by which the shortcut skips.
            last_estimate: what the step before predicted, which makes this step one of second order.
            generator: the source of fresh noise, unless `variance_noise` is that noise.
        """
        timestep, (timesteps, leap_count, shortcut) = torch.as_tensor(timestep).cpu(), self._schedule
        if shortcut:
            prev_timestep = shortcut.select_prev_timestep(timestep, recognizability)
        else:
            candidates = torch.tensor(timesteps)
            prev_timestep = candidates.where(candidates < timestep[..., None], -1).amax(-1)
        is_leap = int(timestep.max()) in timesteps[:leap_count]
        if variance_noise is None and (eta or is_leap) and prev_timestep.max() >= 0:
            variance_noise = randn_tensor(sample.shape, generator, sample.device, sample.dtype)
        transition = Transition(timestep, prev_timestep, eta, is_leap, last_estimate is not None)
        output = self.apply_transition(transition, model_output, sample, variance_noise, last_estimate)
        return output if return_dict else output.to_tuple()

    def apply_transition(
        self, transition: Transition, output: Tensor, sample: Tensor, noise: Tensor | None, last: Estimate | None
    ) -> SketchSchedulerOutput:
        """Take `sample` to the next timestep, given the U-Net's `output`, fresh `noise` and the `last` estimate."""
        timestep, prev_timestep, eta, is_leap, is_second_order = transition
        x0, eps = self.predict_x0_eps(output, timestep, sample)

        def take_leap() -> Tensor:
            return x0 if noise is None else self.apply_noise(x0, noise, prev_timestep)

        def take_first_order_step() -> Tensor:
            return self._take_ddim_step(x0, eps, timestep, prev_timestep, eta, noise)

        def take_second_order_step() -> Tensor:
            assert last is not None
            x0_ahead = self._extrapolate_x0(last, Estimate(timestep, x0), prev_timestep)
            alpha, sigma = self.get_scales(timestep, sample)
            eps_ahead = (sample - alpha * x0_ahead) / sigma
            return self._take_ddim_step(x0_ahead, eps_ahead, timestep, prev_timestep, eta, noise)

        take_step = partial(_select_branch, is_second_order, take_second_order_step, take_first_order_step)
        return SketchSchedulerOutput(_select_branch(is_leap, take_leap, take_step), x0, prev_timestep)

    def _take_ddim_step(
        self, x0: Tensor, eps: Tensor, timestep: Tensor, prev_timestep: Tensor, eta: Any, noise: Tensor | None
    ) -> Tensor:
        """Return the next sample by Eq. 2 and 4, which are DDIM's Eq. 12."""
        alpha, sigma = self._scales[:, timestep]
        prev_alpha, prev_sigma = self._scales[:, prev_timestep]
        fresh_sigma = eta * prev_sigma / sigma * _compute_sqrt(1 - (alpha / prev_alpha) ** 2)
        kept_sigma = _compute_sqrt((prev_sigma**2 - fresh_sigma**2).clamp(min=0))
        mean = _broadcast(prev_alpha, x0) * x0 + _broadcast(kept_sigma, x0) * eps
        return mean if noise is None else mean + _broadcast(fresh_sigma, x0) * noise

    def _extrapolate_x0(self, last: Estimate, now: Estimate, prev_timestep: Tensor) -> Tensor:
        """Return the clean sketch halfway through the step, by DPM-Solver++(2M) (Lu et al., 2022)."""
        this_step = self.log_snr[prev_timestep] - self.log_snr[now.timestep]
        last_step = self.log_snr[now.timestep] - self.log_snr[last.timestep]
        lead = (this_step / last_step / 2).clamp(max=1)  # unclamped, a long step after a short one overshoots
        lead = torch.where(prev_timestep < 0, 0, lead)  # the final step is of first order
        return now.x0 + _broadcast(lead, now.x0) * (now.x0 - last.x0)

    def get_scales(self, timestep: Tensor, like: Tensor) -> tuple[Tensor, Tensor]:
        """Return the alpha and sigma of `sample = alpha * x0 + sigma * eps`, shaped to multiply `like`."""
        alpha, sigma = self._scales[:, torch.as_tensor(timestep).cpu()]
        return _broadcast(alpha, like), _broadcast(sigma, like)

    def apply_noise(self, x0: Tensor, noise: Tensor, timestep: Tensor) -> Tensor:
        """Return `x0` under the noise of `timestep` (Eq. 1). Unlike `add_noise`, timestep -1 adds none."""
        alpha, sigma = self.get_scales(timestep, x0)
        return alpha * x0 + sigma * noise

    def predict_x0_eps(self, model_output: Tensor, timestep: Tensor, sample: Tensor) -> tuple[Tensor, Tensor]:
        """Return the clean sketch (f in Eq. 3) and the noise that the model's output implies."""
        alpha, sigma = self.get_scales(timestep, sample)
        if self.config.prediction_type == "epsilon":
            return (sample - sigma * model_output) / alpha, model_output
        return alpha * sample - sigma * model_output, alpha * model_output + sigma * sample

    def shift_x0(self, model_output: Tensor, timestep: Tensor, shift: Tensor) -> Tensor:
        """Return the model output whose clean sketch lies `shift` away from this one's."""
        alpha, sigma = self.get_scales(timestep, shift)
        if self.config.prediction_type == "epsilon":
            return model_output - shift / sigma * alpha
        return model_output - shift / sigma


def _compute_sqrt(values: Tensor) -> Tensor:
    """Return the square root, rounded exactly as in onnxruntime. PyTorch's in float32 is not."""
    return values.double().sqrt().float()


def _broadcast(values: Tensor, like: Tensor) -> Tensor:
    """Return `values`, a scalar or (batch,), shaped to multiply `like`."""
    return values.to(like.device).view(-1, *[1] * (like.ndim - 1))


def _select_branch(condition: bool | Tensor, if_true: Callable[[], Tensor], if_false: Callable[[], Tensor]) -> Tensor:
    """Return one branch's result. For a tensor `condition` both are computed, so that a trace records both."""
    if isinstance(condition, Tensor):
        return torch.where(condition, if_true(), if_false())
    return if_true() if condition else if_false()
