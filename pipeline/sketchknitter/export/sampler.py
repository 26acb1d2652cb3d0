"""The whole sampler as one graph: the denoising loop's step, traced once and put in an ONNX loop."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, helper
from torch import Tensor

from sketchknitter.backends.interface import UNetInputs
from sketchknitter.backends.tracing import ExampleInput, trace_module
from sketchknitter.backends.unet_graph import BY_POINT, EXAMPLE_COUNT, PaddedPass, build_example_inputs, optimize_graph
from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.editing.complete import Completing
from sketchknitter.errors import ScheduleError
from sketchknitter.export.control_flow import wrap_in_loop
from sketchknitter.export.runner import METADATA_KEY, to_graph_inputs
from sketchknitter.export.storage import compress_weights
from sketchknitter.models.tasks import Task, is_leap
from sketchknitter.prompts.parser import list_everyday_names
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.labels import WHOLE_FRACTION
from sketchknitter.sampling.loop import predict_guided
from sketchknitter.sampling.plan import PlanStep, SamplingPlan, Settings
from sketchknitter.scheduler import Estimate, Transition

_TYPICAL_LENGTH_COUNT = 8  # for each category


class _StepModule(PaddedPass):
    """One iteration of the denoising loop, with the plan as tensors. docs/export.md describes the inputs."""

    def __init__(self, components: Components, guidance_passes: int) -> None:
        super().__init__(components.unet)
        self.scheduler = components.scheduler
        self.guidance_passes = guidance_passes

    def forward(  # type: ignore[override]
        self,
        category: Tensor,
        lengths: Tensor,
        noise: Tensor,
        guide: Tensor,
        timesteps: Tensor,
        tasks: Tensor,
        temperatures: Tensor,
        eta: Tensor,
        solver_order: Tensor,
        guidance: Tensor,
        neatness: Tensor,
        step: Tensor,
        sample: Tensor,
        last_x0: Tensor,
    ) -> tuple[Tensor, ...]:
        unet, step_count = self.unet, timesteps.shape[0]
        earlier, later = (step - 1).clamp(min=0), (step + 1) % step_count  # the last step's next sample is never used
        last_timestep, timestep, prev_timestep = timesteps.long()[torch.stack([earlier, step, later])].split(1)
        task = tasks.long()[step].expand_as(category)
        inputs = UNetInputs(sample, guide, lengths, self.scheduler.log_snr[timestep], category, task, True)
        neatness, in_one_pass = neatness.expand(category.shape[0]), self.guidance_passes == 1
        prediction, summary = predict_guided(self, inputs, guidance, neatness, unet.null_category, in_one_pass)
        output, pen = prediction[..., : unet.channels], prediction[..., unet.channels :]

        transition = Transition(timestep, prev_timestep, eta, is_leap(tasks[step]), (solver_order > 1) & (step > 0))
        fresh_noise, last = noise[later] * temperatures[later], Estimate(last_timestep, last_x0)
        next_sample, x0, _ = self.scheduler.apply_transition(transition, output, sample, fresh_noise, last).to_tuple()
        rows = torch.cat([x0, pen], -1)
        positions = rows[..., :2].cumsum(1) if unet.codec.offsets else rows[..., :2]
        points = torch.cat([positions, rows[..., 2:]], -1)
        if summary is None or not _can_guess(unet.config):
            return next_sample, x0, points, rows
        return next_sample, x0, points, rows, unet.compute_category_logits(summary).softmax(1)


def _can_guess(config: Any) -> bool:
    return bool(config.editing and config.categories)


def build_sampler_graph(components: Components, int8: bool) -> ModelProto:
    """Return the graph, with all that is needed to use it in its metadata. docs/export.md describes both."""
    if components.swapped is not None:
        raise ValueError(f"only a model with SketchScheduler can be exported, got {type(components.swapped).__name__}")
    unet, metadata = components.unet, _build_metadata(components)
    module = _StepModule(components, metadata["guidance_passes"])

    sketches = build_example_inputs(unet)
    noise = torch.zeros(3, EXAMPLE_COUNT, unet.codec.max_length, unet.channels)
    per_step, scalar = ExampleInput(torch.tensor([2.0, 1.0, 0.0]), ["steps"]), ExampleInput(torch.ones(1))
    inputs = {
        "category": sketches["category"],
        "lengths": sketches["lengths"],
        "noise": ExampleInput(noise, ["steps", *BY_POINT]),
        "guide": sketches["guide"],
        **dict.fromkeys(["timesteps", "tasks", "temperatures"], per_step),
        **dict.fromkeys(["eta", "solver_order", "guidance", "neatness"], scalar),
        "step": ExampleInput(torch.tensor(1)),
        **dict.fromkeys(["sample", "last_x0"], ExampleInput(noise[0], BY_POINT)),
    }
    outputs = ["next_sample", "x0", "points", "rows", *["probabilities"] * _can_guess(unet.config)]
    model = trace_module(module, inputs, outputs)
    optimize_graph(model, module.unet, int8)
    wrap_in_loop(model.graph, "step", over="noise", carried={"sample": "next_sample", "last_x0": "x0"})
    compress_weights(model.graph, int8=False)  # the weights that are still in floats are too sensitive
    helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    return model


def _build_metadata(components: Components) -> dict[str, Any]:
    unet, capabilities = components.unet, components.capabilities
    table = components.label_table
    settings = {name: to_graph_inputs(plan) for name, plan in _build_named_plans(components).items()}
    scales = [values["guidance"][0] for values in settings.values()]
    is_learned = all(map(capabilities.has_learned_guidance, scales)) or not unet.config.categories

    counts, quantiles = table.get_length_distribution(capabilities.defaults["neatness"], None)
    edges = np.linspace(*quantiles, _TYPICAL_LENGTH_COUNT + 1)
    fractions = ((edges[:-1] + edges[1:]) / 2).tolist()
    return {
        "categories": list(unet.config.categories),
        "everyday_names": list_everyday_names(unet.config.categories),
        "lengths": [unet.codec.compute_quantile_lengths(fractions, row[None]) for row in counts],
        "whole_labels": {unet.get_category_name(label): label for label in table.get_whole_labels().values()},
        "whole_fraction": WHOLE_FRACTION,
        "settings": settings,
        "channels": unet.channels,
        "side": ENCODED_SIDE,
        "guidance_passes": 1 if is_learned else 2,
        "codec": asdict(unet.codec),
        "label_categories": table.label_categories,
        "length_counts": table.length_counts.tolist(),
        "ranked_length_counts": None if table.ranked_length_counts is None else table.ranked_length_counts.tolist(),
        "abilities": asdict(replace(capabilities, defaults=dict(capabilities.defaults))),
    }


def _build_named_plans(components: Components) -> dict[str, SamplingPlan]:
    """Return the pipeline's default plan for each use. Quadratic steps replace a default that is the shortcut."""
    model, config = components.capabilities, components.unet.config
    neatness, noisiest = model.defaults["neatness"], model.defaults["num_train_timesteps"] - 1
    fixed = Settings(schedule="quadratic") if components.build_plan({}).shortcut else Settings()
    plans = {"draw": components.build_plan(fixed, neatness), "draw_plainly": components.build_plan(fixed)}
    with suppress(ScheduleError):
        plans["draw_quickly"] = components.build_plan({"schedule": "hybrid"}, neatness)
    if config.editing:
        plans["complete"] = components.build_plan({}, neatness, Task.COMPLETE, Completing.defaults)
    if _can_guess(config):
        plans["guess"] = SamplingPlan([PlanStep(noisiest, Task.COMPLETE, 1.0)])
    return plans
