"""The quality head, selection among candidates, and whole-body labels."""

import numpy as np
import pytest
import torch

from helpers import assert_close, load_for_torch, make_generator, make_shape, randomize_weights
from sketchknitter import Sketch, read_sketches
from sketchknitter.editing.place import score_sketches
from sketchknitter.geometry import densify_sketch
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.sampling.labels import WHOLE_FRACTION
from sketchknitter_train.data import corruptions
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.jobs.reshaping import add_quality_inputs


@pytest.fixture
def scored(tiny, bundled):
    """A pipeline with the bundled classifier and a random U-Net that has a whole-body label for "cat"."""
    tiny.register_modules(unet=randomize_weights(add_quality_inputs(tiny.unet, ["cat"])), classifier=bundled.classifier)
    return tiny


@pytest.fixture
def classifier_without_head(bundled):
    classifier = SketchClassifier.from_config(bundled.classifier.config, quality=False).eval()
    classifier.load_state_dict(bundled.classifier.state_dict(), strict=False)
    return classifier


def record_labels(pipe, *arguments, **options):
    """Return the labels that the U-Net is given in a call of one step."""
    labels = []
    with pipe.unet.register_forward_pre_hook(
        lambda _, args, kwargs: labels.extend(kwargs["category"].tolist()), with_kwargs=True
    ):
        pipe(*arguments, num_inference_steps=1, guidance_scale=1, generator=make_generator(), **options)
    return labels


@pytest.mark.slow
def test_corruption_and_wrong_category_lower_the_score(bundled, rng):
    sketches = bundled(["cat", "bus", "house", "owl"], 5, generator=make_generator()).sketches
    names = [sketch.category for sketch in sketches]
    scores = bundled.predict_quality(sketches)
    assert scores == bundled.predict_quality(sketches, names) and np.mean(scores) > 2.6
    for corrupted in (
        [corruptions.shuffle_offsets(sketch, rng) for sketch in sketches],
        [corruptions.jitter_points(sketch, 0.05, rng) for sketch in sketches],
        [sketch.take_prefix(len(sketch.points) // 2) for sketch in sketches],
        sketches[5:] + sketches[:5],
    ):
        corrupted_scores = bundled.predict_quality(corrupted, names)
        assert np.mean(corrupted_scores) < np.mean(scores) - 0.7
        assert min(corrupted_scores) >= 1 and max(scores) <= 5


def test_score_does_not_depend_on_position_scale_density_or_a_missing_label(bundled):
    (house,) = bundled("house", generator=make_generator()).sketches
    dense, _ = densify_sketch(house, 2)
    moved = Sketch([stroke * 0.01 - 300 for stroke in dense.strokes])
    assert bundled.predict_quality(moved) == pytest.approx(bundled.predict_quality(house), abs=0.05)
    assert bundled.predict_quality([]) == []
    with pytest.raises(ValueError, match="sketch 1 is empty"):
        bundled.predict_quality([house, Sketch([])])


def test_each_sketch_is_its_best_candidate_in_any_batch(scored):
    states = []
    out = scored(
        ["cat", "bus"],
        2,
        num_candidates=3,
        generator=make_generator(),
        return_paths=True,
        output_type="latent",
        callback_on_step_end=lambda pipe, step, timesteps, state: states.append(state),
    )
    candidates = states[-1]["sketches"]
    assert states[-1]["indices"] == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]
    columns = [scored.classifier.find_column(sketch.category) for sketch in candidates]
    best = scored.classifier.predict_quality(candidates, columns)[0].view(4, 3).argmax(1).tolist()
    assert any(best) and out.sketches == [candidates[3 * row + index] for row, index in enumerate(best)]
    assert [path.sketches[-1] for path in out.paths] == out.sketches and len(out.images) == len(out.steps) == 4
    assert_close(candidates[::3], scored(["cat", "bus"], 2, generator=make_generator()).sketches)
    assert_close(
        scored(["cat", "bus"], 2, num_candidates=3, generator=make_generator(), batch_size=2).sketches, out.sketches
    )


def test_cli_passes_candidates_and_whole_options(bundled, script):
    options = "-n", 2, "--seed", 0, "--whole"
    assert script("sketchknitter", "generate", "cat", *options, "--candidates", 3, "-o", "best.ndjson") is None
    expected = bundled("cat", 2, whole=True, num_candidates=3, generator=make_generator()).sketches
    assert_close(read_sketches("best.ndjson"), expected)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"num_candidates": 0}, "num_candidates must be"),
        ({"num_candidates": 2.5}, "num_candidates must be"),
        ({"num_candidates": 10**9}, "exceeds the maximum of 1024"),
        ({"num_candidates": 2, "latents": torch.zeros(1, 8, 3)}, "latents start one candidate"),
    ],
)
def test_invalid_candidate_options_are_rejected(scored, options, expected_message):
    with pytest.raises((ValueError, TypeError), match=expected_message):
        scored("cat", **options)


