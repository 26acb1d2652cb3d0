import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler

from helpers import assert_close, make_generator
from sketchknitter import Sketch, write_sketches

NAMES = ["cat", "heart", "bus", "rocket", "heart"]


def test_mixed_names_keep_their_order_in_any_batch(tiny):
    sketches = tiny(NAMES, generator=make_generator()).sketches
    assert [(one.category, one.from_template) for one in sketches] == [(n, n not in tiny.categories) for n in NAMES]
    assert_close(sketches, tiny(NAMES, generator=make_generator(), batch_size=2).sketches)
    assert_close(sketches[:3:2], tiny(["cat", "cat", "bus"], generator=make_generator()).sketches[::2])
    assert all(one.points.min(0).tolist() == [0, 0] and one.points.max() == 255 for one in sketches)


def test_no_two_drawings_of_a_template_are_alike(tiny):
    sketches = tiny("heart", 6, generator=make_generator()).sketches
    assert len({one.points.round(-1).tobytes() for one in sketches}) == 6


def test_detail_selects_templates_by_point_count(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("SKETCHKNITTER_TEMPLATES", str(tmp_path))
    for count in (2, 5):
        write_sketches(Sketch([[(x, 0), (x, 9)] for x in range(count)]), f"comb-{count}.svg")
    for detail, expected_counts in ((0, {2}), (1, {5}), (None, {2, 5})):
        assert {len(one.strokes) for one in tiny("comb", 2, detail=detail).sketches} == expected_counts


def test_steps_paths_and_callbacks_cover_templates(tiny):
    states = []
    output = tiny(
        ["rocket", "cat"],
        num_inference_steps=3,
        return_paths=True,
        callback_on_step_end=lambda pipe, step, timesteps, state: states.append(state),
    )
    assert output.steps == [3, 3] and [path.sketches[-1] for path in output.paths] == output.sketches
    assert set(states[-1]["indices"]) == {0} and states[-1]["sketches"][0] == output.sketches[0]
    assert (np.diff(output.paths[0].timesteps) < 0).all()


def test_an_interrupt_returns_a_prefix_of_the_names(tiny):
    def interrupt(pipe, *_):
        pipe._interrupt = True

    output = tiny(["heart", "cat", "bus"], batch_size=2, callback_on_step_end=interrupt)
    assert [one.category for one in output.sketches] == ["heart", "cat"] and output.steps == [1, 1]


def test_candidates_give_one_result_for_each_template(bundled):
    sketches = bundled(["heart", "cat"], num_candidates=2, whole=True, generator=make_generator()).sketches
    assert [(one.category, one.from_template) for one in sketches] == [("heart", True), ("cat", False)]


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"latents": torch.zeros(2, 8, 3)}, "'heart' is drawn from a template, which takes no latents"),
        ({"output_type": "latent"}, "takes no output_type='latent'"),
        ({"timesteps": [500, 100]}, "takes no timesteps"),
        ({"num_inference_steps": 65}, "at most 64 steps, got 65"),
        ({"detail": 2}, "detail must be from 0 to 1"),
    ],
)
def test_options_that_templates_cannot_honour_are_refused(tiny, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        tiny(["cat", "heart"], **options)


def test_the_shortcut_and_swapped_schedulers_are_refused(tiny, bundled):
    with pytest.raises(ValueError, match="schedule='shortcut' starts from pure noise"):
        bundled("heart", schedule="shortcut")
    tiny.scheduler = DDIMScheduler.from_config(tiny.scheduler.config)
    with pytest.raises(ValueError, match="template requires SketchScheduler"):
        tiny("heart")
