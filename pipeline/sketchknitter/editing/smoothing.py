"""Removal of tremor and wobble from lines, by penalized least squares over the whole drawing at once."""

from typing import NamedTuple

import numpy as np
import scipy

from sketchknitter.editing.config import LINES, REFINE
from sketchknitter.geometry import (
    compute_arc_lengths,
    compute_stroke_indices,
    compute_stroke_lengths,
    interpolate_points,
    resample_strokes,
    to_complex,
)
from sketchknitter.sketch import Sketch

_MIN_SAMPLES = 16  # of each line
_MAX_SAMPLES = 120_000  # of a drawing, beyond the minimum
_CORNER_WINDOW = 5  # samples
_LEVELS = (1 / 8, 1 / 4, 1 / 2, 1)  # of the wavelength, which is lowered around a feature until that is kept
_THIRD_DIFFERENCE = (-1, 3, -3, 1)


class _Samples(NamedTuple):
    """Evenly spaced `points` (samples, 2) of all lines, in which each loop overlaps itself at both ends."""

    points: np.ndarray
    line_indices: np.ndarray
    is_overlap: np.ndarray
    spacings: np.ndarray


def smooth_strokes(lines: Sketch, strength: float) -> Sketch:
    """Return `lines` with their points moved onto steadier curves, or `lines` itself if most of its ink is steady.

    Corners stay, as does any feature that is large compared with the drawing's own wobble.
    """
    smooth = _smooth_once(lines, strength)
    if smooth is lines:
        return lines
    # Noise from point to point inflates the arc length, which shortens the wavelengths. A second pass has true ones.
    is_inflated = compute_stroke_lengths(lines).sum() > 1.15 * compute_stroke_lengths(smooth).sum()
    return _smooth_once(smooth, strength) if is_inflated else smooth


def _smooth_once(lines: Sketch, strength: float) -> Sketch:
    _, side = lines.compute_bounds()
    lengths = compute_stroke_lengths(lines).clip(1e-9 * side)
    spacing = max(REFINE.spacing * side, lengths.sum() / _MAX_SAMPLES)
    counts = (lengths / spacing).astype(int).clip(_MIN_SAMPLES) + 1
    samples = _sample_lines(lines, counts, lengths / (counts - 1))
    # A wavelength under half of a loop's length leaves a circle its size. A straight line needs no such limit.
    chords = abs(np.diff(to_complex(lines.points[lines.get_end_indices()])))[:, 0]
    limits = lengths / 2.2 + 2 * chords * (chords / lengths) ** 4
    wavelengths = np.minimum(REFINE.wavelength * strength**0.75 * side, limits)[samples.line_indices]
    is_corner = _find_corners(samples, spacing, wavelengths)
    fits = [_fit_curves(samples, is_corner, level * wavelengths) for level in _LEVELS]
    deviations = np.linalg.norm(np.stack(fits) - samples.points, axis=-1)

    is_long = samples.spacings > spacing / 2
    noise = np.quantile(deviations[-1, is_long] if is_long.any() else deviations[-1], 0.75)
    tolerance = min(REFINE.noise_multiple * noise, 0.7 * REFINE.max_offset * strength * side)
    is_kept = scipy.ndimage.maximum_filter1d(deviations, 2 * _CORNER_WINDOW + 1) <= tolerance
    halvings = (len(_LEVELS) - is_kept.cumprod(0).sum(0)).astype(float)
    smooth = _fit_curves(samples, is_corner, wavelengths * 0.5 ** scipy.ndimage.uniform_filter1d(halvings, 7))

    before, after = (_sum_turns(points, samples) for points in (samples.points, smooth))
    is_shaky = before - after > REFINE.min_turning_drop * np.maximum(before, np.pi / 2)
    if lengths[is_shaky].sum() < lengths.sum() / 3:
        return lines
    return lines.with_points(_map_to_input(lines, smooth[~samples.is_overlap], counts, lengths))


