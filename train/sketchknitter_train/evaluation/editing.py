"""Evaluation of the repair of corrupted drawings, against the unedited input and simple baselines."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
import torch

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.categories import normalize_category
from sketchknitter.geometry import build_segments, compute_segment_lengths, densify_sketch
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.categories import HEALER_SEVENTEEN, PAPER_TEN
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.evaluation.ink import compute_ink_length
from sketchknitter_train.evaluation.metrics import Metrics, estimate_mean, estimate_paired_ratio

PAPER_STRIDE = 10  # the paper's method is slow, so it runs on every tenth drawing
_MAX_JOINED_GAP = 0.25  # for the joining baseline, as a fraction of the longest side

type Corruption = Callable[[Sketch, np.random.Generator], Sketch]


@dataclass(frozen=True)
class EditingCase:
    """A corruption and the task that repairs it. `has_variants` adds runs on mouse points and on shuffled strokes."""

    title: str
    task: str
    categories: Sequence[str]
    corrupt_sketch: Corruption
    has_variants: bool = True

    def select_drawings(self, drawings: Drawings) -> Drawings:
        keys = {normalize_category(name) for name in self.categories}
        return {name: group for name, group in drawings.items() if normalize_category(name) in keys}


def _make_point_dropout(fraction: float, keep_dots: bool = True) -> Corruption:
    return lambda sketch, rng: corruptions.drop_points(sketch, fraction, rng, keep_dots).to_sketch()


def _make_deformation(level: float) -> Corruption:
    return lambda sketch, rng: corruptions.deform_offsets(sketch, level, rng)


def _erase_ink(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    return corruptions.erase_ink(sketch, 0.3, rng).to_sketch()


def _keep_first_half(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    return sketch.take_prefix(math.ceil(len(sketch.points) / 2))


CASES = (
    EditingCase("Heal, 10% of points lost", "heal", HEALER_SEVENTEEN, _make_point_dropout(0.1)),
    EditingCase("Heal, 30% of points lost", "heal", HEALER_SEVENTEEN, _make_point_dropout(0.3)),
    EditingCase("Heal, 30% lost and lone points too", "heal", HEALER_SEVENTEEN, _make_point_dropout(0.3, False)),
    EditingCase("Heal, 30% of ink erased", "heal", HEALER_SEVENTEEN, _erase_ink),
    EditingCase("Heal, nothing lost", "heal", HEALER_SEVENTEEN, lambda sketch, rng: sketch, has_variants=False),
    EditingCase(
        "Refine, 4% jitter", "refine", PAPER_TEN, lambda sketch, rng: corruptions.jitter_points(sketch, 0.04, rng)
    ),
    *(
        EditingCase(f"Refine, {level:.0%} deformed", "refine", PAPER_TEN, _make_deformation(level), has_variants=False)
        for level in (0.1, 0.2, 0.3, 0.4, 0.5)
    ),
    EditingCase("Complete the first half", "complete", PAPER_TEN, _keep_first_half),
)


class Repairs(NamedTuple):
    """One method's results for every `stride`-th drawing."""

    method: str
    results: list[Sketch]
    stride: int = 1


