"""Default options never lose a file, part of a document or a label."""

import copy
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import make_random_sketch, make_shape
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.formats import find_sketch_files
from sketchknitter.formats._svg.document import SvgDocument

SVG = "http://www.w3.org/2000/svg"
LINE = 'd="M10 10H50V50" fill="none" stroke="black"'


def add_stroke(sketch):
    """Return `sketch` with one more stroke, marked as edited."""
    result = Sketch([*sketch.strokes, sketch.points[-1] + [(0, 0), (3, 2), (5, 5), (6, 9)]], sketch.category)
    result.source = sketch.source._replace(edited=True)
    return result


@pytest.mark.parametrize(
    "document",
    [
        f'<svg xmlns="{SVG}" viewBox="0 0 99 99"><s:path xmlns:s="{SVG}" {LINE}/></svg>',
        f'<s:svg xmlns:s="{SVG}" xmlns="urn:other" viewBox="0 0 99 99"><path xmlns="{SVG}" {LINE}/></s:svg>',
    ],
)
def test_new_stroke_uses_the_namespace_of_the_adjacent_element(document):
    Path("in.svg").write_text(document)
    write_sketches(add_stroke(*read_sketches("in.svg")), "in.svg")
    assert len(read_sketches("in.svg")[0].strokes) == 2


def test_unreadable_rewrite_leaves_the_original_file_unchanged(rng, monkeypatch):
    write_sketches(make_shape("circle", rng), "in.svg")
    before = Path("in.svg").read_bytes()
    monkeypatch.setattr(SvgDocument, "encode_edits", lambda *arguments: b"<svg><a:path/></svg>")
    with pytest.raises(ValueError, match="nothing was written, because the edited document does not read back"):
        write_sketches(add_stroke(*read_sketches("in.svg")), "in.svg")
    assert Path("in.svg").read_bytes() == before


@pytest.mark.parametrize("suffix", [".svg", ".excalidraw"])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda sketch: pickle.loads(pickle.dumps(sketch))])
def test_copies_of_edited_sketches_are_written_into_their_document(rng, suffix, duplicate):
    path = Path("in").with_suffix(suffix)
    write_sketches([make_shape("circle", rng), make_shape("zigzag", rng)], path)
    text = path.read_text().replace("</svg>", "<text>Zoë</text></svg>").replace('"version"', '"name": "Zoe", "version"')
    path.write_text(text, encoding="utf-16" if suffix == ".svg" else "utf-8")
    write_sketches([duplicate(add_stroke(sketch)) for sketch in read_sketches(path)], path)
    assert ("Zoë" in path.read_text("utf-16")) if suffix == ".svg" else ("Zoe" in path.read_text())
    assert [len(sketch.strokes) for sketch in read_sketches(path)] == [2, 2]


def test_smoothing_an_edited_document_curves_only_its_new_strokes():
    Path("in.svg").write_text(f'<svg xmlns="{SVG}" viewBox="0 0 99 99"><path {LINE}/><text>mine</text></svg>')
    write_sketches(add_stroke(*read_sketches("in.svg")), "out.svg", smooth=True)
    text = Path("out.svg").read_text()
    assert LINE in text and "<text>mine</text>" in text and text.count(" C") == 1


def test_replaced_file_keeps_its_mode_and_owner(rng):
    path = Path("out.ndjson")
    path.touch(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    write_sketches(make_shape("circle", rng), path)
    after = path.stat()
    assert after.st_size and (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


@pytest.mark.slow
def test_write_removes_temporary_files_of_terminated_processes_only(rng):
    code = (
        "import pathlib, time; from sketchknitter.utils.atomic import stage_file\n"
        "with stage_file(pathlib.Path('out.ndjson')) as path: path.touch(); print(flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write_sketches(make_shape("circle", rng), "out.ndjson")
        assert len(list(Path().iterdir())) == 2
        writer.send_signal(signal.SIGKILL)
    write_sketches(make_shape("circle", rng), "out.ndjson")
    assert list(Path().iterdir()) == [Path("out.ndjson")]


def test_bitmap_is_skipped_only_beside_a_file_of_the_same_stem_and_never_overwritten(rng, script):
    write_sketches(make_shape("circle", rng), "drawings/moon.svg")
    for name in ("moon.png", "Moon.JPG", "moon.svg.png", "photo.png"):
        Path("drawings", name).write_bytes(b"picture")
    assert [path.name for path in find_sketch_files(Path("drawings"))] == ["moon.svg", "photo.png"]
    for name in ("moon.png", "photo.png"):
        assert "is an input" in script("sketchknitter", "convert", "drawings", "-o", f"drawings/{name}")
        assert Path("drawings", name).read_bytes() == b"picture"


def test_single_category_npz_keeps_its_category_under_any_file_name(rng):
    write_sketches([make_random_sketch(rng, category="cat")] * 2, "out.npz")
    assert [sketch.category for sketch in read_sketches("out.npz")] == ["cat", "cat"]


@pytest.mark.filterwarnings("ignore:valid and test have")
def test_npz_conversion_keeps_splits_or_reports_omitted_ones(rng, script, capsys):
    write_sketches([make_random_sketch(rng, category="cat") for _ in range(9)], "data/in.npz", holdout=2)
    for source in ("data", "data/in.npz"):
        assert script("sketchknitter", "convert", source, "-o", "out.npz") is None
        for split in ("train", "valid", "test"):
            assert read_sketches("out.npz", split=split) == read_sketches("data/in.npz", split=split)
    assert not capsys.readouterr().err
    assert script("sketchknitter", "convert", "data/in.npz", "-o", "out.ndjson") is None
    assert "Pass --split to convert valid or test" in capsys.readouterr().err
    assert len(read_sketches("out.ndjson")) == 5
    np.savez("train-only.npz", train=np.ones((2, 4, 3)), valid=np.ones(0))
    assert script("sketchknitter", "convert", "train-only.npz", "-o", "out.ndjson") is None
    assert not capsys.readouterr().err
