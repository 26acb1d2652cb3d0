"""Fitting the classifier's quality head to scored drawings, by ridge regression."""

from collections.abc import Sequence
from itertools import batched

import torch
from torch import Tensor

from sketchknitter.categories import find_category_indices
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.quality import STATISTIC_COUNT
from sketchknitter_train.data.scored import ScoredDrawing

# Penalties on standardized regressors, selected by cross-validation.
_SHARED_PENALTY = 10_000
_CATEGORY_PENALTY = 2_500
_STATISTIC_SCALE = 10  # lowers the penalty on the few statistics
_BATCH_SIZE = 128
_FOLD_COUNT = 5


def fit_quality_head(
    classifier: SketchClassifier, rating_sets: Sequence[Sequence[ScoredDrawing]], reset: bool = False
) -> tuple[SketchClassifier, float]:
    """Return a copy of the classifier with a new head, and its cross-validated correlation within categories.

    Raters differ in severity, so scores are compared only within one category of one of the `rating_sets`.
    Unless `reset` is true, a head that the classifier has is the prior, so that it keeps what earlier scores taught it.
    """
    drawings = [drawing for rating_set in rating_sets for drawing in rating_set]
    category_count = len(classifier.config.categories)
    names = [drawing.category for drawing in drawings]
    columns = torch.tensor(find_category_indices(names, classifier.config.categories))
    set_indices = torch.arange(len(rating_sets)).repeat_interleave(torch.tensor([*map(len, rating_sets)]))
    groups = set_indices * category_count + columns
    scores = torch.tensor([drawing.score for drawing in drawings], dtype=torch.float64)
    if not _subtract_group_means(scores, groups).any():
        raise ValueError("fitting requires drawings of one category, in one file, with different scores")
    regressors = _compute_regressors(classifier, drawings, columns)

    # Only the categories in which some drawing is labelled as head-only get body weights.
    whole = torch.tensor([torch.nan if drawing.whole is None else drawing.whole for drawing in drawings]).double()
    body_categories = columns[whole == 0].unique()
    fitted = _copy_classifier(classifier, body_categories.tolist(), keep_head=classifier.config.quality and not reset)
    head = fitted.quality_head
    prior_scores, prior_body = head.apply_weights(regressors, columns)

    residuals = scores - prior_scores
    weight, bias = _fit_ridge(regressors, residuals, columns, groups, category_count)
    head.weight.add_(weight)
    head.bias.add_(bias)
    if len(body_categories):
        rows = torch.isin(columns, body_categories) & ~whole.isnan()
        body_residuals = whole - prior_body
        weight, bias = _fit_ridge(regressors[rows], body_residuals[rows], columns[rows], columns[rows], category_count)
        head.body_weight[head.body_rows[body_categories]] += weight[body_categories]
        head.body_bias[head.body_rows[body_categories]] += bias[body_categories]
    return fitted, _compute_held_out_correlation(regressors, scores, residuals, columns, groups, category_count)


def _copy_classifier(classifier: SketchClassifier, body_columns: list[int], keep_head: bool) -> SketchClassifier:
    """Return a frozen copy whose quality head has rows for `body_columns` too, and is new unless `keep_head`."""
    old_columns = list(classifier.config.body_columns) if keep_head else []
    all_columns = list(dict.fromkeys(old_columns + body_columns))
    copy = SketchClassifier.from_config(classifier.config, quality=True, body_columns=all_columns)
    state = copy.state_dict()
    for name, values in classifier.state_dict().items():
        if name.startswith("quality_head.body_"):
            state[name][: len(old_columns)] = values[: len(old_columns)]
        elif keep_head or not name.startswith("quality_head."):
            state[name].copy_(values)
    return copy.eval().requires_grad_(False)


def _compute_regressors(classifier: SketchClassifier, drawings: Sequence[ScoredDrawing], columns: Tensor) -> Tensor:
    batches = [
        classifier.compute_quality_inputs([drawing.sketch for drawing in batch]).build_regressors(batch_columns)
        for batch, batch_columns in zip(batched(drawings, _BATCH_SIZE), columns.split(_BATCH_SIZE), strict=True)
    ]
    return torch.cat(batches).double()


def _fit_ridge(
    regressors: Tensor, targets: Tensor, columns: Tensor, groups: Tensor, category_count: int
) -> tuple[Tensor, Tensor]:
    """Return weights (categories, regressors) and biases: one shared fit, plus a fit of each category's residuals."""
    x, y = _subtract_group_means(regressors, groups), _subtract_group_means(targets, groups)
    scale = 1 / x.square().mean(0).sqrt().clamp(min=1e-3)
    scale[:STATISTIC_COUNT] *= _STATISTIC_SCALE
    x = x * scale
    shared = _solve_ridge(x, y, _SHARED_PENALTY)
    residuals = y - x @ shared
    weight = (shared * scale).repeat(category_count, 1)
    bias = (targets - regressors @ weight[0]).mean().repeat(category_count)
    for column in columns.unique():
        rows = columns == column
        weight[column] += _solve_ridge(x[rows], residuals[rows], _CATEGORY_PENALTY) * scale
        bias[column] = (targets[rows] - regressors[rows] @ weight[column]).mean()
    return weight, bias


def _solve_ridge(x: Tensor, y: Tensor, penalty: float) -> Tensor:
    """Return the ridge weights, through whichever Gram matrix is smaller."""
    identity = torch.eye(min(x.shape))
    if len(x) < x.shape[1]:
        return x.T @ torch.linalg.solve(x @ x.T + penalty * identity, y)
    return torch.linalg.solve(x.T @ x + penalty * identity, x.T @ y)


def _subtract_group_means(values: Tensor, groups: Tensor) -> Tensor:
    """Return `values` (drawings, ...) minus the mean of each row's group."""
    _, inverse, counts = groups.unique(return_inverse=True, return_counts=True)
    sums = values.new_zeros(len(counts), *values.shape[1:]).index_add(0, inverse, values)
    return values - (sums / counts.view(-1, *[1] * (values.ndim - 1)))[inverse]


def _compute_held_out_correlation(
    regressors: Tensor, scores: Tensor, residuals: Tensor, columns: Tensor, groups: Tensor, category_count: int
) -> float:
    """Return the correlation, within groups, of the scores with the prior plus a held-out fit of its `residuals`."""
    folds = torch.randperm(len(scores), generator=torch.Generator().manual_seed(0)) % _FOLD_COUNT
    centred, predictions = _subtract_group_means(regressors, groups), _subtract_group_means(scores - residuals, groups)
    for fold in folds.unique():
        train, held_out = folds != fold, folds == fold
        weight, _ = _fit_ridge(regressors[train], residuals[train], columns[train], groups[train], category_count)
        predictions[held_out] += (centred[held_out] * weight[columns[held_out]]).sum(1)
    return torch.stack([predictions, _subtract_group_means(scores, groups)]).corrcoef()[0, 1].item()
