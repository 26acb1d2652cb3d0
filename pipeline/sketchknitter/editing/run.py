"""The stages of every edit, in order: split the page, infer categories, order strokes, denoise, check the result."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from sketchknitter.codec import SketchCodec
from sketchknitter.editing import perceptual
from sketchknitter.editing.category import get_label, get_sketch_category, infer_labels
from sketchknitter.editing.objects import merge_results, select_strokes, validate_strokes
from sketchknitter.editing.ordering import order_strokes
from sketchknitter.editing.page import split_page
from sketchknitter.editing.prepare import Edit
from sketchknitter.editing.trained import edit_with_guides, finish_edit
from sketchknitter.errors import Capability, MissingCapabilityError
from sketchknitter.outputs import SketchPipelineOutput
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.plan import SamplingPlan, Settings
from sketchknitter.sampling.streams import Generators, Seed, draw_seeds, iter_batches
from sketchknitter.sketch import InferredCategory, Sketch

EditFactory = Callable[[Sketch, SketchCodec], Edit]  # a subclass of `Edit`, with its own options bound
EditMethod = Callable[..., tuple[list[Sketch], list[int]]]  # such as `edit_with_guides`

METHODS = ("trained", "paper", "paper-vgg")


class _Page(NamedTuple):
    """An input sketch, with the stroke indices and the edit of each object to be edited."""

    sketch: Sketch
    category: str | None  # the requested one, otherwise the sketch's own if that is known
    result_count: int
    objects: list[np.ndarray]
    edits: list[Edit]


class _WorkItem(NamedTuple):
    edit: Edit
    label: int
    result_index: int  # within its page
    seed: Seed


def run_edits(
    components: Components,
    create_edit: EditFactory,
    sketches: Sequence[Sketch],
    categories: Sequence[str | None],
    num_sketches: int,
    strokes: Iterable[int] | None,
    method: str | None,
    generator: Generators,
    settings: Settings,
) -> SketchPipelineOutput:
    """Return `num_sketches` results for each sketch.

    A category may be one that the model has not learned. `None` is replaced by the sketch's own, or inferred.
    """
    unet = components.unet
    method = method or ("trained" if unet.config.editing else "paper")
    apply_method, is_trained = _select_method(components, method), method == "trained"
    task = create_edit(sketches[0], unet.codec)
    if is_trained:
        plan = components.build_plan(settings, task.neatness, task.task, task.defaults)
    else:
        plan = components.build_plan(settings, task_defaults=perceptual.DEFAULTS)

    # Consecutive repeats of a sketch with the same category are prepared only once.
    pages: list[_Page] = []
    strokes = None if strokes is None else list(strokes)
    runs = groupby(range(len(sketches)), lambda i: (sketches[i], categories[i], sketches[i].source))
    for (sketch, category, _), run in runs:
        indices = list(run)
        selected = validate_strokes(strokes, sketch, indices[0])
        page = _Page(sketch, category, len(indices) * num_sketches, [], [])
        pages.append(_prepare_page(components, create_edit, page, selected, _find_scene_neighbours(sketch, sketches)))

    labels = [get_label(unet, page.category) for page in pages for _ in page.edits]
    edits, candidates = infer_labels(components, [edit for page in pages for edit in page.edits], labels)
    if is_trained and task.needs_order and components.orderer is not None:
        edits = order_strokes(components.orderer, edits, [labels[0] for labels in candidates])
    remaining = iter(edits)
    pages = [page._replace(edits=list(islice(remaining, len(page.edits)))) for page in pages]

    seeds = draw_seeds(generator, sum(page.result_count for page in pages))
    items = _build_work_items(pages, dict(zip(edits, candidates, strict=True)), seeds)
    outcomes = iter(_run_work_items(components, items, apply_method, plan, is_trained))
    output = SketchPipelineOutput([], [])
    for page in pages:
        for _ in range(page.result_count):
            page_outcomes = list(islice(outcomes, len(page.edits)))
            result = _assemble_page(page, [sketch for sketch, _ in page_outcomes], is_trained)
            step_count = max((count for _, count in page_outcomes), default=0)
            output.append_result(result, step_count, note=_explain_no_change(page, result))
    return output


def _find_scene_neighbours(sketch: Sketch, sketches: Sequence[Sketch]) -> list[Sketch]:
    """Return the other `sketches` that are on the same scene's page, and from the same file if any."""

    def get_page_key(one: Sketch) -> object:
        return one.scene and (one.scene.page_size, id(one.source and one.source.document))

    key = get_page_key(sketch)
    return [other for other in sketches if get_page_key(other) == key and other != sketch] if key else []


