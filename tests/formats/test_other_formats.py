"""Obsidian notes, third-party Excalidraw data, plotter layers and unsupported inputs."""

import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import assert_close, make_random_sketch
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.formats._lz_string import compress_text, decompress_text

LINE = {"id": "a", "type": "freedraw", "x": 0, "y": 0, "points": [[0, 0], [30, 10]]}
NOTE = (
    "---\nexcalidraw-plugin: parsed\n---\nMy café note.\n```json\n[1]\n```\n%%\n## Drawing\n```{}\n{}\n```\n%%\nAfter."
)


def add_stroke(sketch):
    edited = Sketch([*sketch.strokes, [(30, 10), (40, 40)]])
    edited.source = sketch.source._replace(edited=True)
    return edited


def test_lz_string_matches_the_reference_encoding_and_round_trips(rng):
    assert decompress_text("N4IgLgpgHmIFwgJeGpnQvBuAA9gBAQ13kAvkA===", 99) == '{"text":"é猫😀 aaaaaa"}'
    for length in (*range(1, 70), 5000):
        text = "".join(rng.choice(list('ab{}"1234')[: rng.integers(1, 10)], length))
        assert decompress_text(compress_text(text), length) == text
    with pytest.raises(ValueError, match="limit of 1,000 characters"):
        decompress_text(compress_text("a" * 9999), 1000)
    with pytest.raises(ValueError, match="truncated"):
        decompress_text(compress_text(text)[:400], 9999)


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_edit_of_an_obsidian_drawing_keeps_the_note(is_compressed, newline, encoding):
    scene = json.dumps({"elements": [LINE, {"type": "text", "text": "é"}]})
    block = ("compressed-json", compress_text(scene)) if is_compressed else ("json", scene)
    path = Path("notes/owl.excalidraw.md")
    path.parent.mkdir()
    path.write_text(NOTE.format(*block), encoding, newline=newline)
    Path("notes/README.md").write_text("No drawing.")
    prefix, postfix = path.read_bytes().split(block[1].encode())

    (sketch,) = read_sketches("notes")
    assert sketch == Sketch([LINE["points"]], "owl")
    write_sketches(pickle.loads(pickle.dumps(add_stroke(sketch))), path)
    assert path.read_bytes().startswith(prefix) and path.read_bytes().endswith(postfix)
    (edited,) = read_sketches(path)
    assert len(edited.strokes) == 2 and edited.source.document.scene["elements"][-1]["text"] == "é"


def test_new_obsidian_note_reads_back_and_a_truncated_one_is_rejected(rng):
    sketch = make_random_sketch(rng, category="owl")
    write_sketches(sketch, path := Path("new.excalidraw.md"))
    assert_close(read_sketches(path), [sketch], 1e-6)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="truncated"):
        read_sketches(path)


@pytest.mark.parametrize("custom_data", [{"sketch": True}, {"sketch": [1], "category": 2}, "text", {"sketch": 1}])
def test_new_stroke_copies_adjacent_stroke_options_but_not_custom_data(custom_data):
    options = {"variability": "constant", "streamline": 0.5}
    path = Path("in.excalidraw")
    path.write_text(json.dumps({"elements": [LINE | {"customData": custom_data, "strokeOptions": options}]}))
    assert read_sketches(path) == [Sketch([LINE["points"]], "in")]
    write_sketches(add_stroke(read_sketches(path)[0]), path)
    original, added = json.loads(path.read_text())["elements"]
    assert original["customData"] == custom_data and "customData" not in added
    assert added["strokeOptions"] == options


@pytest.mark.parametrize("suffix", [".xopp", ".inkml", ".tldr", ".rnote"])
def test_unsupported_format_error_suggests_svg_export(suffix):
    (path := Path(f"notes{suffix}")).write_text("{}")
    with pytest.raises(ValueError, match="export the drawing as SVG"):
        read_sketches(path)


def test_plotter_sheet_is_one_numbered_layer_of_separate_sketches(rng):
    write_sketches([make_random_sketch(rng) for _ in range(12)], "plot.svg", page="a4", captions=True)
    (layer,) = ElementTree.parse("plot.svg").getroot()
    namespace = "{http://www.inkscape.org/namespaces/inkscape}"
    assert (layer.get(f"{namespace}groupmode"), layer.get(f"{namespace}label")) == ("layer", "1")
    assert len(read_sketches("plot.svg")) == 12


@pytest.mark.parametrize("scale", [1e200, 1e-200])
@pytest.mark.parametrize("suffix", [".png", ".pdf", ".gif", ".svg"])
def test_extreme_coordinates_are_rejected(rng, scale, suffix):
    sketch = make_random_sketch(rng)
    with pytest.raises(ValueError, match="largest coordinate of sketch 0"):
        write_sketches(sketch.with_points(sketch.points * scale), f"out{suffix}")


@pytest.mark.parametrize("suffix", [".ndjson", ".svg", ".excalidraw", ".npz"])
def test_category_whitespace_is_stripped(rng, suffix):
    write_sketches(make_random_sketch(rng, category=" hot dog\xa0 "), f"out{suffix}")
    assert read_sketches(f"out{suffix}")[0].category == "hot dog"


def test_variants_of_code_names_take_the_directorys_category():
    for stem in ("04e01", "04e01-Brush", "04e02", "04e02-Brush", "04e03", "04e03-Wide"):
        write_sketches(Sketch([LINE["points"]]), f"kanji/{stem}.svg")
    assert {sketch.category for sketch in read_sketches("kanji")} == {"kanji"}


@pytest.mark.parametrize(
    "size", ['viewBox="0 0 35 20" width="70mm" height="40mm"', 'width="35" height="20"', 'viewBox="0 0 35 20"']
)
def test_the_page_grows_around_new_ink_at_the_same_scale(size):
    path = Path("in.svg")
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}><path d="M1 1L30 10" stroke="red"/></svg>')
    edited = add_stroke(read_sketches(path)[0])
    write_sketches(edited, path)
    assert_close(read_sketches(path), [Sketch(edited.strokes, "in")], 1e-3)
    root = ElementTree.parse(path).getroot()
    assert root.get("viewBox") == "0 0 41 41"
    assert root.get("width") == ("82mm" if "mm" in size else "41" if "width" in size else None)
