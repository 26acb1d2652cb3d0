import numpy as np
import pytest

from helpers import assert_close, compute_ink_distance, make_edge_case_sketches, make_generator, make_random_sketch
from sketchknitter import Sketch
from sketchknitter.codec import SketchCodec
from sketchknitter.sketch import InferredCategory
from sketchknitter.templates import load_templates
from sketchknitter.variations import inputs, parts
from sketchknitter.variations.parts import compute_stroke_sides, join_parts, split_into_parts


def make_face(category=None):
    angles = np.linspace(0, 2 * np.pi, 60)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    strokes = [100 * circle, 4 * circle + (-30, -20), 4 * circle + (30, -20), 50 * circle[5:25], [(0, 5)]]
    return Sketch([np.add(stroke, (5000, -700)) for stroke in strokes], category)


def test_splitting_and_joining_preserve_every_stroke(rng):
    codec = SketchCodec(max_length=32)
    spiral = make_edge_case_sketches(rng)[3].take_prefix(100)
    for sketch in [*make_edge_case_sketches(rng)[:3], spiral, make_random_sketch(rng, strokes=25)]:
        split = split_into_parts(sketch, codec)
        joined = join_parts(sketch, split, [part.rows for part in split])
        assert all(len(part.rows) in codec.lengths for part in split)
        assert len(joined.strokes) == len(sketch.strokes) and compute_ink_distance(joined, sketch) < 1e-6


def test_even_an_untrained_model_keeps_every_stroke_and_small_details(tiny):
    face = make_face()
    for result in tiny.generate_variations(face, "heart", generator=make_generator()).sketches:
        assert result.category == "heart" and not result.from_template
        assert 0 < compute_ink_distance(result, face) < 0.2 * face.compute_bounds()[1]
        np.testing.assert_allclose(compute_stroke_sides(result), compute_stroke_sides(face), rtol=0.35, atol=1e-3)


def test_a_large_sketch_of_a_learned_category_keeps_every_stroke(tiny):
    dashes = Sketch([[(x, y), (x + 5, y + 3)] for x in range(0, 100, 10) for y in range(0, 100, 10)], "cat")
    (result,) = tiny.generate_variations(dashes, num_sketches=1).sketches
    assert result.category == "cat" and len(result.strokes) == 100


def test_degenerate_sketches_give_finite_results(tiny, rng):
    for category in (None, "cat"):
        results = tiny.generate_variations(make_edge_case_sketches(rng)[:3], category, 1).sketches
        assert len(results) == 3 and all(np.isfinite(result.points).all() for result in results)


def test_results_are_in_input_order_and_independent_of_the_batch(tiny):
    faces = [make_face(), make_face("bus")]
    faces[0].color, faces[0].from_template = "red", True
    results = tiny.generate_variations(faces, None, 2, generator=[make_generator(seed) for seed in range(4)]).sketches
    expected = [(None, "red", True)] * 2 + [("bus", None, False)] * 2
    assert [(one.category, one.color, one.from_template) for one in results] == expected
    for seed in (1, 2):
        alone = tiny.generate_variations(faces[seed // 2], None, 1, generator=make_generator(seed)).sketches
        assert_close(alone, results[seed : seed + 1])


def test_strength_sets_the_distance_from_a_learned_sketch(bundled):
    (drawn,) = bundled("bird", generator=make_generator()).sketches
    bird, distances = drawn.with_points(drawn.points * 3 + 900), []
    for strength in (0, 0.05, 0.8):
        results = bundled.generate_variations(bird, None, 2, strength, generator=make_generator()).sketches
        distances.append(np.mean([compute_ink_distance(result, bird) for result in results]))
    assert distances[0] < 1e-9 < distances[1] < distances[2] < 0.5 * bird.compute_bounds()[1]


def test_an_icon_is_not_turned_into_the_category_that_it_resembles(bundled):
    icons = [Sketch(template.strokes) for template in load_templates("pumpkin")]
    assert [one.category for one in bundled.generate_variations(icons, None, 1).sketches] == [None] * 3


def test_a_file_name_is_used_only_if_the_classifier_agrees(bundled, monkeypatch):
    monkeypatch.setattr(inputs, "_MIN_CATEGORY_PROB", 2)
    ((likeliest, _),) = bundled.recognize(make_face(), top_k=1)[0]
    for name, expected_label in ((likeliest, bundled.categories.index(likeliest)), ("bus", None)):
        face = make_face(InferredCategory(name))
        assert inputs.prepare_input(bundled.build_components(), face, face, None, False).label == expected_label


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"strength": 1.5}, "strength must be from 0 to 1, got 1.5"),
        ({"num_sketches": 0}, "must be a positive integer, got 0"),
        ({"category": ["cat", "bus"]}, "got 2 categories for 1 sketches"),
        ({"timesteps": [9]}, r"got timesteps=\[9\]"),
    ],
)
def test_invalid_arguments_are_refused(tiny, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        tiny.generate_variations(make_face(), **options)


def test_too_many_points_are_refused(tiny, monkeypatch):
    monkeypatch.setattr(parts, "MAX_POINT_COUNT", 20)
    with pytest.raises(ValueError, match="exceeds the maximum of 20"):
        tiny.generate_variations(make_face())
