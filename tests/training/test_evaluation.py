import json
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from helpers import ROOT, write_shapes
from sketchknitter import Sketch, SketchKnitterPipeline, read_sketches, write_sketches
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data.categories import CATEGORIES, PAPER_TEN
from sketchknitter_train.data.hashes import hash_sketches, load_hashes
from sketchknitter_train.evaluation import command, own_drawings
from sketchknitter_train.evaluation.categories import CREATURES, parse_categories
from sketchknitter_train.evaluation.editing import CASES
from sketchknitter_train.evaluation.reference import Reference
from sketchknitter_train.evaluation.samplers import load_samplers


@pytest.fixture
def evaluate(script):
    write_shapes(Path("data/train"), 70)
    write_shapes(Path("data/test"), 20, seed=1)
    return lambda *arguments: script("evaluate", "--data", "data", "--output", "out", *arguments)


def read_results():
    return {row["name"]: row for row in json.loads(Path("out/results.json").read_text())["results"]}


def test_held_out_drawings_exclude_training_data(script):
    write_shapes(Path("data/train"), 70)
    write_shapes(Path("data/test"), 20, seed=1)
    assert script("train_unet", "--preset", "small", "--data", "data", "--steps", 1, "--output", "run") is None
    trained = load_hashes(["run"])
    assert len(trained) and not np.isin(hash_sketches(read_sketches("data/test")), trained).any()

    # In another order, the rule of every 32nd drawing selects drawings that the model has seen.
    circles = read_sketches("data/train/circle.bin")
    unseen = read_sketches("data/test/circle.bin")
    write_sketches(
        [*circles[::-1], *(sketch.with_points(sketch.points + i) for i in range(20) for sketch in unseen)],
        "more.ndjson",
    )
    leaked, excluded = (Reference.read(Path("more.ndjson"), None, 99, False, 999, models) for models in ([], ["run"]))
    assert np.isin(hash_sketches(leaked.test["circle"]), trained).any()
    assert not np.isin(hash_sketches(excluded.test["circle"]), trained).any()
    assert len(load_hashes([ROOT / "hub_cards/bundled"])) > 1_000_000


def test_sample_files_are_scored_against_the_real_baseline(evaluate):
    write_shapes(Path("fresh"), 20, seed=2)
    write_sketches(read_sketches("data/train")[::2], "copies.ndjson")
    assert evaluate("--samples", "fresh", "--samples", "copies.ndjson", "--count", 20, "--quick") is None
    real, fresh, copies = (row["groups"]["all"] for row in read_results().values())
    assert fresh["share"]["value"] == pytest.approx(1, abs=0.15)
    assert fresh["fd"]["value"] == pytest.approx(real["fd"]["value"], rel=0.6)
    assert fresh["near_copies"]["value"] < 0.2 and copies["near_copies"]["value"] == 1
    assert real["ink"] is None and fresh["ink"]["value"] == pytest.approx(1, abs=0.1)
    assert "surprise" not in fresh
    assert "too few" in Path("out/results.md").read_text()
    assert len(list(Path("out").glob("*.png"))) == 3


def test_swapped_categories_count_as_on_topic_but_not_top1(evaluate):
    def write_samples(name, circles, zigzags):
        sketches = [Sketch(s.strokes, "circle") for s in circles] + [Sketch(s.strokes, "zigzag") for s in zigzags]
        write_sketches(sketches, f"{name}.ndjson")
        return "--samples", f"{name}.ndjson"

    circles, zigzags = (read_sketches(f"data/test/{name}.bin") for name in ("circle", "zigzag"))
    squares = [Sketch([[(0, 0), (side, 0), (side, 100), (0, 100), (0, 0)]]) for side in range(90, 110)]
    sets = *write_samples("swapped", zigzags, circles), *write_samples("squares", squares, squares)
    assert evaluate(*sets, "--count", 20, "--quick") is None
    real, swapped, other = (row["groups"]["all"] for row in read_results().values())
    assert swapped["top1"]["value"] == 0 and swapped["on_topic"] == real["on_topic"]
    assert real["on_topic"]["value"] > 0.8 and other["on_topic"]["value"] == 0


def test_samplers_are_reported_with_their_step_counts(evaluate):
    samplers = ["--sampler", "neatness=0,schedule=linear,steps=1", "--sampler", "neatness=0,schedule=quadratic,steps=8"]
    assert evaluate("--categories", "circle,zigzag", "--count", 12, "--quick", *samplers) is None
    _, one_step, eight_steps = read_results().values()
    assert (one_step["steps"], eight_steps["steps"]) == (1, 8)
    assert eight_steps["groups"]["all"]["fd"]["value"] < one_step["groups"]["all"]["fd"]["value"]


def test_unconditional_model_omits_category_metrics(script):
    for split, seed in (("train", 0), ("test", 1)):
        write_shapes(Path(split), 70, seed=seed)
        shapes = [sketch.strokes for sketch in read_sketches(split)]
        Path("data", split).mkdir(parents=True)
        for index, name in enumerate(PAPER_TEN):
            write_sketches([Sketch(strokes, name) for strokes in shapes[index::10]], f"data/{split}/{name}.ndjson")
    unet = SketchUNet(widths=(16, 16), depths=(1, 1), condition_width=16, max_length=16)
    SketchKnitterPipeline(unet, SketchScheduler(num_inference_steps=2)).save_pretrained("model")
    assert script("evaluate", "--data", "data", "--output", "out", "--model", "model", "--count", 12, "--quick") is None
    real, generated = (row["groups"] for row in read_results().values())
    assert "top1" in real["all"] and "simple" in real
    assert generated.keys() == {"all"} and generated["all"].keys() == {"on_topic", "fd", "precision", "recall", "ink"}
    assert "Simple" not in Path("out/results.md").read_text()


