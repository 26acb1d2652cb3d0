import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from accelerate.state import AcceleratorState
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import FIXTURES, ROOT, make_generator, make_shape, randomize_weights, write_shapes
from sketchknitter import Sketch, SketchKnitterPipeline, write_sketches
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.tasks import Task
from sketchknitter.utils.hardware import select_device
from sketchknitter_train.data.load import read_by_category
from sketchknitter_train.engine.checkpoints import find_checkpoint, load_checkpoint
from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.engine.loader import BatchStream
from sketchknitter_train.engine.muon import Muon
from sketchknitter_train.engine.precision import select_precision
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.jobs.distill.job import LeapJob
from sketchknitter_train.jobs.distill.presets import PRESETS as LEAP_PRESETS
from sketchknitter_train.jobs.distill.presets import LeapPreset
from sketchknitter_train.jobs.finetune import FineTuneJob
from sketchknitter_train.jobs.inputs import load_drawings
from sketchknitter_train.jobs.presets import PRESETS, Preset
from sketchknitter_train.jobs.reshaping import set_neatness_input
from sketchknitter_train.jobs.unet import UNetJob

TINY = Preset(
    Optimization(steps=8, batch_size=16, accumulation=2, warmup_steps=2, learning_rate=6e-3),
    unet={"widths": (24, 48), "depths": (1, 1), "condition_width": 24, "max_length": 32},
    scheduler={"schedule": "quadratic", "num_inference_steps": 6},
)


@pytest.fixture
def train(script, shapes, monkeypatch):
    monkeypatch.setitem(PRESETS, "tiny", TINY)

    def run(*arguments):
        return script("train_unet", "--preset", "tiny", "--data", shapes, "--output", "run", "--threads", 1, *arguments)

    return run


def load_latest_checkpoint(directory="run"):
    return load_checkpoint(find_checkpoint(Path(directory)))


def read_scalars(tag, directory="run"):
    return [event.value for event in EventAccumulator(f"{directory}/logs").Reload().Scalars(tag)]


def fail_at_step(step, monkeypatch):
    """Make training raise at `step`, before it can save a checkpoint."""
    original = Trainer._run_step

    def fail_operation(self, batches):
        if self.state.step + 1 == step:
            raise OSError("killed")
        return original(self, batches)

    monkeypatch.setattr(Trainer, "_run_step", fail_operation)


def test_short_run_learns_to_draw_each_category(train):
    assert train("--steps", 400) is None
    pipe, scorer = SketchKnitterPipeline.from_pretrained("run"), Scorer()
    names = ["circle"] * 16 + ["zigzag"] * 16
    ranks = scorer.compute_ranks(
        scorer.model.classify_sketches(pipe(names, generator=make_generator()).sketches)[1], names
    )
    assert (ranks < 3).float().mean() > 0.7
    assert read_scalars("train/loss")[-1] < read_scalars("train/loss")[0] / 2
    assert read_scalars("validation/loss") and list(Path("run/samples").glob("*.png"))


def test_resumed_run_matches_an_uninterrupted_run(train, monkeypatch):
    assert train("--output", "unbroken") is None
    with monkeypatch.context() as patch:
        fail_at_step(6, patch)
        assert "killed" in train("--checkpoint-minutes", 0)
    assert load_latest_checkpoint()["step"] == 5
    assert train("--resume") is None
    for part in ("model", "optimizers"):
        torch.testing.assert_close(
            load_latest_checkpoint()[part], load_latest_checkpoint("unbroken")[part], atol=0, rtol=0
        )
    weights = "unet/diffusion_pytorch_model.safetensors"
    assert Path("run", weights).read_bytes() == Path("unbroken", weights).read_bytes()


def test_format_1_checkpoint_restores_all_state(train, shapes, monkeypatch):
    """Release b608941 wrote the file, half way through a run of this preset on `shapes`."""
    preset = Preset(
        Optimization(steps=6, batch_size=16, warmup_steps=2),
        unet={"widths": (8, 16), "depths": (1, 1), "condition_width": 8, "max_length": 32}
        | {"max_guidance": 2.0, "editing": True},
    )
    monkeypatch.setitem(PRESETS, "tiny", preset)
    Path("run/checkpoints").mkdir(parents=True)
    file = shutil.copy(FIXTURES / "checkpoint-format-1.pt", "run/checkpoints/step-00000003.pt")
    saved = torch.load(file, weights_only=True)
    assert saved["format"] == 1

    AcceleratorState._reset_state(reset_partial_state=True)
    job = UNetJob(preset, read_by_category(shapes), None)
    restored = Trainer(job, preset.optimization, Run(Path("run"), resume=True, threads=1)).state.to_checkpoint()
    for part in ("step", "samples", "seed", "budget", "model", "ema"):
        torch.testing.assert_close(restored[part], saved[part], atol=0, rtol=0)
    for ours, theirs in zip(restored["optimizers"], saved["optimizers"], strict=True):
        torch.testing.assert_close(ours["state"], theirs["state"], atol=0, rtol=0)
    # Averages and momenta are saved by index, so the parameter order must not change.
    names = [name for name, _ in job.model.named_parameters()]
    assert names == [name for name in saved["model"] if name != "length_counts"]

    assert train("--resume") is None
    assert (load_latest_checkpoint()["step"], load_latest_checkpoint()["samples"]) == (6, 6 * 16)
    assert not torch.equal(load_latest_checkpoint()["model"]["output.weight"], saved["model"]["output.weight"])
    assert SketchKnitterPipeline.from_pretrained("run").categories == ["circle", "zigzag"]


