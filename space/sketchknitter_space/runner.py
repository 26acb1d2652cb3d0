"""Run the pipeline's methods on the model's thread or device."""

import functools
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Unpack

import torch

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.sampling.generation import GenerationOptions
from sketchknitter.sampling.paths import SketchPath
from sketchknitter.sampling.plan import Settings
from sketchknitter.sampling.streams import draw_seeds
from sketchknitter.variations.drawing import draw_things

Wrapper = Callable[[Callable[..., Any]], Callable[..., Any]]

_MODEL_EXECUTOR = ThreadPoolExecutor(1)


class Result(NamedTuple):
    sketches: list[Sketch]
    paths: list[SketchPath] | None
    notes: list[str | None]


def wrap_in_model_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make `function` run on one shared thread: torch caches kernels and memory per thread, and Gradio has dozens."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return _MODEL_EXECUTOR.submit(function, *arguments, **options).result()

    return wrapper


def resolve_seed(seed: int | None) -> int:
    return random.randrange(1_000_000) if seed is None else seed


class Runner:
    """`run_method` and `draw_slice` go through `device_wrapper`, which on ZeroGPU pickles their inputs and outputs."""

    def __init__(self, pipe: SketchKnitterPipeline, device_wrapper: Wrapper) -> None:
        self._pipe = pipe
        self.run_method: Callable[..., Result] = device_wrapper(self._run_method)
        self.draw_slice: Callable[..., list[Sketch]] = device_wrapper(self._draw_slice)

    def _run_method(self, method: str, seed: int, *arguments: Any, **options: Any) -> Result:
        output = getattr(self._pipe, method)(*arguments, generator=torch.Generator().manual_seed(seed), **options)
        return Result(output.sketches, output.paths, output.notes)

    @torch.no_grad()
    def _draw_slice(
        self,
        names: list[str | None],
        part: slice,
        seed: int,
        neatness: float | None,
        detail: float | None,
        **settings: Unpack[Settings],
    ) -> list[Sketch]:
        """Return `pipe(names).sketches[part]` for a generator with `seed`, without drawing the other sketches."""
        components = self._pipe.build_components()
        plan = components.build_plan(settings, components.scheduler.config.neatness if neatness is None else neatness)
        seeds = draw_seeds(seed, len(names))
        drawn = draw_things(components, names[part], seeds[part], plan, GenerationOptions(detail=detail))
        return [sketch for sketch, _ in drawn]
