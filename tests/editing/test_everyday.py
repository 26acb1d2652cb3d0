"""The bundled model's edits on out-of-distribution drawings."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from helpers import make_generator
from sketchknitter import Sketch, SketchKnitterPipeline, read_sketches, write_sketches
from sketchknitter.editing.objects import find_objects
from sketchknitter_train.evaluation import own_drawings as own
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.ink import compute_ink_length
from sketchknitter_train.evaluation.own_drawings import parse_svg_path, simulate_touch_input

pytestmark = pytest.mark.slow

HOUSE = own.ICONS["house"]
CIRCLE = "M130 60a25 25 0 1 1 50 0a25 25 0 1 1 -50 0"
GRASS = "".join(f"M{x} 108l1 -6" for x in range(-80, 180, 10))


def get_added_points(before, after):
    return Sketch(after.strokes[len(before.strokes) :]).points


def test_healing_closes_erased_corners_between_separate_strokes(bundled, rng):
    path, corners = own.SEPARATE_STROKE_SHAPES["house"]
    erased = own.erase_corners(parse_svg_path(path), corners, 10)
    for drawing in (erased, simulate_touch_input(erased, rng)):
        added = get_added_points(drawing, bundled.heal(drawing, generator=make_generator()).sketches[0])
        assert np.linalg.norm(added[:, None] - corners, axis=-1).min(0).max() < 4


def test_clean_icons_and_handwriting_are_nearly_unchanged(bundled):
    drawings = [parse_svg_path(path) for path in (own.ICONS | own.HANDWRITING).values()]
    refined, healed = (edit(drawings, generator=make_generator()).sketches for edit in (bundled.refine, bundled.heal))
    assert max(map(compute_ink_distance, refined, drawings)) < 0.005
    added = np.array(
        [
            compute_ink_length(after) / compute_ink_length(before) - 1
            for before, after in zip(drawings, healed, strict=True)
        ]
    )
    icons, handwriting = np.split(added, [len(own.ICONS)])
    assert icons.max() < 0.02 and handwriting.mean() < 0.02


@pytest.mark.parametrize("strength", [0.2, 0.5, 1])
def test_refining_a_split_curve_keeps_its_segments_connected(bundled, rng, strength):
    pieces = own.fragment_strokes(simulate_touch_input(parse_svg_path(CIRCLE), rng), rng)
    (result,) = bundled.refine(pieces, strength=strength, generator=make_generator()).sketches
    assert np.array_equal(result.lifts, pieces.lifts) and compute_ink_length(result) < compute_ink_length(pieces)
    for before, after in pairwise(result.strokes):
        np.testing.assert_allclose(before[-1], after[0], atol=1e-6)
    assert np.linalg.norm(result.points - result.compute_bounds()[0], axis=1).std() < 0.4


def test_refining_a_jittered_smiley_infers_its_category_and_reduces_ink(bundled, rng):
    jittered = simulate_touch_input(parse_svg_path(own.ICONS["smiley face"]), rng, 0.008)
    (result,) = bundled.refine(jittered, generator=make_generator()).sketches
    assert result.category in ("smiley face", "face") and compute_ink_length(result) < 0.9 * compute_ink_length(
        jittered
    )


def test_completion_targets_the_last_object_or_the_selected_strokes(bundled):
    page, reversed_page = parse_svg_path(HOUSE + CIRCLE), parse_svg_path(CIRCLE + HOUSE)
    for drawing, strokes in ((page, None), (reversed_page, [0])):
        (result,) = bundled.complete(drawing, "cat", strokes=strokes, generator=make_generator()).sketches
        assert Sketch(result.strokes[:5]) == drawing and get_added_points(drawing, result)[:, 0].min() > 100


def test_healing_a_cluttered_scene_adds_no_spurious_strokes(bundled):
    page = parse_svg_path(HOUSE + GRASS)
    assert compute_ink_length(bundled.heal(page, generator=make_generator()).sketches[0]) < 1.02 * compute_ink_length(
        page
    )


def test_disconnected_doodle_is_one_object_and_fallback_splits_by_distance(bundled):
    assert len(find_objects(bundled.classifier, parse_svg_path(own.ICONS["sun"]))) == 1
    assert [len(find_objects(None, parse_svg_path(HOUSE + path))) for path in ("M105 0v90", "M205 0v90")] == [1, 2]


@pytest.mark.parametrize(
    ("strokes", "expected_message"), [([], "must not be empty"), ([4], "from 0 to 3"), ([0.5], "indices")]
)
def test_invalid_stroke_indices_are_rejected(bundled, strokes, expected_message):
    with pytest.raises((ValueError, TypeError), match=expected_message):
        bundled.heal(parse_svg_path(HOUSE), strokes=strokes)


def test_cli_strokes_option_selects_strokes(script, rng):
    page = simulate_touch_input(parse_svg_path(HOUSE + CIRCLE), rng, 0.005)
    write_sketches(page, "page.ndjson")
    assert script("sketchknitter", "refine", "page.ndjson", "--strokes", "0-2,3", "-o", "out.ndjson") is None
    (result,) = read_sketches("out.ndjson")
    assert [np.array_equal(a, b) for a, b in zip(page.strokes, result.strokes, strict=True)] == [False] * 4 + [True]
    assert "rising ranges" in script("sketchknitter", "heal", "page.ndjson", "--strokes", "3-1")


def test_stored_category_is_used_and_file_name_category_is_ignored(bundled):
    Path("drawings").mkdir()
    write_sketches(parse_svg_path(own.ICONS["sun"]), "drawings/sheep_1.svg")
    write_sketches(Sketch(parse_svg_path(own.ICONS["sun"]).strokes, "Sheep"), "drawings/stored.svg")
    sketches = [*read_sketches("drawings"), Sketch(parse_svg_path(own.ICONS["sun"]).strokes, "nothing it knows")]
    assert sketches[0].category == "sheep"
    assert [sketch.category for sketch in bundled.heal(sketches).sketches] == ["sun", "sheep", "sun"]


def test_writing_and_diagrams_get_no_category(bundled):
    drawings = [parse_svg_path(own.HANDWRITING["hello"]), parse_svg_path(own.DIAGRAMS["decision"])]
    for unfinished in (False, True):
        assert all(guesses[0][1] < 0.2 for guesses in bundled.recognize(drawings, unfinished=unfinished))
    assert bundled.complete(drawings).sketches == drawings


def test_finished_drawing_is_extended_only_for_an_explicit_category(bundled):
    house = parse_svg_path(HOUSE)
    assert compute_ink_length(bundled.complete(house, generator=make_generator()).sketches[0]) == compute_ink_length(
        house
    )
    assert compute_ink_length(
        bundled.complete(house, "castle", generator=make_generator()).sketches[0]
    ) > 1.1 * compute_ink_length(house)


@pytest.mark.parametrize("category", [None, "house"])
def test_left_half_of_a_house_is_finished_on_its_right(bundled, category):
    half = parse_svg_path("M50 8L12 45V95H50M12 45H50")
    (result,) = bundled.complete(half, category, generator=make_generator()).sketches
    assert result.category in ("house", "barn") and get_added_points(half, result)[:, 0].min() >= 49


def test_completions_are_distinct_and_attach_to_the_input(bundled, rng):
    box = simulate_touch_input(parse_svg_path("M10 30V95H90V30Z"), rng, 0.001)
    results = bundled.complete(box, "house", 4, generator=make_generator()).sketches
    assert len({result.points.tobytes() for result in results}) == 4
    for result in results:
        roof = min(result.strokes[1:], key=lambda stroke: stroke[:, 1].min())
        assert roof[:, 1].min() < 15 and np.linalg.norm(roof[:, None] - box.points, axis=-1).min() < 3


def test_morph_frames_are_evenly_spaced_with_any_model(bundled):
    plain = SketchKnitterPipeline(type(bundled.unet)(), bundled.scheduler)
    for pipe in (bundled, plain):
        frames = pipe.morph(
            parse_svg_path(CIRCLE).fit_to_side(1),
            parse_svg_path(own.ICONS["star"]).fit_to_side(1),
            generator=make_generator(),
        ).sketches
        steps = [compute_ink_distance(after, before) for before, after in pairwise(frames)]
        assert max(steps) < 2 * np.mean(steps)


def test_two_wheels_are_completed_as_one_bicycle(bundled):
    wheel = parse_svg_path(CIRCLE + "M130 60h50M155 35v50")
    wheels = Sketch([*wheel.strokes, *(stroke + np.array([100, 0]) for stroke in wheel.strokes)])
    added = get_added_points(wheels, bundled.complete(wheels, "bicycle", generator=make_generator()).sketches[0])
    assert added[:, 0].min() < 190 and added[:, 0].max() < 320  # it reaches the first wheel, and has no third
