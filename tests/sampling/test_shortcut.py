from itertools import pairwise

import pytest
import torch

from helpers import assert_close, make_generator
from sketchknitter.schedules import Shortcut, space_timesteps
from sketchknitter_train.evaluation.recognizability import compute_head_errors
from sketchknitter_train.jobs.presets import PAPER_TEN

SETTINGS = {"schedule": "shortcut", "skip": 50, "stride": 20, "threshold": 0.2, "spacing": "linear"}


def test_shortcut_step_matches_equation_6():
    timestep, recognizability = torch.tensor([999, 999, 30, 0]), torch.tensor([0.1, 0.2, 0.1, 0.9])
    assert Shortcut(50, 1, 0.2, "linear", 1000).select_prev_timestep(timestep, recognizability).tolist() == [
        949,
        998,
        -1,
        -1,
    ]


def test_equal_strides_on_a_quadratic_grid_are_the_quadratic_schedule():
    fixed, shortcut = torch.tensor(space_timesteps(5, "quadratic", 1000)), Shortcut(200, 200, 0.5, "quadratic", 1000)
    assert shortcut.select_prev_timestep(fixed, torch.zeros(5)).tolist() == [*fixed[1:].tolist(), -1]
    assert Shortcut(1, 1, 0.5, "quadratic", 1000).select_prev_timestep(torch.tensor([3]), torch.zeros(1)) == 2


@pytest.mark.slow
def test_timesteps_are_per_sketch_and_finished_sketches_leave_the_batch(bundled):
    batch_sizes = []

    def record_batch_size(_, args, kwargs):
        batch_sizes.append(len(kwargs["log_snr"]))

    with bundled.unet.register_forward_pre_hook(record_batch_size, with_kwargs=True):
        out = bundled(PAPER_TEN, 2, generator=make_generator(), return_paths=True, **SETTINGS)
    assert len(set(out.steps)) > 1 and sum(batch_sizes) == sum(out.steps)
    for sketch, steps, path in zip(out.sketches, out.steps, out.paths, strict=True):
        assert len(path.timesteps) == len(path.noisy) == steps and path.sketches[-1] == sketch
        for (timestep, next_timestep), recognizability in zip(
            pairwise([*path.timesteps, -1]), path.recognizability, strict=True
        ):
            assert next_timestep == max(-1, timestep - (50 if recognizability < 0.2 else 20))


@pytest.mark.slow
def test_path_does_not_depend_on_the_batch_and_can_be_replayed(bundled):
    many = bundled("cat", 6, generator=make_generator(), return_paths=True, **SETTINGS)
    assert_close(bundled("cat", 6, generator=make_generator(), batch_size=1, **SETTINGS).sketches, many.sketches)
    assert_close(
        bundled("cat", generator=make_generator(), timesteps=many.paths[0].timesteps).sketches, many.sketches[:1]
    )


@pytest.mark.slow
def test_bundled_head_outperforms_the_timestep_baseline(bundled):
    errors = compute_head_errors(bundled, PAPER_TEN * 16, seed=0)
    assert errors["confidence"]["1000"].value < 0.05 and errors["confidence"]["10"].value > 0.5
    assert errors["head"]["all"].value < min(0.08, 0.9 * errors["timestep_alone"]["all"].value)


def test_model_without_a_head_samples_with_fixed_spacing(tiny):
    tiny.scheduler.register_to_config(schedule="shortcut")
    (path,) = tiny("cat", return_paths=True).paths
    assert path.timesteps == space_timesteps(4, "quadratic", 1000) and path.recognizability == []
    with pytest.raises(ValueError, match="requires a recognizability head"):
        tiny("cat", schedule="shortcut")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"skip": 0}, "skip must be"),
        ({"threshold": 2}, "threshold must be"),
        ({"schedule": "shortcut", "num_inference_steps": 5}, "its own number of steps"),
        ({"schedule": "linear", "stride": 5}, "no setting of the shortcut"),
        ({"timesteps": [5, 9]}, "decreasing"),
        ({"timesteps": [1000]}, "decreasing"),
        ({"timesteps": [9], "schedule": "linear"}, "one or the other"),
    ],
)
def test_invalid_or_conflicting_settings_are_rejected(bundled, arguments, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        bundled("cat", **arguments)
