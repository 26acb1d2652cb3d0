"""Variations of given sketches.

A sketch of a learned category is denoised from a noise level that leaves only its pose (Meng et al., 2022). That would
garble any other drawing, which is instead bent and redrawn stroke for stroke, as a template is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sketchknitter.outputs import SketchPipelineOutput
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.generation import GenerationOptions, run_batch
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Seed, iter_batches, spawn_streams
from sketchknitter.sketch import Sketch
from sketchknitter.variations.bending import bend_sketch
from sketchknitter.variations.inputs import VariationInput
from sketchknitter.variations.parts import estimate_part_count
from sketchknitter.variations.redrawing import RedrawBatch, build_redraw_plan

_MAX_TIMESTEP = 480  # of a learned category's variation, at a strength of 1
_CANDIDATE_COUNT = 3  # for each such variation, if the model has a quality head
_MAX_AMOUNT = 2.0  # of bending and redrawing, at a strength of 1


class _WorkItems(NamedTuple):
    inputs: list[VariationInput]
    seeds: list[Seed]


def generate_variations(
    components: Components, inputs: Sequence[VariationInput], seeds: list[Seed], strength: float, plan: SamplingPlan
) -> SketchPipelineOutput:
    """Return a variation of each of `inputs`, in its coordinates."""
    results = {index: (one.original, 0) for index, one in enumerate(inputs)}
    for is_learned, iter_results in ((True, _iter_resampled), (False, _iter_redrawn)) if strength else ():
        if indices := [index for index, one in enumerate(inputs) if (one.label is not None) == is_learned]:
            items = _WorkItems([inputs[index] for index in indices], [seeds[index] for index in indices])
            results.update(zip(indices, iter_results(components, items, strength, plan), strict=True))

    output = SketchPipelineOutput([], [])
    output.smooth = True
    for one, (sketch, step_count) in zip(inputs, results.values(), strict=True):
        result = Sketch.from_points(sketch.points, sketch.lifts, one.category)
        result.color, result.from_template = one.original.color, one.original.from_template
        output.append_result(result, step_count)
    return output


def _iter_resampled(
    components: Components, items: _WorkItems, strength: float, plan: SamplingPlan
) -> Iterator[tuple[Sketch, int]]:
    """Yield (sketch, step_count) for inputs with a label. The U-Net is free to add and remove strokes."""
    codec, plan = components.unet.codec, plan.scale_to(round(_MAX_TIMESTEP * strength))
    classifier = components.classifier
    candidate_count = _CANDIDATE_COUNT if classifier is not None and classifier.config.quality else 1
    for part, streams in iter_batches(items.seeds, components.unet.device, num_candidates=candidate_count):
        inputs = items.inputs[part]
        rows = [encoded for one in inputs for encoded in [codec.encode(one.lines)] * candidate_count]
        labels = [one.label or 0 for one in inputs for _ in range(candidate_count)]
        batch = Batch(components, labels, spawn_streams(streams, candidate_count), [len(one) for one in rows])
        batch.start_from(rows, plan.steps[0].timestep)
        options = GenerationOptions(num_candidates=candidate_count)
        for one, result in zip(inputs, run_batch(batch, plan, range(len(inputs)), options).values(), strict=True):
            centre, side = one.original.compute_bounds()
            yield result.sketch.with_points(result.sketch.fit_to_side(side).points + centre), result.step_count


def _iter_redrawn(
    components: Components, items: _WorkItems, strength: float, plan: SamplingPlan
) -> Iterator[tuple[Sketch, int]]:
    """Yield (sketch, step_count) for inputs without a label. Each keeps all of its lines."""
    unet, amount = components.unet, _MAX_AMOUNT * strength
    plan = build_redraw_plan(components, plan, amount)
    part_count = max(estimate_part_count(one.lines, unet.codec) for one in items.inputs)
    for part, streams in iter_batches(items.seeds, unet.device, num_candidates=part_count):
        sources = [bend_sketch(one.lines, amount, rng) for one, rng in zip(items.inputs[part], streams, strict=True)]
        batch = RedrawBatch(components, sources, streams, amount, plan)
        results = run_batch(batch, plan, range(len(sources)), GenerationOptions())
        yield from ((result.sketch, result.step_count) for result in results.values())
