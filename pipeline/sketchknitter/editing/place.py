"""Shared helpers for the last stage of an edit, which aligns the U-Net's output rows with the input."""

from collections.abc import Sequence

import numpy as np
import scipy
import torch
from numpy.typing import ArrayLike

from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.models.classifier import DrawingType, SketchClassifier
from sketchknitter.sketch import Sketch

SNAP_DISTANCE = 0.04 * ENCODED_SIDE  # a new stroke that ends this near to its target is snapped onto it
_MAX_PROB = 0.998  # higher confidence is as likely to come from a garbled sketch
_CERTAINTY_WEIGHT = 0.25  # separates a probability of 0.99 from 0.9
_QUALITY_WEIGHT = 5.0  # log-probability per point of predicted quality


def strokes_of(rows: np.ndarray) -> list[np.ndarray]:
    """Split `rows` (x, y, pen) at each pen lift, and return the strokes, each (points, 2)."""
    starts = np.flatnonzero(rows[:-1, 2] > 0) + 1
    return np.split(rows[:, :2], starts)


def alignment(points: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the least-squares (scale, shift) from `points` to `targets`, with a floor on the scale of a poor fit."""
    centred, centred_targets = points - points.mean(0), targets - targets.mean(0)
    spread, target_spread = np.linalg.norm(centred), np.linalg.norm(centred_targets)
    scale = 1.0
    if spread and target_spread:
        least_squares = (centred * centred_targets).sum() / spread**2
        scale = float(max(least_squares, 0.8 * target_spread / spread))
    return scale, targets.mean(0) - scale * points.mean(0)


def compute_warp(points: np.ndarray, anchors: np.ndarray, offsets: np.ndarray, sigma: float) -> np.ndarray:
    """Return the displacements (points, 2) of a smooth warp: the anchors' `offsets`, with Gaussian weights."""
    weights = scipy.spatial.distance.cdist(anchors, points, "sqeuclidean")  # (anchors, points)
    # A softmax, in place, because a dense drawing makes this array large.
    weights -= weights.min(0)
    weights /= -2 * sigma**2
    np.exp(weights, out=weights)
    return weights.T @ offsets / weights.sum(0)[:, None]


def score_sketches(classifier: SketchClassifier | None, sketches: Sequence[Sketch], category: str | None) -> np.ndarray:
    """Return a score (sketches,) for each sketch as a finished drawing of `category`, in units of log-probability.

    It uses the predicted quality or, for a classifier without a quality head, the probability of `category`.
    """
    if classifier is None:
        return np.zeros(len(sketches))
    inputs, column = classifier.compute_quality_inputs(sketches), classifier.find_column(category)
    finished_probs = classifier.predict_types(inputs.features)[:, DrawingType.FINISHED].numpy()
    scores = np.log(finished_probs.clip(0.05, 0.8))
    if column < 0:
        return scores
    if classifier.config.quality:
        quality, _ = classifier.quality_head(inputs, torch.full((len(sketches),), column, device=classifier.device))
        return scores + _QUALITY_WEIGHT * quality.detach().cpu().numpy()
    probs = inputs.logits.softmax(1)[:, column].cpu().numpy().clip(1e-4, _MAX_PROB)
    return scores + np.log(probs) - _CERTAINTY_WEIGHT * np.log1p(-probs)


def rank_sketches(
    classifier: SketchClassifier | None, sketches: list[Sketch], category: str | None, costs: ArrayLike = 0.0
) -> list[Sketch]:
    """Return `sketches` in decreasing order of their scores minus `costs`."""
    if len(sketches) < 2:
        return sketches
    scores: np.ndarray = score_sketches(classifier, sketches, category) - np.asarray(costs)
    return [sketches[index] for index in np.argsort(-scores, kind="stable")]
