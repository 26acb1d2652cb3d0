"""Refinement examples: a distorted drawing as the guide, and the original as the target, point for point."""

import numpy as np

from sketchknitter import Sketch
from sketchknitter.codec import ENCODED_SIDE, SketchCodec, to_rows
from sketchknitter.editing import guides
from sketchknitter.geometry import subdivide_rows
from sketchknitter_train.data import corruptions


def build_refinement_example(sketch: Sketch, codec: SketchCodec, rng: np.random.Generator) -> np.ndarray:
    """Return rows (length, 7), with guide and target each normalized by its own bounds."""
    sketch = sketch.fit_to_side(ENCODED_SIDE)
    variant = rng.random()
    if rng.random() < 0.25:
        sketch, _ = corruptions.shuffle_strokes(sketch, rng)
    if variant < 0.2:  # subdivide, so that the jitter also adds corners along straight lines
        point_count = int(len(sketch.points) * rng.uniform(1, 2.5))
        rows = subdivide_rows(to_rows(sketch), min(codec.max_length, point_count))
        sketch = Sketch.from_points(rows[:, :2].copy(), rows[:, 2] > 0)
    distorted = _distort_sketch(sketch, variant, rng).fit_to_side(ENCODED_SIDE)

    # The target's points are appended as extra columns, so that both are subdivided identically.
    combined = guides.build_refining_guide(np.concatenate([to_rows(distorted), sketch.points], 1), codec)
    guide, target_points = combined[:, :4], combined[:, 4:]
    return np.concatenate([target_points, guide[:, 2:3], guide], 1)  # the target shares the guide's pen column


def _distort_sketch(sketch: Sketch, variant: float, rng: np.random.Generator) -> Sketch:
    """As `variant` rises from 0 to 1: apply increasing jitter, a warp, or the paper's deformation."""
    if variant < 0.2:
        return corruptions.jitter_points(sketch, rng.uniform(0.003, 0.03), rng)
    if variant < 0.62:
        return corruptions.jitter_points(sketch, rng.uniform(0.005, 0.07), rng)
    if variant < 0.76:
        return corruptions.jitter_points(sketch, 0.07 * 6 ** rng.random(), rng)
    if variant < 0.88:
        warped = corruptions.warp_strokes(sketch, rng.uniform(0.01, 0.06), rng)
        return corruptions.jitter_points(warped, 0.03 * rng.random() ** 2, rng)
    return corruptions.deform_offsets(sketch, 0.55 * rng.random() ** 1.5, rng)
