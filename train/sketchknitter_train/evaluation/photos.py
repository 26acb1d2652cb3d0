"""Evaluation of photo tracing on synthetic photos of drawings."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree

from sketchknitter import Sketch, read_sketches
from sketchknitter.errors import NoDrawingError
from sketchknitter.geometry import densify_sketch
from sketchknitter_train.evaluation.photo_scenes import Photo, render_photo

_MIN_FOUND_FRACTION, _MAX_SPURIOUS_FRACTION = 0.97, 0.03  # fractions of the ink, for a correct result
_TOLERANCE = 0.005  # as a fraction of the image's longer side


class Trace(NamedTuple):
    """A photo's true drawing and conditions, and the traced sketch, which is `None` if no drawing was detected."""

    expected: Sketch
    conditions: tuple[str, ...]
    actual: Sketch | None
    found_fraction: float = 0
    spurious_fraction: float = 0

    @property
    def is_correct(self) -> bool:
        return self.found_fraction >= _MIN_FOUND_FRACTION and self.spurious_fraction < _MAX_SPURIOUS_FRACTION


def trace_photo(photo: Photo) -> Trace:
    """Read `photo` from a JPEG file, and compare the result with its true centre lines."""
    with tempfile.TemporaryDirectory() as directory:
        photo.image.save(path := Path(directory, "photo.jpg"), quality=80)
        try:
            (actual,) = read_sketches(path)
        except NoDrawingError:
            return Trace(photo.sketch, photo.conditions, None)
    tolerance = _TOLERANCE * max(photo.image.size)
    expected_points = densify_sketch(photo.sketch, tolerance / 8)[0].points
    actual_points = densify_sketch(actual, tolerance / 8)[0].points
    is_found = KDTree(actual_points).query(expected_points)[0] <= tolerance
    is_spurious = KDTree(expected_points).query(actual_points)[0] > tolerance
    return Trace(photo.sketch, photo.conditions, actual, is_found.mean(), is_spurious.mean())


def trace_photos(sketches: Sequence[Sketch], seed: int) -> list[Trace]:
    """Return a trace of one random photo of each sketch."""
    photos = (render_photo(sketch, np.random.default_rng([seed, index])) for index, sketch in enumerate(sketches))
    return list(map(trace_photo, photos))


def group_outcomes(traces: Sequence[Trace]) -> dict[str, torch.Tensor]:
    """Return, for each outcome overall and for a correct result in each condition, a 0 or 1 for each photo."""
    outcomes = {
        "Correct": [trace.is_correct for trace in traces],
        "Refused": [trace.actual is None for trace in traces],
        "Misread": [trace.actual is not None and not trace.is_correct for trace in traces],
    }
    for condition in sorted({name for trace in traces for name in trace.conditions}):
        outcomes[f"Correct: {condition}"] = [trace.is_correct for trace in traces if condition in trace.conditions]
    return {title: torch.tensor(values, dtype=torch.float64) for title, values in outcomes.items()}
