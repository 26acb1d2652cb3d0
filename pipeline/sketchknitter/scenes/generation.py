"""Generating a scene from a text."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from sketchknitter.formats._picture.fills import flatten_curves
from sketchknitter.formats.png import to_image
from sketchknitter.formats.style import Style
from sketchknitter.outputs import SketchPipelineOutput
from sketchknitter.prompts.results import UnknownThing
from sketchknitter.sampling.candidates import get_quality_classifier, validate_candidate_count
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.generation import GenerationOptions
from sketchknitter.sampling.plan import Settings
from sketchknitter.sampling.streams import Generators, Seed, draw_seeds
from sketchknitter.scenes.catalog import Feature, get_profile
from sketchknitter.scenes.layout import SceneThing, copy_attributes, lay_out_scene
from sketchknitter.scenes.occlusion import compose_scene
from sketchknitter.scenes.request import MAX_THINGS, parse_scene
from sketchknitter.scenes.selection import select_animal
from sketchknitter.sketch import Sketch
from sketchknitter.templates import list_template_names
from sketchknitter.variations.drawing import draw_things

PAGE_SIDE = 800.0  # the longer side of a scene, in its own coordinates
_DEFAULT_ASPECT, _MAX_ASPECT = 4 / 3, 20
_CANDIDATES, _ANIMAL_CANDIDATES = 3, 6


@dataclass
class SceneOutput(SketchPipelineOutput):
    """A sketch for each thing, back to front, and the nouns that could not be drawn."""

    unknown: list[UnknownThing] = field(default_factory=list)

    @cached_property
    def images(self) -> Any:
        """A list of one PIL image, of the whole scene."""
        return [to_image(self.sketches)]


def generate_scene(
    components: Components,
    text: str,
    generator: Generators | int = None,
    *,
    page: str | None = None,
    aspect: float | None = None,
    ground: bool = True,
    neatness: float | None = None,
    num_candidates: int | None = None,
    settings: Settings | None = None,
) -> SceneOutput:
    """Draw the things that `text` names, and lay them out. See `SketchKnitterPipeline.generate_scene`."""
    page_size = compute_page_size(page, aspect)
    if num_candidates is not None:
        validate_candidate_count(num_candidates)
    request = parse_scene(text, list(dict.fromkeys([*components.unet.config.categories, *list_template_names()])))
    plan_neatness = components.scheduler.config.neatness if neatness is None else neatness
    (seed,) = draw_seeds(generator, 1)
    rng = np.random.default_rng(seed)

    names_by_thing = [thing.select_names(rng) for thing in request.things]
    names = [name for thing_names in names_by_thing for name in thing_names]
    seeds = [(seed[0], index + 1) for index in range(len(names))]
    drawn = _draw_sketches(components, names, seeds, settings or {}, plan_neatness, num_candidates)
    # Curves become polylines now, so that lines are cut exactly where they are drawn.
    remaining = (copy_attributes(one, flatten_curves(one, one.compute_bounds()[1])) for one, _ in drawn)
    things = [
        SceneThing([next(remaining) for _ in range(one.count_in_scene)], one.get_place(), one.scale)
        for one in request.things
    ]
    for requested, thing in zip(request.things, things, strict=True):
        for sketch in thing.sketches:
            sketch.color = requested.thing.color

    layout = lay_out_scene(things, request.relations, page_size, rng)
    categories = [
        one.thing.category if one.variant else None for one in request.things for _ in range(one.count_in_scene)
    ]
    for sketch, index in zip(layout.sketches, layout.indices, strict=True):
        sketch.category = categories[index] or sketch.category  # a variant has the requested name
    step_counts = [drawn[index][1] for index in layout.indices]
    sketches = compose_scene(layout.sketches, page_size, layout.backdrop if ground else ())
    return SceneOutput(sketches, step_counts, unknown=request.unknown)


def compute_page_size(page: str | None, aspect: float | None) -> tuple[float, float]:
    """Return the (width, height) in scene coordinates of a paper size, or of a ratio of width to height."""
    if page is not None:
        if aspect is not None:
            raise ValueError(f"page and aspect are mutually exclusive, got page={page!r} and aspect={aspect}")
        aspect = float(np.divide(*Style(page).parse_page_size()))
    aspect = _DEFAULT_ASPECT if aspect is None else aspect
    if not isinstance(aspect, Real) or not 1 / _MAX_ASPECT <= aspect <= _MAX_ASPECT:
        raise ValueError(f"aspect (width / height) must be from {1 / _MAX_ASPECT} to {_MAX_ASPECT}, got {aspect!r}")
    return PAGE_SIDE * min(aspect, 1), PAGE_SIDE / max(aspect, 1)


def _draw_sketches(
    components: Components,
    names: list[str],
    seeds: list[Seed],
    settings: Settings,
    neatness: float,
    num_candidates: int | None,
) -> list[tuple[Sketch, int]]:
    """Return (sketch, step_count) for each name. Names with the same number of candidates share a batch."""
    if num_candidates and num_candidates > 1:
        get_quality_classifier(components.classifier, set(names).intersection(components.unet.config.categories))
    plan = components.build_plan(settings, neatness)
    whole = bool(components.label_table.get_whole_labels())
    counts = [num_candidates or _count_candidates(components, name) for name in names]
    animals = [index for index, name in enumerate(names) if counts[index] > 1 and _is_learned_animal(components, name)]
    results: dict[int, tuple[Sketch, int]] = {}
    if animals and components.classifier:
        requests = [(names[i], (seeds[i][0], seeds[i][1] + k * MAX_THINGS)) for i in animals for k in range(counts[i])]
        animal_names, animal_seeds = zip(*requests, strict=True)
        remaining = iter(
            draw_things(components, animal_names, list(animal_seeds), plan, GenerationOptions(whole=whole))
        )
        for index in animals:
            candidates = list(islice(remaining, counts[index]))
            results[index] = candidates[select_animal(components.classifier, [one for one, _ in candidates])]
    for count in {count for index, count in enumerate(counts) if index not in results}:
        indices = [index for index, other in enumerate(counts) if other == count and index not in results]
        options = GenerationOptions(whole=whole, num_candidates=count)
        drawn = draw_things(components, [names[i] for i in indices], [seeds[i] for i in indices], plan, options)
        results.update(zip(indices, drawn, strict=True))
    return [results[index] for index in range(len(names))]


def _is_learned_animal(components: Components, name: str) -> bool:
    return Feature.ANIMAL in get_profile(name).features and name in components.unet.config.categories


def _count_candidates(components: Components, name: str) -> int:
    """Return the default number of candidates, which is 1 if the model cannot score `name`."""
    classifier = components.classifier
    if classifier is None or not classifier.config.quality or classifier.find_column(name) < 0:
        return 1
    return _ANIMAL_CANDIDATES if Feature.ANIMAL in get_profile(name).features else _CANDIDATES
