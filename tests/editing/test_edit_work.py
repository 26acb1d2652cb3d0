"""Caching and vectorization in edits, which must not change results."""

from dataclasses import FrozenInstanceError
from unittest.mock import Mock

import numpy as np
import pytest
import scipy

from helpers import make_generator, make_random_sketch
from sketchknitter import Sketch
from sketchknitter.codec import SketchCodec, to_rows
from sketchknitter.editing import heal
from sketchknitter.editing.complete import Completing
from sketchknitter.editing.place import compute_warp
from sketchknitter.geometry import compute_stroke_length, compute_stroke_lengths, resample_stroke, resample_strokes

OPEN_CORNER = Sketch([[(0, 0), (90, 0)], [(100, 10), (100, 100)], [(0, 30), (0, 100)]])


def test_vectorized_lengths_and_resampling_match_per_stroke_results(rng):
    sketch = Sketch([*make_random_sketch(rng, 5).strokes, [(3, 3)], [(3, 3), (3, 3)], [(3, 3), (9, 1)]])
    counts = np.array([1, 2, 7, 30, 5, 3, 2, 4])
    expected = [resample_stroke(stroke, count) for stroke, count in zip(sketch.strokes, counts, strict=True)]
    np.testing.assert_allclose(resample_strokes(sketch, counts), np.concatenate(expected), atol=1e-9)
    np.testing.assert_allclose(compute_stroke_lengths(sketch), [*map(compute_stroke_length, sketch.strokes)], atol=1e-9)


def test_displacement_matches_softmax_weights_far_from_all_anchors(rng):
    points, anchors, moves = 100 * rng.random((9, 2)), rng.random((5, 2)), rng.random((5, 2))
    weights = scipy.special.softmax(-scipy.spatial.distance.cdist(points, anchors, "sqeuclidean") / 2, axis=1)
    np.testing.assert_allclose(compute_warp(points, anchors, moves, sigma=1), weights @ moves)


def test_healing_searches_for_gaps_once_for_all_results(tiny, monkeypatch):
    find_gaps = Mock(wraps=heal.find_gaps)
    monkeypatch.setattr(heal, "find_gaps", find_gaps)
    tiny.heal(OPEN_CORNER, "cat", num_sketches=3, generator=make_generator())
    assert find_gaps.call_count == 1


def test_an_edit_is_immutable_and_a_stage_returns_a_copy():
    edit = heal.Healing(OPEN_CORNER, SketchCodec())
    reordered = edit.evolve(ordered=Sketch(edit.seen.strokes[::-1]))
    assert edit.seen != reordered.seen and edit.ordered is None
    for version in (edit, reordered):
        np.testing.assert_allclose(version.result(np.ones((64, 3)), None).strokes[-1][1], (100, 0), atol=1e-3)
    with pytest.raises(FrozenInstanceError):
        edit.is_doodle = False


def test_completion_that_retraces_the_input_adds_no_strokes():
    edit = Completing(OPEN_CORNER, SketchCodec())
    input_rows = to_rows(edit.seen)
    assert edit.result(np.concatenate([input_rows, input_rows]), None) == OPEN_CORNER
