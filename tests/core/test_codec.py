import numpy as np
import pytest
import torch

from helpers import compute_ink_distance, make_random_sketch
from sketchknitter import Sketch
from sketchknitter.codec import SketchCodec
from sketchknitter.geometry import simplify_to_limit


def round_trip_sketch(codec, sketch):
    rows = codec.encode(sketch)
    return codec.decode(torch.from_numpy(rows)[None], [len(rows)], [None])[0]


def test_encode_decode_round_trip_preserves_geometry(rng):
    for before in [make_random_sketch(rng) for _ in range(60)]:
        after = round_trip_sketch(SketchCodec(), before)
        assert len(after.points) % 8 == 0 and 0 <= len(after.points) - len(before.points) < 8
        assert len(after.strokes) == len(before.strokes)
        assert compute_ink_distance(before.fit_to_side(255), after.fit_to_side(255)) < 0.02


def test_offset_encoding_is_zero_padded_and_round_trips(rng):
    codec = SketchCodec(96, 96, offsets=True)
    for _ in range(20):
        before = Sketch([*make_random_sketch(rng).strokes, [(0, 0), (9, 9)]])
        assert not codec.encode(before)[len(before.points) :, :2].any()
        after = round_trip_sketch(codec, before)
        np.testing.assert_array_equal(after.lifts, before.lifts)
        np.testing.assert_allclose(after.fit_to_side(255).points, before.fit_to_side(255).points, atol=0.02)


def test_encoding_is_invariant_to_position_and_scale(rng):
    sketch = make_random_sketch(rng, strokes=3)
    moved = Sketch([stroke * 1e-3 + 1e5 for stroke in sketch.strokes])
    np.testing.assert_allclose(*map(SketchCodec().encode, [sketch, moved]), atol=1e-5)


def test_long_sketch_is_simplified_and_not_truncated():
    angles = np.linspace(0, 6 * np.pi, 5000)
    before = Sketch([np.column_stack([np.cos(angles), np.sin(angles)]) * angles[:, None], [(30, 30)]])
    assert SketchCodec().compute_encoded_length(before) == 128
    after = round_trip_sketch(SketchCodec(), before)
    assert len(after.strokes) == 2
    assert compute_ink_distance(before.fit_to_side(255), after.fit_to_side(255)) < 1


@pytest.mark.parametrize("limit", [8, 32, 128])
def test_simplify_respects_the_point_limit_and_keeps_endpoints(rng, limit):
    for strokes in (1, 5, 63, 64, 65, 400):
        before = make_random_sketch(rng, strokes, max_points=2000 // strokes)
        after = simplify_to_limit(before, limit)
        assert len(after.points) <= limit
        np.testing.assert_array_equal(after.points[[0, -1]], before.points[[0, -1]])


@pytest.mark.parametrize("count", [1, 500])
def test_single_point_round_trips(count):
    after = round_trip_sketch(SketchCodec(), Sketch([[(3, 3)] * count]))
    assert len(after.strokes) == 1 and not after.points.any()
