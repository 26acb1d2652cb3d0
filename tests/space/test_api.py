"""The demo's endpoints, through gradio_client."""

import base64
import gc
import io
import json
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from PIL import Image, ImageSequence

from helpers import assert_close, make_generator
from sketchknitter import Sketch, write_sketches
from sketchknitter.editing import category
from sketchknitter_space import files, launch_demo, sessions
from sketchknitter_space.endpoints import Endpoints
from sketchknitter_space.prompts import describes_scene
from sketchknitter_space.request_errors import convert_request_errors

CORNER = [[[0.123456789, 0], [90, 5], [100, 80]], [[40, 40]]]
RECORD = b'{"drawing": [[[1, 2], [3, 4]]]}'


@pytest.fixture(scope="module")
def client(demo_url):
    client = Client(demo_url, verbose=False, analytics_enabled=False)
    yield client
    client.close()


def parse_sketches(reply):
    return [Sketch(item["strokes"], item["category"]) for item in reply["sketches"]]


def encode_base64(content):
    return base64.b64encode(content).decode()


def test_endpoints_match_the_python_api(client, bundled):
    reply = client.predict(category="cat", count=2, api_name="/generate")
    assert_close(parse_sketches(reply), bundled("cat", 2, generator=make_generator(reply["seed"])).sketches)
    reply = client.predict(category="cat", seed=1, neatness=0, detail=1, api_name="/generate")
    assert_close(parse_sketches(reply), bundled("cat", neatness=0, detail=1, generator=make_generator(1)).sketches)
    for task in ("heal", "refine", "complete"):
        reply = client.predict(strokes=CORNER, seed=3, api_name=f"/{task}")
        assert_close(
            parse_sketches(reply), getattr(bundled, task)(Sketch(CORNER), generator=make_generator(3)).sketches
        )
    assert reply["sketches"][0]["strokes"][: reply["sketches"][0]["kept"]] == CORNER
    guesses = client.predict(strokes=CORNER, top=2, api_name="/recognize")["guesses"]
    assert [g["category"] for g in guesses] == [n for n, _ in bundled.recognize(Sketch(CORNER), 2, unfinished=True)[0]]


def test_scenes_variations_and_gallery_slices_match_the_python_api(client, bundled):
    reply = client.predict(text="a red bike beside a tree and a xqzzy", seed=2, api_name="/scene")
    expected = bundled.generate_scene("a red bike beside a tree and a xqzzy", generator=make_generator(2)).sketches
    assert_close(parse_sketches(reply), expected)
    assert [sketch["color"] for sketch in reply["sketches"]] == [sketch.color for sketch in expected]
    assert (reply["unknown"], reply["readings"]) == (["xqzzy"], [{"text": "bike", "category": "bicycle"}])

    reply = client.predict(strokes=CORNER, count=2, seed=3, api_name="/vary")
    expected = bundled.generate_variations(Sketch(CORNER), num_sketches=2, generator=make_generator(3)).sketches
    assert_close(parse_sketches(reply), expected)

    reply = client.predict(category="cat, heart", count=4, seed=4, start=2, api_name="/gallery")
    assert_close(parse_sketches(reply), bundled(["cat", "heart"] * 2, generator=make_generator(4)).sketches[2:])
    assert [sketch["from_template"] for sketch in reply["sketches"]] == [False, True]


@pytest.mark.parametrize(
    ("text", "is_scene"),
    [
        ("a cat on a table", True),
        ("a house with a tree", True),
        ("a bird in the sky", True),
        ("two cats and a bus", False),
        ("a picture of a cat", False),
    ],
)
def test_only_a_prompt_that_relates_things_is_a_scene(bundled, text, is_scene):
    assert describes_scene(text, bundled.categories) == is_scene