def test_partially_written_checkpoint_is_ignored(train, monkeypatch):
    def fail_operation(state, file):
        file.write(b"half")
        raise OSError("the disk is full")

    train()
    monkeypatch.setattr(torch, "save", fail_operation)
    assert "disk is full" in train("--resume", "--steps", 9)
    assert load_latest_checkpoint()["step"] == 8


def test_annealing_copies_a_run_and_decays_its_learning_rate(train, monkeypatch):
    with monkeypatch.context() as patch:
        fail_at_step(4, patch)
        train("--steps", 100, "--checkpoint-minutes", 0)
    monkeypatch.setattr("sketchknitter_train.engine.progress._LOG_STEPS", 1)
    assert train("--anneal", "run/checkpoints/step-00000002.pt", "--steps", 4, "--output", "copy") is None
    assert (load_latest_checkpoint()["step"], load_latest_checkpoint("copy")["step"]) == (3, 6)
    assert read_scalars("train/learning_rate", "copy") == pytest.approx([6e-3 * x for x in (0.75, 0.5, 0.25, 0)])


def test_time_limited_run_ends_with_zero_learning_rate(train):
    assert train("--max-minutes", 0.005) is None
    assert (
        load_latest_checkpoint()["budget"]["steps"] is None
        and load_latest_checkpoint()["budget"]["spent_seconds"] >= 0.3
    )
    assert read_scalars("train/learning_rate")[-1] == 0


def test_init_keeps_the_weights_and_categories_and_adds_new_ones(train, tiny):
    tiny.save_pretrained("start")
    assert train("--init", "start", "--steps", 1, "--categories", "Circle") is None
    pipe = SketchKnitterPipeline.from_pretrained("run")
    assert pipe.categories == [*tiny.categories, "circle"]
    torch.testing.assert_close(pipe.unet.output.weight, tiny.unet.output.weight, atol=0.01, rtol=0)
    assert pipe.unet.length_counts[[0, 3]].count_nonzero(1).tolist() == [4, 2]


def test_papers_model_trains_and_draws(train, monkeypatch):
    paper = PRESETS["paper"]
    small = {**paper.unet, "widths": (16, 16, 16, 16), "depths": (1, 1, 1, 1)}
    monkeypatch.setitem(
        PRESETS, "tiny", replace(paper, unet=small, optimization=replace(TINY.optimization, muon=False))
    )
    assert train("--steps", 40) is None
    pipe = SketchKnitterPipeline.from_pretrained("run")
    assert pipe.categories == [] and pipe(generator=make_generator()).steps == [30]
    default_sketch, paper_sketch = (
        pipe(generator=make_generator(), **plain).sketches[0] for plain in ({}, {"neatness": 0})
    )
    np.testing.assert_array_equal(default_sketch.points, paper_sketch.points)
    out = pipe.unet(torch.randn(8, 96, 2, generator=make_generator()), torch.zeros(8), torch.zeros(8, dtype=torch.long))
    assert out.sample.shape == (8, 96, 2)
    assert out.pen_logits[:, :5].mean() < 0 < out.pen_logits[:, 50:].mean()  # drawing first, then padding


def test_existing_run_requires_resume_or_overwrite(train):
    train()
    assert "--resume, --overwrite" in train()
    assert "differs in categories" in train("--resume", "--categories", "circle")
    assert "ended at step 8" in train("--resume")
    assert train("--overwrite", "--steps", 2) is None
    assert load_latest_checkpoint()["step"] == 2


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--preset", "huge"], "unknown preset"),
        (["--categories", "cirle"], "nearest are 'circle'"),
        (["--max-minutes", 0], "above 0"),
        (["--resume"], "contains no checkpoint"),
        (["--data", "nowhere"], "no such file"),
        (["--anneal", __file__, "--steps", 1], "not a checkpoint"),
    ],
)
def test_invalid_options_are_reported_and_write_nothing(train, arguments, expected_message):
    assert expected_message in train(*arguments)
    assert not Path("run").exists()


