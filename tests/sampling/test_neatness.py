import json
from pathlib import Path

import numpy as np
import pytest
import torch

from helpers import DEVICES, assert_close, load_for_torch, make_generator, randomize_weights
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.tasks import Task
from sketchknitter.models.traits import Trait
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.plan import _COOLING_END, _COOLING_START, _NEAT_TEMPERATURE
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.jobs.reshaping import set_neatness_input


@pytest.fixture
def neat(tiny):
    """A model whose leaps take neatness."""
    tiny.unet.register_to_config(max_guidance=4.0)
    scheduler = SketchScheduler(schedule="leap", leaps=(450, 40), neat_leaps=(450, 200, 40))
    tiny.register_modules(unet=randomize_weights(set_neatness_input(tiny.unet, True)), scheduler=scheduler)
    return tiny


def record_inputs(pipe, *arguments, **settings):
    """The U-Net's task, guidance and traits in each pass."""
    seen = []

    def note(_, args, kwargs):
        seen.append((kwargs["task"], kwargs["guidance"].item(), kwargs["traits"]))

    with pipe.unet.register_forward_pre_hook(note, with_kwargs=True):
        pipe(*arguments, **settings)
    return seen


def test_a_directory_from_before_neatness_is_neat_by_default_and_as_it_was_at_zero(tiny):
    tiny.register_modules(scheduler=SketchScheduler(schedule="leap", leaps=(450, 130, 40)))
    tiny.save_pretrained("old")
    for file in Path("old").glob("*/*config.json"):
        file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if "neat" not in k}))
    pipe = load_for_torch("old")
    assert pipe("cat").steps == [12] and pipe("cat", schedule="leap").steps == [3]
    assert_close(*(one("cat", neatness=0, generator=make_generator()).sketches for one in (pipe, tiny)))


@pytest.mark.parametrize(("config", "first"), [({}, 450), ({"leaps": (), "schedule": "quadratic"}, 520)])
def test_the_default_is_six_steps_with_or_without_leaps(neat, config, first):
    neat.scheduler.register_to_config(neat_leaps=(), **config)
    timesteps = neat("cat", return_paths=True).paths[0].timesteps
    assert len(timesteps) == 6 and timesteps[0] == first
    assert [scale for _, scale, _ in record_inputs(neat, "cat")] == pytest.approx([3.1] * 6)
    assert {scale for _, scale, _ in record_inputs(neat, "cat", guidance_scale=2)} == {2}
    assert neat("cat", num_inference_steps=20).steps == [20] and neat("cat", schedule="quadratic").steps == [12]
    with pytest.raises(ValueError, match="at most 520 distinct steps, got num_inference_steps=600"):
        neat("cat", schedule="truncated", num_inference_steps=600)
    assert neat.build_components().build_plan({"num_inference_steps": 1000}, 0.8).steps[0].timestep == 999


def test_the_hybrid_takes_one_leap_and_then_steps(neat):
    neat.scheduler.register_to_config(neat_leaps=())

    def timesteps(**settings):
        return neat("cat", schedule="hybrid", return_paths=True, **settings).paths[0].timesteps

    assert [task for task, *_ in record_inputs(neat, "cat", schedule="hybrid")] == [Task.LEAP] + [Task.GENERATE] * 5
    assert timesteps() == [450, 270, 187, 119, 67, 29]
    assert timesteps(num_inference_steps=1) == [450]
    with pytest.raises(ValueError, match="guidance scale from 1 to 4"):
        timesteps(guidance_scale=5)
    with pytest.raises(ValueError, match="only generates"):
        neat.heal(neat("cat").sketches, schedule="hybrid")


@pytest.mark.parametrize("schedule", ["linear", "quadratic", "shortcut"])
def test_fresh_noise_is_cooled_in_the_late_steps_of_every_schedule(tiny, schedule, monkeypatch):
    tiny.register_modules(recognizer=RecognizabilityHead(3, summary_width=32))
    monkeypatch.setattr(Batch, "draw_noise", lambda self, active: torch.ones(len(active), int(self.lengths.max()), 3))
    apply_transition, scales = tiny.scheduler.apply_transition, {}

    def record_noise(transition, output, sample, noise, last):
        scales[transition.prev_timestep.item()] = noise if noise is None else noise.mean().item()
        return apply_transition(transition, output, sample, noise, last)

    monkeypatch.setattr(tiny.scheduler, "apply_transition", record_noise)
    tiny("cat", schedule=schedule, neatness=1)
    del scales[-1]
    ramp = [_COOLING_END, _COOLING_START]
    assert min(scales) < ramp[0] and ramp[1] < max(scales)
    assert scales == pytest.approx({t: np.interp(t, ramp, [_NEAT_TEMPERATURE, 1]) for t in scales})


