"""The traits of training drawings: ranks within a category, and geometric transforms."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from sketchknitter import Sketch
from sketchknitter.models.traits import Trait
from sketchknitter_train.data.examples import Examples

_STRETCH, _SLANT, _ROTATION = 0.2, 0.12, 0.12  # for a trait of 1: a logarithm, a slope and radians

RANK_COLUMNS = slice(Trait.RECOGNIZABLE, Trait.MIRROR)  # columns of a (sketches, traits) array
TRANSFORM_COLUMNS = slice(Trait.MIRROR, len(Trait))


def sample_traits(examples: Examples, transform_probability: float, rng: np.random.Generator) -> np.ndarray:
    """Return traits (examples, traits): ranks in proportion to `examples.rates`, and random transforms."""
    count = len(examples)
    traits = np.zeros((count, len(Trait)), dtype=np.float32)
    if examples.ranks is not None and examples.rates is not None:
        unranked, ranked = examples.rates.T
        has_ranks = rng.random(count) * (unranked + ranked) < ranked
        traits[has_ranks, RANK_COLUMNS] = examples.ranks[has_ranks]
    if transform_probability:
        mirror = rng.random(count) < 0.5
        stretch_slant_rotation = rng.uniform(-1, 1, (count, 3))
        selected = rng.random((count, 1)) < transform_probability
        traits[:, TRANSFORM_COLUMNS] = np.column_stack([mirror, stretch_slant_rotation]) * selected
    return traits


def mask_traits_before(first: Trait, traits: Tensor) -> Tensor:
    """Return `traits` (slots, traits) with the columns before `first` set to 0, which means unspecified."""
    return F.pad(traits[:, first:], (first, 0))


def transform_sketch(sketch: Sketch, transform: np.ndarray) -> Sketch:
    """Return `sketch` under `transform` (4,): its mirror, stretch, slant and rotation traits."""
    if not transform.any():
        return sketch
    mirror, stretch, slant, angle = transform * (1, _STRETCH, _SLANT, _ROTATION)
    distortion = np.array([[(1 - 2 * mirror) * np.exp(stretch), 0], [slant, 1]])
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return sketch.with_points(sketch.points @ (distortion @ rotation))
