import numpy as np
import pytest
import scipy.linalg
import scipy.spatial
import torch

from helpers import make_generator, make_random_sketch, make_shape
from sketchknitter import Sketch
from sketchknitter.raster import rasterize_sketches
from sketchknitter_train.data import corruptions
from sketchknitter_train.evaluation import editing, features, metrics
from sketchknitter_train.evaluation.geometry import compute_living_times, estimate_geometry_score
from sketchknitter_train.evaluation.ink import compute_ink_length, compute_normalized_ink_lengths
from sketchknitter_train.evaluation.surprise import Surprise


def make_gaussians(count, width, seed):
    a, b = torch.randn(2, count, width, generator=make_generator(seed), dtype=torch.float64)
    return a, b.cumsum(1) * 0.5 + 0.3, torch.zeros(count, dtype=torch.long)


@pytest.mark.parametrize(("count", "width"), [(200, 8), (12, 30)])
def test_frechet_distance_agrees_with_the_textbook_formula(count, width):
    a, b, labels = make_gaussians(count, width, 0)
    first, second = np.cov(a.T), np.cov(b.T)
    root = scipy.linalg.sqrtm(first @ second).real
    expected = (a.mean(0) - b.mean(0)).square().sum().item() + np.trace(first + second - 2 * root)
    assert metrics.estimate_frechet_distance(a, b, labels).value == pytest.approx(expected, rel=1e-4)
    assert metrics.estimate_frechet_distance(a, a + 2, labels).value == pytest.approx(4 * width)


def test_frechet_standard_error_matches_the_deviation_of_repeats():
    values, errors = np.transpose(
        [metrics.estimate_frechet_distance(*make_gaussians(300, 8, seed)) for seed in range(200)]
    )
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)


def test_unequal_sample_counts_are_rejected():
    a, b, labels = make_gaussians(20, 2, 0)
    with pytest.raises(ValueError, match="must have the same shape"):
        metrics.estimate_frechet_distance(a, b[1:], labels)


def test_coverage_agrees_with_a_k_d_tree():
    a, b, _ = make_gaussians(300, 4, 0)
    radii = scipy.spatial.KDTree(b).query(b, 4)[0][:, 3]
    covered = set().union(*scipy.spatial.KDTree(a).query_ball_point(b, radii))
    assert metrics.estimate_coverage(a, b).value == pytest.approx(len(covered) / 300)


def test_dropped_mode_halves_recall_and_keeps_precision():
    real, samples = torch.randn(2, 600, 2, generator=make_generator())
    real[:300] += 100
    assert metrics.estimate_coverage(samples, real).value > 0.9
    assert metrics.estimate_coverage(real, samples).value == pytest.approx(0.5, abs=0.04)


def test_mean_ratio_and_near_copies_match_known_values():
    half = metrics.estimate_mean(torch.arange(100) < 50)
    assert half == pytest.approx((0.5, 0.05))
    assert metrics.estimate_ratio(half, half) == pytest.approx((1, 0.1 * 2**0.5))
    assert metrics.estimate_near_copy_fraction(torch.tensor([0, 0.9, 1.1, 50]), torch.arange(101.0)).value == 0.5


def test_geometry_score_distinguishes_one_hole_from_two():
    pytest.importorskip("gudhi")

    def make_rings(count, seed):
        angles = 2 * torch.pi * torch.rand(500, generator=make_generator(seed))
        return torch.stack([angles.cos() + 2.2 * (torch.arange(500) % count), angles.sin()], 1)

    one, another, two = (compute_living_times(make_rings(count, seed), 8) for seed, count in enumerate((1, 1, 2)))
    np.testing.assert_allclose(one.sum(1), 1)
    assert (one.mean(0).argmax(), two.mean(0).argmax()) == (1, 2)
    assert estimate_geometry_score(one, another).value < estimate_geometry_score(one, two).value / 10
    assert 0 < estimate_geometry_score(one, two).error < estimate_geometry_score(one, two).value


def test_rasterizer_centers_strokes_and_weights_them_by_length():
    line, dot = rasterize_sketches([Sketch([[(5, 7), (1005, 7)]]), Sketch([[(9, 9)]])], 33)[:, 0]
    torch.testing.assert_close(line[16, 3:30], torch.ones(27))
    assert not line[:16].any() and not line[17:].any()
    assert dot[16, 16] == dot.sum() == 1


