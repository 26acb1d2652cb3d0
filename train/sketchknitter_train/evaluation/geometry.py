"""The Geometry Score (Khrulkov and Oseledets, 2018), which compares the numbers of holes in two point sets."""

from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from sketchknitter_train.evaluation.metrics import Estimate

_LANDMARK_COUNT = 32
_WITNESS_COUNT = 500
_MAX_HOLES = 100
_RESAMPLE_COUNT = 200


def load_gudhi() -> ModuleType:
    try:
        import gudhi
    except ImportError:
        raise OSError(
            'the Geometry Score needs gudhi, which has no build for Python 3.15: run `pip install ".[geometry]"` '
            "on Python 3.14, or pass --quick to leave the score out"
        ) from None
    return gudhi


def compute_living_times(points: Tensor, draws: int) -> np.ndarray:
    """Return the (draws, _MAX_HOLES) fraction of scales with each hole count in the witness complex of `points`."""
    rng = np.random.default_rng(0)
    times = np.zeros((draws, _MAX_HOLES))
    for row in times:
        witnesses = points[rng.permutation(len(points))[:_WITNESS_COUNT].tolist()]
        births, deaths, max_scale = _compute_persistence(witnesses)
        scales = np.unique([0, *births, *deaths, max_scale])  # the hole count is constant between consecutive scales
        starts = scales[:-1, None]
        hole_counts = ((births <= starts) & (starts < deaths)).sum(1)
        np.add.at(row, np.minimum(hole_counts, _MAX_HOLES - 1), np.diff(scales) / max_scale)
    return times


def _compute_persistence(witnesses: Tensor) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the (holes,) birth and death scales, and the maximum scale. The first witnesses are the landmarks."""
    distances, landmarks = torch.cdist(witnesses, witnesses[:_LANDMARK_COUNT]).double().sort(1)
    max_scale = distances.max().item() * 5000 / len(witnesses) / 128  # fewer witnesses need a wider range
    rows = zip(landmarks.tolist(), distances.tolist(), strict=True)
    nearest_landmarks = [list(zip(*row, strict=True)) for row in rows]
    witness_complex = load_gudhi().WitnessComplex(nearest_landmarks)
    tree = witness_complex.create_simplex_tree(max_alpha_square=max_scale, limit_dimension=2)
    tree.compute_persistence(homology_coeff_field=2)
    intervals = tree.persistence_intervals_in_dimension(1).reshape(-1, 2)
    births, deaths = np.minimum(intervals, max_scale).T
    return births, deaths, max_scale


def estimate_geometry_score(a: np.ndarray, b: np.ndarray) -> Estimate:
    """Return 1,000 times the squared distance between mean living times `a` and `b`, with its error over draws."""
    rng = np.random.default_rng(0)
    score = np.square(a.mean(0) - b.mean(0)).sum()
    resampled_scores = np.square(_bootstrap_means(a, rng) - _bootstrap_means(b, rng)).sum(1)
    return Estimate(1000 * float(score), 1000 * float(resampled_scores.std()))


def _bootstrap_means(times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    resamples = rng.integers(len(times), size=(_RESAMPLE_COUNT, len(times)))
    return times[resamples].mean(1)
