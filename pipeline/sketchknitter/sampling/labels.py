"""Choosing each sketch's U-Net label and number of points. None of this needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchknitter.codec import SketchCodec
from sketchknitter.sampling.streams import Streams
from sketchknitter.utils.arguments import validate_fraction

WHOLE_FRACTION = 0.2  # of the neat sketches of an animal with a whole-body label, which take that label by default
_NEAT_SHORTEST = 0.5  # the fraction of a category's lengths that a neatness of 1 leaves out
_RANKED_SHORTEST = 0.15  # the same for the lengths of its top-ranked drawings
_DETAIL_WIDTH = 0.2  # the fraction of a category's lengths that one level of detail stands for


@dataclass(frozen=True)
class LabelTable:
    """A model's labels: one for each category, then the null category's, then those for whole bodies.

    Attributes:
        label_categories: the category index of each label.
        length_counts: (labels, lengths), a histogram of the training drawings' lengths for each label.
        ranked_length_counts: the same for the top-ranked drawings, if the model is quality-tuned.
    """

    codec: SketchCodec
    label_categories: Sequence[int]
    length_counts: np.ndarray
    ranked_length_counts: np.ndarray | None

    def get_whole_labels(self) -> dict[int, int]:
        """Return the whole-body label of each category index that has one."""
        return {category: label for label, category in enumerate(self.label_categories) if category != label}

    def draw_labels(self, categories: Sequence[int], streams: Streams, neatness: float, whole: bool) -> list[int]:
        """Return a label for each category index. A stream is consumed only where there is a choice."""
        whole_labels = self.get_whole_labels()
        if whole and not whole_labels:
            raise ValueError("whole=True requires a model with whole-body labels, such as the bundled one")
        return [
            whole_labels[category]
            if category in whole_labels and (whole or (neatness and stream.random() < WHOLE_FRACTION))
            else category
            for category, stream in zip(categories, streams, strict=True)
        ]

    def get_length_distribution(self, neatness: float, detail: float | None) -> tuple[np.ndarray, tuple[float, float]]:
        """Return the histograms to draw lengths from, and the range of quantiles to use."""
        if detail is not None:
            validate_fraction("detail", detail)
            shortest = detail * (1 - _DETAIL_WIDTH)
            return self.length_counts, (shortest, shortest + _DETAIL_WIDTH)
        if neatness and self.ranked_length_counts is not None:
            return self.ranked_length_counts, (_RANKED_SHORTEST * neatness, 1.0)
        return self.length_counts, (_NEAT_SHORTEST * neatness, 1.0)

    def draw_lengths(
        self, labels: Sequence[int], streams: Streams, neatness: float = 0.0, detail: float | None = None
    ) -> list[int]:
        """Return a number of points for each label."""
        counts, quantiles = self.get_length_distribution(neatness, detail)
        fractions = [stream.uniform(*quantiles) for stream in streams]
        return self.codec.compute_quantile_lengths(fractions, counts[list(labels)])
