"""The guarantees of docs/editing.md, checked on the results with geometry that the edits do not use."""

from pathlib import Path

import numpy as np
import pytest
import shapely

from helpers import make_generator, make_random_sketch
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.geometry import compute_stroke_lengths, to_linestrings
from sketchknitter.ruling import find_ruling
from sketchknitter.scenes.occlusion import compose_scene
from sketchknitter_train.evaluation import own_drawings as own
from sketchknitter_train.evaluation.own_drawings import parse_svg_path, simulate_touch_input

TASKS = ["heal", "refine", "complete"]
BROKEN_HOUSE = "M15 45V60M15 75V92H85V45M5 52L50 8L95 52M42 92V62H60V92"
GRID = "".join(f"M{step} -20V130M-20 {step}H130" for step in range(-13, 130, 10))


def to_ink(strokes):
    return shapely.multilinestrings(to_linestrings(Sketch(strokes)))


def run_edit(pipe, task, sketch, *arguments, **options):
    output = getattr(pipe, task)(sketch, *arguments, generator=make_generator(), **options)
    return output.sketches[0], output.sketches[0].strokes[len(sketch.strokes) :], output.notes[0]


def erase_discs(sketch, centres, radius):
    discs = shapely.multipoints(centres).buffer(radius)
    return Sketch(shapely.get_coordinates(part) for part in shapely.get_parts(to_linestrings(sketch) - discs))


def compute_turning(sketch):
    steps = [np.diff(stroke @ (1, 1j)) for stroke in sketch.strokes]
    return sum(abs(np.angle(step[1:] * step[:-1].conj())).sum() for step in steps)


@pytest.mark.parametrize("task", TASKS)
def test_random_weights_neither_change_nor_cross_unselected_ink(tiny, rng, task):
    changed_count = 0
    for _ in range(8):
        selected, other = (make_random_sketch(rng, strokes=3).fit_to_side(1) for _ in range(2))
        other = other.with_points(other.points + np.array([rng.uniform(1.02, 1.2), 0]))
        result, _, _ = run_edit(tiny, task, Sketch(selected.strokes + other.strokes), "cat", strokes=range(3))
        edited = result.strokes[:3] + result.strokes[6:]
        assert Sketch(result.strokes[3:6]) == other and not to_ink(edited).intersects(to_ink(other.strokes).convex_hull)
        changed_count += Sketch(edited) != selected
    assert changed_count > 0


@pytest.mark.parametrize("strength", [0.1, 0.5, 1])
def test_random_weights_move_no_point_beyond_the_bound(tiny, rng, strength):
    curve = simulate_touch_input(parse_svg_path(own.ICONS["mug"]), rng, 0.01)
    for sketch, bound in [(curve, 0.1), *((make_random_sketch(rng, strokes=3), 0.4) for _ in range(3))]:
        result, _, _ = run_edit(tiny, "refine", sketch, "cat", strength=strength)
        distance = np.hypot(*(result.points - sketch.points).T).max() / sketch.compute_bounds()[1]
        assert 0 < distance <= 1.001 * bound * strength


def test_gaps_only_starts_every_new_stroke_at_an_end(tiny, rng):
    sketches = [make_random_sketch(rng, strokes=6) for _ in range(12)]
    results = tiny.heal(sketches, "cat", gaps_only=True, generator=make_generator()).sketches
    for sketch, result in zip(sketches, results, strict=True):
        ends = shapely.multipoints(sketch.points[sketch.get_end_indices().ravel()])
        assert all(ends.distance(shapely.Point(stroke[0])) < 0.01 for stroke in result.strokes[6:])
    assert sum(len(result.strokes) - 6 for result in results) > 0
    with pytest.raises(ValueError, match="gaps_only requires the trained method"):
        tiny.heal(sketches, gaps_only=True, method="paper")


@pytest.mark.parametrize("name", ["heart", "clock", "cloud", "star"])
def test_erased_outline_is_restored_along_its_own_course(bundled, rng, name):
    icon = parse_svg_path(own.ICONS[name])
    fractions = (np.arange(3) + rng.uniform(0.3, 0.7)) / 3
    centres = shapely.line_interpolate_point(to_linestrings(icon)[0], fractions, normalized=True)
    result, _, _ = run_edit(bundled, "heal", erase_discs(icon, centres, 6))
    assert shapely.hausdorff_distance(to_ink(result.strokes), to_ink(icon.strokes), densify=0.1) < 3