def _prepare_page(
    components: Components, create_edit: EditFactory, page: _Page, selected: np.ndarray, neighbours: list[Sketch]
) -> _Page:
    """Return `page`, whose category is the requested one, with its objects and their edits."""
    unet, classifier, sketch, requested = components.unet, components.classifier, page.sketch, page.category
    category = requested or get_sketch_category(unet, sketch)
    is_unlearned = category is not None and get_label(unet, category) == unet.null_category
    only_last = create_edit(sketch, unet.codec).last_object_only
    objects, obstacles = split_page(classifier, sketch, selected, only_last, category, neighbours)
    edits = [
        create_edit(select_strokes(sketch, indices), unet.codec)
        .evolve(obstacles=surroundings, is_unlearned=is_unlearned)
        .classify_input(classifier, category, requested is not None)
        for indices, surroundings in zip(objects, obstacles, strict=True)
    ]
    return page._replace(category=category, objects=objects, edits=edits)


def _assemble_page(page: _Page, results: Sequence[Sketch], is_trained: bool) -> Sketch:
    """Return the page with its objects' `results`, and with the input's category, colour, scene and source."""
    result = merge_results(page.sketch, page.objects, results)
    result.category = page.category or (result.category and InferredCategory(result.category))
    result.color, result.from_template = page.sketch.color, page.sketch.from_template
    if page.sketch.scene and page.result_count == 1:
        is_same = np.array_equal(result.points, page.sketch.points)
        scene = page.sketch.scene if is_same else page.sketch.scene._replace(unclipped=copy.copy(result))
        result.scene = scene if is_same or scene.is_on_page() else None  # a scene's page would crop it
    if is_trained and page.sketch.source:
        result.source = page.sketch.source._replace(edited=True)
    return result


def _explain_no_change(page: _Page, result: Sketch) -> str | None:
    if not np.array_equal(result.points, page.sketch.points):
        return None
    reason = page.edits[-1].explain_no_change() if page.edits else "writing and ruling are left as they are"
    return f"Nothing changed: {reason}."


def _build_work_items(pages: Sequence[_Page], labels: dict[Edit, list[int]], seeds: Sequence[Seed]) -> list[_WorkItem]:
    """Return an item for each object of each result. A page's results cycle through each edit's candidate `labels`."""
    results = [(page, index) for page in pages for index in range(page.result_count)]
    return [
        _WorkItem(edit, labels[edit][index % len(labels[edit])], index, seed)
        for (page, index), seed in zip(results, seeds, strict=True)
        for edit in page.edits
    ]


def _run_work_items(
    components: Components, items: Sequence[_WorkItem], method: EditMethod, plan: SamplingPlan, is_trained: bool
) -> list[tuple[Sketch, int]]:
    """Return (sketch, step_count) for each work item."""
    if not items:
        return []
    unet, outcomes = components.unet, {}
    for index, (edit, label, result_index, _) in enumerate(items):
        if is_trained and not edit.needs_denoising(result_index):
            outcomes[index] = finish_edit(components, edit, label, []), 0
    pending = [index for index in range(len(items)) if index not in outcomes]
    seeds = [items[index].seed for index in pending]
    for part, streams in iter_batches(seeds, unet.device, num_candidates=items[0].edit.candidate_count):
        edits, labels, _, _ = zip(*(items[index] for index in pending[part]), strict=True)
        results, steps = method(components, edits, list(labels), streams, plan)
        outcomes.update(zip(pending[part], zip(results, steps, strict=True), strict=True))
    return [outcomes[index] for index in range(len(items))]


def _select_method(components: Components, name: str) -> EditMethod:
    if name not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, got {name!r}")
    if name == "trained":
        if not components.unet.config.editing:
            raise MissingCapabilityError("editing by the trained method", Capability.EDITING)
        return edit_with_guides
    if name == "paper-vgg":
        return partial(perceptual.edit_perceptually, features=perceptual.load_vgg())
    if components.classifier is None:
        raise MissingCapabilityError("editing by the paper's method", Capability.CLASSIFIER)
    return partial(perceptual.edit_perceptually, features=perceptual.wrap_classifier(components.classifier))
