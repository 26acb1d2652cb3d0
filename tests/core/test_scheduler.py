import pytest
import torch
from diffusers import DDIMScheduler, DPMSolverMultistepScheduler

from helpers import make_generator
from sketchknitter.hub.index import BUNDLED_DIRECTORY
from sketchknitter.scheduler import Estimate, SketchScheduler
from sketchknitter.schedules import space_timesteps
from sketchknitter_train.evaluation.features import Scorer


@pytest.mark.parametrize("eta", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("prediction_type", ["epsilon", "v_prediction"])
def test_it_agrees_with_diffusers(prediction_type, eta):
    ours = SketchScheduler(prediction_type=prediction_type, schedule="linear")
    theirs = DDIMScheduler(prediction_type=prediction_type, clip_sample=False, timestep_spacing="trailing")
    ours.set_timesteps(20)
    theirs.set_timesteps(20)
    assert ours.timesteps.tolist() == theirs.timesteps.tolist()
    output, sample = 2 * torch.randn(2, 4, 16, 3, generator=make_generator())
    for timestep in ours.timesteps:
        a, b = (s.step(output, timestep, sample, eta=eta, generator=make_generator(1)) for s in (ours, theirs))
        torch.testing.assert_close(a.prev_sample, b.prev_sample, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(a.pred_original_sample, b.pred_original_sample, atol=1e-4, rtol=1e-4)


def test_each_sample_takes_its_own_step():
    scheduler = SketchScheduler()
    clean, noise = torch.randn(2, 3, 8, 3, generator=make_generator())
    now, then = torch.tensor([999, 400, 7]), torch.tensor([949, 399, -1])
    velocity, sample = scheduler.get_velocity(clean, noise, now), scheduler.add_noise(clean, noise, now)
    scheduler.set_timesteps(timesteps=[999, 949, 400, 399, 7])
    step = scheduler.step(velocity, now, sample)
    result = step.prev_sample
    assert step.prev_timestep.tolist() == then.tolist()
    torch.testing.assert_close(result[:2], scheduler.add_noise(clean[:2], noise[:2], then[:2]))
    torch.testing.assert_close(result[2], clean[2])


@pytest.mark.parametrize("schedule", ["linear", "quadratic"])
def test_every_count_of_steps_falls_strictly_from_the_top(schedule):
    for count in range(1, 1001):
        timesteps = space_timesteps(count, schedule, 1000)
        assert len(timesteps) == count and timesteps[0] == 999 and timesteps[-1] >= 0
        assert timesteps == sorted(set(timesteps), reverse=True)


def test_quadratic_spacing():
    assert space_timesteps(5, "quadratic", 1000) == [999, 639, 359, 159, 39]


def test_second_order_steps_agree_with_diffusers_dpm_solver():
    ours, theirs = SketchScheduler(), DPMSolverMultistepScheduler(prediction_type="v_prediction")
    ours.set_timesteps(8)
    theirs.set_timesteps(timesteps=ours.timesteps.tolist())
    sample, *outputs = torch.randn(9, 2, 8, 3, generator=make_generator())
    last = None
    for timestep, output in zip(ours.timesteps, outputs, strict=True):
        step = ours.step(output, timestep, sample, last_estimate=last)
        torch.testing.assert_close(
            step.prev_sample, theirs.step(output, timestep, sample).prev_sample, atol=1e-4, rtol=0
        )
        sample, last = step.prev_sample, Estimate(timestep, step.pred_original_sample)


@pytest.fixture
def scheduler():
    """The bundled model's, whose default schedule is leaps."""
    return SketchScheduler.from_pretrained(BUNDLED_DIRECTORY, subfolder="scheduler")


def test_the_bundled_config_takes_any_number_of_steps(scheduler):
    for count in (1, 3, 30, 1000):
        scheduler.set_timesteps(count)
        assert scheduler.timesteps.tolist() == space_timesteps(count, "quadratic", 1000)
        assert scheduler.num_inference_steps == count
    scheduler.set_timesteps(timesteps=[700, 20])
    assert scheduler.timesteps.tolist() == [700, 20]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"num_inference_steps": 0}, "number of steps"),
        ({"num_inference_steps": 1001}, "number of steps"),
        ({"schedule": "cubic"}, "unknown schedule"),
        ({"schedule": "leap", "num_inference_steps": 30}, "at most 3 distinct steps"),
        ({"schedule": "shortcut", "num_inference_steps": 30}, "its own number of steps"),
        ({"timesteps": [9], "num_inference_steps": 1}, "one or the other"),
    ],
)
def test_timesteps_that_cannot_be_set_are_refused(scheduler, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        scheduler.set_timesteps(**arguments)


@pytest.mark.slow
def test_the_textbook_loop_draws_with_the_bundled_model(bundled, scheduler):
    names = ["apple", "umbrella", "bus", "fish"] * 3
    labels = torch.tensor([bundled.categories.index(name) for name in names])
    sample = torch.randn(len(names), 40, 3, generator=make_generator()) * scheduler.init_noise_sigma
    scheduler.set_timesteps(30)
    for t in scheduler.timesteps:
        with torch.no_grad():
            output = bundled.unet(scheduler.scale_model_input(sample, t), t, labels)
        sample = scheduler.step(output.sample, t, sample).prev_sample
    sketches, scorer = bundled.unet.codec.decode(sample, [40] * 12, names), Scorer()
    assert (scorer.compute_ranks(scorer.extract_features(sketches), names) == 0).sum() >= 7


def test_step_skips_by_recognizability():
    scheduler = SketchScheduler(skip=50, stride=1, threshold=0.2)
    scheduler.set_timesteps(schedule="shortcut")
    x0, noise = torch.randn(2, 2, 8, 3, generator=make_generator())
    t = scheduler.timesteps[0].expand(2)
    velocity, sample = scheduler.get_velocity(x0, noise, t), scheduler.add_noise(x0, noise, t)
    step = scheduler.step(velocity, t, sample, recognizability=torch.tensor([0.1, 0.9]))
    assert step.prev_timestep.tolist() == [949, 998]
    torch.testing.assert_close(step.prev_sample, scheduler.add_noise(x0, noise, step.prev_timestep))
    with pytest.raises(ValueError, match="needs each sketch's recognizability"):
        scheduler.step(velocity, t, sample)


def test_a_leap_puts_its_sketch_under_fresh_noise_except_at_the_end(scheduler):
    scheduler.set_timesteps(schedule="leap")
    assert scheduler.timesteps.tolist() == scheduler.config.leaps
    output, sample, noise = torch.randn(3, 2, 8, 3, generator=make_generator())
    first, last = (scheduler.step(output, t, sample, variance_noise=noise) for t in scheduler.timesteps[[0, -1]])
    expected = scheduler.add_noise(first.pred_original_sample, noise, scheduler.timesteps[1])
    torch.testing.assert_close(first.prev_sample, expected)
    assert last.prev_sample.equal(last.pred_original_sample)
