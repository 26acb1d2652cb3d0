"""Morphing: interpolate between matched lines of two sketches, and refine the frames with the U-Net."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from sketchknitter.editing.category import get_label, get_sketch_category, infer_labels
from sketchknitter.editing.heal import Healing
from sketchknitter.editing.matching import match_lines
from sketchknitter.editing.prepare import Edit
from sketchknitter.editing.refine import Refining
from sketchknitter.editing.trained import edit_with_guides
from sketchknitter.outputs import SketchPipelineOutput
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.plan import SamplingPlan, Settings
from sketchknitter.sampling.streams import Generators, Seed, draw_seeds, iter_batches
from sketchknitter.sketch import Sketch

_KEY_FRAMES = np.array([0.2, 0.4, 0.6, 0.8])  # the interpolation fractions at which the U-Net runs
_MAX_REFINED_POINTS = 8000  # the U-Net sees too little of a larger frame to improve it


class _FrameRefining(Refining):
    """Refines an interpolated frame, in which every point follows the U-Net's prediction."""

    is_drafted = False
    max_offset = 1.0
    input_lines = cached_property(lambda self: self.lines)

    def get_point_weight(self, damage: float) -> float:
        return 1.0


def run_morph(
    components: Components,
    ends: Sequence[Sketch],
    categories: Sequence[str | None],
    frames: int,
    generator: Generators,
    settings: Settings,
) -> SketchPipelineOutput:
    """Return `frames` sketches that start and finish with the two `ends`."""
    unet = components.unet
    plan = components.build_plan(settings, task=Refining.task, task_defaults=Refining.defaults)
    names = [name or get_sketch_category(unet, end) for end, name in zip(ends, categories, strict=True)]
    labels = [get_label(unet, name) for name in names]
    edits: list[Edit] = [
        Healing(end, unet.codec, is_unlearned=name is not None and label == unet.null_category)
        for end, name, label in zip(ends, names, labels, strict=True)
    ]
    edits, candidates = infer_labels(components, edits, labels)
    labels = [best for best, *_ in candidates]
    names = [name or unet.get_category_name(label) for name, label in zip(names, labels, strict=True)]

    first, last = match_lines(edits[0].lines, edits[1].lines)
    fractions = np.linspace(0, 1, frames)[1:-1]
    blends = _blend_points(first.points, last.points, fractions)
    steps = 0
    if unet.config.editing and len(fractions) and len(first.points) <= _MAX_REFINED_POINTS:
        offsets, steps = _refine_key_frames(components, first, last, labels, draw_seeds(generator, 1)[0], plan)
        blends += scipy.interpolate.CubicSpline([0, *_KEY_FRAMES, 1], offsets)(fractions)

    sketches = []
    for points, fraction in zip(blends, fractions, strict=True):
        start, stop = (edit.denormalize_points(points) for edit in edits)
        positions = (1 - fraction) * start + fraction * stop
        sketches.append(Sketch.from_points(positions, first.lifts, names[int(fraction > 0.5)]))
    sketches = [copy.copy(ends[0]), *sketches, copy.copy(ends[1])]
    for sketch in sketches:
        sketch.is_frame = True
    return SketchPipelineOutput(sketches, [0, *[steps] * len(fractions), 0])


def _blend_points(first: np.ndarray, last: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    return first + fractions[:, None, None] * (last - first)


def _refine_key_frames(
    components: Components, first: Sketch, last: Sketch, labels: Sequence[int], seed: Seed, plan: SamplingPlan
) -> tuple[np.ndarray, int]:
    """Return offsets (key frames + 2, points, 2), which are zero at both ends, and the denoising step count.

    Each key frame is refined under both `labels`, and the two results are interpolated by its fraction.
    """
    unet, blends = components.unet, _blend_points(first.points, last.points, _KEY_FRAMES)
    edits = [_FrameRefining(first.with_points(points), unet.codec) for points in blends] * 2
    ((_, streams),) = iter_batches([seed] * len(edits), unet.device)
    results, steps = edit_with_guides(components, edits, np.repeat(labels, len(blends)).tolist(), streams, plan)
    as_first, as_last = np.split(np.stack([result.points for result in results]), 2)
    offsets = as_first + _KEY_FRAMES[:, None, None] * (as_last - as_first) - blends
    offsets = _smooth_offsets(first, offsets) * np.sin(np.pi * _KEY_FRAMES)[:, None, None]
    return np.pad(offsets, ((1, 1), (0, 0), (0, 0))), max(steps)


def _smooth_offsets(sketch: Sketch, offsets: np.ndarray) -> np.ndarray:
    """Blur `offsets` (frames, points, 2) along each stroke of `sketch`, so that they add no sharp corners."""
    strokes = np.split(offsets, sketch.get_stroke_ends()[0][1:], axis=1)
    return np.concatenate([scipy.ndimage.gaussian_filter1d(stroke, 2, axis=1) for stroke in strokes], 1)
