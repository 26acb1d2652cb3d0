"""All metrics of a set of sketches, over all categories and over the paper's three complexity levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from sketchknitter import Sketch
from sketchknitter.categories import normalize_category
from sketchknitter.sketch import validate_sketches
from sketchknitter_train.data.categories import PAPER_TEN
from sketchknitter_train.data.load import flatten_drawings
from sketchknitter_train.evaluation import metrics
from sketchknitter_train.evaluation.features import Scorer, extract_inception_features, extract_pixel_features
from sketchknitter_train.evaluation.geometry import compute_living_times, estimate_geometry_score, load_gudhi
from sketchknitter_train.evaluation.ink import compute_normalized_ink_lengths
from sketchknitter_train.evaluation.metrics import Estimate, Metrics, estimate_mean
from sketchknitter_train.evaluation.reference import Reference
from sketchknitter_train.evaluation.surprise import Surprise

_COMPLEXITY_LEVELS = {
    "simple": ("moon", "airplane", "fish", "umbrella", "shoe", "apple"),
    "moderate": ("spider", "bus", "train"),
    "complex": ("lion",),
}
_WEAKEST_CATEGORY_COUNT = 10
_INCEPTION_METRICS = ("inception_fid", "inception_precision", "inception_recall")
_SCORER_METRICS = ("fd", "precision", "recall")
_UNCONDITIONAL_METRICS = {"on_topic", "geometry_score", "ink", *_SCORER_METRICS, *_INCEPTION_METRICS}


@dataclass
class _Features:
    """The inputs to a set's distances from the held-out drawings. Tensors have shape (sketches, features)."""

    scorer: Tensor
    pixels: Tensor
    inception: Tensor | None
    living_times: dict[str, np.ndarray] | None  # by category group


@dataclass
class _Measurements:
    """A set's features, and its per-sketch values, each of shape (sketches,)."""

    features: _Features
    ranks: Tensor | None  # of the true category among the scorer's predictions
    is_on_topic: Tensor | None  # whether the top prediction is any of the reference's categories
    training_distances: Tensor
    ink_lengths: Tensor
    surprise: Tensor | None


