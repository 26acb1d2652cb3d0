"""Metrics computed from features, each with its standard error."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_K = 3  # nearest neighbours
_CHUNK_SIZE = 2048


class Estimate(NamedTuple):
    value: float
    error: float


type Metrics = dict[str, Estimate | None]  # by name


def estimate_mean(values: Tensor) -> Estimate:
    values = values.double()
    error = (values.var(correction=0) / len(values)).sqrt()
    return Estimate(values.mean().item(), error.item())


def estimate_ratio(numerator: Estimate, denominator: Estimate) -> Estimate | None:
    """Return the ratio of two independent estimates, or `None` if `denominator` is zero."""
    if not denominator.value:
        return None
    value = numerator.value / denominator.value
    return Estimate(value, float(np.hypot(numerator.error, value * denominator.error)) / denominator.value)


def estimate_paired_ratio(numerator: Tensor, denominator: Tensor) -> Estimate | None:
    """Return the ratio of the means of two paired (items,) tensors, or `None` if the mean of `denominator` is zero."""
    divisor = estimate_mean(denominator).value
    if not divisor:
        return None
    value = estimate_mean(numerator).value / divisor
    residuals = numerator.double() - value * denominator.double()
    return Estimate(value, estimate_mean(residuals).error / divisor)


def estimate_frechet_distance(a: Tensor, b: Tensor, labels: Tensor) -> Estimate:
    """Return the Fréchet distance between Gaussians fitted to (count, features) `a` and `b` (Heusel et al., 2017).

    Row i of both sets has category `labels[i]`. The error is the infinitesimal jackknife's, within categories.
    The distance depends on the count, so the two sets must have the same size.
    """
    if a.shape != b.shape:
        raise ValueError(f"a and b must have the same shape, got {tuple(a.shape)} and {tuple(b.shape)}")
    count = len(a)
    a, b = a.double(), b.double()
    mean_shift = a.mean(0) - b.mean(0)
    a, b = a - a.mean(0), b - b.mean(0)
    # The trace of the root of the covariances' product is the sum of the singular values of a @ b.T.
    qa, ra = torch.linalg.qr(a)
    qb, rb = torch.linalg.qr(b)
    u, singular, vh = torch.linalg.svd(ra @ rb.T)
    traces = (a.square().sum() + b.square().sum() - 2 * singular.sum()) / (count - 1)
    value = mean_shift.square().sum() + traces

    variance = 0.0
    for rows, basis, signed_shift in ((a, qa @ u, mean_shift), (b, qb @ vh.T, -mean_shift)):
        influence = 2 * rows @ signed_shift + rows.square().sum(1) - basis.square() @ singular
        category_means = labels.bincount(influence) / labels.bincount()
        variance += (influence - category_means[labels]).square().sum().item() / count**2
    return Estimate(max(value.item(), 0.0), variance**0.5)


def estimate_coverage(points: Tensor, manifold: Tensor) -> Estimate:
    """Return the fraction of `points` in the third-neighbour ball of any `manifold` row (Kynkäänniemi et al., 2019).

    Both have shape (count, features). This is the precision if `manifold` is real, and the recall if `points` is.
    """
    # Each row of the manifold is its own nearest neighbour.
    radii = torch.cat([torch.cdist(rows, manifold).kthvalue(_K + 1).values for rows in manifold.split(_CHUNK_SIZE)])
    covered = [(torch.cdist(rows, manifold) <= radii).any(1) for rows in points.split(_CHUNK_SIZE)]
    return estimate_mean(torch.cat(covered))


def compute_spread(features: Tensor, real_features: Tensor, labels: Tensor) -> Estimate | None:
    """Return the mean distance between two rows with one label, divided by that of the real drawings.

    The error treats the two sets as independent. It is None if no label has two rows.
    """
    groups = [labels == label for label in labels.unique() if (labels == label).sum() > 1]
    if not groups:
        return None

    def estimate_distance(rows: Tensor) -> Estimate:
        row_means = [torch.cdist(rows[group], rows[group]).sum(1) / (group.sum() - 1) for group in groups]
        deviations = torch.cat([values - values.mean() for values in row_means])
        error = 2 * estimate_mean(deviations).error  # each row occurs on both sides of the pairs
        return Estimate(estimate_mean(torch.cat(row_means)).value, error)

    return estimate_ratio(estimate_distance(features), estimate_distance(real_features))


def estimate_near_copy_fraction(sample_distances: Tensor, test_distances: Tensor) -> Estimate:
    """Return the fraction of samples that are nearer to a training drawing than 99% of test drawings are."""
    return estimate_mean(sample_distances < test_distances.quantile(0.01))
