"""How a picture draws itself, in both SVG and GIF animations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sketchknitter.formats._picture.fills import flatten_curves
from sketchknitter.formats._picture.layout import Figure, Picture
from sketchknitter.geometry import compute_arc_lengths, compute_stroke_length, interpolate_points
from sketchknitter.sketch import Sketch

_SECONDS_PER_SKETCH = 2
_SECONDS_PER_SCENE_OBJECT = 1.2
_MAX_SCENE_SECONDS = 12
_PEN_LIFT_LENGTH = 0.045  # starting a stroke takes as long as drawing this fraction of the side


def compute_drawing_seconds(picture: Picture) -> float:
    """Return the default time in which `picture` is drawn."""
    seconds = min(_SECONDS_PER_SCENE_OBJECT * len(picture.figures), _MAX_SCENE_SECONDS)
    return max(_SECONDS_PER_SKETCH, seconds if picture.scene_size else 0)


def compute_stroke_weights(figure: Figure) -> np.ndarray:
    """Return the relative time (strokes,) that each stroke takes."""
    return (
        np.array([compute_stroke_length(stroke) for stroke in figure.sketch.strokes]) / figure.side + _PEN_LIFT_LENGTH
    )


def iter_stages(picture: Picture, stage_count: int, smooth: bool) -> Iterator[Picture]:
    """Yield `stage_count` pictures of polylines at even intervals, the last of which is complete."""
    figures = [
        replace(figure, sketch=flatten_curves(figure.sketch, figure.side))
        if smooth and len(figure.sketch.points)
        else figure
        for figure in picture.figures
    ]
    for stage in range(1, stage_count + 1):
        finished_count, remainder = divmod(stage * len(figures), stage_count)
        begun = [_take_fraction(figures[finished_count], remainder / stage_count)] if remainder else []
        yield replace(picture, figures=figures[:finished_count] + begun)


def _take_fraction(figure: Figure, fraction: float) -> Figure:
    """Return `figure` without its fill, after `fraction` of its drawing time."""
    weights = compute_stroke_weights(figure)
    progress = (fraction * weights.sum() - weights.cumsum()) / weights + 1  # of each stroke
    strokes = [_cut_stroke(*item) for item in zip(figure.sketch.strokes, progress, strict=True) if item[1] > 0]
    return replace(figure, sketch=Sketch(strokes), fill=None)


def _cut_stroke(stroke: np.ndarray, fraction: float) -> np.ndarray:
    positions = compute_arc_lengths(stroke)
    return interpolate_points(np.minimum(positions, fraction * positions[-1]), positions, stroke)