def test_a_gap_on_a_grid_is_closed_and_the_grid_is_unchanged(bundled, rng):
    grid, house = parse_svg_path(GRID), simulate_touch_input(parse_svg_path(BROKEN_HOUSE), rng)
    page = Sketch(grid.strokes + house.strokes)
    assert find_ruling(page).tolist() == [True] * 30 + [False] * 4 and not find_ruling(house).any()
    result, added, _ = run_edit(bundled, "heal", page)
    assert result.category in ("house", "barn") and to_ink(added).distance(shapely.Point(15, 67)) < 2
    assert Sketch(run_edit(bundled, "refine", page)[0].strokes[:30]) == grid


@pytest.mark.parametrize("task", TASKS)
def test_writing_is_unchanged_and_the_note_says_so(bundled, rng, task):
    words = [parse_svg_path(own.HANDWRITING[name]) for name in ("THANKS", "minimum")]
    text = simulate_touch_input(Sketch(words[0].strokes + [line + np.array([0, 60]) for line in words[1].strokes]), rng)
    result, _, note = run_edit(bundled, task, text)
    assert result == text and note == "Nothing changed: writing and ruling are left as they are."


def test_lines_that_end_on_an_outline_are_not_joined_across_it(bundled, rng):
    crab = parse_svg_path("M30 50a20 12 0 1 1 40 0a20 12 0 1 1 -40 0M0 50H29.5M70.5 50H100M35 10L44 38M65 10L56 38")
    assert not run_edit(bundled, "heal", simulate_touch_input(crab, rng, 0.001), "heart")[1]


def test_dashes_stay_apart(bundled, rng):
    dashes = parse_svg_path("".join(f"M{x} {y}h24" for x in (0, 38, 76) for y in (0, 12, 24)))
    _, added, note = run_edit(bundled, "heal", simulate_touch_input(dashes, rng, 0.0005))
    assert not added and note == "Nothing changed: no gap was found."


def test_a_slow_wobble_gets_steadier_with_strength(bundled):
    angles = np.linspace(0, 2 * np.pi, 300)
    circle = (1 + 0.025 * np.sin(9 * angles) + 0.012 * np.sin(23 * angles)) * np.exp(1j * angles)
    wobbly = Sketch([np.column_stack([circle.real, circle.imag])])
    results = [run_edit(bundled, "refine", wobbly, "heart", strength=strength)[0] for strength in (0, 0.25, 0.5, 1)]
    errors = [np.hypot(*result.points.T).std() for result in results]
    assert errors == sorted(errors, reverse=True) and errors[-1] < errors[0] / 5 and results[-1].category == "heart"


def test_an_outlined_pen_keeps_its_width(bundled, rng):
    centre_lines = simulate_touch_input(parse_svg_path(own.ICONS["envelope"]), rng, 0.004)
    pen = to_ink(centre_lines.strokes).buffer(1.2)
    outline = Sketch(shapely.get_coordinates(ring) for ring in shapely.get_rings(pen))
    result, _, _ = run_edit(bundled, "refine", outline, strength=1)
    outer, *holes = to_linestrings(result)
    widths = shapely.distance(shapely.points(np.concatenate(result.strokes[1:])), outer)
    assert widths.min() > 1.7 and shapely.Polygon(outer, holes).area == pytest.approx(pen.area, rel=0.1)
    assert compute_turning(result) < compute_turning(outline)


@pytest.mark.parametrize("category", [None, "face", "heart"])
def test_half_a_face_is_mirrored_with_or_without_a_category(bundled, category):
    half = parse_svg_path("M50 5A45 45 0 0 0 50 95M30 38a5 5 0 1 1 10 0a5 5 0 1 1 -10 0M28 62Q36 74 50 74")
    _, added, _ = run_edit(bundled, "complete", half, category)
    np.testing.assert_allclose(compute_stroke_lengths(Sketch(added)), compute_stroke_lengths(half), rtol=0.01)