def test_distance_and_ink_match_known_values():
    line, above = Sketch([[(0, 0), (10, 0)]]), Sketch([[(0, 1), (4, 1), (10, 1)], [(5, 1)]])
    assert editing.compute_ink_distance(above, line) == pytest.approx(0.1) and compute_ink_length(
        above
    ) == pytest.approx(10)
    # Half of the line is missing, and lies 2.5 on average from what is left.
    assert editing.compute_ink_distance(Sketch([[(0, 0), (5, 0)]]), line) == pytest.approx(2.5 / 2 / 2 / 10, rel=0.01)


def test_scaled_ink_ignores_size_and_the_moves_between_strokes():
    corner, rails = Sketch([[(0, 0), (300, 0), (300, 150)]]), Sketch([[(0, 0), (2, 0)], [(0, 1), (2, 1)]])
    assert compute_normalized_ink_lengths([corner, rails, Sketch([[(4, 4)]])]).tolist() == [1.5, 2, 0]


def test_surprise_is_deterministic_and_increases_with_jitter(bundled, rng):
    bundled.save_pretrained("model")
    surprise, names = Surprise("model"), ["cat"] * 16
    clean = bundled(names, generator=make_generator(), neatness=0).sketches
    jittered = [corruptions.jitter_points(sketch, 0.04, rng) for sketch in clean]
    assert torch.equal(surprise(clean, names), surprise(clean, names))
    assert surprise(jittered, names).mean() > 1.3 * surprise(clean, names).mean()


@pytest.mark.parametrize("prediction_type", ["v_prediction", "epsilon"])
def test_surprise_is_the_velocity_error_whatever_the_model_predicts(tiny, rng, prediction_type):
    for parameter in tiny.unet.output.parameters():
        torch.nn.init.zeros_(parameter)
    tiny.scheduler.register_to_config(prediction_type=prediction_type)
    tiny.save_pretrained("model")
    # The model predicts 0, and these circles have a mean square of about 2 in each coordinate.
    signal_power = torch.tensor(3.0).sigmoid().item()
    expected = 1 / signal_power if prediction_type == "epsilon" else signal_power + 2 * (1 - signal_power)
    errors = Surprise("model")([make_shape("circle", rng) for _ in range(500)], ["cat"] * 500)
    assert errors.shape == (500,) and errors.mean().item() == pytest.approx(expected, rel=0.03)


def test_paired_ratio_error_matches_the_deviation_of_repeats():
    real = torch.rand(400, 500, generator=make_generator()) < 0.8
    ours = real & (torch.rand(400, 500, generator=make_generator(1)) < 0.9)
    values, errors = np.array([metrics.estimate_paired_ratio(a, b) for a, b in zip(ours, real, strict=True)]).T
    assert values.mean() == pytest.approx(0.9, abs=0.005) and errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_corruptions_remove_the_requested_fraction_of_ink(rng):
    sketches = [make_shape("circle", rng) for _ in range(200)]
    whole = sum(map(compute_ink_length, sketches))
    assert sum(
        compute_ink_length(corruptions.erase_ink(s, 0.3, rng).to_sketch()) for s in sketches
    ) / whole == pytest.approx(0.7, abs=0.01)
    lost = sum(compute_ink_length(corruptions.drop_points(s, 0.3, rng).to_sketch()) for s in sketches)
    assert lost / whole == pytest.approx(0.7**2, abs=0.03)
    for sketch in [make_random_sketch(rng, strokes=4) for _ in range(20)]:
        assert editing.compute_ink_distance(corruptions.shuffle_strokes(sketch, rng)[0], sketch) < 1e-9
        assert editing.compute_ink_distance(corruptions.simulate_mouse_input(sketch, rng), sketch) < 0.002


def test_inception_input_is_black_lines_on_white(monkeypatch):
    class Pixels(torch.nn.Flatten):
        pretrained_cfg = {"mean": (0.5,) * 3, "std": (0.25,) * 3}  # noqa: RUF012

    monkeypatch.setattr(features, "load_inception", Pixels)
    page = features.extract_inception_features([Sketch([[(0, 0), (0, 9), (9, 9)]])]).view(3, 299, 299)
    assert page[:, :280, 20:].eq(2).all() and page[:, 150, :10].min() < 0.1


def test_spread_compares_distances_within_categories_only():
    generator, labels = torch.Generator().manual_seed(0), torch.arange(400) % 2
    real, samples = torch.randn(2, 400, 8, generator=generator)
    spread = metrics.compute_spread(0.5 * samples + 100 * labels[:, None], real, labels)
    assert spread.value == pytest.approx(0.5, abs=3 * spread.error) and 0 < spread.error < 0.02
    assert metrics.compute_spread(samples[:2], real[:2], labels[:2]) is None
