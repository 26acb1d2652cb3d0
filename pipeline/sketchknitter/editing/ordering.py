"""Restore a natural drawing order to shuffled strokes."""

import math
from collections.abc import Sequence
from itertools import batched

import numpy as np

from sketchknitter.editing.prepare import Edit
from sketchknitter.models.orderer import StrokeOrderer
from sketchknitter.sketch import Sketch

_BATCH_SIZE = 24
_MIN_NATURALNESS = -2.0  # the naturalness below which strokes count as shuffled


def order_strokes(orderer: StrokeOrderer, edits: Sequence[Edit], labels: Sequence[int]) -> list[Edit]:
    """Return `edits`, with `seen` reordered where its strokes appear shuffled. Their results keep the input order."""
    results = list(edits)
    # Skip fine-tuned categories, whose stroke order may differ. Without categories, every label is 0.
    known_labels = range(max(1, orderer.config.num_categories))
    indices = [index for index, label in enumerate(labels) if label in known_labels]
    for batch in batched(indices, _BATCH_SIZE):
        sketches = [edits[index].seen for index in batch]
        ordered = reorder_sketches(orderer, sketches, [labels[index] for index in batch], threshold=_MIN_NATURALNESS)
        for index, sketch in zip(batch, ordered, strict=True):
            results[index] = edits[index].evolve(ordered=sketch)
    return results


def reorder_sketches(
    orderer: StrokeOrderer, sketches: Sequence[Sketch], labels: Sequence[int], threshold: float = math.inf
) -> list[Sketch]:
    """Return each sketch in the orderer's greedy order, or unchanged if its naturalness is at least `threshold`."""
    orders = orderer.predict_order(sketches, labels, threshold)
    return [_apply_order(sketch, order) for sketch, order in zip(sketches, orders, strict=True)]


def _apply_order(sketch: Sketch, order: np.ndarray) -> Sketch:
    """Return the strokes between the point indices in `order` (strokes, 2), reversed where start > end."""
    points = sketch.points
    return Sketch(points[start : end + 1] if start <= end else points[end : start + 1][::-1] for start, end in order)
