"""Conversion between sketches and the U-Net's tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sketchknitter.geometry import fit_to_corner, simplify_to_limit, subdivide_rows
from sketchknitter.sketch import Sketch

if TYPE_CHECKING:
    from torch import Tensor

ENCODED_SIDE = 4.0  # the longest side of an encoded sketch, which gives its coordinates about unit variance
OFFSET_SCALE = 1.3  # gives offsets about unit variance
_DECODED_SIDE = 255  # as in Quick, Draw!


@dataclass(frozen=True)
class SketchCodec:
    """Encodes a sketch as one row (x, y, pen) per point. Pen is 1 if it lifts after that point, and otherwise -1.

    Each array's length is a multiple of `length_step`, up to `max_length`.
    By default x and y are positions, and long segments are split until the sketch fills its length exactly.
    With `offsets` they are offsets from the previous point, padded with zeros, as in the paper.
    """

    max_length: int = 128
    length_step: int = 8
    offsets: bool = False

    @property
    def lengths(self) -> list[int]:
        """All valid lengths of an encoded sketch."""
        return list(range(self.length_step, self.max_length + 1, self.length_step))

    def compute_quantile_lengths(self, fractions: Sequence[float], counts: np.ndarray) -> list[int]:
        """Return the length at each quantile in `fractions`, given histograms `counts` (len(fractions), lengths)."""
        cumulative_counts = counts.cumsum(1)
        ranks = np.array(fractions)[:, None] * cumulative_counts[:, -1:]
        lengths = self.lengths
        return [lengths[index] for index in (cumulative_counts <= ranks).sum(1)]

    def rounded(self, point_count: int) -> int:
        """Return `point_count` rounded up to a multiple of `length_step`."""
        return math.ceil(point_count / self.length_step) * self.length_step

    def compute_encoded_length(self, sketch: Sketch) -> int:
        """Return the shortest valid length that holds `sketch`, capped at `max_length`."""
        return min(self.rounded(len(sketch.points)), self.max_length)

    def encode(self, sketch: Sketch) -> np.ndarray:
        """Return the rows (length, 3) of `sketch`, simplified if it has more than `max_length` points."""
        length = self.compute_encoded_length(sketch)
        sketch = simplify_to_limit(sketch.fit_to_side(ENCODED_SIDE), length)
        rows = to_rows(sketch)
        if not self.offsets:
            return subdivide_rows(rows, length)
        rows[:, :2] = np.diff(sketch.points, axis=0, prepend=sketch.points[:1]) * OFFSET_SCALE
        padding = np.tile([0.0, 0.0, 1.0], (length - len(rows), 1))
        return np.concatenate([rows, padding])

    def decode(self, batch: Tensor, lengths: Sequence[int], categories: Sequence[str | None]) -> list[Sketch]:
        """Return the sketches in a padded `batch` (batch, length, 3), in Quick, Draw! coordinates: 0 to 255."""
        arrays = batch.detach().cpu().double().numpy()
        return [
            self.decode_rows(rows[:length], category)
            for rows, length, category in zip(arrays, lengths, categories, strict=True)
        ]

    def decode_rows(self, rows: np.ndarray, category: str | None) -> Sketch:
        """Return the sketch in unpadded `rows` (length, 3), with its origin at the top left."""
        points = rows[:, :2].astype(float)
        lifts = rows[:, 2] > 0
        lifts[-1] = True
        if self.offsets:  # padding is the run of single-point strokes at the end
            last_segment = np.flatnonzero(~lifts).max(initial=-1)
            point_count = last_segment + 2
            points = points[:point_count].cumsum(0)
            lifts = lifts[:point_count]
        return Sketch.from_points(fit_to_corner(points, _DECODED_SIDE).round(2), lifts, category)


def to_rows(sketch: Sketch) -> np.ndarray:
    """Return the rows (n, 3) of (x, y, pen) for `sketch`, in its own coordinates."""
    rows = np.empty((len(sketch.points), 3))
    rows[:, :2] = sketch.points
    rows[:, 2] = sketch.lifts * 2 - 1
    return rows
