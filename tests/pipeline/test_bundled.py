"""Output quality of the bundled weights."""

import numpy as np
import pytest
import torch

from helpers import make_generator, make_shape
from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.sketch import InferredCategory
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.categories import CATEGORIES
from sketchknitter_train.evaluation.editing import compute_ink_distance, compute_ink_length
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.jobs.presets import HEALER_ELEVEN, PAPER_TEN

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def generated(bundled):
    """Samples whose categories are marked as guesses, so that edits must infer them."""
    sketches = bundled(PAPER_TEN + HEALER_ELEVEN, 4, neatness=0, generator=make_generator()).sketches
    return [Sketch(sketch.strokes, InferredCategory(sketch.category)) for sketch in sketches]


def test_default_sampler_meets_top1_and_diversity_bounds(bundled):
    """Score 100 samples with the independent scorer. Each bound is three standard errors below the measured mean.

    Over seeds 0 to 9, top-1 is 0.937 with a binomial standard error of 0.024, and diversity is 0.446 ± 0.018.
    Diversity is the mean feature distance within a category over that of all pairs, so mode collapse gives 0.
    """
    categories, samples_per_category = list(CATEGORIES[::17][:20]), 5
    sketches = bundled(categories, samples_per_category, generator=make_generator()).sketches
    scorer = Scorer()
    embeddings = scorer.extract_features(sketches)
    expected_categories = [name for name in categories for _ in range(samples_per_category)]
    assert (scorer.compute_ranks(embeddings, expected_categories) == 0).float().mean() > 0.86
    within_category = torch.cat([torch.pdist(group) for group in embeddings.split(samples_per_category)])
    assert within_category.mean() / torch.pdist(embeddings).mean() > 0.39


def test_scorer_recognizes_samples_at_zero_neatness(generated):
    scorer = Scorer()
    ranks = scorer.compute_ranks(scorer.extract_features(generated), [sketch.category for sketch in generated])
    assert (ranks == 0).float().mean() > 0.6


def test_classifier_is_invariant_to_position_scale_order_and_density(bundled, generated, rng):
    def transform_sketch(sketch):
        strokes = [stroke[::-1] * 0.003 - 500 for stroke in sketch.strokes]
        positions = [np.linspace(0, len(stroke) - 1, 17 * (len(stroke) - 1) + 1) for stroke in strokes]
        dense = [
            np.column_stack([np.interp(samples, range(len(stroke)), axis) for axis in stroke.T])
            for samples, stroke in zip(positions, strokes, strict=True)
        ]
        return Sketch([dense[index] for index in rng.permutation(len(dense))])

    before, after = (
        bundled.classifier.classify_sketches(sketches)[0]
        for sketches in (generated, [*map(transform_sketch, generated)])
    )
    assert (before - after).abs().max() < 0.05


def test_classifier_confidence_is_high_for_sketches_and_low_for_noise(bundled, generated, rng):
    def compute_mean_confidence(sketches):
        return np.mean([guesses[0][1] for guesses in bundled.recognize(sketches)])

    assert compute_mean_confidence(generated) > 0.6
    assert compute_mean_confidence([corruptions.shuffle_offsets(sketch, rng) for sketch in generated]) < 0.2
    assert compute_mean_confidence([corruptions.add_diffusion_noise(sketch, -4, rng) for sketch in generated]) < 0.1


def test_predictions_are_sorted_by_probability(bundled, rng):
    (guesses,) = bundled.recognize(make_shape("circle", rng), top_k=1000)
    probabilities = [probability for _, probability in guesses]
    assert guesses[0][0] == "circle" and len(guesses) == 345
    assert probabilities == sorted(probabilities, reverse=True) and 0.95 < sum(probabilities) < 1.0001


@pytest.mark.parametrize(
    ("invalid_strokes", "expected_message"),
    [([], "is empty"), ([[(0, np.nan)]], "has coordinates that are not finite")],
)
def test_recognize_reports_the_index_of_an_invalid_sketch(bundled, generated, invalid_strokes, expected_message):
    with pytest.raises(ValueError, match=f"sketch 2 {expected_message}"):
        bundled.recognize([*generated[:2], Sketch(invalid_strokes)])


def compute_top1(results, originals):
    scorer = Scorer()
    return (
        (scorer.compute_ranks(scorer.extract_features(results), [sketch.category for sketch in originals]) == 0)
        .float()
        .mean()
    )


@pytest.mark.parametrize("dense", [False, True])
def test_healing_restores_accuracy_and_reduces_distance(bundled, generated, rng, dense):
    damaged = [corruptions.drop_points(sketch, 0.3, rng).to_sketch() for sketch in generated]
    healed = bundled.heal(
        [corruptions.simulate_mouse_input(s, rng) if dense else s for s in damaged], generator=make_generator()
    ).sketches
    assert compute_top1(healed, generated) > 0.55 and compute_top1(damaged, generated) < 0.3
    assert np.mean([a.category == b.category for a, b in zip(healed, generated, strict=True)]) > 0.55
    assert sum(map(compute_ink_distance, healed, generated)) < 0.7 * sum(map(compute_ink_distance, damaged, generated))


