"""Editing invariants that hold for any weights. `pipeline/test_bundled.py` covers trained weights."""

import numpy as np
import pytest
import torch

from helpers import (
    DEVICES,
    assert_close,
    compute_ink_distance,
    make_edge_case_sketches,
    make_generator,
    make_random_sketch,
    make_shape,
)
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.codec import ENCODED_SIDE, SketchCodec
from sketchknitter.editing.complete import Completing
from sketchknitter.editing.guides import completing_guide
from sketchknitter.editing.prepare import Edit
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter.raster import rasterize_points

TASKS = ["heal", "refine", "complete"]


@pytest.mark.parametrize("task", TASKS)
def test_edits_are_equivariant_to_translation_and_scale(tiny, rng, task):
    sketches = [make_random_sketch(rng, strokes=3) for _ in range(6)]
    moved = [sketch.with_points(sketch.points * 0.013 - (900, 4)) for sketch in sketches]
    first, second = (getattr(tiny, task)(batch, generator=make_generator()).sketches for batch in (sketches, moved))
    assert_close(first, [sketch.with_points((sketch.points + np.array([900, 4])) / 0.013) for sketch in second], 1e-3)


@pytest.mark.parametrize("task", ["heal", "complete"])
def test_input_strokes_are_returned_unchanged_and_first(tiny, rng, task):
    sketches = make_edge_case_sketches(rng)
    for before, after in zip(sketches, getattr(tiny, task)(sketches).sketches, strict=True):
        assert Sketch(after.strokes[: len(before.strokes)]) == before
        assert np.isfinite(after.points).all() and after.category in tiny.categories


def test_refining_keeps_the_stroke_count_and_displacement_grows_with_strength(tiny, rng):
    sketches = make_edge_case_sketches(rng)
    assert [len(s.strokes) for s in tiny.refine(sketches).sketches] == [len(s.strokes) for s in sketches]
    circle = make_shape("circle", rng)
    results = [tiny.refine(circle, "cat", strength=s, generator=make_generator()).sketches[0] for s in (0, 0.1, 0.5)]
    assert np.array_equal(results[0].points, circle.points)
    assert 0 < compute_ink_distance(circle, results[1]) < compute_ink_distance(circle, results[2])


@pytest.mark.parametrize("task", TASKS)
def test_results_are_ordered_and_independent_of_the_batch(tiny, rng, task):
    sketches, names, edit = [make_random_sketch(rng) for _ in range(3)], ["bus", None, "cat"], getattr(tiny, task)
    batched_output = edit(sketches, names, 2, generator=[make_generator(i) for i in range(6)])
    individual_results = [
        result
        for i in range(3)
        for result in edit(
            sketches[i], names[i], 2, generator=[make_generator(2 * i), make_generator(2 * i + 1)]
        ).sketches
    ]
    assert_close(batched_output.sketches, individual_results)
    assert [batched_output.sketches[i].category for i in (0, 5)] == ["bus", "cat"] and len(batched_output.steps) == 6


@pytest.mark.parametrize("task", TASKS)
def test_invalid_input_is_reported(tiny, rng, task):
    valid_sketch, edit = make_random_sketch(rng), getattr(tiny, task)
    assert edit([]).sketches == []
    for arguments, expected_message in [
        ([[valid_sketch, Sketch([])]], "sketch 1 is empty"),
        ([[valid_sketch, valid_sketch, Sketch([[(0, np.nan)]])]], "sketch 2 has coordinates"),
        ([[valid_sketch, valid_sketch], ["cat"]], "1 categories for 2 sketches"),
        ([valid_sketch, "zorblax"], "unknown category 'zorblax'"),
    ]:
        with pytest.raises(ValueError, match=expected_message):
            edit(*arguments)
    with pytest.raises(TypeError, match="unknown setting 'steps'"):
        edit(valid_sketch, steps=3)


