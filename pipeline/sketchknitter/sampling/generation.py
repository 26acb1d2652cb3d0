"""Generating sketches from noise, one batch at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.candidates import select_best
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.loop import iter_denoising_steps
from sketchknitter.sampling.paths import SketchPath
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Seed, Streams, create_streams, spawn_streams
from sketchknitter.sketch import Sketch

# (step index, timesteps, batch, each row's index in the result) -> whether to stop
type StepHook = Callable[[int, Tensor, Batch, list[int]], bool]


@dataclass(frozen=True)
class GenerationOptions:
    """The arguments of `SketchKnitterPipeline.__call__` that are not part of the plan."""

    detail: float | None = None
    whole: bool = False
    num_candidates: int = 1
    latents: Tensor | None = None
    batch_size: int | None = None
    return_paths: bool = False


class Generated(NamedTuple):
    """One result. `rows` is its (length, 3) denoised points."""

    sketch: Sketch
    step_count: int
    path: SketchPath | None
    rows: Tensor


def generate_batch(
    components: Components,
    requests: Mapping[int, tuple[int, Seed]],
    plan: SamplingPlan,
    options: GenerationOptions,
    on_step_end: StepHook,
) -> dict[int, Generated]:
    """Return {result index: result} for {result index: (category index, seed)}."""
    indices = list(requests)
    categories, seeds = zip(*requests.values(), strict=True)
    if options.latents is not None:
        options = replace(options, latents=options.latents[indices])
    batch = _create_batch(components, categories, create_streams(seeds), plan.neatness, options)
    return run_batch(batch, plan, indices, options, on_step_end)


def run_batch(
    batch: Batch,
    plan: SamplingPlan,
    indices: Sequence[int],
    options: GenerationOptions,
    on_step_end: StepHook | None = None,
) -> dict[int, Generated]:
    """Denoise `num_candidates` consecutive sketches for each result index, and return {result index: the best}."""
    paths = [SketchPath() for _ in batch.streams] if options.return_paths else None
    row_indices = np.repeat(indices, options.num_candidates)[batch.sketch_indices].tolist()
    for step_index, timesteps in enumerate(iter_denoising_steps(batch, plan, paths)):
        if on_step_end and on_step_end(step_index, timesteps, batch, row_indices):
            break

    sketches, step_counts, lengths = batch.decode_sketches(), batch.steps.tolist(), batch.lengths.tolist()
    _, first_rows = np.unique(batch.sketch_indices, return_index=True)
    candidates, requires_body = [sketches[row] for row in first_rows], batch.labels > batch.unet.null_category
    best = select_best(batch.components.classifier, candidates, requires_body[first_rows], options.num_candidates)
    return {
        index: Generated(sketches[row], step_counts[row], paths[row] if paths else None, batch.x0[row, : lengths[row]])
        for index, row in zip(indices, first_rows[best].tolist(), strict=True)
    }


def _create_batch(
    components: Components, categories: Sequence[int], streams: Streams, neatness: float, options: GenerationOptions
) -> Batch:
    """Return noise for `num_candidates` consecutive sketches of each category index.

    The candidates for one sketch share their label, so that selection cannot prefer heads to whole bodies.
    The first of them is the sketch that the stream gives alone.
    """
    table = components.label_table
    labels = table.draw_labels(categories, streams, neatness, options.whole)
    if (latents := options.latents) is not None:
        batch = Batch(components, labels, streams, [latents.shape[1]] * len(streams))
        batch.sample.copy_(latents)
        return batch
    labels = np.repeat(labels, options.num_candidates).tolist()
    streams = spawn_streams(streams, options.num_candidates)
    return Batch(components, labels, streams, table.draw_lengths(labels, streams, neatness, options.detail))
