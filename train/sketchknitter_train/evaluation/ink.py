"""Ink length: the total length of a sketch's strokes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sketchknitter import Sketch
from sketchknitter.geometry import compute_stroke_length


def compute_ink_length(sketch: Sketch) -> float:
    return float(sum(map(compute_stroke_length, sketch.strokes)))


def compute_normalized_ink_lengths(sketches: Sequence[Sketch]) -> Tensor:
    """Return the (sketches,) ink lengths, each divided by the sketch's longest side."""
    return torch.tensor([compute_ink_length(sketch) / sketch.compute_bounds()[1] for sketch in sketches])
