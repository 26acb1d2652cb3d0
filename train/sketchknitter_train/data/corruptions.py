"""Sketch corruptions for training and evaluation. Sizes are fractions of the sketch's longest side."""

from typing import NamedTuple

import numpy as np

from sketchknitter import Sketch
from sketchknitter.codec import ENCODED_SIDE, OFFSET_SCALE, to_rows
from sketchknitter.geometry import compute_stroke_indices, densify_sketch, is_dot, to_complex

_ERASER_RESOLUTION = 0.02
_ERASER_DISC_COUNT = 16
_JOINT_DISTANCE = 0.04  # the maximum distance from a stroke end to the ink that it touches


class DamagedSketch(NamedTuple):
    """A sketch with two masks (points,): the points that are `kept`, and those whose next segment is `missing`."""

    original: Sketch
    kept: np.ndarray
    missing: np.ndarray

    def to_sketch(self) -> Sketch:
        lifts = self.original.lifts | self.missing
        return Sketch.from_points(self.original.points[self.kept], lifts[self.kept], self.original.category)


def drop_points(sketch: Sketch, fraction: float, rng: np.random.Generator, dots: bool = True) -> DamagedSketch:
    """Drop each point, and the segments that touch it, with probability `fraction`.

    A point that loses all its segments remains as a dot if `dots` is true. At least one point is kept.
    """
    kept = rng.random(len(sketch.points)) >= fraction
    missing = ~sketch.lifts
    missing[:-1] &= ~(kept[:-1] & kept[1:])
    if not dots:
        kept &= _find_inked_points(sketch.lifts, missing)
    if not kept.any():
        kept[0] = True
    return DamagedSketch(sketch, kept, missing)


def erase_ink(
    sketch: Sketch, fraction: float, rng: np.random.Generator, radius: float = 0.1, centres: np.ndarray | None = None
) -> DamagedSketch:
    """Erase discs of `radius` until `fraction` of the ink is removed, shrinking the last disc to fit.

    The discs are at `centres` (discs, 2), or by default at random positions on the ink.
    """
    _, side = sketch.compute_bounds()
    fine, source = densify_sketch(sketch, _ERASER_RESOLUTION * side)
    missing = _find_erased_segments(fine, fraction, rng, radius * side, centres)

    # Keep only the sketch's original points and the subdivided points at the edges of a hole.
    required = np.zeros(len(fine.points), dtype=bool)
    required[source.searchsorted(np.arange(len(sketch.points)))] = True
    required[1:] |= missing[1:] != missing[:-1]
    original = Sketch.from_points(fine.points[required], fine.lifts[required], sketch.category)
    return DamagedSketch(original, _find_inked_points(original.lifts, missing[required]), missing[required])


def erase_random_ink(sketch: Sketch, rng: np.random.Generator) -> DamagedSketch:
    """Erase a random fraction of the ink, up to 45%, with discs of a random radius."""
    return erase_ink(sketch, rng.uniform(0.03, 0.45), rng, radius=0.04 * 6 ** rng.random())


def _find_erased_segments(
    sketch: Sketch, fraction: float, rng: np.random.Generator, radius: float, centres: np.ndarray | None
) -> np.ndarray:
    """Return a mask (points,) of the points whose next segment is erased."""
    erased = np.zeros(len(sketch.points), dtype=bool)
    starts = (~sketch.lifts).nonzero()[0]
    if not len(starts):
        return erased
    points = to_complex(sketch.points)
    start_points: np.ndarray = points[starts]
    end_points: np.ndarray = points[starts + 1]
    lengths, midpoints = abs(end_points - start_points), (end_points + start_points) / 2
    discs = midpoints[rng.integers(len(starts), size=_ERASER_DISC_COUNT)] if centres is None else to_complex(centres)

    # The discs are erased in order, each growing from its centre. Disc n reaches its full radius at time n + 1.
    distance = np.abs(midpoints - discs[:, None]) / radius  # (discs, segments)
    disc_index = np.arange(len(discs))[:, None]
    reached_at = np.where(distance < 1, distance + disc_index, np.inf).min(0)
    order = reached_at.argsort()
    within_fraction = lengths[order].cumsum() < fraction * lengths.sum()
    erased[starts[order]] = within_fraction & (reached_at[order] < np.inf)
    return erased


def find_joints(sketch: Sketch) -> np.ndarray:
    """Return the stroke ends (count, 2) that touch another stroke or their own stroke's other end."""
    max_distance = _JOINT_DISTANCE * sketch.compute_bounds()[1]
    fine, _ = densify_sketch(sketch, max_distance)
    ends = sketch.points[sketch.get_end_indices()]  # (strokes, 2, 2)
    end_points = to_complex(ends)
    near = np.abs(end_points[..., None] - to_complex(fine.points)) < max_distance  # (strokes, 2, fine points)
    is_other_stroke = compute_stroke_indices(fine) != np.arange(len(ends))[:, None, None]
    touching = (near & is_other_stroke).any(2)
    end_gaps: np.ndarray = np.diff(end_points)
    closed: np.ndarray = abs(end_gaps) < max_distance
    return ends[touching | closed]