@pytest.mark.parametrize(
    ("endpoint", "arguments", "expected_message"),
    [
        ("generate", {"count": 33}, "count must be a whole number from 1 to 32"),
        ("generate", {"count": "2"}, "whole number"),
        ("generate", {"steps": 1000}, "from 1 to 50"),
        ("generate", {"seed": -1}, "seed"),
        ("generate", {"guidance": 1e9}, "Guidance"),
        ("generate", {"neatness": 1.5}, "Neatness must be a number from 0 to 1"),
        ("generate", {"neatness": True}, "Neatness must be a number"),
        ("generate", {"detail": "high"}, "Detail must be a number from 0 to 1"),
        ("generate", {"category": {"a": 1}}, "piece of text"),
        ("generate", {"schedule": "fast"}, "Unknown schedule"),
        ("generate", {"schedule": "shortcut", "steps": 5}, "own number of steps, so leave Steps empty."),
        ("generate", {"schedule": "leap", "guidance": 8}, "Leaps need a lower guidance"),
        ("heal", {"strokes": CORNER, "category": "two cats"}, "several drawings, so name just one thing."),
        ("heal", {"strokes": CORNER, "selection": []}, "A selection is a list"),
        ("heal", {"strokes": CORNER, "selection": [2]}, "no stroke 2"),
        ("heal", {"strokes": []}, "Draw something first"),
        ("heal", {"strokes": "cat"}, "list of strokes"),
        ("heal", {"strokes": [[1, 2, 3]]}, "[x, y] points"),
        ("heal", {"strokes": [[[None, 1e300]]]}, "coordinates"),
        ("heal", {"strokes": CORNER, "count": 9}, "from 1 to 8"),
        ("refine", {"strokes": CORNER, "strength": 2}, "strength"),
        ("recognize", {"strokes": [[[1, 2]] * 20_001]}, "20,000 points"),
        ("morph", {"first": CORNER, "last": CORNER, "frames": 500}, "Frames"),
        ("scene", {"text": "40 cats"}, "count 40 exceeds the maximum of 32"),
        ("scene", {"text": "cat", "aspect": 0}, "aspect must be a number from 0.25 to 4"),
        ("scene", {"text": "xqzzy"}, "xqzzy"),
        ("generate", {"category": "a cat and a xqzzy"}, "cannot draw “xqzzy”"),
        ("explain", {"category": "heart"}, "starts from a template"),
        ("vary", {"strokes": CORNER, "color": "url(x)"}, "A colour is a name"),
        ("write_scene", {"sketches": [{"strokes": CORNER}], "page_size": [1, 1e9]}, "A page size is two numbers"),
        ("read", {"name": "a.svg", "data": "A" * 1_500_000}, "up to 1 MB"),
        ("read", {"name": "a.svg", "data": "<svg/>"}, "base64"),
        ("read", {"name": "a.NPZ", "data": ""}, "data set"),
        ("read", {"name": "a.pdf", "data": ""}, "cannot be opened. Upload an SVG"),
        ("read", {"name": "a.json", "data": "e30="}, "holds no drawings. Upload an SVG"),
        ("rewrite", {"name": "a.ndjson", "data": encode_base64(RECORD), "strokes": CORNER}, "cannot be put back"),
        ("write_all", {"sketches": [{"strokes": CORNER}] * 33}, "at most 32"),
        ("write", {"strokes": CORNER, "suffix": "../x"}, "svg or png"),
        ("write", {"strokes": CORNER, "smooth": "no"}, "true or false"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_invalid_arguments_are_rejected(client, endpoint, arguments, expected_message):
    with pytest.raises(AppError, match=re.escape(expected_message)):
        client.predict(**arguments, api_name=f"/{endpoint}")


def test_oversized_requests_and_direct_uploads_return_413(demo_url):
    assert demo_url.startswith("http://127.0.0.1:")
    with httpx.Client(base_url=f"{demo_url}gradio_api/", trust_env=False) as http:
        assert http.post("call/heal", content=bytes(3 * 2**20)).status_code == 413
        assert http.post("call/heal", content=iter([bytes(2**20)] * 3)).status_code == 413
        assert http.post("upload", files={"files": ("a.txt", b"text")}).status_code == 413


def test_reading_a_file_leaves_no_temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert files.read("../é/up.NDJSON", encode_base64(RECORD))["strokes"] == [[[1, 3], [2, 4]]]
    with pytest.raises(ValueError, match="SVG is damaged") as error:
        files.read("up.svg", encode_base64(RECORD))
    assert str(tmp_path) not in str(error.value) and not list(Path().iterdir())


@pytest.mark.parametrize(("back_again", "expected_rests"), [(False, "r..r"), (True, "r..r..")])
def test_morph_gif_rests_on_both_ends_and_repeats_only_if_it_plays_back(back_again, expected_rests):
    frames = [{"strokes": [[[0, 0], [90, height], [100, 80]]]} for height in (0, 20, 40, 60)]
    gif = Image.open(io.BytesIO(base64.b64decode(files.write_all(frames, "gif", back_again)["data"])))
    assert ("loop" in gif.info) == back_again
    rests = ["r" if frame.info["duration"] >= 500 else "." for frame in ImageSequence.Iterator(gif)]
    assert "".join(rests) == expected_rests


def make_blank_png():
    content = io.BytesIO()
    Image.new("L", (64, 64), 255).save(content, "PNG")
    return content.getvalue()


def make_svg(body):
    return f'<svg xmlns="http://www.w3.org/2000/svg">{body}</svg>'.encode()


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.svg", make_svg('<image href="a.png" width="9" height="9"/>'), "holds only a picture"),
        ("a.svg", make_svg("<text>words</text>"), "has no lines in it"),
        ("a.ndjson", b"\n", "has no lines in it"),
        ("a.png", make_blank_png(), "No drawing was found" if find_spec("skimage") else "cannot trace pictures"),
    ],
    ids=["bitmap", "text", "empty", "blank"],
)
def test_file_without_strokes_reports_its_cause(name, content, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        files.read(name, encode_base64(content))


def test_missing_tracing_dependency_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.morphology", None)
    monkeypatch.delitem(sys.modules, "sketchknitter.formats._photo.reader", raising=False)
    with pytest.raises(ValueError, match="cannot trace pictures"):
        files.read("a.png", encode_base64(make_blank_png()))


@pytest.mark.parametrize(
    ("task", "expected_message"),
    [("complete", "so it can only heal and refine."), ("heal", "This model can only draw")],
)
def test_missing_model_capability_is_reported(tiny, task, expected_message):
    tiny.unet.register_to_config(editing=False)
    with pytest.raises(gr.Error, match=re.escape(expected_message)):
        convert_request_errors(getattr(Endpoints(tiny), task))(CORNER)


def test_excalidraw_rewrite_appends_the_new_stroke():
    write_sketches(Sketch(CORNER[:1]), "scene.excalidraw", color="navy")
    data = encode_base64(Path("scene.excalidraw").read_bytes())
    parsed = files.read("scene.excalidraw", data)
    saved = files.rewrite("scene.excalidraw", data, [*parsed["strokes"], [[0, 0], [5, 60]]])
    old, new = json.loads(base64.b64decode(saved["data"]))["elements"]
    assert parsed["document"] == "excalidraw" and old == json.loads(Path("scene.excalidraw").read_text())["elements"][0]
    assert (new["strokeColor"], new["points"]) == ("navy", [[0, 0], [5, 60]])


def test_category_is_inferred_once_and_skipped_when_guesses_are_given(tiny, monkeypatch):
    inferred, category_probs = [], category.predict_category_probs

    def record_inference(components, edits):
        inferred.extend(edits)
        return category_probs(components, edits)

    monkeypatch.setattr(category, "predict_category_probs", record_inference)
    endpoints = Endpoints(tiny)
    for edit in (endpoints.heal, endpoints.refine, endpoints.complete):
        edit(CORNER, count=4)
    assert len(inferred) == 3
    reply = endpoints.complete(CORNER, count=4, guesses=["bus", "cat"])
    assert len(inferred) == 3 and [sketch.category for sketch in parse_sketches(reply)] == ["bus", "bus", "cat", "cat"]


def is_in_memory(point):
    """Return whether this process, which runs the server, holds `point` (x + yj), even as uncollected garbage."""
    pairs = (candidate for candidate in gc.get_objects() if type(candidate) in (list, tuple) and len(candidate) == 2)
    return any(type(x) is type(y) is float and complex(x, y) == point for x, y in pairs)


@pytest.mark.parametrize(("count", "outcome"), [(1, "complete"), (99, "error"), (1, "never collected")])
def test_server_retains_no_request_data(demo_url, monkeypatch, count, outcome):
    request = f'{{"data": [[[[12.345, 67.891], [50, 90]]], "cat", {count}]}}'
    if outcome == "never collected":
        monkeypatch.setattr(sessions, "RESPONSE_TTL_SECONDS", 0.1)
    with httpx.Client(base_url=f"{demo_url}gradio_api/call/", trust_env=False, timeout=60) as http:
        queued = http.post("heal", content=request, headers={"Content-Type": "application/json"}).json()
        if outcome != "never collected":
            assert f"event: {outcome}" in http.get(f"heal/{queued['event_id']}").text
    for _ in range(10):  # the server may still be releasing the request
        if not is_in_memory(12.345 + 67.891j):
            return
        time.sleep(0.5)
    pytest.fail("the drawing is still in the server's memory")


def test_concurrent_requests_are_independent(client):
    def request_sketch(seed):
        return client.predict(category="bus", seed=seed % 4, guidance=1 + seed % 4, steps=2, api_name="/generate")

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(request_sketch, range(16)))
    assert replies == [request_sketch(seed) for seed in range(4)] * 4


def test_only_generation_and_editing_request_zero_gpu(tiny, monkeypatch):
    tiny.save_pretrained("mine")
    on_gpu, launched = [], []

    def wrap_gpu_call(call):
        return lambda *arguments, **options: on_gpu.append(arguments[0]) or call(*arguments, **options)

    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=lambda duration: wrap_gpu_call))
    monkeypatch.setattr(os, "environ", os.environ | {"SPACES_ZERO_GPU": "true", "SKETCHKNITTER_MODEL": "mine"})
    monkeypatch.setattr(gr.Blocks, "launch", lambda demo, **options: launched.append(demo))
    launch_demo()
    endpoints = {function.api_name: function.fn for function in launched[0].fns.values()}
    endpoints["recognize"](CORNER)
    for invalid_arguments in ({"category": "owl"}, {"count": 99}):
        with pytest.raises(gr.Error, match=r"cannot draw “owl”|The count"):
            endpoints["generate"](**invalid_arguments)
    assert on_gpu == []
    endpoints["generate"]("cat")
    endpoints["heal"](CORNER)
    endpoints["scene"]("cat")
    assert on_gpu == [["cat"], "heal", "generate_scene"]