class Judge:
    """Scores sets of sketches whose categories match `reference.names`, in order."""

    def __init__(
        self,
        reference: Reference,
        scorer: Scorer,
        inception: bool = False,
        geometry_draws: int = 0,
        surprise: Surprise | None = None,
    ) -> None:
        if geometry_draws:
            load_gudhi()
        if surprise:
            surprise.get_labels(reference.names)  # raises for an unknown category before the slow work
        self.reference, self.scorer, self.surprise = reference, scorer, surprise
        self.use_inception, self.geometry_draws = inception, geometry_draws
        counts = torch.tensor([len(group) for group in reference.test.values()])
        self.labels = torch.arange(len(counts)).repeat_interleave(counts)
        keys = [normalize_category(name) for name in reference.names]
        self.group_indices = _build_group_indices(keys)
        # Accuracy needs a scorer that has every category. The other metrics do not.
        self.can_classify = set(keys) <= {normalize_category(name) for name in scorer.model.config.categories}

    def score(self, sets: Sequence[Sequence[Sketch]]) -> list[dict[str, Metrics]]:
        """Return the metrics by category group: first those of the real baseline, then those of each of `sets`.

        The baseline's distances are those of `reference.baseline`. Its other metrics are those of `reference.test`.
        """
        for sketches in sets:
            validate_sketches(sketches)
            if len(sketches) != len(self.labels):
                raise ValueError(f"each set must have {len(self.labels)} sketches, got {len(sketches)}")
        test, *samples = self._measure_sets([flatten_drawings(self.reference.test), *sets])
        baseline = replace(test, features=self._extract_all_features(flatten_drawings(self.reference.baseline)))
        return [
            {group: self._compute_metrics(measurements, test, group) for group in self.group_indices}
            for measurements in (baseline, *samples)
        ]

    def find_weakest_categories(self, sketches: Sequence[Sketch]) -> dict[str, float]:
        """Return the ten lowest top-1 accuracies relative to real drawings, by category, if there are over twenty."""
        real = self.reference.test
        if not self.can_classify or len(real) <= 2 * _WEAKEST_CATEGORY_COUNT:
            return {}
        counts = zip(real, self._count_correct(sketches), self._count_correct(flatten_drawings(real)), strict=True)
        ratios = {name: count / real_count for name, count, real_count in counts if real_count}
        return dict(sorted(ratios.items(), key=lambda item: item[1])[:_WEAKEST_CATEGORY_COUNT])

    def _count_correct(self, sketches: Sequence[Sketch]) -> list[float]:
        """Return the number of correct top-1 predictions in each category."""
        ranks = self.scorer.compute_ranks(self.scorer.extract_features(sketches), self.reference.names)
        return self.labels.bincount(weights=ranks == 0).tolist()

    def _extract_all_features(self, sketches: Sequence[Sketch]) -> _Features:
        pixels, times = extract_pixel_features(sketches), None
        if draws := self.geometry_draws:
            times = {group: compute_living_times(pixels[rows], draws) for group, rows in self.group_indices.items()}
        inception = extract_inception_features(sketches) if self.use_inception else None
        return _Features(self.scorer.extract_features(sketches), pixels, inception, times)

    def _measure_sets(self, sets: Sequence[Sequence[Sketch]]) -> list[_Measurements]:
        names = self.reference.names
        set_features = [self._extract_all_features(sketches) for sketches in sets]
        set_distances = self._compute_training_distances([features.pixels for features in set_features])
        return [
            _Measurements(
                features=features,
                ranks=self.scorer.compute_ranks(features.scorer, names) if self.can_classify else None,
                is_on_topic=self.scorer.is_top_prediction_in(features.scorer, names) if self.can_classify else None,
                training_distances=distances,
                ink_lengths=compute_normalized_ink_lengths(sketches),
                surprise=self.surprise(sketches, names) if self.surprise else None,
            )
            for sketches, features, distances in zip(sets, set_features, set_distances, strict=True)
        ]

    def _compute_training_distances(self, set_pixels: list[Tensor]) -> Tensor:
        """Return the (sets, sketches) pixel distances to the nearest training drawing of the same category."""
        set_distances = torch.empty(len(set_pixels), len(self.labels))
        for label, drawings in enumerate(self.reference.train.values()):
            rows, training_pixels = self.labels == label, extract_pixel_features(drawings)
            for distances, pixels in zip(set_distances, set_pixels, strict=True):
                distances[rows] = torch.cdist(pixels[rows], training_pixels).amin(1)
        return set_distances

    def _compute_metrics(self, samples: _Measurements, test: _Measurements, group: str) -> Metrics:
        rows = self.group_indices[group]
        is_baseline = samples.ink_lengths is test.ink_lengths  # the baseline shares its per-sketch values with `test`

        def estimate_ratio_to_real(values: Tensor, real_values: Tensor) -> Estimate | None:
            if is_baseline:
                return None
            return metrics.estimate_ratio(estimate_mean(values[rows]), estimate_mean(real_values[rows]))

        results: Metrics = {}
        if samples.ranks is not None and test.ranks is not None:
            results |= {f"top{k}": estimate_mean(samples.ranks[rows] < k) for k in (1, 5, 10)}
            results["share"] = estimate_ratio_to_real(samples.ranks == 0, test.ranks == 0)
        if samples.is_on_topic is not None and group == "all":
            results["on_topic"] = estimate_mean(samples.is_on_topic)
        results |= self._compare_distributions(samples.features, test.features, group)
        scorer_features = samples.features.scorer[rows], test.features.scorer[rows]
        results["spread"] = None if is_baseline else metrics.compute_spread(*scorer_features, self.labels[rows])
        distances = samples.training_distances[rows], test.training_distances[rows]
        results["near_copies"] = metrics.estimate_near_copy_fraction(*distances)
        results["ink"] = estimate_ratio_to_real(samples.ink_lengths, test.ink_lengths)
        if samples.surprise is not None and test.surprise is not None:
            results["surprise"] = estimate_mean(samples.surprise[rows])
            results["surprise_share"] = estimate_ratio_to_real(samples.surprise, test.surprise)
        return results

    def _compare_distributions(self, samples: _Features, test: _Features, group: str) -> Metrics:
        rows = self.group_indices[group]

        def compare_features(generated: Tensor, real: Tensor, keys: Sequence[str]) -> Metrics:
            generated, real = generated[rows], real[rows]
            frechet = metrics.estimate_frechet_distance(generated, real, self.labels[rows])
            precision, recall = metrics.estimate_coverage(generated, real), metrics.estimate_coverage(real, generated)
            return dict(zip(keys, (frechet, precision, recall), strict=True))

        results = compare_features(samples.scorer, test.scorer, _SCORER_METRICS)
        if samples.inception is not None and test.inception is not None:
            results |= compare_features(samples.inception, test.inception, _INCEPTION_METRICS)
        if samples.living_times and test.living_times:
            results["geometry_score"] = estimate_geometry_score(samples.living_times[group], test.living_times[group])
        return results


def select_unconditional_metrics(groups: dict[str, Metrics]) -> dict[str, Metrics]:
    """Return the metrics of `groups` that are valid for sketches generated without a category."""
    return {"all": {key: value for key, value in groups["all"].items() if key in _UNCONDITIONAL_METRICS}}


def _build_group_indices(keys: list[str]) -> dict[str, Tensor]:
    """Return the sketch indices of the group "all" and, for the paper's ten categories, of each complexity level."""
    groups = {"all": torch.arange(len(keys))}
    if set(keys) == set(PAPER_TEN):
        for level, names in _COMPLEXITY_LEVELS.items():
            groups[level] = torch.from_numpy(np.flatnonzero(np.isin(keys, names)))
    return groups
