import numpy as np
import pytest

from helpers import compute_ink_distance, make_generator, make_random_sketch
from sketchknitter import SketchKnitterPipeline
from sketchknitter_train.jobs.ablations import ABLATIONS


@pytest.mark.parametrize("name", ["shuffled-strokes", "shuffled-points"])
def test_shuffling_changes_point_order_but_not_geometry(name, rng):
    sketches = [make_random_sketch(rng) for _ in range(10)]
    pairs = [(sketch, ABLATIONS[name].transform(sketch, rng)) for sketch in sketches]
    assert sum(not np.array_equal(before.points, after.points) for before, after in pairs) > 5
    assert max(compute_ink_distance(*pair) for pair in pairs) < 1e-6


@pytest.mark.parametrize(("preset", "name"), [("small", "rnn"), ("small", "24-points"), ("paper", "positions")])
def test_ablation_trains_a_model_that_samples(script, shapes, preset, name):
    options = "--preset", preset, "--ablation", name, "--per-category", 4, "--steps", 1
    assert script("train_unet", "--data", shapes, "--output", "run", *options) is None
    pipe = SketchKnitterPipeline.from_pretrained("run")
    for setting, value in ABLATIONS[name].unet.items():
        assert np.array_equal(pipe.unet.config[setting], value)
    assert np.isfinite(pipe(num_inference_steps=2, generator=make_generator()).sketches[0].points).all()


def test_unknown_ablation_or_ablation_with_init_is_rejected(script, shapes):
    assert "unknown ablation" in script("train_unet", "--data", shapes, "--ablation", "gru")
    assert "no --init" in script("train_unet", "--data", shapes, "--ablation", "rnn", "--init", "bundled")
