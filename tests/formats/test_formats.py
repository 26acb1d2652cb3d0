import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from helpers import ROOT, make_random_sketch, to_bin
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.formats import quickdraw

SVG = "{http://www.w3.org/2000/svg}"


def parse_svg_strokes(text):
    paths = ElementTree.fromstring(text).iter(f"{SVG}path")
    return [np.array(re.findall(r"-?[\d.]+", path.get("d")), float).reshape(-1, 2) for path in paths]


def test_bin_is_read_across_chunks_with_the_category_from_its_file_name(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(quickdraw, "_CHUNK_SIZE", 7)
    sketches = [make_random_sketch(rng, max_points=300, category="alarm clock") for _ in range(30)]
    (tmp_path / "alarm clock.BIN").write_bytes(to_bin(sketches))
    assert read_sketches(tmp_path / "alarm clock.BIN") == sketches


def test_truncated_bin_error_has_the_record_number(tmp_path, rng):
    first, second = (to_bin([make_random_sketch(rng)]) for _ in range(2))
    for size in range(1, len(second)):
        (tmp_path / "cat.bin").write_bytes(first + second[:size])
        with pytest.raises(ValueError, match=r"cat\.bin: record 2 is truncated"):
            read_sketches(tmp_path / "cat.bin")


def test_ndjson_keeps_every_coordinate(tmp_path, rng):
    sketches = [make_random_sketch(rng, category=name) for name in ("cat", 'é\n"q"', None)]
    sketches += [sketch.fit_to_side(scale) for sketch in sketches for scale in (1e-9, 1.0, 1e30)]
    write_sketches(sketches, tmp_path / "out.ndjson")
    assert read_sketches(tmp_path / "out.ndjson") == sketches


def test_ndjson_accepts_bom_crlf_blank_lines_and_timestamps(tmp_path):
    raw = json.dumps({"word": "café", "drawing": [[[1.5, 2], [3, 4], [0, 17]]]}, ensure_ascii=False)
    (tmp_path / "dog.ndjson").write_bytes(f'\ufeff{raw}\r\n\r\n{{"drawing": [[[1], [2]]]}}'.encode())
    assert read_sketches(tmp_path) == [Sketch([[(1.5, 3), (2, 4)]], "café"), Sketch([[(1, 2)]], "dog")]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.bin", b"", "holds no drawings"),
        ("a.bin", b"<html>this is an error page</html>", "record 1 is not a Quick, Draw!"),
        ("a.bin", bytes(170), "record 1 is not a Quick, Draw!"),
        ("a.ndjson", b'{"drawing": []}\n{"drawing": [[[1', "line 2 is truncated"),
        ("a.ndjson", b"[1]", 'line 1 has no "drawing"'),
        ("a.ndjson", b'{"drawing": [[[1, 2], [3]]]}', "equally long"),
        ("a.ndjson", b'{"drawing": [[1, 2]]}', "equally long"),
        ("a.ndjson", b'{"drawing": [[[1, 2], [3, 4], [5, 6], [7, 8]]]}', "equally long"),
        ("a.ndjson", b'{"drawing": [[[NaN], [1]]]}', "not finite"),
        ("a.ndjson", b"[" * 100_000, "nested too deeply"),
        ("a.ndjson", b"\x89PNG\r\n", "not UTF-8"),
        ("a.txt", b"", "files can be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_error_has_the_file_name_and_cause(tmp_path, name, content, expected_message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: .*{expected_message}"):
        read_sketches(tmp_path / name)


@pytest.mark.parametrize("side", [1e-4, 255, 1e7])
def test_svg_holds_centrelines_in_the_sketchs_own_coordinates(rng, side):
    for _ in range(10):
        sketch = make_random_sketch(rng, strokes=5).fit_to_side(side)
        root = ElementTree.fromstring(sketch.to_svg())
        left, top, width, height = map(float, root.get("viewBox").split())
        assert root.get("fill") == "none"
        assert (sketch.points > (left, top)).all() and (sketch.points < (left + width, top + height)).all()
        for written, stroke in zip(parse_svg_strokes(sketch.to_svg()), sketch.strokes, strict=True):
            np.testing.assert_allclose(written[: len(stroke)], stroke, atol=side * 1e-4)


def test_category_is_escaped_in_svg():
    root = ElementTree.fromstring(Sketch([[(0, 0)]], "</title><script>&\x00").to_svg())
    assert root.find(f"{SVG}g/{SVG}title").text == "</title><script>& "


def test_png_shows_lines_and_dots_each_in_its_cell(tmp_path):
    write_sketches([Sketch([[(0, 0), (9, 0)]]), Sketch([[(4, 4)]])], tmp_path / "out.png")
    dark = np.asarray(Image.open(tmp_path / "out.png").convert("L")) < 128
    assert dark.shape == (256, 512)
    assert dark[128, 20:236].all() and dark[128, 384]
    assert not dark[:120].any() and not dark[:, 256:378].any()


def test_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.svg").write_text("old")
    with pytest.raises(ValueError, match="sketch 1 has coordinates that are not finite"):
        write_sketches([Sketch([[(0, 0)]]), Sketch([[(0, np.inf)]])], tmp_path / "out.svg")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_missing_cairo_error_has_install_instructions(tmp_path, monkeypatch, script):
    (tmp_path / "cairosvg.py").write_text("raise OSError('no library called cairo-2 was found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cairosvg", raising=False)
    assert "apt install libcairo2" in script("sketchknitter", "generate", "cat", "-o", "out.png")
    assert script("sketchknitter", "generate", "cat", "-o", "out.svg") is None


@pytest.mark.slow
def test_new_format_module_is_discovered_automatically(tmp_path):
    package = tmp_path / "site" / "sketchknitter"
    shutil.copytree(ROOT / "pipeline" / "sketchknitter", package, ignore=shutil.ignore_patterns("weights"))
    (package / "formats" / "count.py").write_text(
        "from sketchknitter.formats.base import Format\n"
        "FORMATS = [Format('.count', write=lambda sketches, style: b'%d sketches' % len(sketches))]\n"
    )
    write_sketches([Sketch([[(0, 0)]])] * 3, "in.ndjson")
    command = [sys.executable, "-m", "sketchknitter", "convert", "in.ndjson", "-o", "out.count"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(package.parent)}, check=True)
    assert (tmp_path / "out.count").read_text() == "3 sketches"


def test_to_svg_matches_the_written_file(tmp_path, rng):
    for sketch in (make_random_sketch(rng, category="cat"), Sketch([[(3, 4)]]), Sketch([])):
        write_sketches(sketch, "out.svg")
        assert (tmp_path / "out.svg").read_text() == sketch.to_svg()
