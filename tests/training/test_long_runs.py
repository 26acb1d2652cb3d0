"""Training features of the release presets: depth growth, fixed-shape batches, ranks and transforms."""

import contextlib
import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils.data._utils.pin_memory import pin_memory

from helpers import DEVICES, load_for_torch, make_generator, make_shape, randomize_weights
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.models.tasks import Task
from sketchknitter.models.traits import Trait
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.batches import run_unet
from sketchknitter_train.data.examples import Examples
from sketchknitter_train.data.layout import ROW_LENGTH, Layout, Slots
from sketchknitter_train.data.load import read_by_category
from sketchknitter_train.data.ranking import assess_drawings, compute_ranked_rates, compute_ranks
from sketchknitter_train.data.traits import sample_traits
from sketchknitter_train.engine.batches import copy_tensors, to_device
from sketchknitter_train.engine.cuda_graph import GraphedBackward
from sketchknitter_train.engine.loader import BatchStream, make_loader
from sketchknitter_train.jobs.distill.job import LeapJob
from sketchknitter_train.jobs.distill.presets import PRESETS as LEAP_PRESETS
from sketchknitter_train.jobs.presets import PRESETS
from sketchknitter_train.jobs.reshaping import increase_depth, set_neatness_input
from sketchknitter_train.jobs.unet import UNetJob


@pytest.fixture
def base_pipeline(bundled):
    torch.manual_seed(0)
    shape = {"widths": (16, 24, 48), "depths": (1, 1, 2), "condition_width": 16, "tidy_depth": 1}
    unet = SketchUNet(["circle", "zigzag"], **shape, max_guidance=4.0, editing=True)
    return SketchKnitterPipeline(randomize_weights(unet), SketchScheduler(), bundled.classifier)


def make_large_job(base_pipeline, shapes):
    job = UNetJob(
        replace(PRESETS["release-large"], packed_row_count=12, unet={"depths": (2, 1, 3)}),
        read_by_category(shapes),
        base_pipeline,
    )
    randomize_weights(job.model)
    return job


def make_leap_job(base_pipeline, shapes):
    preset, teacher = LEAP_PRESETS["release-leaps"], make_large_job(base_pipeline, shapes).model
    pipe = SketchKnitterPipeline(teacher, base_pipeline.scheduler, base_pipeline.classifier)
    return LeapJob(
        replace(preset, base=replace(preset.base, packed_row_count=8)), read_by_category(shapes), pipe, base_pipeline
    )


def make_batches(job, count):
    job.prepare_training(torch.device("cpu"))
    rng = np.random.default_rng(0)
    return [job.build_batch(indices, rng) for indices in job.plan_epoch(30, rng)[-count:]]


def flatten_batch(batch):
    return [leaf for part in batch for leaf in flatten_batch(part)] if isinstance(batch, tuple) else [batch]


def get_tensors(batch):
    return [leaf for leaf in flatten_batch(batch) if isinstance(leaf, torch.Tensor)]


def move_job(job, device):
    job.model.to(device)
    if isinstance(job, LeapJob):
        job.teacher.to(device)


@pytest.mark.parametrize("task", [Task.GENERATE, Task.TIDY])
def test_deepened_unet_initially_computes_the_same_function(base_pipeline, task):
    deeper = increase_depth(set_neatness_input(base_pipeline.unet, True), (2, 3, 5))
    inputs = torch.randn(2, 16, 3, generator=make_generator()), torch.tensor([450, 65]), torch.tensor([0, 2])
    assert len(deeper.middle.layers) == 10 and deeper.config.neatness
    actual = deeper(*inputs, task=task, traits=torch.rand(2, len(Trait))).sample
    torch.testing.assert_close(actual, base_pipeline.unet(*inputs, task=task).sample)
    with pytest.raises(ValueError, match="depths must be at least"):
        increase_depth(deeper, (1, 1, 2))


