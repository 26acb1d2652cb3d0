"""The layout of a training batch: sketches are concatenated, or packed into rows so that all shapes are fixed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sketchknitter.models.packing import PackedRows, Packing

ROW_LENGTH = 256  # the longest guide
GROUP_SIZE = 8  # every length is a multiple of this
_SLOTS_PER_ROW = 8  # for sketches and padding; a row holds about five sketches of Quick, Draw!
_PADDING = -1


class Slots(NamedTuple):
    """The part of a layout that a batch stores.

    With packed rows, `sizes` (slots,) is a tensor, which moves to the device and can change between CUDA graph replays.
    Otherwise it determines the shapes, so it is an array, which stays on the CPU.
    """

    sizes: Tensor | np.ndarray
    row_count: int = 0

    def to_packing(self, device: torch.device) -> Packing:
        if isinstance(self.sizes, Tensor):
            return PackedRows(self.sizes, self.row_count, ROW_LENGTH, GROUP_SIZE)
        return Packing(self.sizes, device)


class Extent(NamedTuple):
    slot_count: int
    point_count: int
    row_count: int


@dataclass(frozen=True)
class Layout:
    """A batch's slots, in order. Each holds a sketch, or padding that the loss ignores.

    Attributes:
        source: (slots,), the index of each slot's sketch, or -1 for padding.
        sizes: (slots,), the point count of each slot.
        row_count: the number of packed rows, or 0 if the slots are only concatenated.
    """

    source: np.ndarray
    sizes: np.ndarray
    row_count: int

    @classmethod
    def from_indices(cls, indices: np.ndarray, lengths: np.ndarray, row_count: int) -> "Layout":
        """Return the layout of the sketches at `indices`. With a `row_count`, sketches that do not fit are dropped."""
        if row_count:
            return cls._pack_rows(indices, lengths, row_count)
        shortest_first = indices[lengths[indices].argsort(kind="stable")]
        return cls(shortest_first, lengths[shortest_first], 0)

    @classmethod
    def _pack_rows(cls, indices: np.ndarray, lengths: np.ndarray, row_count: int) -> "Layout":
        if (lengths % GROUP_SIZE).any() or lengths.max() > ROW_LENGTH:
            raise ValueError(f"packed rows require lengths that are multiples of {GROUP_SIZE}, up to {ROW_LENGTH}")
        fitting = indices[: count_fitting_sketches(lengths[indices], row_count)]
        pending = defaultdict(list)  # by length
        for index in fitting.tolist():
            pending[int(lengths[index])].append(index)
        slots = [slot for _ in range(row_count) for slot in _fill_row(pending)]
        slots += [(_PADDING, 0)] * (row_count * _SLOTS_PER_ROW - len(slots))
        source, sizes = np.array(slots).T
        return cls(source, sizes, row_count)

    def __add__(self, other: "Layout") -> "Layout":
        source = np.concatenate([self.source, other.source])
        sizes = np.concatenate([self.sizes, other.sizes])
        return Layout(source, sizes, self.row_count + other.row_count)

    def repeat_slots(self, count: int) -> "Layout":
        return Layout(np.tile(self.source, count), np.tile(self.sizes, count), self.row_count * count)

    @property
    def num_sketches(self) -> int:
        return int((self.source != _PADDING).sum())

    @property
    def extent(self) -> Extent:
        return Extent(len(self.sizes), int(self.sizes.sum()), self.row_count)

    def to_slots(self) -> Slots:
        return Slots(torch.tensor(self.sizes) if self.row_count else self.sizes, self.row_count)

    def compute_loss_weights(self) -> Tensor:
        """Return weights (slots,) with which the mean of the slots' losses is the mean over the sketches alone."""
        is_sketch = self.source != _PADDING
        return torch.from_numpy(is_sketch / is_sketch.mean()).float()

    def gather_slot_values(self, values: np.ndarray) -> Tensor:
        """Return `values` (sketches, ...) by slot. Padding slots get the last sketch's value."""
        return torch.from_numpy(values[self.source])

    def pack_points(self, sketch_points: Sequence[np.ndarray]) -> Tensor:
        """Return `sketch_points` concatenated in slot order as float32 (points, channels), with zeros for padding."""
        zeros = np.zeros((ROW_LENGTH, sketch_points[0].shape[1]))
        slots = zip(self.source.tolist(), self.sizes.tolist(), strict=True)
        parts = [zeros[:size] if index == _PADDING else sketch_points[index] for index, size in slots]
        return torch.from_numpy(np.concatenate(parts, dtype=np.float32))


def count_fitting_sketches(lengths: np.ndarray, row_count: int) -> int:
    """Return how many of the first `lengths` fit in `row_count` rows, reserving a padding slot in each row."""
    count_by_points = int((lengths.cumsum() <= row_count * ROW_LENGTH).sum())
    return min(count_by_points, row_count * (_SLOTS_PER_ROW - 1))


def _fill_row(pending: dict[int, list[int]]) -> list[tuple[int, int]]:
    """Return the (source, size) of each slot of one row, and remove its sketches from `pending`."""
    slots, capacity = [], ROW_LENGTH
    while size := _select_next_size(pending, capacity):
        slots.append((pending[size].pop(), size))
        capacity -= size
    return [*slots, (_PADDING, capacity)] if capacity else slots


def _select_next_size(pending: dict[int, list[int]], capacity: int) -> int:
    """Return the largest size that fills `capacity` with at most one more sketch, else the largest that fits, or 0."""
    if not capacity:
        return 0
    sizes = sorted((size for size, indices in pending.items() if indices and size <= capacity), reverse=True)
    for size in sizes:
        remainder = capacity - size
        required_count = 2 if remainder == size else 1
        if not remainder or len(pending.get(remainder, ())) >= required_count:
            return size
    return sizes[0] if sizes else 0
