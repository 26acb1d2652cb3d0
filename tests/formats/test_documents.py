"""Edits preserve their source document, and commands never discard input content."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import svgelements
from PIL import Image

from helpers import make_generator, make_random_sketch
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.own_drawings import ICONS, parse_svg_path, simulate_touch_input

A4 = """<?xml version="1.0"?>
<!-- mine -->
<svg xmlns="http://www.w3.org/2000/svg" xmlns:i="urn:editor" width="210mm" height="297mm" viewBox="0 0 210 297">
  <style>.red { fill: none; stroke: #c00; stroke-width: .2 }</style>
  <g i:label="roof é" transform="translate(30 40) scale(2)">
    <path class="red" d="M5 25L14 17"/>  <path class='red' d="M20 11.6L30 2.7L55 25"></path>
  </g>
  <g i:label="walls" fill="none" stroke="blue" stroke-width="0.5">
    <polyline points="50,90 50,150 80,150"/><path d="M96 150H130V90H50"/><rect x="100" y="105" width="15" height="15"/>
  </g>
  <text x="40" y="200">My house &amp; me</text>
</svg>
"""
NEW_PATH = r'<path d="[^"]*" style="fill:none[^"]*"/>'


def shift_strokes(sketch, indices):
    """Return `sketch`, marked as edited, with the strokes at `indices` translated by (1, 1)."""
    result = Sketch([stroke + (index in indices) for index, stroke in enumerate(sketch.strokes)], sketch.category)
    result.source = sketch.source._replace(edited=True)
    return result


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_healing_only_adds_paths_in_the_adjacent_layer_and_style(bundled, encoding):
    Path("mine.svg").write_text(A4, encoding=encoding)
    healed = bundled.heal(read_sketches("mine.svg"), generator=make_generator()).sketches
    write_sketches(healed, "out.svg")
    text = Path("out.svg").read_text(encoding=encoding)
    assert re.sub(NEW_PATH, "", text) == A4 and compute_ink_distance(read_sketches("out.svg")[0], healed[0]) < 1e-4
    roof, walls = (re.findall(NEW_PATH, layer) for layer in text.split("<g i:label")[1:])
    assert "stroke:#c00;stroke-width:0.2;" in roof[0] and "stroke:blue;stroke-width:0.5;" in walls[0]


def test_cli_edits_in_place_but_writes_a_sheet_for_multiple_results_or_a_page_size(script):
    Path("mine.svg").write_text(A4)
    for options in (["-n", 2], ["--page", "a5"]):
        assert "would lose part" in script("sketchknitter", "heal", "mine.svg", "-o", "mine.svg", *options)
        assert script("sketchknitter", "heal", "mine.svg", "-o", "sheet.svg", *options) is None
        assert "My house" not in Path("sheet.svg").read_text() and Path("mine.svg").read_text() == A4
    assert script("sketchknitter", "heal", "mine.svg", "-o", "mine.svg", "--color", "lime") is None
    text = Path("mine.svg").read_text()
    assert re.sub(NEW_PATH, "", text) == A4 and "stroke:lime" in text


@pytest.mark.parametrize("index", range(5))
def test_only_the_element_of_a_moved_stroke_changes(index):
    Path("mine.svg").write_text(A4)
    edited = shift_strokes(read_sketches("mine.svg")[0], [index])
    write_sketches(edited, "out.svg")
    assert compute_ink_distance(read_sketches("out.svg")[0], edited) < 1e-5
    before, after = (re.findall(r"<[^>]*>[^<]*", Path(name).read_text()) for name in ("mine.svg", "out.svg"))
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1


def test_other_subpaths_keep_their_curves_and_cloned_elements_are_unchanged(rng):
    body = '<path d="M0 0h9m1 1c1 9 9 9 9 0a5 5 0 0 1 9 0"/><path id="a" d="M0 30h9"/><use href="#a" y="9"/>'
    Path("in.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" fill="none" stroke="red">{body}</svg>')
    (sketch,) = read_sketches("in.svg")
    with pytest.warns(UserWarning, match="1 strokes are unchanged"):
        write_sketches(shift_strokes(sketch, [0, 2]), "out.svg")
    assert compute_ink_distance(read_sketches("out.svg")[0], shift_strokes(sketch, [0])) < 1e-3
    assert "C11,10 19,10 19,1 A5,5" in Path("out.svg").read_text()


def test_each_sketch_of_a_sheet_is_refined_at_its_position(bundled, rng):
    write_sketches(
        [simulate_touch_input(parse_svg_path(ICONS[name]), rng, 0.006) for name in ("star", "mug")],
        "sheet.svg",
        page="a4",
    )
    refined = bundled.refine(read_sketches("sheet.svg"), generator=make_generator()).sketches
    write_sketches(refined, "out.svg")
    assert (
        "210mm" in Path("out.svg").read_text()
        and max(map(compute_ink_distance, read_sketches("out.svg"), refined)) < 1e-4
    )
    assert pickle.loads(pickle.dumps(refined[0])) == refined[0]


def test_excalidraw_edit_preserves_the_scene(bundled):
    pen = {"x": 5, "y": 7, "strokeColor": "#e03131", "strokeWidth": 4, "groupIds": ["g"]}
    lines = [[(0, 0), (0, 90), (30, 90)], [(45, 90), (90, 90), (90, 0), (45, -40), (0, 0)]]
    elements = [{"id": str(i), "type": "line", "points": points, **pen} for i, points in enumerate(lines)]
    scene = {"type": "excalidraw", "elements": [*elements, {"id": "t", "type": "text"}], "appState": {"a": 1}}
    Path("in.excalidraw").write_text(json.dumps(scene))
    (sketch,) = read_sketches("in.excalidraw")
    write_sketches(bundled.heal(sketch, generator=make_generator()).sketches, "out.excalidraw")
    actual = json.loads(Path("out.excalidraw").read_text())
    (new,) = [element for element in actual["elements"] if len(element["id"]) > 1]
    actual["elements"].remove(new)
    assert actual == json.loads(json.dumps(scene)) and (new["strokeColor"], new["groupIds"]) == ("#e03131", ["g"])
    write_sketches(moved := shift_strokes(sketch, [1]), "out.excalidraw")
    assert compute_ink_distance(read_sketches("out.excalidraw")[0], moved) < 1e-9


def test_convert_rejects_to_replace_its_input(script, rng):
    write_sketches([make_random_sketch(rng) for _ in range(9)], "data/k.npz")
    before = Path("data/k.npz").read_bytes()
    Path("link.npz").symlink_to("data/k.npz")
    for source, target in (("data/k.npz", "data/k.npz"), ("data", "data/k.npz"), ("data/k.npz", "link.npz")):
        assert "give -o another name" in script("sketchknitter", "convert", source, "--first", 5, "-o", target)
    assert Path("data/k.npz").read_bytes() == before


def test_held_out_splits_are_disjoint_and_mixed_categories_are_kept():
    sketches = [Sketch([[(0, 0), (number, 1)]], ("cat", "bus", None)[number % 3]) for number in range(500)]
    write_sketches(sketches, "k.npz", holdout=0.2)
    splits = [read_sketches("k.npz", split=split) for split in ("train", "valid", "test")]
    assert list(map(len, splits)) == [300, 100, 100]
    assert sorted((item for split in splits for item in split), key=lambda item: item.points[1, 0]) == sketches
    with pytest.raises(ValueError, match="too few"):
        write_sketches(sketches, "k.npz", holdout=250)


def test_dot_has_nonzero_path_length_and_round_trips():
    write_sketches(face := Sketch([[(0, 60), (100, 60)], [(30, 20)]]), "face.svg", page="a4", pen_width=0.3)
    paths = [
        item for item in svgelements.SVG.parse("face.svg", ppi=25.4).elements() if isinstance(item, svgelements.Path)
    ]
    assert paths[1].length() > 0 and paths[0].implicit_stroke_width == pytest.approx(0.3, rel=0.01)
    assert read_sketches("face.svg") == [face]


def test_generate_applies_color_pen_width_and_image_size(script):
    options = "--color", "#f00", "--pen-width", 9, "--size", 300, "--columns", 1, "--seed", 0
    assert script("sketchknitter", "generate", "line", "-n", 2, "-o", "out.png", *options) is None
    pixels = np.asarray(Image.open("out.png").convert("RGB"))
    assert pixels.shape == (600, 300, 3) and (pixels == (255, 0, 0)).all(-1).sum() > 2 * 250 * 7
    assert "color must be" in script("sketchknitter", "generate", "--color", '"/><script>')
