"""Completion examples: a part of a drawing as the guide, and the whole drawing as the target."""

import numpy as np

from sketchknitter import Sketch
from sketchknitter.codec import ENCODED_SIDE, SketchCodec, to_rows
from sketchknitter.editing import guides
from sketchknitter.geometry import compute_stroke_indices, subdivide_rows
from sketchknitter_train.data import corruptions

_MAX_EXTRA_ROWS = 24


def build_completion_example(sketch: Sketch, codec: SketchCodec, rng: np.random.Generator) -> np.ndarray | None:
    """Return rows (length, 7). The guide is in its own frame, as at inference, and the target in that of `sketch`."""
    given, remainder = _split_sketch(sketch.fit_to_side(ENCODED_SIDE), rng)
    given_count = len(given.points)
    if given_count < 2 or given_count + len(remainder) > codec.max_length + _MAX_EXTRA_ROWS:
        return None
    if rng.random() < 0.25:
        given, _ = corruptions.shuffle_strokes(given, rng)
    extra_rows = int(rng.integers(_MAX_EXTRA_ROWS))  # so that the model treats the length as an estimate
    if rng.random() >= 0.5:
        extra_rows = 0
    length = codec.rounded(given_count + max(1, len(remainder)) + extra_rows)

    target = np.tile([*given.points[-1], 1.0], (length, 1))  # with nothing to draw, the pen stays lifted
    target[:given_count] = to_rows(given)
    if len(remainder):
        target[given_count:] = subdivide_rows(remainder, length - given_count)
    return np.concatenate([target, guides.completing_guide(given.fit_to_side(ENCODED_SIDE), length)], 1)


def _split_sketch(sketch: Sketch, rng: np.random.Generator) -> tuple[Sketch, np.ndarray]:
    """Return the given part (one side of a line, first points, first or random strokes), and the other rows (n, 3)."""
    variant = rng.random()
    if variant < 0.17:
        angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
        direction = np.array([np.cos(angle), np.sin(angle)])
        given, remainder = corruptions.split_by_line(sketch, direction, rng.uniform(0.3, 0.7))
        return given, to_rows(remainder)

    stroke = compute_stroke_indices(sketch)
    num_points, num_strokes = len(stroke), stroke[-1] + 1
    if variant < 0.5:
        is_given = np.arange(num_points) < rng.uniform(0.1, 0.9) * num_points
    elif variant < 0.84:
        is_given = stroke <= rng.integers(num_strokes)
    else:
        given_strokes = rng.random(num_strokes) < rng.uniform(0.2, 0.9)
        is_given = given_strokes[stroke]
    lifts = sketch.lifts | np.roll(~is_given, -1)
    is_target = ~is_given
    is_target[:-1] |= is_target[1:] & ~sketch.lifts[:-1]  # a split stroke continues from its last given point
    return Sketch.from_points(sketch.points[is_given], lifts[is_given]), to_rows(sketch)[is_target]
