"""The classifier's quality head: a linear model for each category, which predicts how a drawing would be scored."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MIN_SCORE, MAX_SCORE = 1, 5
STATISTIC_COUNT = 5  # the regressors that precede the classifier's features


class QualityInputs(NamedTuple):
    """The head's inputs, in float32. They are invariant to position, scale and point density."""

    logits: Tensor  # (batch, categories)
    features: Tensor  # (batch, feature_width)
    coverage: Tensor  # (batch,): pixels covered for each pixel of the pen's path, which overdrawing lowers
    stroke_count: Tensor  # (batch,)
    ink_length: Tensor  # (batch,), in units of the longest side

    def build_regressors(self, columns: Tensor) -> Tensor:
        """Return (batch, STATISTIC_COUNT + feature_width), where `columns` gives each drawing's category index."""
        statistics = [
            compute_margin(self.logits, columns),
            self.logits.gather(1, columns[:, None])[:, 0],
            self.coverage,
            self.stroke_count.log(),
            self.ink_length.log1p(),
        ]
        return torch.cat([torch.stack(statistics, 1), self.features], 1)


class QualityHead(nn.Module):
    """Its two outputs are the score, which is not clamped, and whether an animal has a body, from about 0 to 1.

    Only the categories at `body_columns` have weights for the second. The others share a last row, which gives 1.
    """

    body_rows: Tensor  # for each category, its row of `body_weight`

    def __init__(self, category_count: int, feature_width: int, body_columns: Sequence[int]) -> None:
        super().__init__()
        width, body_count = STATISTIC_COUNT + feature_width, len(body_columns)
        self.weight = nn.Parameter(torch.zeros(category_count, width))
        self.bias = nn.Parameter(torch.zeros(category_count))
        self.body_weight = nn.Parameter(torch.zeros(body_count + 1, width))
        self.body_bias = nn.Parameter(torch.ones(body_count + 1))
        rows = [body_columns.index(i) if i in body_columns else body_count for i in range(category_count)]
        self.register_buffer("body_rows", torch.tensor(rows), persistent=False)

    def forward(self, inputs: QualityInputs, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Return (score, body), each (batch,), for drawings of the categories at `columns`."""
        return self.apply_weights(inputs.build_regressors(columns), columns)

    def apply_weights(self, regressors: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Return (score, body), each (batch,), from the output of `build_regressors`."""
        rows = self.body_rows[columns]
        score = (self.weight[columns] * regressors).sum(1) + self.bias[columns]
        return score, (self.body_weight[rows] * regressors).sum(1) + self.body_bias[rows]


def compute_margin(logits: Tensor, columns: Tensor) -> Tensor:
    """Return how far each row's logit at `columns` is above the log-sum-exp of the others."""
    is_own = F.one_hot(columns, logits.shape[1]).bool()
    return logits[is_own] - logits.masked_fill(is_own, -1e4).logsumexp(1)


def measure_ink(images: Tensor, points: Tensor, lifts: Tensor, sketch_index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return (coverage, stroke_count, ink_length) from the inputs and the output of `raster.draw`."""
    segment_lengths = (points.roll(-1, 0) - points).norm(dim=1) * ~lifts
    ink_length = points.new_zeros(len(images)).index_add(0, sketch_index, segment_lengths)
    stroke_count = points.new_zeros(len(images)).index_add(0, sketch_index, lifts.float())
    path_pixels = ink_length * images.shape[-1] + stroke_count  # the ends of a stroke count as one pixel
    return (2 * images).clamp(max=1).sum((1, 2, 3)) / path_pixels, stroke_count, ink_length