@pytest.mark.parametrize("seed", range(8))
def test_packed_rows_are_nearly_full_and_no_sketch_spans_two(seed):
    lengths = 8 * np.random.default_rng(seed).gamma(4, 1.7, 600).astype(int).clip(1, 32)
    layout = Layout.from_indices(np.arange(600), lengths, 100)
    real, ends = layout.source >= 0, layout.sizes.cumsum()
    assert len(set(layout.source[real])) == real.sum() and (layout.sizes[real] == lengths[layout.source[real]]).all()
    assert set(range(ROW_LENGTH, ends[-1] + 1, ROW_LENGTH)) <= set(ends) and ends[-1] == 100 * ROW_LENGTH
    assert layout.sizes[real].sum() > 0.98 * ends[-1]


def test_fixed_rows_match_variable_packing_in_outputs_and_gradients(base_pipeline, shapes):
    job = make_large_job(base_pipeline, shapes)
    fixed_shape = make_batches(job, 1)[0].inputs
    used = fixed_shape.slots.sizes > 0
    by_slot = {name: getattr(fixed_shape, name)[used] for name in ("log_snr", "category", "task", "guidance", "traits")}
    packed = fixed_shape._replace(slots=Slots(fixed_shape.slots.sizes[used].numpy()), **by_slot)
    outputs = [run_unet(job.model, batch).sample for batch in (fixed_shape, packed)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(x.square().mean(), job.model.parameters(), allow_unused=True) for x in outputs]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("make_job", [make_large_job, make_leap_job])
def test_batch_can_be_overwritten_in_place_by_any_other(base_pipeline, shapes, make_job):
    job = make_job(base_pipeline, shapes)
    recorded, *others = make_batches(job, 4)
    addresses = [tensor.data_ptr() for tensor in get_tensors(recorded)]
    for batch in others:
        assert [(x.shape, x.dtype) for x in get_tensors(batch)] == [(x.shape, x.dtype) for x in get_tensors(recorded)]
        assert not torch.equal(job.compute_loss(job.model, recorded), job.compute_loss(job.model, batch))
        copy_tensors(recorded, batch)
        assert torch.equal(job.compute_loss(job.model, recorded), job.compute_loss(job.model, batch))
    assert [tensor.data_ptr() for tensor in get_tensors(recorded)] == addresses


@pytest.mark.parametrize("make_job", [make_large_job, make_leap_job])
def test_loss_reads_no_value_back_from_the_device(base_pipeline, shapes, make_job, monkeypatch):
    """Tensors on the meta device have no values, so reading one fails, and so does a shape that depends on them."""
    job = make_job(base_pipeline, shapes)
    batch = to_device(make_batches(job, 1)[0], torch.device("meta"))
    assert all(tensor.is_meta for tensor in get_tensors(batch))
    move_job(job, "meta")
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())  # which that device lacks
    job.compute_loss(job.model, batch).mean().backward()
    assert all(matrix.grad.is_meta for matrix in job.get_hidden_matrices())


@pytest.mark.filterwarnings("ignore:.*fork.*", "ignore:This DataLoader will create")
@pytest.mark.parametrize("make_job", [make_large_job, make_leap_job])
def test_forked_workers_make_the_same_batches_and_every_tensor_can_be_pinned(
    base_pipeline, shapes, make_job, monkeypatch
):
    stream = BatchStream(make_job(base_pipeline, shapes), 30, seed=0, rank=0, num_ranks=1)
    for batch_index, loaded in zip(range(5, 9), make_loader(stream, 5, workers=2, pin_memory=False), strict=False):
        torch.testing.assert_close(flatten_batch(loaded), flatten_batch(stream[batch_index]), atol=0, rtol=0)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.to("meta"))  # real pinning needs a GPU
    pinned = pin_memory(loaded)
    assert type(pinned.batch) is type(loaded.batch)
    assert [tensor.is_meta for tensor in get_tensors(pinned)] == [True] * len(get_tensors(loaded))