def test_settings_that_are_given_win_over_neatness(tiny):
    tiny.unet.length_counts[0] = torch.tensor([0, 0, 1, 0])
    given = {"guidance_scale": 2, "eta": 0, "num_inference_steps": 5}
    plain, neat = (tiny("cat", 3, generator=make_generator(), neatness=level, **given).sketches for level in (0, 1))
    assert plain == neat != tiny("cat", 3, generator=make_generator(), neatness=1, num_inference_steps=5).sketches


def test_only_leaps_are_told_the_neatness_and_only_named_sketches_get_ranks(neat):
    plain = record_inputs(neat, "cat", neatness=0)
    assert [(task, scale, traits.any()) for task, scale, traits in plain] == [
        (Task.LEAP, pytest.approx(1.2), False)
    ] * 2
    leaps, steps, unnamed = (
        record_inputs(neat, "cat", neatness=1),
        record_inputs(neat, "cat", eta=1),
        record_inputs(neat),
    )
    assert len(leaps) == 3 and all(scale > 2 and traits[0, Trait.NEATNESS] == 1 for _, scale, traits in leaps)
    assert all(traits[0, Trait.NEATNESS] == 0 < traits[0, Trait.RECOGNIZABLE] for *_, traits in steps)
    assert all(traits[0].nonzero().tolist() == [[Trait.NEATNESS]] for *_, traits in unnamed)


@pytest.mark.parametrize("device", DEVICES)
def test_a_seed_gives_the_same_neat_sketches_in_any_batch_and_on_any_device(neat, device):
    many = neat("cat", 9, generator=make_generator()).sketches
    assert_close(neat.to(device)("cat", 5, generator=make_generator(), batch_size=2).sketches, many[:5])


def test_detail_picks_lengths_from_the_shortest_to_the_longest(tiny):
    tiny.unet.length_counts[0] = torch.tensor([25, 25, 25, 25])

    def lengths(**settings):
        return {
            len(sketch.points)
            for sketch in tiny("cat", 60, generator=make_generator(), num_inference_steps=1, **settings).sketches
        }

    assert [lengths(detail=detail, neatness=1) for detail in (0, 0.5, 1)] == [{8}, {16, 24}, {32}]
    assert lengths(neatness=0) == {8, 16, 24, 32} and lengths(neatness=1) == {24, 32}


@pytest.mark.parametrize("name", ["neatness", "detail"])
@pytest.mark.parametrize("value", [-0.1, 1.5, float("nan")])
def test_values_outside_0_to_1_are_refused(tiny, name, value):
    with pytest.raises(ValueError, match=f"{name} must be from 0 to 1"):
        tiny("cat", **{name: value})


def test_images_of_generated_sketches_are_smooth_and_of_edited_ones_are_not(bundled):
    out = bundled("circle", generator=make_generator())
    unchanged = bundled.refine(out.sketches, "circle", strength=0)
    assert unchanged.sketches == out.sketches and not np.array_equal(out.images[0], unchanged.images[0])


def test_a_loaded_config_states_the_defaults_and_changing_it_changes_them(neat):
    neat.scheduler.register_to_config(neat_leaps=())
    neat.save_pretrained("model")
    pipe = load_for_torch("model")
    stated = {key: pipe.scheduler.config[key] for key in ("schedule", "num_inference_steps", "guidance_scale", "eta")}
    assert stated == {"schedule": "hybrid", "num_inference_steps": 6, "guidance_scale": pytest.approx(3.1), "eta": 1}
    pipe.save_pretrained("again")
    for neatness in (None, 0, 0.3, 1):
        expected = record_inputs(neat, "cat", neatness=neatness)
        actual = record_inputs(load_for_torch("again"), "cat", neatness=neatness)
        assert [step[:2] for step in actual] == [step[:2] for step in expected]
    pipe.scheduler.register_to_config(num_inference_steps=4, guidance_scale=2)
    assert [scale for _, scale, _ in record_inputs(pipe, "cat")] == [2] * 4
