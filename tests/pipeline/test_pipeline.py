import pickle

import numpy as np
import pytest
import torch
from diffusers.callbacks import PipelineCallback

from helpers import DEVICES, assert_close, make_generator


def test_sketches_are_grouped_by_category_in_input_order(tiny):
    out = tiny(["BUS", None, "alarm_clock"], num_sketches=2, num_inference_steps=3)
    assert [sketch.category for sketch in out.sketches] == ["bus", "bus", None, None, "alarm clock", "alarm clock"]
    assert out.steps == [3] * 6
    assert [image.size for image in out.images] == [(256, 256)] * 6
    assert [sketch.category for sketch in tiny().sketches] == [None]


@pytest.mark.parametrize("eta", [0, 1])
def test_seeded_results_are_independent_of_batch_size(tiny, eta):
    many = tiny("cat", 9, generator=make_generator(), eta=eta).sketches
    assert tiny("cat", 9, generator=make_generator(), eta=eta).sketches == many
    assert_close(tiny("cat", 5, generator=make_generator(), eta=eta, batch_size=2).sketches, many[:5])
    assert not any(sketch in many for sketch in tiny("cat", 9, generator=make_generator(1), eta=eta).sketches)


def test_generator_state_advances_and_a_list_seeds_each_sketch(tiny):
    generator = make_generator(5)
    first, second = (tiny("cat", generator=generator).sketches for _ in range(2))
    assert first != second
    assert_close(tiny("cat", 2, generator=[make_generator(4), make_generator(5)]).sketches[1:], first)


def test_unet_batch_size_is_bounded_for_any_sketch_count(tiny):
    points = []
    tiny.unet.register_forward_pre_hook(lambda _, args, kwargs: points.append(len(args[0])), with_kwargs=True)
    assert len(tiny("cat", 3000, num_inference_steps=1).sketches) == 3000
    assert max(points) < 9000


def test_lengths_follow_the_categorys_histogram(tiny):
    tiny.unet.length_counts[0] = torch.tensor([0, 30, 0, 10])
    lengths = np.array(
        [len(s.points) for s in tiny("cat", 400, num_inference_steps=1, generator=make_generator()).sketches]
    )
    assert set(lengths) == {16, 32}
    assert (lengths == 16).mean() == pytest.approx(0.75, abs=0.07)


def test_guidance_extrapolates_linearly_from_the_null_category(tiny):
    def latents(category, scale):
        recorded = []
        record_latents = lambda pipe, step, timesteps, state: recorded.append(state["latents"])  # noqa: E731
        tiny(
            category,
            generator=make_generator(),
            guidance_scale=scale,
            num_inference_steps=1,
            callback_on_step_end=record_latents,
        )
        return recorded[0]

    null, plain = latents(None, 1), latents("cat", 1)
    assert not torch.allclose(null, plain, atol=1e-5)
    torch.testing.assert_close(latents("cat", 3), null + 3 * (plain - null))


def test_learned_guidance_takes_one_pass_and_other_scales_take_two(tiny):
    tiny.unet.register_to_config(max_guidance=3.0)
    scales = []
    tiny.unet.register_forward_pre_hook(
        lambda _, args, kwargs: scales.append(kwargs["guidance"].item()), with_kwargs=True
    )
    for category, scale in (("cat", 2.5), (None, 2.5), ("cat", 4)):
        tiny(category, guidance_scale=scale, num_inference_steps=1)
    assert scales == [2.5, 1, 1, 1]


def test_callback_runs_on_every_step_and_can_replace_latents(tiny):
    calls = []
    out = tiny(
        "cat", 3, generator=make_generator(), batch_size=2, callback_on_step_end=lambda *call: calls.append(call)
    )
    assert [(step, list(state["indices"])) for _, step, _, state in calls] == [
        (step, indices) for indices in ([0, 1], [2]) for step in range(4)
    ]
    assert calls[0][2].tolist() == [999, 999]
    assert calls[3][3]["sketches"] + calls[7][3]["sketches"] == out.sketches
    mirrored = tiny(
        "cat", 3, generator=make_generator(), callback_on_step_end=lambda *call: {"latents": -call[3]["latents"]}
    )
    assert mirrored.sketches != out.sketches


def test_callback_receives_the_requested_tensor_inputs(tiny):
    class RecordingCallback(PipelineCallback):
        tensor_inputs = ("pred_original_sample",)

        def callback_fn(self, pipe, step, timesteps, state):
            recorded.append((list(state), pipe.num_timesteps))
            return state

    recorded = []
    tiny("cat", num_inference_steps=2, callback_on_step_end=RecordingCallback())
    callback = RecordingCallback().callback_fn
    tiny("cat", num_inference_steps=1, callback_on_step_end=callback, callback_on_step_end_tensor_inputs=["latents"])
    assert recorded == [(["pred_original_sample"], 2), (["pred_original_sample"], 2), (["latents"], 1)]