def test_orderer_detects_shuffled_strokes_and_improves_healing(bundled, generated, rng):
    whole = generated[::2]
    damaged, labels = [corruptions.erase_ink(sketch, 0.4, rng).to_sketch() for sketch in whole], [345] * len(whole)
    shuffled = [corruptions.shuffle_strokes(sketch, rng)[0] for sketch in damaged]
    natural, unnatural = (bundled.orderer.compute_naturalness(batch, labels) > 0 for batch in (damaged, shuffled))
    assert natural.mean() > 0.9 and unnatural.mean() < 0.1
    without_orderer = SketchKnitterPipeline(**bundled.components | {"orderer": None})
    healed, plain = (pipe.heal(shuffled, generator=make_generator()).sketches for pipe in (bundled, without_orderer))
    assert (
        sum(map(compute_ink_length, plain))
        < sum(map(compute_ink_length, healed))
        < 1.03 * sum(map(compute_ink_length, whole))
    )
    assert compute_top1(healed, whole) > 0.75 * compute_top1(whole, whole)


@pytest.mark.parametrize("shuffled", [False, True])
def test_healing_an_intact_sketch_adds_under_3_percent_ink(bundled, generated, rng, shuffled):
    whole = [corruptions.shuffle_strokes(sketch, rng)[0] for sketch in generated[::2]] if shuffled else generated
    assert sum(map(compute_ink_length, bundled.heal(whole, generator=make_generator()).sketches)) < 1.03 * sum(
        map(compute_ink_length, whole)
    )


def test_refining_reduces_jitter_and_displacement_grows_with_strength(bundled, generated, rng):
    generated = generated[::2]
    jittered = [corruptions.jitter_points(sketch, 0.04, rng) for sketch in generated]
    moderate, strong = (
        bundled.refine(jittered, strength=strength, generator=make_generator()).sketches for strength in (0.5, 1)
    )
    assert compute_top1(moderate, generated) > compute_top1(jittered, generated) + 0.15
    assert compute_top1(strong, generated) > compute_top1(jittered, generated) + 0.15
    assert sum(map(compute_ink_distance, moderate, generated)) < sum(map(compute_ink_distance, jittered, generated))
    assert sum(map(compute_ink_distance, moderate, jittered)) < sum(map(compute_ink_distance, strong, jittered))


def test_completion_from_one_stroke_is_recognizable(bundled, generated):
    generated = generated[::3]
    first_strokes = [Sketch(sketch.strokes[:1]) for sketch in generated]
    completed = bundled.complete(
        first_strokes, [sketch.category for sketch in generated], generator=make_generator()
    ).sketches
    assert compute_top1(completed, generated) > 0.6 > compute_top1(first_strokes, generated)


def test_paper_guidance_reduces_distance_to_the_input(bundled, generated):
    inputs = generated[:24:3]
    guided = bundled.heal(inputs, method="paper", generator=make_generator()).sketches
    unrelated = generated[1:24:3]
    assert sum(map(compute_ink_distance, guided, inputs)) < 0.8 * sum(map(compute_ink_distance, unrelated, inputs))


def test_morph_interpolates_between_its_inputs(bundled, generated):
    first, last = generated[8], generated[12].with_points(generated[12].points * 2 + 100)
    frames = bundled.morph(first, last, 9, generator=make_generator()).sketches
    assert len(frames) == 9 and frames[0] == first and frames[-1] == last
    assert (
        compute_ink_distance(frames[1], first)
        < compute_ink_distance(frames[4], first)
        < compute_ink_distance(frames[7], first)
    )
    assert bundled.morph(first, last, 2).sketches == [first, last]


def test_leap_schedule_is_the_default_unless_a_setting_requires_another(bundled):
    requested_settings = [
        {},
        {"num_inference_steps": 2},
        {"num_inference_steps": 5},
        {"eta": 0.5},
        {"guidance_scale": 6},
    ]
    schedules = [
        bundled("cat", neatness=0, return_paths=True, **settings).paths[0].timesteps for settings in requested_settings
    ]
    assert [(steps[0], len(steps)) for steps in schedules] == [(450, 3), (450, 2), (450, 5), (999, 8), (999, 8)]
    with pytest.raises(ValueError, match="at most 3 distinct steps, got num_inference_steps=8"):
        bundled("cat", neatness=0, schedule="leap", num_inference_steps=8)
    with pytest.raises(ValueError, match="only generates"):
        bundled.heal(Sketch([[(0, 0)]]), schedule="leap")


def test_second_heal_adds_little_ink_and_refine_strength_keeps_the_category(bundled, generated, rng):
    damaged = [corruptions.erase_ink(sketch, 0.3, rng).to_sketch() for sketch in generated[::3]]
    once = bundled.heal(damaged, generator=make_generator()).sketches
    twice = bundled.heal(once, generator=make_generator()).sketches
    assert (
        sum(map(compute_ink_length, twice))
        < 1.05 * sum(map(compute_ink_length, once))
        > 1.2 * sum(map(compute_ink_length, damaged))
    )
    weak, strong = (bundled.refine(generated[::9], strength=strength).sketches for strength in (0.1, 1))
    assert [sketch.category for sketch in weak] == [sketch.category for sketch in strong]
