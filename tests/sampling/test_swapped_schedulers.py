"""diffusers' own schedulers, made from the pipeline's config."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import diffusers
import pytest
import torch
from diffusers import (
    DDIMInverseScheduler,
    DDIMScheduler,
    DiffusionPipeline,
    DPMSolverMultistepScheduler,
    EulerDiscreteScheduler,
    FlowMatchEulerDiscreteScheduler,
)

from helpers import assert_close, load_for_torch, make_generator, make_shape
from sketchknitter import SketchKnitterPipeline
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.jobs.presets import PAPER_TEN

USUAL = [DDIMScheduler, DPMSolverMultistepScheduler, EulerDiscreteScheduler]


def swap_scheduler(pipe, scheduler_class, **options):
    other = SketchKnitterPipeline(**pipe.components)
    other.scheduler = scheduler_class.from_config(pipe.scheduler.config, **options)
    other.set_progress_bar_config(disable=True)
    return other


@pytest.mark.parametrize("scheduler_class", USUAL)
@pytest.mark.slow
def test_they_draw_recognizable_sketches_with_the_bundled_model(bundled, scheduler_class):
    out, scorer = (
        swap_scheduler(bundled, scheduler_class)(PAPER_TEN, num_inference_steps=20, generator=make_generator()),
        Scorer(),
    )
    assert out.steps == [20] * 10
    assert (scorer.compute_ranks(scorer.extract_features(out.sketches), PAPER_TEN) == 0).sum() >= 8


@pytest.mark.parametrize(
    "scheduler_class", [*USUAL, diffusers.HeunDiscreteScheduler, diffusers.UniPCMultistepScheduler]
)
def test_the_pipeline_agrees_with_the_textbook_loop(tiny, scheduler_class):
    pipe, latents = swap_scheduler(tiny, scheduler_class), torch.randn(2, 16, 3, generator=make_generator())
    found = pipe("cat", 2, latents=latents, guidance_scale=1, num_inference_steps=5, output_type="latent")[0]

    scheduler = pipe.scheduler
    scheduler.set_timesteps(5)
    sample, cats = latents * scheduler.init_noise_sigma, torch.zeros(2, dtype=torch.long)
    for t in scheduler.timesteps:
        with torch.no_grad():
            output = pipe.unet(scheduler.scale_model_input(sample, t), t, cats).sample
        sample = scheduler.step(output, t, sample).prev_sample
    torch.testing.assert_close(found, sample, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("neatness", [0, 1])
def test_ddim_draws_and_edits_as_our_linear_schedule_does(tiny, rng, neatness):
    pipe, circle = swap_scheduler(tiny, DDIMScheduler), make_shape("circle", rng)
    ours = {"schedule": "linear", "solver_order": 1}

    def results(pipe, **settings):
        settings["num_inference_steps"] = 10
        edited = [
            edit(circle, generator=make_generator(), **settings) for edit in (pipe.heal, pipe.refine, pipe.complete)
        ]
        drawn = pipe("cat", 3, neatness=neatness, batch_size=2, generator=make_generator(), **settings)
        return [sketch for out in (drawn, *edited) for sketch in out.sketches]

    assert_close(results(pipe), results(tiny, **ours), 0.5)


def test_a_scheduler_that_draws_its_own_noise_follows_the_seed(tiny):
    pipe = swap_scheduler(tiny, diffusers.EulerAncestralDiscreteScheduler)
    options = {"latents": torch.zeros(1, 8, 3), "num_inference_steps": 4}
    first, again, other = (pipe("cat", generator=make_generator(seed), **options).sketches for seed in (0, 0, 1))
    assert first == again != other


def test_trailing_spacing_that_overruns_and_own_timesteps(tiny):
    assert swap_scheduler(tiny, DDIMScheduler)("cat", num_inference_steps=61).steps == [61]
    out = swap_scheduler(tiny, EulerDiscreteScheduler)("cat", timesteps=[800, 300, 20], return_paths=True)
    assert out.paths[0].timesteps == [800, 300, 20]


def test_what_needs_our_scheduler_says_how_to_get_it_back(tiny, bundled, rng):
    pipe, circle = swap_scheduler(tiny, EulerDiscreteScheduler), make_shape("circle", rng)
    pipe.register_modules(classifier=bundled.classifier)
    for call in (
        lambda: pipe("cat", schedule="leap"),
        lambda: pipe("cat", skip=9),
        lambda: pipe.refine(circle, method="paper"),
    ):
        with pytest.raises(ValueError, match=r"SketchScheduler\.from_config"):
            call()
    pipe.scheduler = SketchScheduler.from_config(pipe.scheduler.config)
    assert pipe("cat", generator=make_generator()) == tiny("cat", generator=make_generator())


@pytest.mark.parametrize(
    ("scheduler_class", "options", "settings", "cause"),
    [
        (DDIMScheduler, {"clip_sample": True}, {}, "clip_sample must be False"),
        (DDIMScheduler, {"beta_schedule": "scaled_linear"}, {}, "noise levels"),
        (FlowMatchEulerDiscreteScheduler, {}, {}, "noise levels"),
        (DDIMInverseScheduler, {}, {}, "cannot draw"),
        (DDIMScheduler, {}, {"timesteps": [9]}, "chooses its own timesteps"),
        (EulerDiscreteScheduler, {}, {"eta": 1}, "takes no eta"),
    ],
)
def test_what_would_draw_wrongly_is_refused(tiny, scheduler_class, options, settings, cause):
    with pytest.raises(ValueError, match=cause):
        swap_scheduler(tiny, scheduler_class, **options)("cat", **settings)


@pytest.mark.parametrize("scheduler_class", USUAL)
def test_a_swapped_pipeline_is_saved_and_loaded_with_its_scheduler(tiny, scheduler_class):
    pipe = swap_scheduler(tiny, scheduler_class)
    pipe.save_pretrained("saved")
    ours = load_for_torch("saved")
    stock = load_for_torch("saved", DiffusionPipeline, trust_remote_code=True)
    assert type(ours.scheduler) is type(stock.scheduler) is scheduler_class
    first, *others = (one("cat", num_inference_steps=3, generator=make_generator()) for one in (pipe, ours, stock))
    assert others == [first, first]


def test_an_index_can_name_nothing_but_a_scheduler(tiny):
    tiny.save_pretrained("saved")
    index = Path("saved/model_index.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | {"scheduler": ["diffusers", "DiffusionPipeline"]}))
    with pytest.raises(ValueError, match="or a diffusers scheduler"):
        SketchKnitterPipeline.from_pretrained("saved")


def test_threads_share_a_swapped_multistep_scheduler(tiny):
    pipe = swap_scheduler(tiny, DPMSolverMultistepScheduler)

    def generate_sketches(seed):
        return pipe("cat", 1 + seed % 3, num_inference_steps=4 + seed, generator=make_generator(seed)).sketches

    with ThreadPoolExecutor(4) as pool:
        for seed, actual in enumerate(list(pool.map(generate_sketches, range(8)))):
            assert_close(actual, generate_sketches(seed))


def test_every_compatible_scheduler_draws(tiny):
    compatibles = tiny.scheduler.compatibles
    assert DPMSolverMultistepScheduler in compatibles
    for scheduler_class in compatibles:
        assert len(swap_scheduler(tiny, scheduler_class)("cat", num_inference_steps=3).sketches[0].points)
