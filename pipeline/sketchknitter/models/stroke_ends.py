"""The stroke orderer's input: features of each stroke end, and of each pair of ends."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from sketchknitter.geometry import normalize_sketches
from sketchknitter.sketch import Sketch

SHAPE_FEATURES = 34
PAIR_FEATURES = 8


class StrokeEnds(NamedTuple):
    """The stroke ends of a batch of sketches, in input order. A stroke's two ends are mates, and a dot is its own."""

    shapes: Tensor  # (batch, ends, features): its position and heading, its mate's position, and the stroke's shape
    mates: Tensor  # (batch, ends): the index of its mate, or -1 in the padding

    @classmethod
    def from_sketches(cls, sketches: Sequence[Sketch]) -> Self:
        points, lifts, sketch_index = normalize_sketches(sketches)
        points = points.astype(np.float32)
        strokes = Sketch.from_points(points, lifts).get_end_indices()  # (strokes, 2): first, last point
        is_end = np.ones_like(strokes, dtype=bool)
        is_end[:, 1] = strokes[:, 0] < strokes[:, 1]  # a dot has only one
        end_points = strokes[is_end]  # (all ends,): each end's point
        mate_points = strokes[:, ::-1][is_end]  # and its mate's

        counts = np.bincount(sketch_index[end_points])
        is_valid = np.arange(counts.max()) < counts[:, None]  # (batch, ends)
        shapes = np.zeros((*is_valid.shape, SHAPE_FEATURES), np.float32)
        shapes[is_valid] = _compute_shape_features(points.view(np.complex64)[:, 0], lifts, end_points, mate_points)
        mates = np.full(is_valid.shape, -1)
        mates[is_valid] = is_valid.nonzero()[1] + np.sign(mate_points - end_points)
        return cls(torch.from_numpy(shapes), torch.from_numpy(mates))

    def get_valid_mask(self) -> Tensor:
        """Return a mask (batch, ends) that is False in the padding."""
        return self.mates >= 0

    def get_start_mask(self) -> Tensor:
        """Return a mask (batch, ends) of the ends at which a stroke starts."""
        return self.mates >= torch.arange(self.mates.shape[1], device=self.mates.device)

    def compute_pair_features(self) -> Tensor:
        """Return (batch, PAIR_FEATURES, ends, ends): whether two ends are mates, their distance and their headings."""
        columns = self.shapes[..., :4].permute(2, 0, 1).contiguous()
        x, y, heading_x, heading_y = columns[..., None]  # each (batch, ends, 1)
        dx, dy = x.mT - x, y.mT - y  # (batch, ends, ends), as is all that follows
        distance = (dx * dx + dy * dy + 1e-6).sqrt()
        near = torch.exp(-5 * distance)
        touching = torch.exp(-25 * distance)
        facing = (heading_x * dx + heading_y * dy) / distance  # the cosine of the angle to the other end
        aligned = heading_x * heading_x.mT + heading_y * heading_y.mT
        meeting = (facing + 1) * (facing.mT + 1) * near / 2
        mated = (self.mates[..., None] == torch.arange(x.shape[1], device=x.device)).to(x)
        return torch.stack([3 * mated, 3 * distance, meeting, 2 * near, 2 * touching, facing, facing.mT, aligned], 1)


def _compute_shape_features(points: np.ndarray, lifts: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Return (all ends, SHAPE_FEATURES) for the strokes from the indices `start` to `stop` in the complex `points`."""
    spans = np.abs(stop - start)
    direction = np.sign(stop - start)
    origin = points[start, None]

    # The first three steps into the stroke, which are zero past its other end.
    depths = np.minimum(np.arange(4), spans[:, None])
    steps = np.diff(points[start[:, None] + direction[:, None] * depths])  # (all ends, 3)
    headings = -steps / (np.abs(steps) + 1e-6)  # unit vectors, out of the stroke

    # Six points at even distances along the stroke, of which the third is its middle.
    segment_lengths = np.abs(np.diff(points)) * ~lifts[:-1] + 1e-6
    arc = np.append(0, segment_lengths.cumsum(dtype=float))  # the length of ink up to each point
    samples = np.interp(np.linspace(arc[start], arc[stop], 7)[1:].T, arc, points)  # (all ends, 6)

    vectors = [origin, headings[:, 0], points[stop], headings[:, 1:], 4 * steps, 3 * (samples - origin), samples[:, 2]]
    coordinates = np.column_stack(vectors).view(float)  # x and y of each
    lengths = np.abs([steps[:, 0], arc[stop] - arc[start]]).T  # of the first step, and of the whole stroke
    return np.column_stack([coordinates, np.log(lengths + 0.01) / 2 + 1, np.log1p(spans) / 2, spans == 0])
