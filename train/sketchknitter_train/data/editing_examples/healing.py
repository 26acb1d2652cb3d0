"""Healing examples: a drawing with missing ink as the guide, and the missing ink as the target."""

import numpy as np

from sketchknitter import Sketch
from sketchknitter.codec import ENCODED_SIDE, SketchCodec
from sketchknitter.editing import guides
from sketchknitter_train.data import corruptions

_MIN_REMAINING_SIDE = 0.4  # as a fraction of the original's side; below it, the original's frame cannot be inferred
_PEN_DOWN, _PEN_UP = -1, 1  # in the pen's column


def build_healing_example(sketch: Sketch, codec: SketchCodec, rng: np.random.Generator) -> np.ndarray | None:
    """Return rows (length, 7), with guide and target both normalized by the bounds of the remaining ink."""
    variant, order = rng.random(2)
    if order < 0.12:  # shuffled before the damage, so that the pieces of a stroke still follow each other
        sketch, _ = corruptions.shuffle_strokes(sketch, rng)
    damaged = _damage_sketch(sketch, variant, rng)
    remaining = damaged.to_sketch()
    source = damaged.kept.nonzero()[0]  # the index in the original of each remaining point
    centre, side = remaining.compute_bounds()
    too_long = guides.count_healing_rows(len(source), int(remaining.lifts.sum())) > guides.MAX_GUIDE_LENGTH
    if too_long or side < _MIN_REMAINING_SIDE * sketch.compute_bounds()[1]:
        return None
    if order > 0.55:
        remaining, permutation = corruptions.shuffle_strokes(remaining, rng)
        source = source[permutation]
    original = damaged.original.with_points((damaged.original.points - centre) * (ENCODED_SIDE / side))
    layout = guides.build_healing_layout(remaining.with_points(original.points[source]), codec)
    ends = source[remaining.get_end_indices()]
    return np.concatenate([build_healed_rows(layout, original, damaged.kept, ends), layout.guide], 1)


def _damage_sketch(sketch: Sketch, variant: float, rng: np.random.Generator) -> corruptions.DamagedSketch:
    """As `variant` rises from 0 to 1: erase at joints, erase anywhere, drop points, or leave `sketch` intact."""
    if variant < 0.13 and len(joints := corruptions.find_joints(sketch)):
        centres = rng.permutation(joints)[: rng.integers(1, 7)]
        return corruptions.erase_ink(sketch, 0.4, rng, radius=0.04 * 4 ** rng.random(), centres=centres)
    if variant < 0.39:
        return corruptions.erase_random_ink(sketch, rng)
    fraction = 0 if variant > 0.87 else rng.uniform(0.03, 0.4)
    return corruptions.drop_points(sketch, fraction, rng, dots=rng.random() < 0.5)


def build_healed_rows(layout: guides.HealingLayout, original: Sketch, kept: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return the target rows (length, 3). `ends` (strokes, 2) indexes the remaining strokes' ends in `original`.

    Each end draws half of a gap, or all that is missing from the end of a stroke. Unused rows lift the pen.
    """
    rows = layout.guide[:, :3].copy()
    is_given = layout.guide[:, 3] > 0
    rows[~is_given, 2] = _PEN_UP
    _fill_arms(rows, layout.extensions, original, kept, ends)
    _fill_lost_strokes(rows[layout.first_spare_row :], original, kept)
    return rows


def _fill_arms(rows: np.ndarray, arms: np.ndarray, original: Sketch, kept: np.ndarray, ends: np.ndarray) -> None:
    """Fill in `rows` at the indices `arms`, which are the free rows at both ends of each stroke."""
    reversed_stroke = ends[:, 1:] < ends[:, :1]
    outwards = np.where(reversed_stroke, [1, -1], [-1, 1])  # from each end, along the points of `original`
    reach = _compute_reach(original, kept, ends, outwards)
    positions = ends[..., None] + outwards[..., None] * _compute_arm_offsets(reach)
    for axis in (0, 1):
        rows[arms, axis] = np.interp(positions, np.arange(len(kept)), original.points[:, axis])

    before, after = arms[:, 0], arms[:, 1]
    rows[before[reach[:, 0] > 0], 2] = _PEN_DOWN
    rows[after[reach[:, 1] > 0] - 1, 2] = _PEN_DOWN  # starting at the stroke's last point
    tips = ends + outwards * reach
    meets_next = tips[:-1, 1] == tips[1:, 0]
    rows[after[:-1, -1][meets_next], 2] = _PEN_DOWN


def _compute_reach(original: Sketch, kept: np.ndarray, ends: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """Return how many points of `original` each of `ends` (strokes, 2) must draw."""
    kept_indices = np.concatenate([[-1], kept.nonzero()[0], [len(kept)]])
    next_kept = kept_indices[kept_indices.searchsorted(ends) + outwards]
    gap = np.abs(next_kept - ends)
    firsts, lasts = original.get_stroke_ends()
    stroke = lasts.searchsorted(ends)
    stroke_remainder = np.where(outwards > 0, lasts[stroke] - ends, ends - firsts[stroke])
    return np.where(gap > stroke_remainder, stroke_remainder, gap / 2)


def _compute_arm_offsets(reach: np.ndarray) -> np.ndarray:
    """Return each arm row's offset in points (strokes, 2, REACH): even, but snapped to points to keep corners."""
    spacing = reach[..., None] / guides.EXTENSION_ROWS
    even = spacing * np.arange(1, guides.EXTENSION_ROWS + 1)
    on_point = np.abs(even.round() - even + 1e-6) <= spacing / 2
    on_point[..., -1] = False  # the tip stays where the other arm meets it
    return np.where(on_point, even.round(), even)


def _fill_lost_strokes(spare: np.ndarray, original: Sketch, kept: np.ndarray) -> None:
    """Fill the rows `spare` with the entirely missing strokes that fit. Dots are not restored."""
    firsts, lasts = original.get_stroke_ends()
    lost = (lasts > firsts) & ~np.logical_or.reduceat(kept, firsts)
    for first, last in zip(firsts[lost].tolist(), lasts[lost].tolist(), strict=True):
        points = original.points[first : last + 1]
        if len(points) <= len(spare):
            spare[: len(points), :2] = points
            spare[: len(points) - 1, 2] = _PEN_DOWN
            spare = spare[len(points) :]
