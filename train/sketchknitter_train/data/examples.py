"""Labelled drawings, and batches of their indices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchknitter import Sketch
from sketchknitter.categories import find_category_indices
from sketchknitter.codec import SketchCodec
from sketchknitter_train.data.load import Drawings, split_validation


@dataclass
class Examples:
    """Sketches with their labels.

    Attributes:
        ranks: (sketches, 2), the (quality, cleanness) rank of each sketch within its label, or None before ranking.
        rates: (sketches, 2), the expected occurrences of each sketch in an epoch (without its ranks, with its ranks).
    """

    sketches: list[Sketch]
    labels: np.ndarray
    ranks: np.ndarray | None = None
    rates: np.ndarray | None = None

    @classmethod
    def from_groups(cls, groups: dict[int, list[Sketch]]) -> "Examples":
        sketches = [sketch for group in groups.values() for sketch in group]
        labels = np.repeat(list(groups), [len(group) for group in groups.values()])
        return cls(sketches, labels)

    def select_subset(self, indices: np.ndarray) -> "Examples":
        ranks, rates = (None if table is None else table[indices] for table in (self.ranks, self.rates))
        return Examples([self.sketches[index] for index in indices], self.labels[indices], ranks, rates)

    def compute_lengths(self, codec: SketchCodec) -> np.ndarray:
        return np.array([codec.compute_encoded_length(sketch) for sketch in self.sketches])

    def __len__(self) -> int:
        return len(self.sketches)


def split_examples(
    drawings: Drawings, categories: Sequence[str], max_validation_count: int
) -> tuple[Examples, Examples]:
    """Return (train, validation) examples of every category, labelled by its index in `categories`."""
    train, validation = {}, {}
    for label, group in zip(find_category_indices(drawings, categories), drawings.values(), strict=True):
        train[label], validation[label] = split_validation(group)
    if not any(validation.values()):
        raise ValueError("training requires a category with at least 2 drawings, so that one can be held out")
    held_out = Examples.from_groups(validation)
    indices = np.random.default_rng(0).permutation(len(held_out))[:max_validation_count]
    return Examples.from_groups(train), held_out.select_subset(indices)


def split_into_batches(indices: np.ndarray, size: int) -> list[np.ndarray]:
    """Return consecutive slices of `size` `indices`. The last may be shorter."""
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def shuffle_indices(repeats: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each index `i` `repeats[i]` times, in a random order."""
    return rng.permutation(np.arange(len(repeats)).repeat(repeats))


def group_batches_by_length(indices: np.ndarray, lengths: np.ndarray, size: int) -> list[np.ndarray]:
    groups = [indices[lengths[indices] == length] for length in np.unique(lengths[indices])]
    return [batch for group in groups for batch in split_into_batches(group, size)]
