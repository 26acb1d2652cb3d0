"""Drawing a list of names, each from noise if the model has learned it, and otherwise from a template."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from torch import Tensor

from sketchknitter.categories import get_category_index
from sketchknitter.codec import to_rows
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.generation import Generated, GenerationOptions, StepHook, generate_batch, run_batch
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Seed, create_streams, iter_slices, spawn_streams
from sketchknitter.sketch import Sketch
from sketchknitter.templates import is_mirrorable, load_templates
from sketchknitter.utils.arguments import validate_fraction
from sketchknitter.variations.bending import bend_sketch
from sketchknitter.variations.parts import estimate_part_count, simplify_strokes
from sketchknitter.variations.redrawing import RedrawBatch, build_redraw_plan

_PLAIN_AMOUNT, _NEAT_AMOUNT = 1.6, 0.85  # of bending and redrawing, at a neatness of 0 and of 1


class _TemplateBatch(RedrawBatch):
    """Decodes to Quick, Draw! coordinates, as generation does."""

    def decode_source(self, index: int, outputs: Sequence[np.ndarray]) -> Sketch:
        joined = super().decode_source(index, outputs)
        sketch = self.unet.codec.decode_rows(to_rows(joined), joined.category)
        sketch.from_template = True
        return sketch


def draw_things(
    components: Components,
    names: Sequence[str | None],
    seeds: list[Seed],
    plan: SamplingPlan,
    options: GenerationOptions,
) -> list[tuple[Sketch, int]]:
    """Return (sketch, step_count) for each name: a learned category, a template name, or `None` for any category."""
    results = iter_things(components, names, seeds, plan, options, lambda *_: False)
    return [(result.sketch, result.step_count) for result in results]


def iter_things(
    components: Components,
    names: Sequence[str | None],
    seeds: list[Seed],
    plan: SamplingPlan,
    options: GenerationOptions,
    on_step_end: StepHook,
) -> Iterator[Generated]:
    """Yield a result for each name, in order. Once `on_step_end` stops a batch, no later slice of `names` starts."""
    unet, categories = components.unet, components.unet.config.categories
    labels = [unet.null_category if name is None else get_category_index(name, categories) for name in names]
    template_names = dict.fromkeys(str(name) for name, label in zip(names, labels, strict=True) if label < 0)
    drawer = _TemplateDrawer(components, list(template_names), plan, options) if template_names else None
    is_stopped = False

    def record_stop(step_index: int, timesteps: Tensor, batch: Batch, indices: list[int]) -> bool:
        nonlocal is_stopped
        is_stopped = on_step_end(step_index, timesteps, batch, indices) or is_stopped
        return is_stopped

    for part in iter_slices(len(names), unet.device, options.batch_size, options.num_candidates):
        indices = range(len(names))[part]
        results: dict[int, Generated] = {}
        if learned := {index: (labels[index], seeds[index]) for index in indices if labels[index] >= 0}:
            results |= generate_batch(components, learned, plan, options, record_stop)
        if drawer:
            requests = {index: (str(names[index]), seeds[index]) for index in indices if labels[index] < 0}
            results |= drawer.draw_sketches(requests, record_stop)
        yield from (results[index] for index in indices)
        if is_stopped:
            return


class _TemplateDrawer:
    """The templates of one call. Its constructor validates them and the options, before anything is drawn."""

    def __init__(
        self, components: Components, names: Sequence[str], plan: SamplingPlan, options: GenerationOptions
    ) -> None:
        if options.detail is not None:
            validate_fraction("detail", options.detail)
        self.components, self.options = components, options
        self.amount = _PLAIN_AMOUNT + (_NEAT_AMOUNT - _PLAIN_AMOUNT) * plan.neatness
        self.plan = build_redraw_plan(components, plan, self.amount)
        self.templates = {name: [*map(simplify_strokes, load_templates(name))] for name in names}
        self.mirrorable_names = set(filter(is_mirrorable, names))

    def draw_sketches(self, requests: dict[int, tuple[str, Seed]], on_step_end: StepHook) -> dict[int, Generated]:
        """Return {index: result} for {index: (name, seed)}. The candidates for one sketch share their template."""
        unet, candidate_count = self.components.unet, self.options.num_candidates
        templates = {index: self._select_template(*request) for index, request in requests.items()}
        part_count = max((estimate_part_count(one, unet.codec) for one in templates.values()), default=1)
        results: dict[int, Generated] = {}
        for part in iter_slices(len(requests), unet.device, self.options.batch_size, candidate_count * part_count):
            indices = list(requests)[part]
            streams = spawn_streams(create_streams([requests[index][1] for index in indices]), candidate_count)
            repeated = [templates[index] for index in indices for _ in range(candidate_count)]
            sources = list(map(self._bend_template, repeated, streams))
            batch = _TemplateBatch(self.components, sources, streams, self.amount, self.plan)
            results |= run_batch(batch, self.plan, indices, self.options, on_step_end)
        return results

    def _select_template(self, name: str, seed: Seed) -> Sketch:
        """Consecutive seeds cycle through the templates, or through the half of them that `detail` selects."""
        templates, detail = self.templates[name], self.options.detail
        if detail is not None:
            templates = sorted(templates, key=lambda template: len(template.points))
            count = math.ceil(len(templates) / 2)
            start = round(detail * (len(templates) - count))
            templates = templates[start : start + count]
        return templates[sum(seed) % len(templates)]

    def _bend_template(self, template: Sketch, rng: np.random.Generator) -> Sketch:
        if rng.random() < 0.5 and template.category in self.mirrorable_names:
            template = template.with_points(template.points * (-1, 1))
        return bend_sketch(template, self.amount, rng)
