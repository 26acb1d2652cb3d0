import json
import os
from pathlib import Path

import pytest
import torch
from diffusers import DDIMScheduler, DiffusionPipeline
from safetensors.torch import load_file, save_file

from helpers import FIXTURES, assert_close, load_for_torch, make_generator
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.hub.index import BUNDLED_DIRECTORY
from sketchknitter.models.unet import SketchUNet

WEIGHTS = "unet/diffusion_pytorch_model.safetensors"
# Version 0.1.0 wrote this directory, with random weights, and the JSON drawings next to it. Never regenerate them.
FORMAT_1 = FIXTURES / "model_format_1"


@pytest.fixture
def saved(tiny, tmp_path):
    tiny.unet.length_counts[0] = torch.tensor([0, 70_001, 3, 70_003])
    tiny.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def draw_cats(pipe):
    return pipe("cat", 4, generator=make_generator()).sketches


def test_save_load_round_trip_preserves_samples(tiny, saved):
    loaded = load_for_torch(saved)
    assert loaded.categories == tiny.categories
    assert torch.equal(loaded.unet.length_counts, tiny.unet.length_counts)
    assert draw_cats(loaded) == draw_cats(tiny)


def test_bundled_model_saves_all_components_without_local_paths(bundled, tmp_path):
    bundled.save_pretrained(tmp_path / "copy")
    loaded, sketches = SketchKnitterPipeline.from_pretrained("copy"), draw_cats(bundled)
    assert draw_cats(loaded) == sketches
    assert loaded.recognize(sketches) == bundled.recognize(sketches)
    assert not any("_name_or_path" in file.read_text() for file in tmp_path.rglob("*.json"))


def test_diffusion_pipeline_loads_the_model_directory(tiny, saved):
    assert draw_cats(load_for_torch(saved, DiffusionPipeline, trust_remote_code=True)) == draw_cats(tiny)


def test_loading_executes_no_code_from_the_model_directory(tiny, saved):
    for file in saved.rglob("*.py"):
        file.write_text("raise SystemExit('code ran')")
    assert draw_cats(SketchKnitterPipeline.from_pretrained(saved)) == draw_cats(tiny)


def test_pickled_weights_are_never_loaded(tiny, saved):
    (saved / WEIGHTS).unlink()
    tiny.unet.save_pretrained(saved / "unet", safe_serialization=False)
    with pytest.raises(OSError, match="safetensors"):
        SketchUNet.from_pretrained(saved / "unet", use_safetensors=False)


def edit_index(directory, **changes):
    index = directory / "model_index.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | changes))


def remove_weight(directory):
    save_file(
        {k: v.clone() for k, v in load_file(directory / WEIGHTS).items() if k != "output.bias"}, directory / WEIGHTS
    )


@pytest.mark.parametrize(
    ("damage", "expected_message"),
    [
        (lambda directory: (directory / "model_index.json").unlink(), "is not a SketchKnitter model"),
        (lambda directory: edit_index(directory, _class_name="StableDiffusionPipeline"), "for another pipeline"),
        (lambda directory: edit_index(directory, _format_version=99), "upgrade"),
        (lambda directory: (directory / "unet/config.json").unlink(), "has no unet/config.json"),
        (lambda directory: (directory / "unet/config.json").write_text("{"), "is corrupt"),
        (lambda directory: os.truncate(directory / WEIGHTS, 5000), "is corrupt"),
        (remove_weight, "is corrupt"),
    ],
)
def test_invalid_model_directory_gives_a_one_line_error(saved, script, damage, expected_message):
    damage(saved)
    message = script("sketchknitter", "generate", "cat", "--model", saved)
    assert expected_message in message and "\n" not in message


def test_loading_and_saving_again_changes_no_weight(bundled):
    bundled.save_pretrained("again")
    for file in BUNDLED_DIRECTORY.rglob("*.safetensors"):
        assert Path("again", file.relative_to(BUNDLED_DIRECTORY)).read_bytes() == file.read_bytes()


def load_with_diffusers(directory, **options):
    return DiffusionPipeline.from_pretrained(directory, trust_remote_code=True, **options)


@pytest.mark.parametrize("load", [SketchKnitterPipeline.from_pretrained, load_with_diffusers])
def test_format_1_directory_loads_and_reproduces_its_samples(load):
    pipe = load(FORMAT_1, dtype=torch.float32)
    for name in ("unet", "classifier", "recognizer", "orderer"):
        weights = load_file(FORMAT_1 / name / "diffusion_pytorch_model.safetensors")
        torch.testing.assert_close(getattr(pipe, name).state_dict(), weights, rtol=0, atol=0, check_dtype=False)
    drawings = json.loads(FORMAT_1.with_name("model_format_1_drawings.json").read_text())
    for schedule in ("leap", "quadratic", "shortcut"):
        expected = [*map(Sketch, drawings[schedule], pipe.categories)]
        assert_close(
            pipe(pipe.categories, schedule=schedule, neatness=0, generator=make_generator()).sketches, expected, 0.02
        )


def test_format_1_config_disables_clipping_in_other_schedulers():
    config = DDIMScheduler.from_config(SketchKnitterPipeline.from_pretrained(FORMAT_1).scheduler.config).config
    assert (config.clip_sample, config.prediction_type, config.timestep_spacing) == (False, "v_prediction", "trailing")


def test_component_arguments_override_saved_components(tiny):
    scheduler = DDIMScheduler.from_config(tiny.scheduler.config)
    pipe = SketchKnitterPipeline.from_pretrained(FORMAT_1, scheduler=scheduler, unet=tiny.unet, orderer=None)
    assert pipe.scheduler is scheduler and pipe.unet is tiny.unet and pipe.orderer is None and pipe.classifier


def test_standard_diffusers_keywords_are_accepted(tiny):
    tiny.save_pretrained("saved", safe_serialization=True, variant=None)
    standard_options = {
        "use_safetensors": True,
        "low_cpu_mem_usage": False,
        "trust_remote_code": True,
        "device_map": "cpu",
    }
    assert draw_cats(load_for_torch("saved", **standard_options)) == draw_cats(tiny)
    assert SketchKnitterPipeline.from_pretrained("saved", torch_dtype=torch.bfloat16).unet.dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("options", "error", "expected_message"),
    [
        ({"use_safetensors": False}, ValueError, "must not be False"),
        ({"variant": "fp16"}, ValueError, "variant must be None"),
        ({"scheduler": None}, ValueError, "needs a unet and a scheduler"),
        ({"dtype": "float16"}, TypeError, "torch.dtype"),
        ({"vae": None}, TypeError, "'vae'"),
    ],
)
def test_unsupported_keywords_are_rejected(options, error, expected_message):
    with pytest.raises(error, match=expected_message):
        SketchKnitterPipeline.from_pretrained(FORMAT_1, **options)


def test_weights_are_never_pickled(tiny):
    with pytest.raises(ValueError, match="must not be False"):
        tiny.save_pretrained("saved", safe_serialization=False)
    assert not Path("saved").exists()
