"""Completion: the U-Net samples whole sketches that start with the input strokes, and the best is aligned to them."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy
import shapely

from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.editing.config import COMPLETE, PAGE
from sketchknitter.editing.guides import completing_guide
from sketchknitter.editing.mirror import reflect_half
from sketchknitter.editing.place import SNAP_DISTANCE, alignment, compute_warp, rank_sketches, strokes_of
from sketchknitter.editing.prepare import Edit, Samples
from sketchknitter.editing.smoothing import smooth_strokes
from sketchknitter.geometry import (
    QUICKDRAW_TOLERANCE,
    build_segments,
    compute_stroke_lengths,
    densify_sketch,
    resample_strokes,
    simplify_to_limit,
)
from sketchknitter.models.classifier import DrawingType, SketchClassifier
from sketchknitter.models.tasks import Task
from sketchknitter.models.traits import DEFAULT_NEATNESS
from sketchknitter.sketch import Sketch

_MAX_EXTRA_ROWS = 16  # rows beyond `codec.max_length`, so that even a long prefix can be extended


@dataclass(frozen=True, eq=False)
class Completing(Edit):
    """If `is_mirrored`, `original` is already complete, and is the first result.

    A drawing that `looks_finished` gains nothing unless it `may_improve`, and then only what clearly raises its score.
    """

    neatness: float = DEFAULT_NEATNESS
    _: KW_ONLY
    is_mirrored: bool = False
    looks_finished: bool = False
    may_improve: bool = False

    task = Task.COMPLETE
    # Higher timesteps show no gain. `num_inference_steps` applies only to a requested schedule.
    defaults: ClassVar = {"timesteps": (560, 310, 175, 85, 28), "num_inference_steps": 8, "guidance_scale": 2.4}
    tolerance = 1.6 * QUICKDRAW_TOLERANCE  # the result will be larger than the input
    candidate_count = 6
    last_object_only = True
    classifies_mean = False
    varies_category = True

    @cached_property
    def input_lines(self) -> Sketch:
        """`lines` without their wobble, which the networks would take for detail."""
        return self.lines if self.is_polyline else smooth_strokes(self.lines, 0.5)

    def simplify_input(self) -> Sketch:
        """Simplify, then subdivide long segments: the U-Net infers the size of a prefix from its point count."""
        sparse = super().simplify_input()
        if len(self.lines.points) > 2 * len(sparse.points) or self.is_drafted:
            return simplify_to_limit(
                densify_sketch(sparse, COMPLETE.max_segment_length * ENCODED_SIDE)[0], self.get_max_points()
            )
        return sparse

    def classify_input(self, classifier: SketchClassifier | None, category: str | None, is_requested: bool) -> Edit:
        """Mirror a half of a symmetric object, or find out whether the drawing looks finished."""
        if classifier is None or self.lines.lifts.sum() > PAGE.max_doodle_lines:
            return self
        reflections = reflect_half(self.lines)
        mirrored = self.extended(reflections, None)
        probs, features = classifier.classify_sketches([self.input_lines] + [mirrored] * bool(reflections))
        type_probs, column = classifier.predict_types(features), classifier.find_column(category)
        fits_category = (probs[:, column] > PAGE.plausible_prob) & (column >= 0) | (category is None)

        scores = (probs.amax(1) * type_probs[:, DrawingType.FINISHED] * fits_category).tolist()
        if reflections and (self.is_unlearned or scores[1] > max(COMPLETE.min_mirrored_prob, scores[0])):
            return replace(self, original=mirrored, is_mirrored=True)
        finished_prob = 1 - float(type_probs[0, DrawingType.UNFINISHED])
        threshold = COMPLETE.drafted_finished_prob if self.is_drafted else COMPLETE.finished_prob
        is_doubtful = finished_prob < COMPLETE.finished_prob and bool(probs[0].max() > PAGE.part_prob)
        looks_finished = finished_prob > threshold and bool(fits_category[0])
        return self.evolve(looks_finished=looks_finished, may_improve=is_requested or is_doubtful)

    def needs_denoising(self, result_index: int) -> bool:
        is_complete = (self.is_mirrored and not result_index) or (self.looks_finished and not self.may_improve)
        return self.is_doodle and not (self.is_unlearned or is_complete or self._is_dot)

    @property
    def _is_dot(self) -> bool:
        return not self.normalized.points.any()

    def explain_no_change(self) -> str:
        if self._is_dot:
            return "a dot gives no size for the drawing"
        if self.is_unlearned:
            return "the model has not learned to draw this, and can only mirror a half of it"
        if not self.is_doodle:
            return "it does not look like a doodle; name a category to complete it anyway"
        if self.looks_finished:
            return "it looks finished" + ("" if self.may_improve else "; name a category to add to it")
        return "no completion added a line that stays clear of the other ink"

    def guide(self, length_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        codec, input_length = self.codec, len(self.seen.points)
        free_counts = np.array(codec.lengths) - int(COMPLETE.prefix_weight * input_length)  # per codec length
        is_long_enough = length_counts.cumsum() >= COMPLETE.skipped_quantile * self.neatness * length_counts.sum()
        counts = length_counts * (free_counts >= codec.length_step) * is_long_enough
        free_count = int(rng.choice(free_counts, p=counts / counts.sum())) if counts.any() else codec.length_step
        length = min(input_length + free_count, codec.max_length + _MAX_EXTRA_ROWS)
        return completing_guide(self.seen, codec.rounded(length))

    def result(self, rows: np.ndarray, category: str | None) -> Sketch:
        return self.extended(self._align_candidate(rows)[0], category)

    def propose_results(
        self, samples: Samples, category: str | None, classifier: SketchClassifier | None
    ) -> Iterable[Sketch]:
        """Return the candidates that add ink, best first. A finished input competes with them."""
        if not samples:
            return []
        results, costs = ([self.extended([], category)], [-COMPLETE.min_gain]) if self.looks_finished else ([], [])
        for strokes, error in map(self._align_candidate, samples):
            result = self.extended(strokes, category)
            if len(result.points) > len(self.original.points):
                results.append(result)
                costs.append(COMPLETE.error_cost * error + self._compute_cost(strokes))
        return rank_sketches(classifier, results, category, costs)

    def _align_candidate(self, rows: np.ndarray) -> tuple[list[np.ndarray], float]:
        """Return the new strokes of `rows` in the input's frame, and its reconstruction error in side lengths."""
        given = self.seen.points
        scale, shift = alignment(rows[: len(given), :2], given)
        points = rows[:, :2] * scale + shift
        reconstructed, new_points = np.split(points, [len(given)])

        # The new points fit the reconstruction, so they get the warp that maps it to the input.
        warp = compute_warp(
            new_points, reconstructed, given - reconstructed, COMPLETE.warp_sigma * ENCODED_SIDE * scale
        )
        strokes = strokes_of(np.column_stack([new_points + warp, rows[len(given) :, 2]]))
        error = np.linalg.norm(given - reconstructed, axis=1).mean() / (ENCODED_SIDE * scale)
        return self._attach_strokes(strokes, SNAP_DISTANCE * scale), float(error)

    def _attach_strokes(self, strokes: list[np.ndarray], radius: float) -> list[np.ndarray]:
        """Remove the `strokes` that duplicate the input, and snap ends within `radius` onto the input."""
        ink, _ = densify_sketch(self.seen, radius / 8 + QUICKDRAW_TOLERANCE)
        tree = scipy.spatial.KDTree(ink.points)
        added = _remove_duplicates(Sketch(strokes), tree, 0.6 * radius)
        points, ends = added.points.copy(), added.get_end_indices()
        distances, nearest = tree.query(points[ends])  # (strokes, 2)
        is_near = distances < np.minimum(radius, compute_stroke_lengths(added) / 5)[:, None]
        points[ends[is_near]] = ink.points[nearest[is_near]]
        return added.with_points(points).strokes

    def _compute_cost(self, strokes: list[np.ndarray]) -> float:
        """Return the penalty on `strokes` for overdraw, detachment, enclosure, growth and overlap with neighbours."""
        _, side = Sketch([self.seen.points, *strokes]).compute_bounds()
        spacing, added = COMPLETE.spacing * side, Sketch(strokes)
        old_points, new_points = _sample_points(self.seen, spacing), _sample_points(added, spacing)

        # The radius holds a point and its two neighbours, and more at a joint. Eyes may be filled in.
        long_strokes = [stroke for stroke in strokes if np.ptp(stroke, axis=0).max() > COMPLETE.max_eye_size * side]
        queries = _sample_points(Sketch(long_strokes), spacing) if long_strokes else new_points
        tree = scipy.spatial.KDTree(np.concatenate([old_points, new_points]))
        overdraw = (tree.query_ball_point(queries, 1.4 * spacing, return_length=True) > 4).mean()

        gap = scipy.spatial.KDTree(old_points).query(new_points)[0].min() / side
        # A face's features lie within its outline, so a gap there has no cost.
        is_inside = (np.abs(new_points) < ENCODED_SIDE / 2).all(1).mean() > 0.5

        outline = shapely.multipoints(strokes[compute_stroke_lengths(added).argmax()]).convex_hull
        enclosed = shapely.contains_xy(outline, old_points).mean()  # people draw outlines before details
        growth = side / ENCODED_SIDE
        growth_cost = np.log(max(1, growth)) + COMPLETE.excess_growth_cost * max(0, growth - COMPLETE.max_growth)

        cost = (
            COMPLETE.overdraw_cost * overdraw
            + COMPLETE.distance_cost * gap * (not is_inside)
            + COMPLETE.enclosing_cost * enclosed
        )
        return cost + growth_cost + COMPLETE.overlap_cost * self._compute_overlap(strokes)

    def _compute_overlap(self, strokes: list[np.ndarray]) -> float:
        """Return 0 if `strokes` avoid the obstacles, otherwise 0.3 to 1 by the fraction of them that do not."""
        if self.obstacles is None:
            return 0.0
        overlaps = self.obstacles.find_overlapping(Sketch(map(self.denormalize_points, strokes)))
        return 0.3 + 0.7 * overlaps.mean() if overlaps.any() else 0.0


def _remove_duplicates(sketch: Sketch, ink: "scipy.spatial.KDTree", radius: float) -> Sketch:
    """Return `sketch` without the strokes and leading segments that stay within `radius` of `ink`."""
    ends = sketch.get_end_indices()
    stroke_samples = resample_strokes(sketch, np.full(len(ends), 16)).reshape(-1, 16, 2)
    starts, stops = build_segments(sketch).swapaxes(0, 1)
    segment_samples = np.linspace(starts, stops, 4, axis=1)  # (points, 4, 2)
    is_duplicate_stroke = ink.query(stroke_samples)[0].max(1) < radius
    is_duplicate_segment = ink.query(segment_samples)[0].max(1) < radius

    kept = []
    for first, last in ends[~is_duplicate_stroke].tolist():
        while first + 1 < last and is_duplicate_segment[first]:
            first += 1
        kept.append(sketch.points[first : last + 1])
    return Sketch(kept)


def _sample_points(sketch: Sketch, spacing: float) -> np.ndarray:
    segment_counts: np.ndarray = np.rint(compute_stroke_lengths(sketch) / spacing)
    return resample_strokes(sketch, 1 + segment_counts.astype(int))
