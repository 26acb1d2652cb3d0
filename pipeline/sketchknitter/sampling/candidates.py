"""Scoring sketches with the quality head, and selecting the best of several candidates."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from sketchknitter.errors import Capability, MissingCapabilityError
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.quality import MAX_SCORE
from sketchknitter.sketch import Sketch
from sketchknitter.utils.arguments import validate_count

_MAX_CANDIDATES = 1024  # one sketch's candidates share a batch


def validate_candidate_count(num_candidates: int) -> None:
    validate_count("num_candidates", num_candidates)
    if num_candidates > _MAX_CANDIDATES:
        raise ValueError(f"num_candidates {num_candidates} exceeds the maximum of {_MAX_CANDIDATES}")


def get_quality_classifier(classifier: SketchClassifier | None, categories: Iterable[str | None]) -> SketchClassifier:
    """Return the classifier, after validating that it can score drawings of these categories."""
    if classifier is None or not classifier.config.quality:
        raise MissingCapabilityError("scoring sketches", Capability.QUALITY_HEAD)
    for category in categories:
        if category is not None and classifier.find_column(category) < 0:
            raise ValueError(f"the quality head cannot score {category!r}, which its classifier does not know")
    return classifier


def select_best(
    classifier: SketchClassifier | None, candidates: Sequence[Sketch], requires_body: Tensor, num_candidates: int
) -> list[int]:
    """Return the index of the highest-scoring sketch in each consecutive group of `num_candidates`.

    Heads score higher than bodies, so where `requires_body` is true, any candidate with a body beats a head.
    """
    if num_candidates == 1:
        return list(range(len(candidates)))
    assert classifier is not None
    scores, body = classifier.predict_quality(candidates, [classifier.find_column(one.category) for one in candidates])
    scores = scores - MAX_SCORE * (requires_body & (body < 0.5))
    return (torch.arange(0, len(candidates), num_candidates) + scores.view(-1, num_candidates).argmax(1)).tolist()
