"""The `--sampler` option: a model and its sampling settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import torch
from typer import Option

from sketchknitter import SketchKnitterPipeline
from sketchknitter.outputs import SketchPipelineOutput
from sketchknitter.utils.hardware import select_device

SamplerOption = Annotated[
    list[str] | None,
    Option(
        help="'default', or settings as in neatness=0,detail=0.5 or schedule=linear,steps=30,guidance=2,eta=0. "
        "The setting model=DIRECTORY overrides --model. Repeatable."
    ),
]

# key: (the pipeline's keyword argument, the parser of its value)
_SAMPLER_KEYS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "model": ("model", str),
    "neatness": ("neatness", float),
    "detail": ("detail", float),
    "whole": ("whole", lambda text: {"0": False, "1": True}[text]),
    "candidates": ("num_candidates", int),
    "schedule": ("schedule", str),
    "steps": ("num_inference_steps", int),
    "guidance": ("guidance_scale", float),
    "eta": ("eta", float),
    "timesteps": ("timesteps", lambda text: [int(part) for part in text.split("/")]),
    "skip": ("skip", int),
    "stride": ("stride", int),
    "threshold": ("threshold", float),
    "spacing": ("spacing", str),
    "order": ("solver_order", int),
}


@dataclass
class Sampler:
    pipe: SketchKnitterPipeline
    settings: dict[str, Any]  # keyword arguments of `pipe`

    def build_prompts(self, names: Sequence[str]) -> list[str | None]:
        """Return `names`, or `None` for each name if the model has no categories. Templates are not its drawings."""
        if self.pipe.categories and (templates := set(names) & set(self.pipe.template_categories)):
            raise ValueError(f"the model has not learned {min(templates)!r}, and its template cannot be evaluated")
        return list(names) if self.pipe.categories else [None] * len(names)

    def generate_sketches(self, names: Sequence[str], seed: int) -> SketchPipelineOutput:
        return self.pipe(self.build_prompts(names), generator=torch.Generator().manual_seed(seed), **self.settings)


def select_samplers(texts: list[str] | None, model: str | None, samples: list[Path] | None) -> dict[str, Sampler]:
    """Return the samplers for `texts`. With no `texts`, return the default one unless only `samples` is given."""
    return load_samplers(texts or (["default"] if model or not samples else []), model)


def list_models(texts: list[str] | None, model: str | None) -> list[str | None]:
    """Return `model` and every model that the `--sampler` options `texts` name."""
    return [model, *(parse_sampler(text).get("model") for text in texts or [])]


def load_samplers(texts: Sequence[str], default_model: str | None) -> dict[str, Sampler]:
    """Return the sampler for each of the `--sampler` options `texts`. Each model is loaded once."""
    load_pipeline = cache(lambda model: SketchKnitterPipeline.from_pretrained(model, device=select_device()))
    parsed = {text: parse_sampler(text) for text in texts}  # raises before any model is loaded
    samplers = {}
    for text, settings in parsed.items():
        pipe = load_pipeline(settings.pop("model", default_model))
        samplers[text] = Sampler(pipe, settings)
    return samplers


def parse_sampler(text: str) -> dict[str, Any]:
    """Return the pipeline's keyword arguments for the `--sampler` option `text`, and its `model` if it names one."""
    if text == "default":
        return {}
    settings = {}
    try:
        for part in text.split(","):
            key, value = part.strip().split("=", 1)
            keyword, parse_value = _SAMPLER_KEYS[key]
            settings[keyword] = parse_value(value)
    except (KeyError, ValueError):
        keys = ", ".join(_SAMPLER_KEYS)
        raise ValueError(f"--sampler must be 'default' or KEY=VALUE pairs with keys in {keys}, got {text!r}") from None
    return settings
