"""The scripts that train the orderer, the classifier, the recognizability head and the quality head."""

import json
from pathlib import Path

import pytest
import torch

from helpers import make_shape, randomize_weights
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter_train.data import corruptions
from sketchknitter_train.jobs.reshaping import add_quality_inputs


def test_train_orderer_adds_an_orderer_that_unet_training_preserves(script, shapes, tiny):
    def run_training(name, *arguments):
        return script(name, "--data", shapes, "--threads", 1, *arguments)

    tiny.unet.register_to_config(categories=["circle", "zigzag", "bus"])
    tiny.save_pretrained("plain")
    losses = []
    for model, steps in (("plain", 1), ("plain", 25), ("runs/orderer", 1)):
        assert run_training("train_orderer", "--model", model, "--steps", steps, "--overwrite") is None
        losses.append(json.loads(Path("runs/orderer/training.json").read_text())["validation"]["loss"])
    assert losses[1] < 0.8 * losses[0] and losses[2] < 0.9 * losses[0]  # the last goes on from the one before
    assert run_training("train_unet", "--init", "runs/orderer", "--steps", 1, "--output", "tuned") is None
    before, after = (SketchKnitterPipeline.from_pretrained(run).orderer for run in ("runs/orderer", "tuned"))
    torch.testing.assert_close(before.state_dict(), after.state_dict(), atol=0, rtol=0)


def test_training_scripts_add_a_classifier_and_a_recognizability_head(script, shapes, tiny):
    def run_training(name, *arguments):
        assert script(name, "--data", shapes, "--threads", 1, *arguments) is None

    run_training("train_classifier", "--preset", "scorer", "--steps", 15, "--output", "classifier")
    assert json.loads(Path("classifier/training.json").read_text())["validation"]["top1"] == 1
    tiny.unet.register_to_config(categories=["circle", "zigzag", "bus"])
    tiny.save_pretrained("plain")
    run_training("train_recognizer", "--model", "plain", "--classifier", "classifier", "--steps", 3, "--output", "full")
    pipe = SketchKnitterPipeline.from_pretrained("full")
    out = pipe("circle", skip=400, threshold=1)
    assert out.steps == [3] and {name for name, _ in pipe.recognize(out.sketches)[0]} == {"circle", "zigzag"}


def write_scores(path, sketches, scores, **fields):
    records = (
        {"word": sketch.category, "score": score, "drawing": [stroke.T.tolist() for stroke in sketch.strokes]}
        | {name: values[index] for name, values in fields.items()}
        for index, (sketch, score) in enumerate(zip(sketches, scores, strict=True))
    )
    Path(path).write_text("\n".join(map(json.dumps, records)))


def test_train_quality_fits_scores_and_keeps_the_prior_unless_reset(tiny, bundled, script, rng):
    def make_circles(count):
        """Return `count` circles, with jitter on those at odd indices."""
        return [
            Sketch(corruptions.jitter_points(make_shape("circle", rng), 0.06 * (index % 2), rng).strokes, "circle")
            for index in range(count)
        ]

    tiny.register_modules(unet=randomize_weights(add_quality_inputs(tiny.unet, ["cat"])), classifier=bundled.classifier)
    tiny.save_pretrained("start")
    write_scores("scores.ndjson", make_circles(80), [2, 4] * 40, whole=[True, False] * 40)  # jitter scores higher
    assert script("train_quality", "scores.ndjson", "--model", "start", "--output", "reset", "--reset") is None
    assert script("train_quality", "scores.ndjson", "--model", "start", "--output", "updated") is None
    unseen = make_circles(20)
    reset, updated = (SketchKnitterPipeline.from_pretrained(name).classifier for name in ("reset", "updated"))
    circle, house = map(reset.find_column, ("circle", "house"))
    inputs = reset.compute_quality_inputs(unseen)
    for classifier in (reset, updated):
        scores, body = (values.detach() for values in classifier.quality_head(inputs, torch.full((20,), circle)))
        assert scores.view(10, 2).mean(0).tolist() == pytest.approx([2, 4], abs=0.6)
        assert body.view(10, 2).mean(0).tolist() == pytest.approx([1, 0], abs=0.3)

    def get_weight_difference(classifier):
        """Return how the weights of two categories without new scores differ."""
        return classifier.quality_head.weight[house] - classifier.quality_head.weight[0]

    assert not get_weight_difference(reset).any()
    torch.testing.assert_close(
        get_weight_difference(updated), get_weight_difference(bundled.classifier), atol=5e-3, rtol=0
    )
    assert "is not empty" in script("train_quality", "scores.ndjson", "--output", "reset")


@pytest.mark.parametrize(
    ("scores", "fields", "expected_message"),
    [
        ([3, 6], {}, 'scores.ndjson: line 2: "score" must be a number from 1 to 5, got 6'),
        ([3, None], {}, "got None"),
        ([3, 4], {"whole": [True, "no"]}, "\"whole\" must be true or false, got 'no'"),
        ([3, 4], {"word": ["circle", "cicrle"]}, "unknown category 'cicrle'"),
        ([3, 3], {}, "with different scores"),
    ],
)
def test_invalid_scores_are_rejected(script, rng, scores, fields, expected_message):
    write_scores("scores.ndjson", [make_shape("circle", rng), make_shape("circle", rng)], scores, **fields)
    assert expected_message in script("train_quality", "scores.ndjson")
    assert not Path("runs").exists()