def test_scoring_and_whole_require_model_support(tiny, bundled, classifier_without_head, rng):
    with pytest.raises(ValueError, match="requires a model with whole-body labels"):
        tiny("cat", whole=True)
    for classifier in (None, classifier_without_head):
        tiny.register_modules(classifier=classifier)
        with pytest.raises(ValueError, match="requires a quality head"):
            tiny("cat", num_candidates=2)
        with pytest.raises(ValueError, match="requires a quality head"):
            tiny.predict_quality(make_shape("circle", rng))
    tiny.register_modules(classifier=bundled.classifier)
    tiny.unet.register_to_config(categories=["kanji", "alarm clock", "bus"])
    with pytest.raises(ValueError, match="cannot score 'kanji'"):
        tiny("kanji", num_candidates=2)


def test_edit_candidates_are_scored_by_quality_head_or_recognizability(bundled, classifier_without_head, rng):
    circle = make_shape("circle", rng)
    candidates = [corruptions.shuffle_offsets(circle, rng), circle, circle.take_prefix(6)]
    with_head, without_head = (
        score_sketches(classifier, candidates, "circle") for classifier in (bundled.classifier, classifier_without_head)
    )
    assert with_head.argmax() == without_head.argmax() == 1
    quality, _ = bundled.classifier.predict_quality(candidates, [bundled.classifier.find_column("circle")] * 3)
    unknown = score_sketches(bundled.classifier, candidates, "kanji")
    assert np.corrcoef(with_head - unknown, quality)[0, 1] == pytest.approx(1)


def test_whole_body_labels_are_used_on_request_and_for_some_neat_sketches(scored):
    cat, bus, null, whole_cat = 0, 2, 3, 4
    assert sorted(record_labels(scored, ["cat", "bus", None], whole=True)) == [bus, null, whole_cat]
    assert set(record_labels(scored, "cat", 50, neatness=0)) == {cat}
    labels = record_labels(scored, "cat", 250, neatness=0.8)
    assert labels.count(whole_cat) / 250 == pytest.approx(WHOLE_FRACTION, abs=0.08)
    assert len(set(record_labels(scored, "cat", neatness=0.8, num_candidates=40))) == 1
    scored.save_pretrained("saved")
    generated = scored("cat", 2, whole=True, generator=make_generator()).sketches
    assert load_for_torch("saved")("cat", 2, whole=True, generator=make_generator()).sketches == generated
    assert [sketch.category for sketch in generated] == ["cat", "cat"]


@pytest.mark.slow
def test_bundled_model_draws_recognizable_animals_with_bodies(bundled):
    names = ["cat", "dog", "pig"]

    def measure_body_fraction(sketches):
        columns = torch.tensor([bundled.classifier.find_column(sketch.category) for sketch in sketches])
        _, body = bundled.classifier.quality_head(bundled.classifier.compute_quality_inputs(sketches), columns)
        return (body > 0.5).float().mean()

    whole, default = (bundled(names, 16, whole=flag, generator=make_generator()).sketches for flag in (True, False))
    assert measure_body_fraction(whole) > 0.8 and 0.1 < measure_body_fraction(default) < 0.7
    best = bundled("cat", 12, whole=True, num_candidates=4, generator=make_generator()).sketches
    assert measure_body_fraction(best) == 1
    scorer = Scorer()
    assert (
        scorer.compute_ranks(scorer.extract_features(whole), [sketch.category for sketch in whole]) < 5
    ).float().mean() > 0.8
