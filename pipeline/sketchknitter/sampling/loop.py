"""The one denoising loop. Each step of a plan is `predict_guided` and then the scheduler's `apply_transition`."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from sketchknitter.backends.interface import Backend, UNetInputs
from sketchknitter.models.tasks import is_leap
from sketchknitter.models.traits import build_traits
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.paths import SketchPath, record_step
from sketchknitter.sampling.plan import PlanStep, SamplingPlan
from sketchknitter.scheduler import Transition


def denoise(batch: Batch, plan: SamplingPlan) -> None:
    """Take all of the plan's steps."""
    for _ in iter_denoising_steps(batch, plan):
        pass


def iter_denoising_steps(
    batch: Batch, plan: SamplingPlan, paths: Sequence[SketchPath] | None = None
) -> Iterator[Tensor]:
    """Step every unfinished sketch until none is left. After each step, yield the timesteps that it started from."""
    step_count = len(plan.steps)
    scheduler = plan.adapter.start_batch(batch.streams) if plan.adapter else batch.scheduler
    timesteps = torch.tensor([*(step.timestep for step in plan.steps), -1])
    temperatures = torch.tensor([*(step.temperature for step in plan.steps), 0.0], device=batch.device)
    step_indices = torch.zeros_like(batch.labels)
    batch.timestep = timesteps[step_indices]
    needs_recognizability = plan.shortcut is not None or paths is not None

    while len(active := (step_indices < step_count).nonzero()[:, 0]):
        start_timesteps, sample = batch.timestep.clone(), batch.sample[active]
        timestep, step = start_timesteps[active], plan.steps[int(step_indices[active[0]])]
        output, pen = _predict_output(batch, active, step, plan.neatness, needs_recognizability)
        recognizability = _predict_recognizability(batch, active, output) if needs_recognizability else None

        next_indices = step_indices[active] + 1
        if plan.shortcut:
            next_indices = plan.steps[0].timestep - plan.shortcut.select_prev_timestep(timestep, recognizability)
        noise, takes_noise = None, plan.adapter.takes_noise if plan.adapter else plan.eta or is_leap(step.task)
        if takes_noise and next_indices.min() < step_count:
            noise = batch.draw_noise(active) * temperatures[next_indices, None, None]
        last = batch.get_last_estimate(active) if plan.solver_order == 2 else None
        transition = Transition(timestep, timesteps[next_indices], plan.eta, is_leap(step.task), last is not None)
        batch.apply_step(active, scheduler.apply_transition(transition, output, sample, noise, last), pen)
        step_indices[active] = next_indices

        if paths is not None:
            record_step(paths, batch, active, timestep, torch.cat([sample, pen], -1), recognizability)
        yield start_timesteps


def predict_guided(
    backend: Backend, inputs: UNetInputs, scale: Tensor | float, neatness: Tensor, null_label: int, in_one_pass: bool
) -> tuple[Tensor, Tensor | None]:
    """Return the U-Net's prediction under classifier-free guidance (Ho and Salimans, 2022), and its summary.

    With `in_one_pass`, the U-Net applies the guidance `scale` by itself. `neatness` is (batch,).
    """

    def predict_labels(labels: Tensor, guidance: Tensor) -> tuple[Tensor, Tensor | None]:
        traits = build_traits(neatness, is_leap(inputs.task), labels != null_label)
        return backend.run_unet(inputs._replace(labels=labels), guidance, traits)

    labels = inputs.labels
    if in_one_pass:
        return predict_labels(labels, torch.where(labels == null_label, 1.0, scale))
    no_guidance = torch.ones_like(neatness)
    unconditional, _ = predict_labels(torch.full_like(labels, null_label), no_guidance)
    conditional, summary = predict_labels(labels, no_guidance)
    return unconditional.lerp(conditional, scale), summary


def _predict_output(
    batch: Batch, active: Tensor, step: PlanStep, neatness: float, summarize: bool
) -> tuple[Tensor, Tensor]:
    """Return the velocity or noise (active, max_length, channels), and the pen head's output, which may be empty."""
    components, timestep, sample = batch.components, batch.timestep[active], batch.sample[active]
    unet, scheduler, labels = components.unet, components.scheduler, batch.labels[active]
    guide = None if batch.guide is None else batch.guide[active]
    inputs = UNetInputs(sample, guide, batch.lengths[active], scheduler.log_snr[timestep], labels, step.task, summarize)
    scale, null_label = step.guidance_scale, unet.null_category
    in_one_pass = components.capabilities.has_learned_guidance(scale) or bool((labels == null_label).all())
    neatnesses = torch.full((len(labels),), float(neatness))
    prediction, summary = predict_guided(components.backend, inputs, scale, neatnesses, null_label, in_one_pass)
    if summary is not None:
        batch.summary[active] = summary

    output, pen = prediction.tensor_split([unet.channels], -1)
    if batch.steer is not None:
        x0, _ = scheduler.predict_x0_eps(output, timestep, sample)
        shift = batch.steer(active, torch.cat([x0, pen], -1))[..., : unet.channels]
        output = scheduler.shift_x0(output, timestep, shift)
    return output, pen


def _predict_recognizability(batch: Batch, active: Tensor, output: Tensor) -> Tensor | None:
    """Return the probabilities (active,) of Eq. 5, or `None` for a model without that head."""
    head = batch.components.recognizer
    if head is None:
        return None
    timestep, sample = batch.timestep[active].to(batch.device), batch.sample[active]
    _, eps = batch.scheduler.predict_x0_eps(output, timestep, sample)
    labels = batch.unet.label_categories[batch.labels[active].to(batch.device)]
    return head(eps, timestep, sample, labels, batch.summary[active], batch.lengths[active]).sigmoid().cpu()
