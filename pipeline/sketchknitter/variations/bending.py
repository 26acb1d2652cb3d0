"""Random smooth deformations, which change a drawing's proportions and keep its parts connected."""

import numpy as np

from sketchknitter.geometry import rotate_points
from sketchknitter.sketch import Sketch

# Maximum magnitudes at an `amount` of 1, for a drawing whose longest side is 1.
_MAX_ASPECT_CHANGE = 0.09  # the logarithm of the scale along one axis, which is inverted along the other
_MAX_TAPER = 0.22  # the change of width per unit of height
_MAX_SHEAR = 0.07
_MAX_ROTATION = 0.08  # radians
_MAX_WAVE_SLOPE = 0.07  # of each wave. Their sum is below 1, so that the deformation does not fold
_WAVE_COUNT = 6
_WAVE_NUMBERS = 3.0, 9.0  # the range, in radians per side


def bend_sketch(sketch: Sketch, amount: float, rng: np.random.Generator) -> Sketch:
    """Return `sketch` with other proportions and a smooth warp, and with the same centre and longest side."""
    centre, side = sketch.compute_bounds()
    points = (sketch.points - centre) / side
    aspect_change, taper, shear, rotation = amount * rng.uniform(-1, 1, 4)
    points = points * np.exp(_MAX_ASPECT_CHANGE * aspect_change * np.array([1, -1]))
    points[:, 0] += (_MAX_TAPER * taper * points[:, 0] + _MAX_SHEAR * shear) * points[:, 1]
    points += amount * _draw_waves(points, rng)
    bent = sketch.with_points(rotate_points(points, _MAX_ROTATION * rotation)).fit_to_side(side)
    return bent.with_points(bent.points + centre)


def _draw_waves(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return displacements (points, 2): a sum of plane waves with random directions, phases and amplitudes."""
    wave_numbers = rng.uniform(*_WAVE_NUMBERS, _WAVE_COUNT)
    angles, phases = rng.uniform(0, 2 * np.pi, (2, _WAVE_COUNT))
    wave_vectors: np.ndarray = wave_numbers * np.stack([np.cos(angles), np.sin(angles)])  # (2, waves)
    amplitudes: np.ndarray = rng.uniform(-_MAX_WAVE_SLOPE, _MAX_WAVE_SLOPE, (_WAVE_COUNT, 2)) / wave_numbers[:, None]
    return np.sin(points @ wave_vectors + phases) @ amplitudes