def test_model_without_editing_falls_back_to_the_paper_method(tiny, bundled, rng):
    unet = SketchUNet.from_config(tiny.unet.config, categories=tiny.categories, editing=False)
    pipe, circle = SketchKnitterPipeline(unet, tiny.scheduler, bundled.classifier), make_shape("circle", rng)
    for edit in (pipe.heal, pipe.refine):
        (result,) = edit(circle, num_inference_steps=3).sketches
        assert result.category == "alarm clock"
        np.testing.assert_allclose(np.hstack(result.compute_bounds()), np.hstack(circle.compute_bounds()), atol=0.1)
    with pytest.raises(ValueError, match="requires a U-Net that has learned to edit"):
        pipe.complete(circle)


@pytest.mark.parametrize("device", DEVICES)
def test_edits_on_each_device_match_a_float64_cpu_reference(tiny, bundled, rng, device):
    classifier = type(bundled.classifier).from_config(bundled.classifier.config).eval()
    pipe, circle = SketchKnitterPipeline(tiny.unet, tiny.scheduler, classifier), make_shape("circle", rng)
    pipe.unet.fast_math = False
    segments = Sketch([rng.random((2, 2)) * 255 for _ in range(3)])

    def run_edits():
        outputs = [getattr(pipe, task)([circle, segments], [None, "cat"], generator=make_generator()) for task in TASKS]
        assert [np.array_equal(output.sketches[1].points, segments.points) for output in outputs] == [False] * 3
        return [sketch for output in outputs for sketch in output.sketches]

    pipe.to("cpu", torch.float64)
    expected = run_edits()
    pipe.to(device, torch.float32)
    assert_close(run_edits(), expected, 1)
    assert np.isfinite(pipe.refine(circle, method="paper", num_inference_steps=9).sketches[0].points).all()


def test_rasterizer_gradients_match_finite_differences():
    points = (torch.rand(9, 2, generator=make_generator(), dtype=torch.float64) - 0.5).requires_grad_()
    lifts, owner = torch.tensor([0, 0, 1, 1, 0, 1, 0, 0, 1]).bool(), torch.tensor([0] * 6 + [1] * 3)
    assert torch.autograd.gradcheck(lambda moved: rasterize_points(moved, lifts, owner, 16), points)


def test_completion_is_aligned_to_the_input_strokes(rng):
    whole = Sketch([rng.random((3, 2)) * 20 + 500, rng.random((5, 2)) * 90 + 480])
    rows = np.column_stack([whole.fit_to_side(ENCODED_SIDE).points, whole.lifts * 2 - 1])
    result = Completing(whole.take_prefix(3), SketchCodec()).result(rows, None)
    np.testing.assert_allclose(result.points, whole.points, atol=0.01)


def test_category_is_inferred_once_for_consecutive_equal_sketches(tiny, rng, monkeypatch):
    monkeypatch.setattr("sketchknitter.editing.page.find_writing", lambda *_: [])  # which a zigzag resembles
    first, second, sizes = Sketch(make_shape("circle", rng).strokes), Sketch(make_shape("zigzag", rng).strokes), []
    individual_results = [tiny.heal(sketch).sketches[0].category for sketch in (first, second)]

    def count_sketches(_, args, kwargs):
        sizes.append(sum(kwargs["lengths"].lengths >= 16))  # a filler is shorter

    tiny.unet.register_forward_pre_hook(count_sketches, with_kwargs=True)
    healed = tiny.heal([second, first, Sketch(first.strokes), first], [None, None, None, "bus"]).sketches
    assert [sketch.category for sketch in healed] == [
        individual_results[1],
        individual_results[0],
        individual_results[0],
        "bus",
    ] and sizes[0] == 2


def test_edit_subclass_defines_a_new_task(tiny, rng):
    class AppendDash(Edit):
        task = Task.COMPLETE

        def guide(self, length_counts, rng):
            return completing_guide(self.seen, self.codec.rounded(len(self.seen.points) + 2))

        def result(self, rows, category):
            return self.extended([rows[-2:, :2]], category)

    sketch = make_random_sketch(rng, strokes=2)
    out = tiny.edit(AppendDash, sketch, num_sketches=3, generator=make_generator(), num_inference_steps=2)
    assert out.steps == [2] * 3 and out.sketches[0] != out.sketches[1]
    for result in out.sketches:
        assert Sketch(result.strokes[:-1]) == sketch and result.category in tiny.categories
