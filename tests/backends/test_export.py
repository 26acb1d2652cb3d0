"""Exported graphs draw what the pipeline does, and the command line draws from them without torch."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler

from helpers import ROOT, assert_close, make_generator, make_random_sketch, randomize_weights
from sketchknitter import Sketch, SketchKnitterPipeline, read_sketches
from sketchknitter.backends.sessions import Session
from sketchknitter.cli.model import LazyModel
from sketchknitter.codec import to_rows
from sketchknitter.editing.complete import Completing
from sketchknitter.editing.guides import completing_guide
from sketchknitter.export.runner import ExportedSampler
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.loop import denoise
from sketchknitter.scheduler import SketchScheduler

onnx = pytest.importorskip("onnx")

from sketchknitter.export.sampler import build_sampler_graph  # noqa: E402

SMALL = {"widths": (16, 32), "depths": (1, 2), "condition_width": 16, "max_length": 32}
NAMES = ["cat", "bus"]

pytestmark = pytest.mark.slow


def make_pipeline(categories=NAMES, scheduler=None, **options):
    torch.manual_seed(0)
    pipe = SketchKnitterPipeline(
        randomize_weights(SketchUNet(categories, **SMALL | options)), scheduler or SketchScheduler()
    )
    pipe.set_progress_bar_config(disable=True)
    return pipe


def run_both(pipe, sampler, use, plan, labels, lengths, guides=None):
    """The rows that the graph gives with one of its named settings, and those of the pipeline from the same noise."""
    batch = Batch(pipe.build_components(), labels, [np.random.default_rng(seed) for seed in labels], lengths)
    if guides:
        batch.set_guides(guides, 1.0)
    settings = {name: np.float32(values) for name, values in sampler.metadata["settings"][use].items()}
    noise = np.zeros((len(settings["timesteps"]), *batch.sample.shape), np.float32)
    for index, (seed, length) in enumerate(zip(labels, lengths, strict=True)):
        own = noise[:, index, :length]
        own[:] = np.random.default_rng(seed).standard_normal(own.shape, np.float32)
    guide = batch.guide.numpy() if guides else np.zeros((len(labels), max(lengths), 4), np.float32)
    inputs = {"category": np.int64(labels), "lengths": np.int64(lengths), "noise": noise, "guide": guide}
    (found,) = sampler.session.run(inputs | settings, ["rows"])
    denoise(batch, plan)
    return np.concatenate([rows[:length] for rows, length in zip(found, lengths, strict=True)]), np.concatenate(
        batch.get_rows()
    )


@pytest.fixture(scope="module")
def leaping():
    scheduler = SketchScheduler(schedule="leap", leaps=(450, 130, 40), neat_leaps=(450, 240, 130, 40))
    quality_inputs = {"neatness": True, "quality_tuned": True, "whole_categories": ["cat"]}
    pipe = make_pipeline(scheduler=scheduler, editing=True, tidy_depth=1, max_guidance=4.0, **quality_inputs)
    graph = build_sampler_graph(pipe.build_components(), int8=False)
    onnx.checker.check_model(graph)
    assert [opset.domain for opset in graph.opset_import] == [""]  # float32 is for any runtime
    return pipe, ExportedSampler(Session(graph.SerializeToString()))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"neatness": 0},
        {"detail": 0.9, "num_inference_steps": 2},
        {"schedule": "quadratic", "neatness": 0},
        {"schedule": "linear", "num_inference_steps": 5, "eta": 0.4, "solver_order": 1, "guidance_scale": 3},
        {"schedule": "hybrid"},
        {"neatness": 0, "num_inference_steps": 5},
        {"schedule": "truncated"},
        {"schedule": "truncated", "whole": True},
        {"timesteps": [700]},
    ],
    ids=str,
)
def test_a_seed_draws_the_same_from_the_graph_with_any_fixed_schedule(leaping, options):
    (pipe, sampler), settings = leaping, dict(options)
    names, neatness, detail = ["bus", None, "cats"], settings.pop("neatness", None), settings.pop("detail", None)
    whole = settings.pop("whole", False)
    for seed in (0, 2**32 - 1):
        found = sampler.generate_sketches(names, 3, seed, neatness, detail, whole, settings)
        assert_close(found, pipe(names, 3, generator=make_generator(seed), **options).sketches)


def test_the_graph_completes_as_the_pipeline_does(leaping, rng):
    pipe, sampler = leaping
    guides = [completing_guide(make_random_sketch(rng, 1, 6).fit_to_side(4), length) for length in (16, 40)]
    plan = pipe.build_components().build_plan({}, 0.8, Task.COMPLETE, Completing.defaults)
    np.testing.assert_allclose(*run_both(pipe, sampler, "complete", plan, [0, 2], [16, 40], guides), atol=1e-3)


@pytest.mark.parametrize(
    ("categories", "scheduler", "options"),
    [
        (NAMES, {}, {"tidy_depth": 1}),
        ([], {"prediction_type": "epsilon", "schedule": "linear"}, {"pen_head": True, "offsets": True}),
    ],
    ids=["guidance in two passes", "paper"],
)
def test_other_models_export_their_default_sampler(categories, scheduler, options):
    pipe = make_pipeline(categories, SketchScheduler(**scheduler), **options)
    sampler = ExportedSampler(Session(build_sampler_graph(pipe.build_components(), int8=False).SerializeToString()))
    plan = pipe.build_components().build_plan({}, 0.8)
    found, expected = run_both(pipe, sampler, "draw", plan, [0, len(categories)], [32, 8])
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


def test_a_swapped_scheduler_and_another_suffix_are_refused(script):
    pipe = make_pipeline()
    pipe.scheduler = DDIMScheduler.from_config(pipe.scheduler.config)
    pipe.save_pretrained("swapped")
    assert "DDIMScheduler" in script("sketchknitter", "export", "--model", "swapped")
    assert ".onnx" in script("sketchknitter", "export", "-o", "model.svg")
    assert not list(Path().glob("model.*"))
    assert script("sketchknitter", "generate", "cat", "--model", "swapped", "--steps", 2) is None


def test_the_classifier_renders_and_recognizes_as_the_pipeline_does(exported, bundled, rng):
    session = Session(exported.with_name("model-classifier.onnx").read_bytes())
    names = json.loads(session.metadata["sketchknitter"])["categories"]
    drawn = bundled(["cat", "bus", "tree"], neatness=0, generator=make_generator()).sketches
    for sketch in [*drawn, make_random_sketch(rng), Sketch([[(3, 4)]]), Sketch([[(0, 0), (0, 0), (9, 0)], [(4, 4)]])]:
        (probs,) = session.run({"points": np.float32(to_rows(sketch))}, ["probabilities"])
        for name, expected in bundled.recognize(sketch)[0]:
            assert probs[names.index(name)] == pytest.approx(expected, abs=0.04)


def test_the_documented_example_draws_a_cat_with_onnxruntime_alone(exported, bundled):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)
    seeding = "import numpy; numpy.random.default_rng = lambda real=numpy.random.default_rng: real(0)\n"
    check = "\nimport sys; assert not {'torch', 'sketchknitter'} & set(sys.modules)"
    Path("model.onnx").symlink_to(exported)
    subprocess.run([sys.executable, "-c", seeding + code + check], check=True)
    assert "cat" in dict(bundled.recognize(read_sketches("cat.svg"))[0])


def test_generate_draws_as_python_does_and_from_its_second_run_without_torch(script, bundled):
    expected = bundled("cat", 3, generator=make_generator(7)).sketches
    arguments = ["generate", "cat", "-n", "3", "--seed", "7", "-o"]
    assert script("sketchknitter", *arguments, "first.ndjson") is None
    code = "import sys; sys.modules['torch'] = None; from sketchknitter.cli import main; main()"
    Path("home").mkdir()
    at_home = {name: value for name, value in os.environ.items() if name in ("SKETCHKNITTER_CACHE", "PYTHONPATH")}
    at_home |= dict.fromkeys(["HOME", "TMPDIR"], str(Path("home").resolve()))
    subprocess.run([sys.executable, "-c", code, *arguments, "second.ndjson"], env=at_home, check=True)
    assert not list(Path("home").iterdir())  # where onnxruntime's telemetry would keep an identifier
    assert read_sketches("first.ndjson") == read_sketches("second.ndjson") == expected

    lazy_model = LazyModel(None)
    for neatness, settings in [(0, {}), (0.3, {"num_inference_steps": 5}), (0, {"schedule": "linear", "eta": 0.3})]:
        expected = bundled(NAMES, 2, neatness=neatness, generator=make_generator(1), **settings).sketches
        assert lazy_model.sampler.generate_sketches(NAMES, 2, 1, neatness, None, False, settings) == expected
    for settings in ({"schedule": "shortcut"}, {"guidance_scale": 6.0}):  # which are left to the pipeline
        assert (
            lazy_model.generate_sketches(NAMES, 1, 1, 0, None, False, 1, settings)
            == bundled(NAMES, neatness=0, generator=make_generator(1), **settings).sketches
        )


def test_a_changed_model_never_draws_from_a_stale_graph():
    pipe, drawn = make_pipeline(depths=(1, 1), attention=False, max_guidance=4.0), []
    for change in (
        lambda: None,
        lambda: pipe.unet.output.bias.data.add_(1),
        lambda: pipe.scheduler.register_to_config(neatness=0.1),
    ):
        change()
        pipe.save_pretrained("model")
        drawn.append(LazyModel("model").sampler.generate_sketches("cat", 1, 0, None, None, False, {}))
        assert_close(drawn[-1], pipe("cat", generator=make_generator()).sketches)
    assert drawn[0] != drawn[1] != drawn[2]


def test_the_benchmark_asks_for_the_browser_packages_first(script, monkeypatch):
    monkeypatch.setattr("sketchknitter_train.benchmarks.exported._EXAMPLE_DIRECTORY", Path("browser"))
    assert "run `npm ci` in browser" in script("benchmark", "--export", "--model", "never-loaded")
