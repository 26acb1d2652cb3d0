import json
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from helpers import make_shape, write_shapes
from sketchknitter import Sketch
from sketchknitter_train.evaluation import blind


@pytest.fixture
def draw_sheets(script):
    write_shapes(Path("data/train"), 20)
    write_shapes(Path("data/test"), 10, seed=1)
    write_shapes(Path("peer"), 10, seed=2)
    sources = ["--data", "data", "--samples", "peer", "--categories", "circle,zigzag"]
    return lambda *arguments: script("blind_sheets", "draw", *sources, *arguments)


def test_sources_are_shuffled_evenly_and_scored_by_the_key(draw_sheets, script, capsys):
    assert draw_sheets("out", "--sampler", "neatness=0", "--count", 8, "--seed", 0) is None
    assert [Image.open(path).size for path in sorted(Path("out").glob("*.png"))] == [(2048, 1280), (2048, 256)]
    cells = json.loads(Path("out/key.json").read_text())["cells"]
    assert list(Counter((cell["source"], cell["category"]) for cell in cells).values()) == [8] * 6
    assert len({cell["source"] for cell in cells[:16]}) == 3

    real, peer, _ = blind.read_key(Path("out")).values()
    assert script("blind_sheets", "score", "out", ",".join(map(str, real[:8])), *peer, peer[0]) is None
    output = capsys.readouterr().out
    assert "| Real drawings | 8 of 16 | 0.50 ± 0.12 |" in output
    assert "| peer | 16 of 16 |" in output and "| neatness=0 | 0 of 16 |" in output


def test_scores_are_summarized_for_each_source(draw_sheets, script, capsys):
    assert draw_sheets("out", "--count", 1, "--seed", 0) is None
    (first, second), (third, fourth) = blind.read_key(Path("out")).values()
    entries = [f"{first}=2", f"{second}=4", f"{third}=3", f"{fourth}=3.5"]

    def summarize_scores(*lines):
        Path("scores.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
        return script("blind_sheets", "summarize", "out", "scores.txt")

    assert summarize_scores(*entries) is None
    output = capsys.readouterr().out
    assert "| Real drawings | 3.00 ± 0.71 | 0.50 ± 0.35 | 0.50 ± 0.35 |" in output
    assert "| peer | 3.25 ± 0.18 | 1" in output
    assert f"cell {first} has no score" in summarize_scores(*entries[1:])
    assert f"cell {first} is scored twice" in summarize_scores(*entries, entries[0])
    assert "there is no cell 5" in summarize_scores(*entries, "5=1")
    assert "'1=6' is not NUMBER=SCORE" in summarize_scores("1=6")


def test_cell_matches_its_key_entry_and_omits_its_source(rng, monkeypatch):
    displayed = []
    monkeypatch.setattr(blind, "to_png", lambda sketches, style: displayed.extend(sketches) or b"")
    names = ["circle", "zigzag"] * 15
    sources = {source: [make_shape(name, rng) for name in names] for source in ("ours", "theirs")}
    blind.write_sheets(sources, names, Path("out"), seed=0)
    for cell, sketch in zip(json.loads(Path("out/key.json").read_text())["cells"], displayed, strict=True):
        assert sketch.category == f"{cell['number']} {cell['category']}"
        assert Sketch(sketch.strokes, cell["category"]) in sources[cell["source"]]


def test_sheets_are_deterministic_for_a_seed(draw_sheets):
    for directory, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert draw_sheets(directory, "--seed", seed) is None
    first, repeated, other = (Path(directory, "sheet-01.png").read_bytes() for directory in "abc")
    assert first == repeated != other


def test_invalid_arguments_are_reported(draw_sheets, script):
    assert "10 sketches of 'circle' are fewer than --count 11" in draw_sheets("out", "--count", 11)
    assert "no key.json" in script("blind_sheets", "score", "out", 1)
    assert draw_sheets("out", "--seed", 0) is None
    assert "not empty" in draw_sheets("out")
    assert "no cell 13: valid numbers are 1 to 12" in script("blind_sheets", "score", "out", 1, 13)
    assert "only cell numbers, got 'cat'" in script("blind_sheets", "score", "out", "1,cat")