def _sample_lines(lines: Sketch, counts: np.ndarray, spacings: np.ndarray) -> _Samples:
    firsts, lasts = lines.get_stroke_ends()
    gaps = np.hypot(*(lines.points[firsts] - lines.points[lasts]).T)
    is_loop = gaps < np.minimum(LINES.join_distance * lines.compute_bounds()[1], spacings)
    margins = is_loop * (counts // 2)
    padded = counts + 2 * margins
    line_indices = np.arange(len(counts)).repeat(padded)
    steps = np.arange(padded.sum()) - (padded.cumsum() - padded + margins)[line_indices]
    is_overlap = (steps < 0) | (steps >= counts[line_indices])
    steps = np.where(is_overlap, steps % (counts[line_indices] - 1), steps)
    points = resample_strokes(lines, counts)[(counts.cumsum() - counts)[line_indices] + steps]
    return _Samples(points, line_indices, is_overlap, spacings[line_indices])


def _fit_curves(samples: _Samples, is_corner: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """Return the points with waves shorter than `wavelengths` (samples,) removed: Whittaker's smoother of order 3."""
    is_inside = samples.line_indices[3:] == samples.line_indices[:-3]
    weights = (wavelengths / (2 * np.pi * samples.spacings))[1:-2] ** 6
    weights *= is_inside & ~is_corner[1:-2] & ~is_corner[2:-1]
    bands = np.zeros((4, len(samples.points)))
    bands[0] = 1
    for row, column in zip(*np.tril_indices(4), strict=True):
        bands[row - column, column : column + len(weights)] += (
            _THIRD_DIFFERENCE[row] * _THIRD_DIFFERENCE[column] * weights
        )
    return scipy.linalg.solveh_banded(bands, samples.points, lower=True, check_finite=False)


def _find_corners(samples: _Samples, spacing: float, wavelengths: np.ndarray) -> np.ndarray:
    """Return a mask (samples,) of the points where a line turns sharply, and does not turn back as a wobble does."""
    points, lines = to_complex(samples.points), samples.line_indices
    indices, firsts, stops = np.arange(len(points)), lines.searchsorted(lines), lines.searchsorted(lines, "right")

    def compute_turns(span: int) -> np.ndarray:
        before, after = points[np.maximum(indices - span, firsts)], points[np.minimum(indices + span, stops - 1)]
        return np.angle((after - points) * (points - before).conj())

    near, far, farthest = (compute_turns(multiple * _CORNER_WINDOW) for multiple in (1, 2, 3))
    sharpness = abs(near)
    is_peak = sharpness >= scipy.ndimage.maximum_filter1d(sharpness, 2 * _CORNER_WINDOW - 1)
    deviations = np.hypot(*(_fit_curves(samples, np.zeros_like(is_peak), wavelengths) - samples.points).T)
    is_lasting = np.minimum(far * np.sign(near), farthest * np.sign(near)) > REFINE.corner_turn
    is_lasting |= deviations > REFINE.noise_multiple * np.quantile(deviations, 0.75)
    is_round = abs(far) > 1.55 * sharpness  # a round bend turns twice as far over twice the length
    is_inner = np.minimum(indices - firsts, stops - 1 - indices) > _CORNER_WINDOW // 2
    min_turns = REFINE.corner_turn * np.where(samples.spacings < 0.9 * spacing, 1.5, 1)  # in a short line
    return is_peak & is_lasting & is_inner & ~is_round & (sharpness > min_turns + np.median(sharpness))


def _sum_turns(points: np.ndarray, samples: _Samples) -> np.ndarray:
    """Return the total absolute turning angle (lines,) of `points`, which correspond to `samples`."""
    steps = np.diff(to_complex(points))
    turns = abs(np.angle(steps[1:] * steps[:-1].conj()))
    is_counted = (samples.line_indices[2:] == samples.line_indices[:-2]) & ~samples.is_overlap[1:-1]
    return np.bincount(samples.line_indices[1:-1], turns * is_counted)


def _map_to_input(lines: Sketch, smooth: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the point on `smooth`, which has `counts` points per line, at each input point's fraction of its line."""
    arc, line_indices = compute_arc_lengths(lines.points), compute_stroke_indices(lines)
    fractions = (arc - arc[lines.get_stroke_ends()[0]][line_indices]) / lengths[line_indices]
    queries = (counts.cumsum() - counts)[line_indices] + fractions.clip(0, 1) * (counts - 1)[line_indices]
    return interpolate_points(queries, np.arange(len(smooth)), smooth)