@pytest.mark.parametrize("make_job", [make_large_job, make_leap_job])
@pytest.mark.parametrize("device", DEVICES)
def test_gradients_are_finite_and_a_graph_replays_them(base_pipeline, shapes, make_job, device):
    job = make_job(base_pipeline, shapes)
    batches = make_batches(job, 5 if device == "cuda" else 2)
    move_job(job, device)

    def backward(batch):
        job.model.zero_grad()
        (losses := job.compute_loss(job.model, to_device(batch, device))).mean().backward()
        return losses.detach()

    def run_step(step, batch):
        return step(batch), copy.deepcopy([parameter.grad for parameter in job.model.parameters()])

    graphed = GraphedBackward(backward, job.model, torch.device(device)) if device == "cuda" else None
    for batch in batches:
        expected = run_step(backward, batch)
        assert expected[0].isfinite().all() and all(x is None or x.isfinite().all() for x in expected[1])
        if graphed:
            torch.testing.assert_close(run_step(graphed, batch), expected, atol=1e-3, rtol=1e-2)


def test_scribble_and_retraced_line_rank_last(bundled, rng):
    circles = [make_shape("circle", rng) for _ in range(8)]
    sketches = [
        corruptions.shuffle_offsets(circles[0], rng),
        Sketch(circles[1].strokes * 2),
        *circles,
        make_shape("zigzag", rng),
    ]
    examples = Examples(sketches, np.array([0] * 10 + [1]))
    ranks = compute_ranks(assess_drawings(examples, ["circle", "zigzag"], bundled.classifier).scores, examples.labels)
    assert ranks[:10].argmin(0).tolist() == [0, 1] and ranks[-1].tolist() == [1, 1]


@pytest.mark.parametrize("count", [400, 4000])
def test_ranked_rates_have_the_same_top_count_for_any_label_size(count):
    labels = np.repeat([0, 1], [count, 2000])
    ranks = compute_ranks(np.arange(len(labels), dtype=float), labels)
    rates = compute_ranked_rates(ranks, labels, top_count=50)
    assert np.bincount(labels, rates) == pytest.approx([len(labels) / 2] * 2)
    assert np.average(np.arange(count)[::-1], weights=rates[:count]) == pytest.approx(50, rel=0.15)


def test_ranked_examples_come_from_the_top_and_leave_the_others_unbiased(base_pipeline, shapes, rng):
    job = make_large_job(base_pipeline, shapes)
    job.prepare_training(torch.device("cpu"))
    sampled = job.data.train.select_subset(np.concatenate([part for _ in range(60) for part in job.plan_epoch(1, rng)]))
    is_ranked = sample_traits(sampled, 0, rng)[:, Trait.RECOGNIZABLE] > 0
    assert is_ranked.mean() == pytest.approx(job.preset.ranked_fraction, abs=0.02)
    assert [sampled.ranks[side, 0].mean() for side in (is_ranked, ~is_ranked)] == pytest.approx([0.75, 0.5], abs=0.02)


def test_variable_length_epochs_are_consecutive(base_pipeline, shapes, monkeypatch):
    job = make_large_job(base_pipeline, shapes)
    job.prepare_training(torch.device("cpu"))
    monkeypatch.setattr(job, "build_batch", lambda indices, rng: indices)
    stream, epochs, lengths = BatchStream(job, 2, 0, 0, 1), [], set()
    for batch_index in range(1000):
        assert len(stream[batch_index].batch) == 2
        epochs.append(stream.epoch)
        lengths.add(len(stream.plan))
    assert len(lengths) > 2 and epochs == sorted(epochs)


def test_rank_training_changes_only_neat_samples(base_pipeline, shapes, script):
    base_pipeline.unet.half().float()  # as it will be saved
    base_pipeline.register_modules(scheduler=SketchScheduler(schedule="leap", leaps=(450, 40)))
    base_pipeline.save_pretrained("start")
    options = "--preset", "release-ranks", "--init", "start", "--data", shapes, "--steps", 3, "--threads", 1
    assert script("train_unet", *options, "--output", "ranked") is None
    before, after = map(load_for_torch, ("start", "ranked"))
    plain = before("circle", 4, neatness=0, generator=make_generator())
    assert after("circle", 4, neatness=0, generator=make_generator()) == plain
    assert after.heal(plain.sketches, generator=make_generator()) == before.heal(
        plain.sketches, generator=make_generator()
    )
    assert after("circle", generator=make_generator()) != before("circle", generator=make_generator())