def test_ranks_partition_each_batch_and_an_epoch_covers_the_training_set(shapes):
    job = UNetJob(TINY, read_by_category(shapes), None)
    assert not any(sketch in job.data.train.sketches for sketch in job.data.validation.sketches)
    job.build_batch = lambda indices, rng: set(indices)
    first, second = (BatchStream(job, 16, 0, rank, 2) for rank in range(2))
    parts = [(first[index].batch, second[index].batch) for index in range(len(first.plan))]
    assert all(len(a) == len(b) and len(a & b) <= 1 for a, b in parts)
    assert set().union(*(a | b for a, b in parts)) == set(range(len(job.data.train)))


def test_two_process_training_yields_identical_weights(shapes):
    with socket.socket() as free_socket:
        free_socket.bind(("127.0.0.1", 0))
        port = free_socket.getsockname()[1]
    launcher = f"-m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --master_port {port}".split()
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": loopback}
    subprocess.run(
        [sys.executable, *launcher, ROOT / "tests/training/two_ranks.py", shapes], env=env, check=True, timeout=200
    )
    first, second = (torch.load(f"rank-{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first, load_latest_checkpoint()["model"], atol=0, rtol=0)
    assert first["output.weight"].any()


def test_accelerate_launch_selects_precision_and_checkpoints_on_sigterm(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))  # where the launcher looks for its config
    write_shapes(tmp_path / "data", 20)
    options = ["--preset", "small", "--data", "data", "--max-minutes", "3"]
    command = [sys.executable, "-m", "accelerate.commands.launch", ROOT / "train/train_unet.py", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while not list(Path().glob("runs/small/logs/events*")) and process.poll() is None:
            time.sleep(0.1)
        time.sleep(1)
        psutil.Process(process.pid).children()[0].terminate()  # the launcher would allow it only five seconds
        output = process.stdout.read()
    assert (
        f"mixed precision: {select_precision('auto', select_device())}" in output and "continue with --resume" in output
    )
    assert (
        json.loads(Path("runs/small/training.json").read_text())["step"]
        == load_latest_checkpoint("runs/small")["step"]
        > 0
    )


@pytest.mark.parametrize("shape", [(24, 8), (8, 24)])
def test_muon_agrees_with_torchs(shape):
    start = torch.randn(shape, generator=make_generator())
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    reference = torch.optim.Muon([theirs], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    optimizers = [Muon([ours], 0.1, 0.1, torch.float32), reference]
    for step in range(3):
        ours.grad, theirs.grad = (torch.randn(shape, generator=make_generator(step + 1)) for _ in range(2))
        for optimizer in optimizers:
            optimizer.step()
    assert np.linalg.norm((ours - theirs).detach()) < 0.05 * np.linalg.norm((theirs - start).detach())


def test_distillation_preserves_other_tasks_and_further_training_removes_leaps(train, script, shapes, monkeypatch):
    unet = TINY.unet | {"editing": True, "max_guidance": 2.0, "depths": (1, 2), "tidy_depth": 1}
    editing = replace(TINY, unet=unet, noise_sample_count=2, task_fractions=PRESETS["release"].task_fractions)
    monkeypatch.setitem(PRESETS, "tiny", editing)
    monkeypatch.setitem(LEAP_PRESETS, "leaps", LeapPreset(editing))
    assert train("--steps", 30) is None
    assert script("train_leaps", "--model", "run", "--data", shapes, "--threads", 1, "--output", "quick") is None
    before, after = (json.loads(Path(run, "training.json").read_text())["validation"] for run in ("run", "quick"))
    del before["tidy"]  # which has become the last leap
    assert set(after) == {"loss", "generate", "heal", "refine", "complete"} and after == pytest.approx(before, rel=0.1)
    pipe = SketchKnitterPipeline.from_pretrained("quick")
    tasks = []
    pipe.unet.register_forward_pre_hook(lambda _, args, kwargs: tasks.append(kwargs["task"]), with_kwargs=True)
    assert pipe("circle", neatness=0).steps == [3]
    assert tasks == [Task.LEAP, Task.LEAP, Task.TIDY]
    assert not torch.equal(pipe.unet.task_in.weight[Task.LEAP], pipe.unet.task_in.weight[Task.GENERATE])
    assert train("--init", "quick", "--steps", 1, "--output", "more") is None
    pipe = SketchKnitterPipeline.from_pretrained("more")
    assert pipe("circle", neatness=0).steps == [6]


def test_fine_tuning_keeps_old_categories_and_the_head_and_stops_early(script, tiny, monkeypatch):
    preset = PRESETS["fine-tune"]
    optimization = replace(preset.optimization, batch_size=8, learning_rate=1e-9, watch_steps=2)
    monkeypatch.setitem(PRESETS, "fine-tune", replace(preset, optimization=optimization))
    tiny.register_modules(recognizer=RecognizabilityHead(3, summary_width=32))
    tiny.save_pretrained("start")
    angles = np.linspace(0, 6, 900)
    for index in range(5):
        write_sketches(
            Sketch([np.column_stack([np.cos(angles), np.sin(angles + index / 9)])]), f"mine/ring/{index}.svg"
        )
    assert script("train_unet", "--init", "start", "--data", "mine", "--threads", 1) is None
    assert load_latest_checkpoint("runs/fine-tune")["step"] == 8  # three validations, and the final decay
    pipe = SketchKnitterPipeline.from_pretrained("runs/fine-tune")
    assert pipe.categories == [*tiny.categories, "ring"] and pipe("ring", schedule="shortcut").steps[0] > 1
    assert torch.equal(pipe.unet.length_counts[:3], tiny.unet.length_counts[:3])
    assert max(len(sketch.points) for sketch in load_drawings(Path("mine"), None, (), 9)["ring"]) < 40
    job = FineTuneJob(preset, read_by_category(Path("mine")), tiny)
    sampled_labels = job.data.train.labels[np.concatenate(job.plan_epoch(8, np.random.default_rng(0)))]
    assert np.bincount(sampled_labels) / len(sampled_labels) == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])


def test_checkpoint_without_traits_resumes_after_the_base_model_gains_them(train, tiny):
    tiny.save_pretrained("start")
    assert train("--init", "start", "--steps", 2) is None
    state = load_latest_checkpoint()
    del state["identity"]["neatness"]
    torch.save(state, find_checkpoint(Path("run")))
    SketchKnitterPipeline(set_neatness_input(tiny.unet, True), tiny.scheduler).save_pretrained("start")
    assert train("--init", "start", "--steps", 3, "--resume") is None
    assert load_latest_checkpoint()["step"] == 3 and load_latest_checkpoint()["model"].keys() == state["model"].keys()


def test_distillation_covers_categories_missing_from_the_data(tiny, rng):
    tiny.register_modules(recognizer=RecognizabilityHead(3, summary_width=32))
    known = tiny.unet.task_in.weight[Task.LEAP].clone()
    job = LeapJob(LeapPreset(TINY), {"bus": [make_shape("zigzag", rng) for _ in range(9)]}, tiny)
    sampled_labels = np.bincount(job.data.train.labels[np.concatenate(job.plan_epoch(16, rng))])
    assert sampled_labels / sampled_labels.sum() == pytest.approx([0.25, 0.25, 0.5], abs=0.02)
    assert torch.equal(job.model.student.task_in.weight[Task.LEAP], known) and job.recognizer is tiny.recognizer


@pytest.mark.parametrize(
    ("directory", "allowed"),
    [
        ("engine", []),
        ("data", []),
        ("losses", ["data"]),
        ("evaluation", ["data"]),
        ("jobs", ["data", "losses", "engine"]),
        ("benchmarks", ["data", "evaluation"]),
    ],
)
def test_training_subpackages_import_only_allowed_layers(directory, allowed):
    source = "".join(file.read_text() for file in (ROOT / "train/sketchknitter_train" / directory).rglob("*.py"))
    assert set(re.findall(r"from sketchknitter_train\.(\w+)", source)) == {directory, *allowed}


def test_train_kinds_adds_doodle_detection_and_keeps_category_probabilities(script, shapes, rng):
    start = randomize_weights(SketchClassifier(["circle", "zigzag"], widths=(8, 16), depths=(0, 1), feature_width=32))
    start.half().save_pretrained("start")
    options = "--classifier", "start", "--data", shapes, "--steps", 3, "--threads", 1, "--output", "kinds"
    assert script("train_kinds", *options) is None
    before, after = (SketchClassifier.from_pretrained(directory) for directory in ("start", "kinds"))
    probs, features = after.classify_sketches([circle := make_shape("circle", rng)])
    assert torch.equal(probs, before.classify_sketches([circle])[0])
    assert 0 < after.predict_doodle_probs(features) < 1 == before.predict_doodle_probs(features)


def test_overwrite_keeps_old_checkpoints_until_a_new_one_is_written(train, monkeypatch, capsys):
    assert train() is None
    with monkeypatch.context() as patch:
        fail_at_step(1, patch)
        assert "killed" in train("--overwrite")
    assert load_latest_checkpoint()["step"] == 8
    assert train("--overwrite", "--steps", 1) is None
    assert [file.name for file in Path("run/checkpoints").iterdir()] == ["step-00000001.pt"]
    output = capsys.readouterr().out
    assert "Categories found: 2. circle (100), zigzag (100)" in output and output.count("almost untrained") == 1
