"""`examples/browser`, built and packed as its README says, in Chromium and Node.js."""

import gzip
import json
import re
import subprocess
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from helpers import ROOT, serve_http
from sketchknitter import Sketch

EXAMPLE_DIRECTORY = ROOT / "examples/browser"
SEED_SCRIPT = "let state = 7; Math.random = () => (state = (state * 48271) % 2147483647) / 2147483647;"
LOAD_MODEL_SCRIPT = """async () => {
    Object.assign(window, await import("./sketchknitter.js"));
    window.model = await SketchKnitter.load("model.onnx", "model-classifier.onnx");
}"""
ANGLES = np.linspace(0, 2 * np.pi, 30)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


@pytest.fixture(scope="module")
def site(exported, tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    subprocess.run(["node", EXAMPLE_DIRECTORY / "build.js", exported, directory], check=True)
    return directory


@pytest.fixture(scope="module")
def page(browser, site):
    page, errors, requests = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.add_init_script(SEED_SCRIPT)
    with serve_http(partial(SimpleHTTPRequestHandler, directory=site)) as base_url:
        page.goto(base_url)
        expect(page.get_by_role("button", name="Draw one")).to_be_enabled(timeout=60_000)
        page.evaluate(LOAD_MODEL_SCRIPT)
        yield page
    assert not errors and all(url.removeprefix("blob:").startswith(base_url) for url in requests)


def get_strokes(page, name):
    return parse_path_data(page.get_attribute(f"#{name}", "d"))


def parse_path_data(data):
    """Return the points of each subpath, without Bézier handles."""
    parts = data.replace("h0", "").split("M")[1:]
    return [np.array(re.split("[ ,CL]", part), float).reshape(-1, 2)[:: 3 if "C" in part else 1] for part in parts]


def test_readme_states_the_download_size(site):
    stated = re.search(r"\| Total \| ([\d.]+) MB \| ([\d.]+) MB", (site / "README.md").read_text()).groups()
    files = [file.read_bytes() for file in site.iterdir()]
    sizes = sum(map(len, files)) / 1e6, sum(len(gzip.compress(data, 6)) for data in files) / 1e6
    assert sizes == pytest.approx([*map(float, stated)], rel=0.03)


def test_site_generates_a_smooth_cat_on_load(page, bundled):
    assert "C" in page.get_attribute("#added", "d")
    assert "cat" in dict(bundled.recognize(Sketch(get_strokes(page, "added")))[0])


def test_completion_preserves_the_user_stroke(page, bundled):
    page.get_by_role("button", name="Complete mine").click()
    expect(page.get_by_role("status")).to_have_text("Draw something first.")

    first, *others = CIRCLE * 70 + (195, 260)
    page.mouse.move(*first)
    page.mouse.down()
    for point in others:
        page.mouse.move(*point)
    page.mouse.up()
    (user_stroke,) = get_strokes(page, "own")
    page.get_by_label("What to draw").select_option("sun")
    page.get_by_role("button", name="Complete mine").click()
    expect(page.get_by_role("status")).to_have_text("Completed as: sun", timeout=60_000)
    assert len(user_stroke) == len(CIRCLE) and np.array_equal(get_strokes(page, "own"), [user_stroke])
    assert bundled.recognize(Sketch([user_stroke, *get_strokes(page, "added")]))[0][0][0] == "sun"


def test_module_infers_categories_and_rejects_invalid_input(page):
    ladder = [[[0, 0], [0, 300]], [[90, 0], [90, 300]], *([[0, y], [90, y]] for y in (50, 100, 150))]
    assert page.evaluate("async (sketch) => (await model.recognize(sketch))[0][0]", ladder) == "ladder"
    complete = "(sketch) => model.complete(sketch, null, { tries: 1 }).catch((error) => error.message)"
    assert page.evaluate(complete, ladder)["category"] == "ladder"
    assert np.isfinite(np.concatenate(page.evaluate(complete, [[[5, 5]]])["strokes"])).all()
    assert "too many strokes" in page.evaluate(complete, [[[x, 0], [x, 9]] for x in range(100)])
    for call, expected in {
        "model.draw('dinosaur')": 'unknown category "dinosaur"',
        "model.draw('constructor')": "unknown category",
        "model.draw(['cat'])": "category must be a string",
        "model.draw('cat', { seed: 0.5 })": "seed must be",
        "model.draw('cat', { settings: 'toString' })": "settings must be one of draw",
        "model.complete([[[0, 0]]], 'cat', { tries: 0 })": "tries must be",
        "model.recognize([[[0, NaN]]])": "stroke 0 of sketch",
        "model.recognize([[]])": "at least one point",
        "toSvg([], { size: '1 onload=x' })": "size must be",
        "SketchKnitter.load('index.html')": "index.html is not a complete file",
        "SketchKnitter.load('missing.onnx')": "HTTP 404",
    }.items():
        assert expected in page.evaluate(f"(async () => {call})().catch((error) => error.message)")


def test_everyday_names_and_a_seed_repeat_a_drawing_in_overlapping_calls(page):
    draw = "(calls) => Promise.all(calls.map(([name, seed]) => model.draw(name, { seed, whole: true })))"
    first, same, other = page.evaluate(draw, [["cat", 0], ["Kittens", 0], ["cat", 2**32]])
    assert first == same != other
    names = {"Cat": "cat", " a  Bike": "bicycle", "teddy_bear": "teddy-bear", "mice": "mouse", "qwerty": None}
    assert page.evaluate("(names) => names.map((name) => model.findCategory(name))", [*names]) == [*names.values()]


def test_svg_has_curves_through_the_points_and_escapes_text(page):
    sketch, text = [CIRCLE.tolist(), [], [[0, 0]]], '"><script>&'
    source = page.evaluate("([sketch, text]) => toSvg(sketch, { size: 100, title: text, color: text })", [sketch, text])
    svg = ElementTree.fromstring(source)
    title, circle, dot = svg
    assert title.text == svg.get("stroke") == text and "C" in circle.get("d")
    expected = Sketch([CIRCLE]).fit_to_side(90).points + 50
    assert parse_path_data(circle.get("d"))[0] == pytest.approx(expected, abs=0.01)
    assert parse_path_data(dot.get("d"))[0] == pytest.approx(np.full((2, 2), 50), abs=0.2)


NODE_SCRIPT = """
import { readFileSync } from "node:fs";
import * as exported from "sketchknitter";

const path = process.argv[1];
const sketch = await (await exported.SketchKnitter.load(path)).draw("Cats", { seed: 5 });
const oldBytes = readFileSync(path);
oldBytes.write("unknown_option", oldBytes.lastIndexOf("everyday_names")); // as in an export without that key
const oldModel = await exported.SketchKnitter.load(oldBytes);
const oldCategories = ["Cat", "kitten"].map((name) => oldModel.findCategory(name));
console.log(JSON.stringify([sketch, Object.keys(exported), oldCategories]));
"""


def test_packed_module_loads_files_in_node_and_draws_as_the_browser_does(page, exported):
    command = ["npm", "pack", "--silent", "--offline", "--pack-destination", Path.cwd()]
    subprocess.run(command, cwd=EXAMPLE_DIRECTORY, check=True)
    with tarfile.open(next(Path().glob("*.tgz"))) as archive:
        archive.extractall("node_modules", filter="data")
    package = Path("node_modules/package").rename("node_modules/sketchknitter")
    Path("node_modules/onnxruntime-web").symlink_to(EXAMPLE_DIRECTORY / "node_modules/onnxruntime-web")
    output = subprocess.check_output(["node", "--input-type=module", "-e", NODE_SCRIPT, exported])
    sketch, names, old_categories = json.loads(output)
    expected = page.evaluate("model.draw('cat', { seed: 5 })")
    assert np.concatenate(sketch) == pytest.approx(np.concatenate(expected), abs=0.05)
    assert old_categories == ["cat", None]
    declarations = (package / "sketchknitter.d.ts").read_text()
    assert set(names) == set(re.findall(r"export (?:class|function) (\w+)", declarations))