def test_interrupt_returns_current_sketches_and_resets_on_the_next_call(tiny):
    recorded = []

    def interrupt_sampling(pipe, step, timesteps, state):
        recorded.append(state["sketches"])
        pipe._interrupt = step == 1

    out = tiny("cat", 3, batch_size=2, return_paths=True, callback_on_step_end=interrupt_sampling)
    assert tiny.interrupt and out.steps == [2, 2] and out.sketches == recorded[-1] and len(out.paths) == 2
    assert tiny("cat").steps == [4]


def test_prompt_is_an_alias_of_category(tiny):
    assert tiny(prompt=["cat", "bus"], generator=make_generator()) == tiny(["cat", "bus"], generator=make_generator())


def test_latents_override_the_seed_and_are_not_mutated(tiny):
    latents = torch.randn(3, 16, 3, generator=make_generator())
    input_latents = latents.clone()
    first = tiny("cat", 3, latents=input_latents, generator=make_generator(1)).sketches
    assert input_latents.equal(latents) and [len(sketch.points) for sketch in first] == [16] * 3
    assert_close(tiny("cat", 3, latents=latents.double().flip(0), batch_size=2).sketches, first[::-1])


def test_output_is_also_a_tuple_and_a_dictionary(tiny):
    out = tiny("cat", 2, generator=make_generator())
    assert out[0] is out["sketches"] is out.sketches and out["images"] is out.images
    assert tiny("cat", 2, generator=make_generator(), return_dict=False) == (out.sketches, out.steps)
    assert pickle.loads(pickle.dumps(out)) == out


def test_output_type_puts_images_first(tiny):
    def draw_output(output_type):
        out = tiny("cat", 3, generator=make_generator(), output_type=output_type, batch_size=2)
        assert out[0] is out.images and out[1] is out.sketches
        return out

    pil, array, tensor, latent = map(draw_output, ("pil", "np", "pt", "latent"))
    np.testing.assert_allclose(array.images * 255, np.stack(pil.images), atol=1e-3)
    np.testing.assert_array_equal(tensor.images.permute(0, 2, 3, 1), array.images)
    lengths = [len(sketch.points) for sketch in pil.sketches]
    assert tiny.unet.codec.decode(latent.images, lengths, ["cat"] * 3) == pil.sketches


def test_progress_bar_reaches_100_percent(tiny, capsys):
    tiny.set_progress_bar_config(disable=False)
    tiny("cat", 5, batch_size=2)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"category": "xyzzy"}, "unknown category 'xyzzy'"),
        ({"category": []}, "empty"),
        ({"num_sketches": 0}, "number of sketches"),
        ({"num_sketches": 1.5}, "number of sketches"),
        ({"num_inference_steps": 0}, "number of steps"),
        ({"num_inference_steps": 1001}, "number of steps"),
        ({"schedule": "cubic"}, "unknown schedule"),
        ({"guidance_scale": float("nan")}, "guidance"),
        ({"eta": 2}, r"\beta\b"),
        ({"batch_size": 0}, "batch_size"),
        ({"category": "cat", "prompt": "bus"}, "one or the other"),
        ({"output_type": "svg"}, "unknown output_type"),
        ({"latents": torch.zeros(2, 16, 3)}, r"shape \(1, points, 3\)"),
        ({"latents": torch.zeros(1, 12, 3)}, "multiple of 8"),
        ({"latents": torch.zeros(1, 40, 3)}, "up to 32"),
        ({"latents": torch.zeros(1, 8, 3) / 0}, "finite"),
        ({"latents": torch.zeros(1, 8, 3), "detail": 1}, "one or the other"),
        ({"callback_on_step_end": print, "callback_on_step_end_tensor_inputs": ["prompt_embeds"]}, "must be among"),
        ({"generator": [make_generator(), make_generator()]}, "2 generators for 1"),
    ],
)
def test_invalid_arguments_are_reported(tiny, arguments, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        tiny(**arguments)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
@pytest.mark.parametrize("device", DEVICES)
def test_other_devices_and_dtypes_approximate_cpu_float32(tiny, device, dtype):
    (expected,) = tiny("cat", generator=make_generator()).sketches
    (actual,) = tiny.to(device, dtype)("cat", generator=make_generator()).sketches
    np.testing.assert_allclose(actual.points, expected.points, atol=4)
