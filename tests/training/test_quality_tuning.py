"""Quality tuning, and training that starts from a quality-tuned model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers import load_for_torch, make_generator, make_shape, randomize_weights
from sketchknitter import SketchKnitterPipeline
from sketchknitter.models.traits import Trait
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data.load import read_by_category
from sketchknitter_train.data.ranking import Assessment
from sketchknitter_train.jobs.finetune import FineTuneJob
from sketchknitter_train.jobs.presets import PRESETS
from sketchknitter_train.jobs.ranks import RanksJob
from sketchknitter_train.jobs.reshaping import add_categories, add_quality_inputs, remove_quality_inputs

PRESET = replace(PRESETS["release-quality"], whole_categories=("zigzag", "cat"), top_count=10)


@pytest.fixture
def base_pipeline(bundled):
    torch.manual_seed(0)
    sizes = {"widths": (16, 32), "depths": (1, 2), "condition_width": 16, "max_length": 32, "tidy_depth": 1}
    unet = SketchUNet(["circle", "zigzag"], **sizes, max_guidance=4.0, editing=True, neatness=True)
    scheduler = SketchScheduler(schedule="leap", leaps=(450, 130, 40))
    pipe = SketchKnitterPipeline(randomize_weights(unet), scheduler, bundled.classifier)
    pipe.set_progress_bar_config(disable=True)
    return pipe


def test_whole_body_labels_initialize_from_their_category_and_persist_when_categories_are_added(base_pipeline):
    def draw_sketches(unet, name, **options):
        return SketchKnitterPipeline(unet, base_pipeline.scheduler)(
            name, 3, neatness=0, generator=make_generator(), **options
        ).sketches

    extended = add_quality_inputs(base_pipeline.unet, ["zigzag"])
    assert (
        draw_sketches(extended, "zigzag")
        == draw_sketches(extended, "zigzag", whole=True)
        == draw_sketches(base_pipeline.unet, "zigzag")
    )
    torch.nn.init.normal_(extended.label_offsets.weight)
    assert (
        draw_sketches(extended, "zigzag")
        == draw_sketches(remove_quality_inputs(extended), "zigzag")
        == draw_sketches(base_pipeline.unet, "zigzag")
    )
    whole = draw_sketches(extended, "zigzag", whole=True)
    assert (
        draw_sketches(add_categories(extended, ["kanji"]), "zigzag", whole=True)
        == whole
        != draw_sketches(extended, "zigzag")
    )


def test_bodies_are_ranked_among_themselves_and_lengths_follow_the_top_ranks(base_pipeline, shapes, rng, monkeypatch):
    def assess_by_length(examples, names, classifier):
        """Longer drawings score higher, and the short zigzags have a body."""
        point_counts = np.array([len(sketch.points) for sketch in examples.sketches], dtype=float)
        return Assessment(np.column_stack([point_counts, point_counts]), point_counts <= 8)

    monkeypatch.setattr("sketchknitter_train.jobs.unet_parts.training_set.assess_drawings", assess_by_length)
    job = RanksJob(PRESET, read_by_category(shapes), base_pipeline)
    job.prepare_training(torch.device("cpu"))
    zigzag, null, whole_zigzag = 1, 2, 3
    assert job.model.config.whole_categories == ["zigzag"]
    assert job.model.length_counts[: null + 1].equal(base_pipeline.unet.length_counts)
    assert job.model.ranked_length_counts[[zigzag, whole_zigzag]].argmax(1).tolist() == [1, 0]

    indices = np.concatenate(job.plan_epoch(64, rng))
    assert np.bincount(job.data.train.labels[indices])[[0, zigzag, whole_zigzag]] == pytest.approx(
        [len(indices) / 3] * 3, rel=0.2
    )
    assert job.build_batch(indices, rng).inputs.traits[:, Trait.RECOGNIZABLE].min() > 0


def test_quality_tuning_changes_only_rank_conditioned_samples(base_pipeline, shapes, script):
    base_pipeline.unet.half().float()  # as it will be saved
    base_pipeline.save_pretrained("start")
    options = "--preset", "release-quality", "--data", shapes, "--steps", 3, "--threads", 1
    assert "pass --init" in script("train_unet", *options)
    assert script("train_unet", *options, "--init", "start", "--output", "tuned") is None
    before, after = map(load_for_torch, ("start", "tuned"))
    assert after.unet.label_offsets.weight[:2].any(1).all()
    plain = before("circle", 4, neatness=0, generator=make_generator())
    assert after("circle", 4, neatness=0, generator=make_generator()) == plain and plain.steps == [3] * 4
    for edit in ("heal", "refine"):
        assert getattr(after, edit)(plain.sketches, generator=make_generator()) == getattr(before, edit)(
            plain.sketches, generator=make_generator()
        )
    assert after("circle", detail=0.5, generator=make_generator()) != before(
        "circle", detail=0.5, generator=make_generator()
    )


def test_checkpoint_resumes_after_its_starting_model_was_quality_tuned(base_pipeline, shapes, script):
    base_pipeline.save_pretrained("start")
    options = "--init", "start", "--data", shapes, "--threads", 1, "--output", "run"
    assert script("train_unet", *options, "--steps", 1) is None
    base_pipeline.register_modules(unet=add_quality_inputs(base_pipeline.unet, ["zigzag"]))
    base_pipeline.save_pretrained("start")
    assert script("train_unet", *options, "--steps", 2, "--resume") is None
    assert not load_for_torch("run").unet.config.quality_tuned


def test_fine_tuning_trains_the_neat_default_for_old_and_new_categories(base_pipeline, rng):
    base_pipeline.register_modules(unet=add_quality_inputs(base_pipeline.unet, ["zigzag"]))
    rings = [make_shape("circle", rng) for _ in range(40)]
    job = FineTuneJob(PRESETS["fine-tune"], {"ring": rings}, base_pipeline)
    job.prepare_training(torch.device("cpu"))
    inputs = job.build_batch(np.concatenate(job.plan_epoch(64, rng)), rng).inputs
    is_ranked = inputs.traits[:, Trait.RECOGNIZABLE] > 0
    for label in range(3):
        assert is_ranked[inputs.category == label].float().mean() == pytest.approx(0.53, abs=0.12)
    assert job.model.ranked_length_counts[2].nonzero().ravel().tolist() == [1, 2]
    assert job.model.ranked_length_counts[:2].equal(base_pipeline.unet.ranked_length_counts[:2])
    assert SketchKnitterPipeline(job.model, job.scheduler)("ring").steps == [6]
