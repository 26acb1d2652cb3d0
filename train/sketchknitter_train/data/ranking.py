"""Ranks of training drawings within their labels, and the sampling rates derived from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.quality import compute_margin
from sketchknitter.utils.hardware import has_fast_bfloat16
from sketchknitter_train.data.examples import Examples, split_into_batches

_BATCH_SIZES = {"cpu": 128, "cuda": 8192}
_MIN_EXPONENT = 2  # of the rank in a drawing's sampling rate
_MAX_OVERSAMPLING = 5  # of a label that has fewer drawings than the mean
_MIN_BODY_SCORE = 0.7  # of the quality head's second output


class Assessment(NamedTuple):
    scores: np.ndarray  # (drawings, 2): the predicted quality or else the classifier's margin, and the cleanness
    has_body: np.ndarray  # (drawings,), which is all true without a quality head


@torch.inference_mode()
def assess_drawings(examples: Examples, names: Sequence[str], classifier: SketchClassifier) -> Assessment:
    """Return the outputs of `classifier` for `examples`, whose labels index `names`."""
    device = classifier.device
    columns = torch.tensor([classifier.find_column(name) for name in names], device=device)
    if -1 in columns:
        unknown = names[columns.tolist().index(-1)]
        raise ValueError(f"this preset ranks drawings with the model's classifier, which has no category {unknown!r}")
    batches = split_into_batches(np.arange(len(examples)), _BATCH_SIZES.get(device.type, _BATCH_SIZES["cpu"]))
    results = []
    for indices in tqdm(batches, desc="Ranking", delay=2, leave=False):
        batch = examples.select_subset(indices)
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            inputs = classifier.compute_quality_inputs(batch.sketches)
        label_columns = columns[torch.from_numpy(batch.labels)]
        if classifier.config.quality:
            quality, body = classifier.quality_head(inputs, label_columns)
        else:
            quality = compute_margin(inputs.logits, label_columns)
            body = torch.ones_like(quality)
        results.append(torch.stack([quality, inputs.coverage, body], 1))
    table = torch.cat(results).cpu().numpy()
    return Assessment(table[:, :2], table[:, 2] >= _MIN_BODY_SCORE)


def compute_ranks(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the rank of each entry of `scores` (drawings, columns) within its label, from above 0 up to 1."""
    ranks = np.empty_like(scores)
    for label in np.unique(labels):
        selected = labels == label
        ranks[selected] = (scores[selected].argsort(0).argsort(0) + 1) / selected.sum()
    return ranks


def compute_ranked_rates(quality_ranks: np.ndarray, labels: np.ndarray, top_count: int | None) -> np.ndarray:
    """Return relative sampling rates that favour about the `top_count` best drawings of each label.

    Each label's rates sum to the mean number of drawings in a label, unless that oversamples it too much.
    """
    _, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
    exponents = np.maximum(_MIN_EXPONENT, counts / (top_count or np.inf) - 1)
    weights = quality_ranks.astype(float) ** exponents[groups]
    totals = np.minimum(counts.mean(), _MAX_OVERSAMPLING * counts)
    return weights * (totals / np.bincount(groups, weights))[groups]
