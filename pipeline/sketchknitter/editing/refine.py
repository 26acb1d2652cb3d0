"""Refinement: keep the input's strokes, and move their points.

Smoothing removes jitter. The U-Net then predicts positions for a simplified copy, and its offsets are transferred
to the input's points. Curves therefore stay smooth, and touching strokes stay connected.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sketchknitter.codec import ENCODED_SIDE, to_rows
from sketchknitter.editing.config import REFINE
from sketchknitter.editing.guarantees import is_offset_bounded, keeps_pen_width
from sketchknitter.editing.guides import build_refining_guide
from sketchknitter.editing.line_style import find_convex_rings
from sketchknitter.editing.offsets import blur_offsets, clip_norms, preserve_joints, transfer_offsets
from sketchknitter.editing.outlines import PenChords, compute_pen_widths, find_pen_chords
from sketchknitter.editing.place import alignment, compute_warp, rank_sketches
from sketchknitter.editing.prepare import Edit, Samples
from sketchknitter.editing.smoothing import smooth_strokes
from sketchknitter.geometry import compute_arc_lengths, compute_stroke_indices, interpolate_points
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.tasks import Task
from sketchknitter.sketch import Sketch

_SPACING = REFINE.spacing * ENCODED_SIDE


@dataclass(frozen=True, eq=False)
class Refining(Edit):
    """Below a `strength` of 0.5, the U-Net's offsets are scaled down. Above it, several noisier samples compete."""

    strength: float = 0.5

    task = Task.REFINE
    defaults: ClassVar = {"num_inference_steps": 4, "guidance_scale": 2.7}
    redraws_points = True

    def __post_init__(self) -> None:
        vars(self).update(temperature=max(0.2, 0.7 * self.noise_level), candidate_count=4 if self.noise_level else 1)

    @property
    def noise_level(self) -> float:
        return max(0.0, 2 * self.strength - 1)

    @property
    def max_offset(self) -> float:
        """The bound on each point's displacement, as a fraction of the side."""
        return self.strength * (REFINE.max_polyline_offset if self.follows_unet else REFINE.max_offset)

    @property
    def follows_unet(self) -> bool:
        """Whether the input is so like the training data that the U-Net's offsets of single points are reliable."""
        return self.is_polyline and self.is_seen_whole and not self.pen_widths.any()

    @cached_property
    def rows(self) -> np.ndarray:
        """The guide (length, 4), before noise is added."""
        return build_refining_guide(to_rows(self.seen), self.codec)

    @cached_property
    def input_lines(self) -> Sketch:
        return self.lines if self.is_polyline or not self.strength else smooth_strokes(self.lines, self.strength)

    @cached_property
    def pen_widths(self) -> np.ndarray:
        """(strokes,): the width of the pen that each stroke outlines, or 0. A polyline's thin loop is no outline."""
        return compute_pen_widths(self.normalized) * (not self.is_polyline or self.is_drafted)

    @cached_property
    def _is_steady(self) -> np.ndarray:
        """(strokes,): whether each is a convex ring among freehand lines, such as an editor's rectangle or ellipse."""
        return find_convex_rings(self.normalized) & (self.pen_widths == 0) & (not self.is_polyline)

    @cached_property
    def _pen_chords(self) -> PenChords:
        return find_pen_chords(self.normalized, self.pen_widths)

    def get_inference_edit(self) -> Edit:
        return self if self.strength == 0.5 else Refining(self.original, self.codec)

    def needs_denoising(self, result_index: int) -> bool:
        is_known = self.is_doodle and not self.is_unlearned
        return bool(self.strength and is_known and self.is_seen_whole and not self.is_drafted)

    def guide(self, length_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        sigma = REFINE.max_noise * ENCODED_SIDE * self.noise_level * rng.random()
        points = self.rows[:, :2] + sigma * rng.standard_normal((len(self.rows), 2))
        return np.column_stack([Sketch([points]).fit_to_side(ENCODED_SIDE).points, self.rows[:, 2:]])

    def result(self, rows: np.ndarray, category: str | None) -> Sketch:
        given = Sketch.from_points(self.rows[:, :2], self.rows[:, 2] > 0)
        scale, shift = alignment(rows[:, :2], given.points)
        offsets = rows[:, :2] * scale + shift - given.points

        # A damaged polyline follows the U-Net point by point. An undamaged sketch is only warped as a whole.
        distance = np.sqrt((offsets**2).sum(1).mean()) / ENCODED_SIDE
        offsets *= min(1.0, 2 * self.strength)
        damage = float(np.interp(distance, REFINE.damage_rms, (0, 1)))
        weight = self.get_point_weight(damage)
        points = self.input_lines.points
        warp = compute_warp(points, given.points, offsets, REFINE.warp_sigma * ENCODED_SIDE)
        blended = (1 - max(weight, damage)) * warp
        if weight:
            blended += weight * self._interpolate_offsets(given, offsets, warp)
        return self._apply_offsets(points + blended - self.lines.points, category, _SPACING * (1 - 0.95 * weight))

    def get_point_weight(self, damage: float) -> float:
        return damage if self.follows_unet else 0.0

    def propose_results(
        self, samples: Samples, category: str | None, classifier: SketchClassifier | None
    ) -> Iterator[Sketch]:
        """Yield the U-Net's results, best first, and then ever smaller fractions of the smoothing alone."""
        yield from rank_sketches(classifier, [self.result(rows, category) for rows in samples], category)
        if self.input_lines is not self.lines:
            offsets = self.input_lines.points - self.lines.points
            for fraction, blur in ((1, 0.5), (1, 1), (0.5, 1), (0.25, 1)):
                yield self._apply_offsets(fraction * offsets, category, _SPACING, blur)

    def keeps_guarantee(self, result: Sketch) -> bool:
        offsets = (result.points - self.original.points) / self.scale
        return is_offset_bounded(self.original, result, self.max_offset) and keeps_pen_width(self._pen_chords, offsets)

    def explain_no_change(self) -> str:
        if not self.strength:
            return "the strength is 0"
        if self.input_lines is self.lines and not (self.obstacles and self.needs_denoising(0)):
            return "its lines are already steady"
        return "steadier lines would touch other ink, or change the pen's width"

    def _interpolate_offsets(self, given: Sketch, offsets: np.ndarray, fallback: np.ndarray) -> np.ndarray:
        """Interpolate the `offsets` of `given` by arc length onto `input_lines`. Lines not in `seen` use `fallback`."""
        lines, result = self.input_lines.strokes, self.input_lines.with_points(fallback.copy()).strokes
        stroke_offsets = given.with_points(offsets).strokes
        versions = zip(self.input_indices, self.seen.strokes, given.strokes, stroke_offsets, strict=True)
        for index, simplified, subdivided, line_offsets in versions:
            positions = compute_arc_lengths(lines[index])
            vertices = _find_vertex_indices(lines[index], simplified)
            arc = np.interp(positions, positions[vertices], compute_arc_lengths(simplified))
            result[index] = interpolate_points(arc, compute_arc_lengths(subdivided), line_offsets)
        return np.concatenate(result)

    def _apply_offsets(
        self, offsets: np.ndarray, category: str | None, joint_radius: float, blur: float = 0.5
    ) -> Sketch:
        """Return `original`, displaced by the `offsets` (points, 2) of `lines`, blurred over `blur` pen widths."""
        sketch, stroke_indices = self.normalized, compute_stroke_indices(self.normalized)
        if not np.array_equal(self.lines.points, sketch.points):
            offsets = transfer_offsets(sketch.points, self.lines, offsets, _SPACING)
        offsets = preserve_joints(sketch, offsets, joint_radius, _SPACING)
        if self.pen_widths.any():
            blurred = blur_offsets(sketch, offsets, blur * np.median(self.pen_widths[self.pen_widths > 0]))
            offsets = np.where(self.pen_widths[stroke_indices, None] > 0, blurred, offsets)
        offsets = offsets * ~self._is_steady[stroke_indices, None]
        offsets = clip_norms(offsets, self.max_offset * ENCODED_SIDE)
        return Sketch.from_points(self.original.points + offsets * self.scale, self.original.lifts, category)


def _find_vertex_indices(line: np.ndarray, simplified: np.ndarray) -> list[int]:
    """Return the index in `line` of each point of `simplified`."""
    indices = [0]
    for point in simplified[1:]:
        indices.append(indices[-1] + int(np.abs(line[indices[-1] :] - point).sum(1).argmin()))
    return indices