def run_repair_methods(
    pipe: SketchKnitterPipeline, case: EditingCase, originals: list[Sketch], seed: int
) -> Iterator[Repairs]:
    """Corrupt `originals`, and yield the results of each repair method."""
    rng = np.random.default_rng(seed)
    corrupted = [Sketch(case.corrupt_sketch(sketch, rng).strokes) for sketch in originals]  # without their categories
    passes_category = case.task == "complete" and bool(pipe.categories)

    def run_task(task: str, inputs: list[Sketch], stride: int = 1, **options: str) -> list[Sketch]:
        names = [sketch.category for sketch in originals[::stride]] if passes_category else None
        generator = torch.Generator().manual_seed(seed)
        return list(getattr(pipe, task)(inputs[::stride], names, generator=generator, **options).sketches)

    yield Repairs("Untouched", corrupted)
    if case.task == "refine":
        yield Repairs("Smoothing", list(map(_smooth_points, corrupted)))
    else:
        yield Repairs("Joining nearby ends", list(map(_join_stroke_ends, corrupted)))
    if pipe.classifier is not None:
        task = "refine" if case.task == "refine" else "heal"
        yield Repairs("The paper's method", run_task(task, corrupted, PAPER_STRIDE, method="paper"), PAPER_STRIDE)
    if not pipe.unet.config.editing:
        return
    yield Repairs("Default", run_task(case.task, corrupted))
    if case.has_variants:
        mouse_points = [corruptions.simulate_mouse_input(sketch, rng) for sketch in corrupted]
        yield Repairs("Default, from mouse points", run_task(case.task, mouse_points))
        shuffled = [corruptions.shuffle_strokes(sketch, rng)[0] for sketch in corrupted]
        yield Repairs("Default, from shuffled strokes", run_task(case.task, shuffled))


def score_repairs(scorer: Scorer, results: Sequence[Sketch], originals: Sequence[Sketch]) -> Metrics:
    """Return the mean distance of `results` to `originals`, and the ratios of their top-1, ink and stroke counts."""
    names = [str(sketch.category) for sketch in originals]

    def measure_sketches(sketches: Sequence[Sketch]) -> tuple[torch.Tensor, ...]:
        is_correct = scorer.compute_ranks(scorer.extract_features(sketches), names) == 0
        pairs = zip(sketches, originals, strict=True)
        ink_lengths = [compute_ink_length(sketch) / original.compute_bounds()[1] for sketch, original in pairs]
        return is_correct, torch.tensor(ink_lengths), torch.tensor([float(sketch.lifts.sum()) for sketch in sketches])

    accuracy, ink, strokes = map(estimate_paired_ratio, measure_sketches(results), measure_sketches(originals))
    mean_distance = estimate_mean(torch.tensor(list(map(compute_ink_distance, results, originals))))
    return {"share": accuracy, "distance": mean_distance, "ink": ink, "strokes": strokes}


def compute_ink_distance(sketch: Sketch, original: Sketch) -> float:
    """Return the symmetric mean nearest-ink distance, as a fraction of the longest side of `original`."""
    _, side = original.compute_bounds()
    total = _compute_directed_distance(sketch, original, side) + _compute_directed_distance(original, sketch, side)
    return float(total / 2 / side)


def _compute_directed_distance(source: Sketch, target: Sketch, side: float) -> float:
    """Return the length-weighted mean distance from the ink of `source` to the nearest ink of `target`."""
    subdivided, _ = densify_sketch(source, source.compute_bounds()[1] / 40)
    endpoints = build_segments(subdivided)  # (segments, 2, 2)
    lengths = np.array([math.dist(start, stop) for start, stop in endpoints.tolist()])
    lengths += 1e-9 * side  # keeps the mean defined for a sketch of only dots
    distances = shapely.distance(shapely.points(endpoints.mean(1)), shapely.multilinestrings(build_segments(target)))
    return np.average(distances, weights=lengths)


def _smooth_points(sketch: Sketch) -> Sketch:
    """Return `sketch` with each interior point of a stroke moved halfway to the midpoint of its neighbours."""
    is_interior = ~(sketch.lifts | np.roll(sketch.lifts, 1))[:, None]
    midpoints = (np.roll(sketch.points, 1, 0) + np.roll(sketch.points, -1, 0)) / 2
    return sketch.with_points(np.where(is_interior, (sketch.points + midpoints) / 2, sketch.points))


def _join_stroke_ends(sketch: Sketch) -> Sketch:
    """Return `sketch` with a straight line across each gap of up to `_MAX_JOINED_GAP` between consecutive strokes."""
    is_far = compute_segment_lengths(sketch.points) > _MAX_JOINED_GAP * sketch.compute_bounds()[1]
    return Sketch.from_points(sketch.points, np.append(sketch.lifts[:-1] & is_far, True))
