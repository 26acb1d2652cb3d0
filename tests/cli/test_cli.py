import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from helpers import assert_close, make_generator, make_shape
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.geometry import compute_stroke_length


def test_generate_matches_the_python_api(script, bundled):
    assert script("sketchknitter", "generate", "Alarm_Clock", "bus", "-n", 2, "--seed", 3, "-o", "out.ndjson") is None
    assert_close(read_sketches("out.ndjson"), bundled(["alarm clock", "bus"], 2, generator=make_generator(3)).sketches)


def test_neatness_and_detail_are_passed_to_the_pipeline(script, bundled):
    options = ["--neatness", 0, "--detail", 1, "-n", 2, "--seed", 3]
    assert script("sketchknitter", "generate", "house", *options, "-o", "out.ndjson") is None
    assert_close(
        read_sketches("out.ndjson"), bundled("house", 2, neatness=0, detail=1, generator=make_generator(3)).sketches
    )


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["svg", "PNG", "gif"])
def test_generated_images_are_smoothed_unless_disabled(script, suffix):
    for name, options in [("points.ndjson", []), (f"curves.{suffix}", []), (f"lines.{suffix}", ["--no-smooth"])]:
        assert script("sketchknitter", "generate", "cat", "--seed", 0, *options, "-o", name) is None
    for name, smooth in [("curves", True), ("lines", False)]:
        write_sketches(read_sketches("points.ndjson"), expected := Path(f"expected.{suffix}"), smooth=smooth)
        assert Path(f"{name}.{suffix}").read_bytes() == expected.read_bytes()


def test_smoothed_svg_is_recognized_and_healing_preserves_its_points(script):
    assert script("sketchknitter", "generate", "bicycle", "-n", 4, "--seed", 0, "-o", "in.svg") is None
    assert script("sketchknitter", "heal", "in.svg", "--seed", 0, "-o", "out.ndjson") is None
    for original, healed in zip(read_sketches("in.svg"), read_sketches("out.ndjson"), strict=True):
        assert healed.category == "bicycle" and (healed.points[: len(original.points)] == original.points).all()
        assert sum(map(compute_stroke_length, healed.strokes)) < 1.25 * sum(
            map(compute_stroke_length, original.strokes)
        )


def test_default_output_path_does_not_overwrite(script):
    Path("sketches.svg").write_text("mine")
    assert script("sketchknitter", "generate") is None
    assert Path("sketches.svg").read_text() == "mine"
    assert "<path" in Path("sketches-2.svg").read_text()


def test_recognize_prints_a_line_for_each_sketch(script, rng, capsys):
    write_sketches([make_shape("circle", rng), make_shape("zigzag", rng)], "in.ndjson")
    assert script("sketchknitter", "recognize", "in.ndjson") is None
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["circle", "zigzag"]


def test_categories_are_listed(script, bundled, capsys):
    assert script("sketchknitter", "categories") is None
    templates = [f"{name} (template)" for name in bundled.template_categories]
    assert capsys.readouterr().out.splitlines() == bundled.categories + templates


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"), [(["categories"], b"umbrella"), (["generate", "xyzzy"], b"unknown category")]
)
def test_categories_are_listed_and_validated_without_loading_the_model(arguments, expected):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sketchknitter", *arguments], capture_output=True
    )
    assert expected in process.stdout + process.stderr
    assert b"torch" not in process.stderr and b"onnxruntime" not in process.stderr


@pytest.mark.parametrize("config", ["{", "[]", '{"categories": "cat"}', '{"categories": [1]}'])
def test_corrupt_category_config_is_reported(script, tiny, config):
    tiny.save_pretrained("model")
    Path("model/unet/config.json").write_text(config)
    assert "unet/config.json of model is corrupt" in script("sketchknitter", "categories", "--model", "model")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["generate", "xyzzy"], "unknown category 'xyzzy'"),
        (["generate", "cat", "-n", 0], "count must be from 1"),
        (["generate", "cat", "--seed", 2**70], "seed"),
        (["generate", "cat", "--neatness", 1.5], "neatness must be from 0 to 1"),
        (["generate", "cat", "--detail", "nan", "--model", "./nowhere"], "detail must be from 0 to 1"),
        (["generate", "cat", "-o", "out.doc"], "must end in"),
        (["generate", "cat", "--model", "./nowhere"], "no such directory"),
        (["recognize", "nothing.ndjson"], "no such file"),
    ],
)
def test_invalid_arguments_give_a_one_line_error_and_write_nothing(script, arguments, expected_message):
    message = script("sketchknitter", *arguments)
    assert expected_message in message and "\n" not in message
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_importing_the_cli_loads_neither_torch_nor_extras():
    code = "import sys, sketchknitter.cli; print({'torch', 'gradio', 'tensorboard'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_editing_commands_match_the_python_api(script, bundled, rng):
    write_sketches(sketch := Sketch([make_shape("circle", rng).points[:9] + 500], "clock"), "in.svg")
    for task in ("heal", "refine", "complete"):
        assert script("sketchknitter", task, "in.svg", "--category", "clock", "--seed", 1, "-o", "out.svg") is None
        assert_close(
            read_sketches("out.svg"), getattr(bundled, task)(sketch, "clock", generator=make_generator(1)).sketches
        )


def test_morph_writes_an_animation(script, rng):
    write_sketches(make_shape("circle", rng), "a.svg")
    write_sketches(make_shape("zigzag", rng), "b.ndjson")
    assert script("sketchknitter", "morph", "a.svg", "b.ndjson", "--frames", 5, "-o", "out.gif") is None
    assert Image.open("out.gif").n_frames == 5
    write_sketches([make_shape("circle", rng)] * 2, "two.svg")
    assert "two.svg holds 2 sketches" in script("sketchknitter", "morph", "a.svg", "two.svg")


def test_directory_output_is_rejected_before_model_loading(script):
    Path("out.svg").mkdir()
    assert "is a directory" in script("sketchknitter", "generate", "-o", "out.svg", "--model", "./nowhere")