def test_a_cat_with_one_ear_gains_ink_and_a_finished_house_does_not(bundled):
    head = parse_svg_path("M10 55a40 38 0 1 1 80 0a40 38 0 1 1 -80 0M18 32L20 2L42 18")
    assert run_edit(bundled, "complete", head)[1]
    assert run_edit(bundled, "complete", parse_svg_path(own.ICONS["house"]), "house")[2].endswith("it looks finished.")


def edit_document(pipe, task, body, *arguments, **options):
    Path("in.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">{body}</svg>')
    (sketch,) = read_sketches("in.svg")
    result, _, _ = run_edit(pipe, task, sketch, *arguments, **options)
    write_sketches(result, "out.svg")
    return result, read_sketches("out.svg")[0], Path("out.svg").read_text()


def test_a_repair_takes_a_gradients_colour_and_a_pens_dashes(bundled):
    gradient = '<linearGradient id="g"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>'
    path = f'<path d="{BROKEN_HOUSE}" fill="none" stroke="url(#g)" stroke-dasharray="2 1"/>'
    _, _, text = edit_document(bundled, "heal", gradient + path, gaps_only=True)
    assert "stroke:#e3001c" in text and "stroke-dasharray:2 1" in text


def test_a_repair_that_its_layer_would_clip_is_put_on_top(bundled):
    clip = '<clipPath id="c"><path d="M0 0H100V100H0V75H30V60H0Z"/></clipPath>'
    group = f'<g clip-path="url(#c)"><path d="{BROKEN_HOUSE}" fill="none" stroke="black"/></g>'
    _, read_back, _ = edit_document(bundled, "heal", clip + group, gaps_only=True)
    assert to_ink(read_back.strokes).distance(shapely.Point(15, 67)) < 0.5


def test_refined_curves_are_written_as_curves(bundled):
    data = "M5 50q2.5 -2 5 0" + "t5 0" * 14 + "a9 9 0 0 1 0 18L5 68"
    result, read_back, text = edit_document(bundled, "refine", f'<path d="{data}" fill="none" stroke="red"/>', "heart")
    assert data not in text and 16 <= text.count("C") < 30 and text.count("L") == 1
    assert shapely.hausdorff_distance(to_ink(result.strokes), to_ink(read_back.strokes)) < 0.15


@pytest.mark.parametrize("data", ["M100 100H300V300H100V140", "M100 0A100 100 0 1 1 70.7 -70.7"])
def test_the_only_opening_of_an_outline_is_closed(bundled, data):
    result, added, _ = run_edit(bundled, "heal", parse_svg_path(data), gaps_only=True)
    assert len(added) == 1 and shapely.line_merge(shapely.set_precision(to_ink(result.strokes), 0.01)).is_closed


def test_an_editors_rectangle_beside_a_shaky_line_is_not_moved(bundled, rng):
    shaky = simulate_touch_input(parse_svg_path(own.ICONS["cloud"]), rng, 0.006)
    box = parse_svg_path("M30 50H60V65H30Z")
    result, _, _ = run_edit(bundled, "refine", Sketch(shaky.strokes + box.strokes))
    assert Sketch(result.strokes[1:]) == box and Sketch(result.strokes[:1]) != shaky


def test_a_saved_scene_keeps_its_layout_and_is_not_healed_across_its_things(bundled):
    things = [parse_svg_path("M10 10H90V90H10Z"), parse_svg_path("M80 42H110V58H80Z")]
    scene = compose_scene(things, (120, 100))
    write_sketches(scene, "scene.svg")
    healed = bundled.heal(read_sketches("scene.svg"), "square", generator=make_generator()).sketches
    assert not to_ink(healed[0].strokes).intersects(shapely.box(81, 43, 109, 57))
    write_sketches(compose_scene([parse_svg_path(BROKEN_HOUSE)], (120, 100)), "other.svg")
    both = bundled.heal(read_sketches("other.svg") + read_sketches("scene.svg"), "house", gaps_only=True)
    assert to_ink(both.sketches[0].strokes).distance(shapely.Point(15, 67)) < 0.5
    write_sketches(healed, "a4.svg", page="a4")
    for result, expected in zip(read_sketches("a4.svg"), scene, strict=True):
        np.testing.assert_allclose(result.compute_bounds()[0], expected.compute_bounds()[0], atol=0.01)
