"""Training examples for the editing tasks."""

import numpy as np
import pytest

from helpers import (
    compute_ink_distance,
    make_edge_case_sketches,
    make_random_sketch,
)
from sketchknitter import Sketch
from sketchknitter.codec import SketchCodec
from sketchknitter.editing.config import HealConfig
from sketchknitter.editing.guides import build_healing_layout
from sketchknitter.editing.heal import Healing
from sketchknitter.models.tasks import Task
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.editing_examples import build_healed_rows, make_example


def test_healing_targets_decode_to_the_original_sketch(rng, monkeypatch):
    """Decoding the training targets as if they were U-Net output reconstructs the undamaged sketch."""
    monkeypatch.setattr("sketchknitter.editing.heal.HEAL", HealConfig(min_damage=0))  # disable the heuristics
    monkeypatch.setattr("sketchknitter.editing.heal.find_gaps", lambda *_, **__: [])
    monkeypatch.setattr(Healing, "is_smooth", False)
    codec, checked = SketchCodec(), 0
    for _ in range(60):
        whole = Sketch([rng.random((6, 2)) for _ in range(3)])
        holes = corruptions.drop_points(whole, 0.25, rng)
        remaining, source = corruptions.shuffle_strokes(holes.to_sketch(), rng)
        edit = Healing(remaining, codec)
        if len(edit.seen.points) == len(remaining.points) and "0000" not in "".join(map(str, holes.kept * 1)):
            ends = np.flatnonzero(holes.kept)[source][remaining.get_end_indices()]
            framed = whole.with_points((whole.points - edit.centre) / edit.scale)
            rows = build_healed_rows(build_healing_layout(edit.seen, codec), framed, holes.kept, ends)
            assert compute_ink_distance(edit.result(rows, None), whole) < 0.03
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("task", [Task.GENERATE, Task.HEAL, Task.REFINE, Task.COMPLETE])
def test_training_examples_have_valid_shape_and_range_for_any_sketch(rng, task):
    for sketch in [
        *make_edge_case_sketches(rng)[:3] * 40,
        *make_edge_case_sketches(rng)[3:] * 3,
        *(make_random_sketch(rng) for _ in range(100)),
    ]:
        _, rows = make_example(task, sketch, SketchCodec(), rng)
        assert rows.shape[1] == 7 and len(rows) % 8 == 0 and len(rows) <= 256 and np.abs(rows).max() < 20