def split_by_line(sketch: Sketch, direction: np.ndarray, fraction: float) -> tuple[Sketch, Sketch]:
    """Return the ink within the first `fraction` of the extent along `direction` (2,), and the remaining ink."""
    projection = sketch.points @ direction
    distance = projection - projection.min() - fraction * np.ptp(projection)  # signed, from the line to each point

    # Each segment that crosses the line gains a point on it.
    starts = np.flatnonzero((distance[:-1] * distance[1:] < 0) & ~sketch.lifts[:-1])
    weight = (distance[starts] / (distance[starts] - distance[starts + 1]))[:, None]
    crossings = sketch.points[starts] * (1 - weight) + sketch.points[starts + 1] * weight
    points = np.insert(sketch.points, starts + 1, crossings, 0)
    lifts = np.insert(sketch.lifts, starts + 1, False)
    distance = np.insert(distance, starts + 1, 0)

    original = Sketch.from_points(points, lifts, sketch.category)
    is_beyond = distance + np.roll(distance, -1) * ~lifts > 0  # of each segment, or each dot
    return _remove_segments(original, is_beyond), _remove_segments(original, ~is_beyond)


def _remove_segments(sketch: Sketch, removed: np.ndarray) -> Sketch:
    """Return `sketch` without the dots, and the segments that start, at the points in the mask `removed`."""
    kept = _find_inked_points(sketch.lifts, removed & ~sketch.lifts) & ~(is_dot(sketch) & removed)
    return DamagedSketch(sketch, kept, removed).to_sketch()


def _find_inked_points(lifts: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Return a mask (points,) of the original dots and the points that touch a segment that is not `missing`."""
    starts_segment = ~(lifts | missing)
    ends_segment = np.concatenate([[False], starts_segment[:-1]])
    starts_stroke = np.concatenate([[True], lifts[:-1]])
    return starts_segment | ends_segment | (starts_stroke & lifts)


def simulate_mouse_input(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    """Return `sketch` as a mouse reports it on a canvas of about 500 pixels: integer pixels, about 3 apart."""
    pixel = sketch.compute_bounds()[1] / rng.uniform(400, 600)
    fine, _ = densify_sketch(sketch, 3 * pixel)
    return fine.with_points((fine.points / pixel).round() * pixel)


def shuffle_strokes(sketch: Sketch, rng: np.random.Generator) -> tuple[Sketch, np.ndarray]:
    """Return `sketch` with random stroke order and directions, and each point's original index (points,)."""
    firsts, lasts = rng.permutation(sketch.get_end_indices()).T
    backwards = rng.random(len(firsts)) < 0.5
    sizes = lasts - firsts + 1
    stroke = np.arange(len(sizes)).repeat(sizes)
    position = np.arange(len(stroke)) - (sizes.cumsum() - sizes)[stroke]  # of each new point, within its stroke
    source = np.where(backwards[stroke], lasts[stroke] - position, firsts[stroke] + position)
    lifts = position == sizes[stroke] - 1
    return Sketch.from_points(sketch.points[source], lifts, sketch.category), source


def jitter_points(sketch: Sketch, sigma: float, rng: np.random.Generator) -> Sketch:
    """Return `sketch` with Gaussian noise of standard deviation `sigma` added to each point."""
    return sketch.with_points(sketch.points + rng.normal(0, sigma * sketch.compute_bounds()[1], sketch.points.shape))


def warp_strokes(sketch: Sketch, size: float, rng: np.random.Generator) -> Sketch:
    """Return `sketch` displaced by smooth waves and by a random shift of each stroke, both scaled by `size`."""
    _, side = sketch.compute_bounds()
    frequencies = rng.normal(0, 5 / side, (2, 4))
    phases = rng.uniform(0, 2 * np.pi, 4)
    amplitudes = rng.normal(0, 0.6, (4, 2))
    stroke_shifts = rng.normal(0, 0.5, (sketch.lifts.sum(), 2))
    displacement = np.sin(sketch.points @ frequencies + phases) @ amplitudes
    shifts = displacement + stroke_shifts[compute_stroke_indices(sketch)]
    return sketch.with_points(sketch.points + shifts * size * side)


def deform_offsets(sketch: Sketch, level: float, rng: np.random.Generator) -> Sketch:
    """Return `sketch` after the paper's forward process on its pen offsets, for a fraction `level` of timesteps."""
    signal = np.exp(-0.1 * level - 9.95 * level**2)  # the product of its alphas, as an integral
    offsets = np.diff(sketch.points, axis=0, prepend=sketch.points[:1])
    noise = rng.normal(0, sketch.compute_bounds()[1] / ENCODED_SIDE / OFFSET_SCALE, offsets.shape)
    points = (signal**0.5 * offsets + (1 - signal) ** 0.5 * noise).cumsum(0)
    return sketch.with_points(points - points.mean(0) + sketch.points.mean(0))


def add_diffusion_noise(sketch: Sketch, log_snr: float, rng: np.random.Generator) -> Sketch:
    """Return `sketch` with diffusion noise at `log_snr`, which moves points and flips pen states."""
    rows = to_rows(sketch.fit_to_side(ENCODED_SIDE))
    rows += rng.standard_normal(rows.shape) * np.exp(-log_snr / 2)
    return Sketch.from_points(rows[:, :2], np.append(rows[:-1, 2] > 0, True), sketch.category)


def shuffle_offsets(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    """Return a random walk made of the pen offsets of `sketch` in a random order."""
    movements = rng.permutation(sketch.to_stroke3()[:, :2])
    return Sketch.from_points(movements.cumsum(0), sketch.lifts)
