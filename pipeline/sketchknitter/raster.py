"""The batched rasterizer that renders sketches for the classifiers."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sketchknitter.geometry import normalize_sketches
from sketchknitter.sketch import Sketch

_MARGIN = 1.5  # pixels
_SAMPLE_SPACING = 0.5  # pixels between the samples along a line
_CAP_WEIGHT = 0.5  # pixels of ink at each end of a stroke, which make dots visible


def rasterize_sketches(sketches: Sequence[Sketch], size: int) -> Tensor:
    """Return images (batch, 1, size, size) with values from 0 to 1, each sketch fitted by its own bounding box.

    Samples are weighted by arc length, so stroke order, direction and point density do not change the image.
    """
    return rasterize_points(*to_unit_points(sketches), size)


def to_unit_points(sketches: Sequence[Sketch]) -> tuple[Tensor, Tensor, Tensor]:
    """Return the inputs of `rasterize_points`: (points, lifts, sketch_indices), with points from -0.5 to 0.5."""
    points, lifts, sketch_indices = normalize_sketches(sketches)
    return torch.from_numpy(points).float(), torch.from_numpy(lifts), torch.from_numpy(sketch_indices)


def rasterize_points(points: Tensor, lifts: Tensor, sketch_indices: Tensor, size: int) -> Tensor:
    """Return images (batch, 1, size, size) of concatenated `points` (n, 2) from -0.5 to 0.5, differentiably."""
    pixels = points * (size - 1 - 2 * _MARGIN) + (size - 1) / 2  # (points, 2)

    # Each segment is cut into equal pieces, with a sample at the midpoint of each.
    starts = (~lifts).nonzero()[:, 0]  # (segments,)
    vectors = pixels[starts + 1] - pixels[starts]
    lengths = vectors.norm(dim=1)
    sample_counts = (lengths / _SAMPLE_SPACING).ceil().long()
    first_samples = sample_counts.cumsum(0) - sample_counts
    sample = torch.arange(sample_counts.sum(), device=points.device)
    # This is `repeat_interleave(sample_counts)`, in a form that can be exported.
    start_counts = sample.new_zeros(sample.shape[0] + 1).scatter_add(0, first_samples, torch.ones_like(sample_counts))
    segment = start_counts.cumsum(0)[:-1] - 1  # (samples,)
    index_in_segment = sample - first_samples[segment]
    fraction = (index_in_segment + 0.5) / sample_counts[segment]
    positions = pixels[starts].index_select(0, segment) + fraction[:, None] * vectors.index_select(0, segment)

    last_indices = lifts.nonzero()[:, 0]
    first_indices = lifts.roll(1, 0).nonzero()[:, 0]
    caps = torch.cat([last_indices, first_indices])
    cap_weights = torch.full_like(caps, _CAP_WEIGHT, dtype=lengths.dtype)
    weights = torch.cat([lengths[segment] / sample_counts[segment], cap_weights])
    image_indices = torch.cat([sketch_indices[starts][segment], sketch_indices[caps]])
    batch_size = int(sketch_indices[-1]) + 1
    return _splat_samples(torch.cat([positions, pixels[caps]]), weights, image_indices, batch_size, size)


def _splat_samples(positions: Tensor, weights: Tensor, sketch_indices: Tensor, batch_size: int, size: int) -> Tensor:
    """Return images (batch_size, 1, size, size) with `weights` (n,) added bilinearly at `positions` (n, 2)."""
    x, y = positions.t().contiguous()
    top_left = (sketch_indices * size + y.long()) * size + x.long()  # an index into all the pixels
    right, below = x - x.floor(), y - y.floor()
    images = weights.new_zeros(batch_size * size * size)
    for left_pixel, row_weights in ((top_left, weights * (1 - below)), (top_left + size, weights * below)):
        images.scatter_add_(0, left_pixel, row_weights * (1 - right))
        images.scatter_add_(0, left_pixel + 1, row_weights * right)
    return images.clamp(max=1).view(batch_size, 1, size, size)