def test_sampler_takes_neatness_detail_and_a_model(tiny):
    tiny.save_pretrained("a=b")
    neat, plain = load_samplers(["neatness=1,detail=0.25,model=a=b", "model=a=b"], "unused").values()
    assert neat.settings == {"neatness": 1, "detail": 0.25} and neat.pipe is plain.pipe
    assert neat.generate_sketches(["cat"], 0).sketches != plain.generate_sketches(["cat"], 0).sketches


def test_creature_set_has_40_valid_categories():
    assert len(set(parse_categories("creatures")) & set(CATEGORIES)) == len(CREATURES) == 40


def test_surprise_is_reported_relative_to_real_drawings(evaluate, bundled, tiny):
    bundled.save_pretrained("model")
    tiny.save_pretrained("other")
    options = ["--samples", "data/test", "--count", 20, "--quick", "--surprise-model"]
    assert "surprise model has an unknown category 'circle'" in evaluate(*options, "other")
    assert evaluate(*options, "model") is None
    real, same = (row["groups"]["all"] for row in read_results().values())
    assert same["surprise"] == real["surprise"] and real["surprise_share"] is None
    assert same["surprise_share"]["value"] == same["ink"]["value"] == 1


@pytest.mark.skipif(not find_spec("gudhi"), reason="needs the geometry extra")
def test_geometry_score_is_computed_without_quick(evaluate):
    assert evaluate("--samples", "data/test", "--count", 12) is None
    assert read_results()["test"]["groups"]["all"]["geometry_score"]["value"] == 0


def test_missing_gudhi_is_reported_before_loading_and_quick_still_works(evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "gudhi", None)
    message = evaluate("--model", "never-loaded", "--samples", "never-read")
    assert 'pip install ".[geometry]"' in message and "3.14" in message and "--quick" in message
    assert evaluate("--samples", "data/test", "--count", 12, "--quick") is None


def test_incomparable_sample_sets_are_rejected(evaluate):
    write_shapes(Path("few"), 10)
    write_shapes(Path("circles"), 20, names=["circle"])
    assert "count mismatch: 10 samples of 'circle' and 20" in evaluate("--quick", "--samples", "few")
    assert "category mismatch" in evaluate("--quick", "--samples", "data/test", "--samples", "circles")
    assert "must be at least 8, got 4" in evaluate("--quick", "--samples", "few", "--count", 2)
    assert "KEY=VALUE" in evaluate("--quick", "--sampler", "fast")
    assert not Path("out").exists()


def test_benchmark_also_times_a_peer_script(script, tiny, capsys, monkeypatch):
    monkeypatch.setattr("sketchknitter_train.benchmarks.timing._MIN_TOTAL_SECONDS", 0)
    monkeypatch.setattr("sketchknitter_train.benchmarks.pipeline._EDIT_BATCH_SIZE", 2)
    monkeypatch.setattr("sketchknitter_train.benchmarks.pipeline._PAGE_STROKE_COUNT", 10)
    tiny.save_pretrained("model")
    Path("peer.py").write_text("load = str\ndef sample(model, count, temperature):\n    yield print('peer', count)\n")
    peer = ["--peer-script", "peer.py", "--peer-weights", "peer.py"]
    assert script("benchmark", "--model", "model", "--count", 3, *peer) is None
    output = capsys.readouterr().out
    assert output.count("peer 3") == 4 and " MB\n" in output
    assert "| 3 | default |" in output and "| 3 | neatness 0 |" in output


def test_everyday_option_runs_the_out_of_distribution_checks(evaluate, monkeypatch):
    monkeypatch.setattr(own_drawings, "PARTIAL_DRAWINGS", own_drawings.PARTIAL_DRAWINGS[:1])
    for name in ("ICONS", "HANDWRITING", "DIAGRAMS", "SEPARATE_STROKE_SHAPES"):
        monkeypatch.setattr(own_drawings, name, dict(list(getattr(own_drawings, name).items())[:2]))
    assert evaluate("--everyday", "--categories", "circle,zigzag", "--count", 4) is None
    checks = json.loads(Path("out/results.json").read_text())["everyday"]
    assert np.mean(checks["Erased corners between separate strokes that close"]) >= 0.9
    assert max(checks["Distance between `heal` of a drawing whole and in pieces"]) < 0.003
    assert len(list(Path("out").glob("*.png"))) == len(checks)


def test_editing_is_scored_against_the_unedited_baseline(evaluate, monkeypatch):
    monkeypatch.setattr(command, "CASES", [CASES[1], CASES[-1]])
    assert evaluate("--editing", "--categories", "circle,zigzag", "--count", 6) is None
    healed, completed = json.loads(Path("out/results.json").read_text())["editing"].values()
    assert healed["Default"]["distance"]["value"] < healed["Untouched"]["distance"]["value"]
    assert completed["Untouched"]["ink"]["value"] == pytest.approx(0.5, abs=0.1)
    assert [row["count"] for row in healed.values()] == [12, 12, 2, 12, 12, 12]
    assert len(list(Path("out").glob("*.png"))) == 2
