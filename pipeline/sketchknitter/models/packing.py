"""Layouts that concatenate sketches of different lengths into one tensor (points, width), for a single pass."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_ATTENTION_TILE = 64  # the points that a GPU's attention kernel takes at once


class Packing:
    """The location of each sketch in a packed tensor without padding. It is fastest with sorted `lengths`.

    Attributes:
        sizes: each sketch's length (batch,).
        sketch_index: each point's sketch (points,).
        point_index: each point's index within its sketch (points,).
        groups: the sketch of each group, for the largest equal groups of points that never span two sketches.
        runs: (length, count) for each run of equally long sketches.
    """

    groups: Tensor | None

    def __init__(self, lengths: Sequence[int] | np.ndarray, device: torch.device) -> None:
        self.lengths = np.asarray(lengths)
        self.runs = [(length, len(list(run))) for length, run in groupby(self.lengths.tolist())]
        self._locate_points(torch.tensor(self.lengths).to(device, non_blocking=True), int(self.lengths.sum()))
        self.groups = self.sketch_index[:: np.gcd.reduce(self.lengths)]

    def _locate_points(self, sizes: Tensor, point_count: int) -> None:
        self.sizes = sizes
        self.device = sizes.device
        self.sketch_index = torch.repeat_interleave(sizes, output_size=point_count)
        starts = sizes.cumsum(0) - sizes
        self.point_index = torch.arange(point_count, device=self.device) - starts[self.sketch_index]

    @cached_property
    def halved(self) -> "Packing":
        """The same sketches at the U-Net's next level."""
        return Packing(self.lengths // 2, self.device)

    def expand_condition(self, condition: Tensor) -> Tensor:
        """Return `condition` (batch, width) in the layout that the layers expect with this packing's `groups`."""
        return condition

    def concat_neighbours(self, x: Tensor) -> Tensor:
        """Return (points, 3 * width): the previous, current and next point, with zeros beyond a sketch's ends."""
        x = F.pad(x, (0, 0, 0, 1))  # (points + 1, width)
        return x.index_select(0, self._neighbours).view(-1, 3 * x.shape[1])

    @cached_property
    def _has_previous(self) -> Tensor:
        """Whether each point follows another of its sketch (points,)."""
        return self.point_index > 0

    @cached_property
    def _neighbours(self) -> Tensor:
        """The indices of the point before, the point itself and the one after (3 * points,)."""
        padding_index = self.sketch_index.shape[0]  # the row that `concat_neighbours` appends
        index = torch.arange(padding_index, device=self.device)
        previous = torch.where(self._has_previous, index - 1, padding_index)
        following = torch.where(self._has_previous.roll(-1, 0), index + 1, padding_index)
        return torch.stack([previous, index, following], 1).flatten()

    @cached_property
    def positions(self) -> Tensor:
        """(points, 3): each point's fractional position in its sketch, and its distance from each end over 128."""
        index = self.point_index + 0.5
        length = self.sizes[self.sketch_index]
        return torch.stack([index / length, index / 128, (length - index) / 128], -1)

    def compute_differences(self, x: Tensor) -> Tensor:
        """Return (points, 2 * width): differences from the previous and to the next point, zero at a sketch's ends."""
        backward = (x - x.roll(1, 0)) * self._has_previous[:, None]
        forward = backward.roll(-1, 0)
        return torch.cat([backward, forward], -1)

    def sum_by_sketch(self, x: Tensor) -> Tensor:
        """Sum `x` (points, ...) over each sketch, and return (batch, ...) in float32."""
        totals = torch.zeros(len(self.sizes), *x.shape[1:], device=x.device)
        return totals.index_add(0, self.sketch_index, x.float())

    def map_by_length(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Call a function of (sketches, length, width) on each run of equally long sketches, and pack the results."""
        if len(self.runs) == 1:
            length, count = self.runs[0]
            return function(x.view(count, length, -1)).flatten(0, 1)
        parts = x.split([length * count for length, count in self.runs])
        batches = [part.view(count, length, -1) for part, (length, count) in zip(parts, self.runs, strict=True)]
        return torch.cat([function(batch).flatten(0, 1) for batch in batches])

    def map_rows(self, function: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> Tensor:
        """Call `function` once on `x` as (rows, row_length, width), with whole sketches in each row, and repack.

        Its second argument is a mask (rows, 1, row_length, row_length) of the point pairs within one sketch.
        """
        slots, mask = self._row_layout
        count, row_length = len(mask), mask.shape[-1]
        rows = x.new_zeros(count * row_length, x.shape[1]).index_copy(0, slots, x)
        result = function(rows.view(count, row_length, -1), mask)
        return result.flatten(0, 1).index_select(0, slots)

    @cached_property
    def _row_layout(self) -> tuple[Tensor, Tensor]:
        """Each point's index in the flattened rows (points,), and the attention mask."""
        row_length = math.ceil(self.lengths.max() / _ATTENTION_TILE) * _ATTENTION_TILE
        row_count = 0
        first_slots = []
        for length, count in self.runs:  # each run starts a new row
            row, position = np.divmod(np.arange(count), row_length // length)
            first_slots.append((row_count + row) * row_length + position * length)
            row_count += int(row[-1]) + 1
        starts = torch.from_numpy(np.concatenate(first_slots)).to(self.device, non_blocking=True)  # (batch,)
        slots = starts[self.sketch_index] + self.point_index
        empty = torch.full((row_count * row_length,), -1, device=self.device)
        return slots, _build_mask(empty.index_copy(0, slots, self.sketch_index).view(row_count, row_length))


class PackedRows(Packing):
    """Sketches that exactly fill `count` rows of `row_length` points, so that no shape depends on their lengths.

    A training step can then be compiled once, and replayed as a CUDA graph. No sketch spans two rows, and each
    size is a multiple of `group_size`. Gaps are filled by sketches whose results are ignored, and a size may be 0.
    """

    def __init__(self, sizes: Tensor, count: int, row_length: int, group_size: int) -> None:
        self.count = count
        self.row_length = row_length
        self.group_size = group_size
        self.runs = []
        self.groups = None
        self._locate_points(sizes, count * row_length)
        self.is_first = (self.point_index == 0)[:, None]

    @cached_property
    def halved(self) -> "Packing":
        return PackedRows(self.sizes // 2, self.count, self.row_length // 2, self.group_size // 2)

    def expand_condition(self, condition: Tensor) -> Tensor:
        """Copy `condition` for each group of points, so that no layer gathers modulations or scatters gradients."""
        groups = self.sketch_index[:: self.group_size]
        return condition.float().index_select(0, groups).to(condition.dtype)

    def concat_neighbours(self, x: Tensor) -> Tensor:
        previous = F.pad(x, (0, 0, 1, -1)).masked_fill(self.is_first, 0)
        following = F.pad(x.masked_fill(self.is_first, 0), (0, 0, -1, 1))
        return torch.cat([previous, x, following], 1)

    def map_rows(self, function: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> Tensor:
        mask = _build_mask(self.sketch_index.view(self.count, self.row_length))
        return function(x.view(self.count, self.row_length, -1), mask).flatten(0, 1)


class PaddedRows(Packing):
    """Sketches in one row each, padded to `row_length`.

    It uses only tensor operations, so an exported graph works for any batch size and lengths.
    """

    def __init__(self, sizes: Tensor, row_length: int) -> None:
        self.sizes = sizes
        self.row_length = row_length
        self.device = sizes.device
        self.groups = None
        index = torch.arange(sizes.shape[0] * row_length, device=self.device)
        self.sketch_index = index // row_length
        self.point_index = index - self.sketch_index * row_length
        self.is_real = self.point_index < sizes[self.sketch_index]  # (points,)

    @cached_property
    def halved(self) -> "Packing":
        return PaddedRows(self.sizes // 2, self.row_length // 2)

    def unflatten_rows(self, x: Tensor) -> Tensor:
        return x.view(-1, self.row_length, int(x.shape[1]))

    @cached_property
    def _has_previous(self) -> Tensor:
        return (self.point_index > 0) & self.is_real

    def sum_by_sketch(self, x: Tensor) -> Tensor:
        return self.unflatten_rows(x.float() * self.is_real[:, None]).sum(1)

    def map_rows(self, function: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> Tensor:
        return function(self.unflatten_rows(x), self._mask).flatten(0, 1)

    @cached_property
    def _mask(self) -> Tensor:
        """The additive attention mask (batch, 1, 1, row_length)."""
        return torch.where(self.is_real, 0.0, -torch.inf).view(-1, 1, 1, self.row_length)


def _build_mask(sketch_index: Tensor) -> Tensor:
    """Return the attention mask (rows, 1, row_length, row_length) for `sketch_index` (rows, row_length)."""
    return sketch_index[:, None, :, None] == sketch_index[:, None, None]
