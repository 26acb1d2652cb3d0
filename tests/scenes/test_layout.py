"""Seeded properties of layout and occlusion, on synthetic shapes."""

import itertools
import json

import numpy as np
import pytest
import shapely

from helpers import ROOT
from sketchknitter.categories import normalize_category
from sketchknitter.formats._picture.accents import compute_accents
from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.geometry import to_linestrings
from sketchknitter.prompts.results import Relation, RelationKind
from sketchknitter.scenes.catalog import Feature, Place, get_profile, load_catalog
from sketchknitter.scenes.layout import SceneThing, lay_out_scene
from sketchknitter.scenes.occlusion import compose_scene
from sketchknitter.scenes.selection import compute_detached_fraction
from sketchknitter.sketch import Sketch
from sketchknitter.templates import list_template_names, load_templates

PAGE_SIZES = [(800, 600), (566, 800), (800, 300)]
ON, UNDER, ABOVE, BESIDE, IN, BEHIND, IN_FRONT_OF = (
    RelationKind(kind) for kind in ("on", "under", "above", "beside", "in", "behind", "in front of")
)


def create_blob(name, rng):
    angles = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.85, 1, (14, 1)) * rng.uniform(0.6, 1, 2)
    return Sketch([[*points, points[0]]], name)


def create_shape(name, rng):
    if Feature.STILTED in get_profile(name).features:
        return Sketch([[(0, 0), (9, 0), (9, 1), (0, 1), (0, 0)], [(0, 1), (0, 6)], [(9, 1), (9, 6)]], name)
    return create_blob(name, rng)


def build_scene(counts, relations, seed):
    """Return (the composed sketches of each name, all of them back to front, the page size)."""
    rng, page_size, names = np.random.default_rng(seed), PAGE_SIZES[seed % len(PAGE_SIZES)], list(counts)
    things = [SceneThing([create_shape(name, rng) for _ in range(count)]) for name, count in counts.items()]
    indexed = [Relation(kind, names.index(subject), names.index(reference)) for subject, kind, reference in relations]
    layout = lay_out_scene(things, indexed, page_size, rng)
    sketches = compose_scene(layout.sketches, page_size, layout.backdrop)
    return {name: [one for one in sketches if one.category == name] for name in names}, sketches, page_size


def get_ink(sketch):
    return shapely.multilinestrings(to_linestrings(sketch))


def get_body(sketch):
    return shapely.Polygon(sketch.scene.unclipped.strokes[0])


def get_box(sketch):
    return shapely.envelope(get_ink(sketch.scene.unclipped))


def assert_scene_invariants(counts, sketches_by_name, sketches, page_size):
    assert {name: len(found) for name, found in sketches_by_name.items()} == counts
    for sketch in sketches:
        assert shapely.box(0, 0, *page_size).contains(get_box(sketch))
    for back, front in itertools.combinations([*sketches[0].scene.backdrop, *sketches], 2):
        if front.scene.backdrop and len(back.points) > 1:
            assert not get_ink(back).intersects(get_body(front)), (back, front)


def is_related(subject, kind, reference, sketches):
    own, other = get_box(subject), get_box(reference)
    (left, top, right, bottom), (other_left, other_top, other_right, other_bottom) = own.bounds, other.bounds
    overlaps_in_x = left < other_right and other_left < right
    is_in_front = sketches.index(subject) > sketches.index(reference)
    if kind is ON:
        touches = get_body(subject).distance(get_ink(reference.scene.unclipped)) < 0.03 * (right - left)
        return touches and top < other.centroid.y and bottom < other_bottom and not get_body(reference).covers(own)
    if kind is UNDER:
        return overlaps_in_x and top > other_top and bottom > other_bottom - 1
    if kind is ABOVE:
        return overlaps_in_x and bottom < other_top
    if kind is BESIDE:
        return not overlaps_in_x and top < other_bottom and other_top < bottom
    if kind is IN:
        return is_in_front and get_body(reference).covers(get_body(subject))
    return own.intersects(other) and is_in_front == (kind is IN_FRONT_OF)


@pytest.mark.parametrize(
    ("counts", "relations"),
    [
        ({"cat": 1, "table": 1, "bird": 1}, [("bird", ON, "cat"), ("cat", ON, "table")]),
        ({"apple": 4, "table": 1, "dog": 2}, [("apple", ON, "table"), ("dog", UNDER, "table")]),
        ({"cat": 3, "pillow": 3}, [("cat", ON, "pillow")]),
        ({"elephant": 1, "baseball": 1, "sun": 1}, [("elephant", ON, "baseball")]),
        ({"mouse": 5, "house": 1, "sun": 1}, [("mouse", IN, "house"), ("sun", ABOVE, "house")]),
        ({"bee": 1, "cake": 1, "house": 1}, [("bee", ON, "cake"), ("cake", IN, "house")]),
        ({"bird": 2, "cow": 1, "barn": 1, "cloud": 1}, [("bird", ABOVE, "cow"), ("cow", BESIDE, "barn")]),
        ({"dog": 1, "house": 1, "tree": 1}, [("dog", IN_FRONT_OF, "house"), ("tree", BEHIND, "house")]),
        ({"cat": 1, "house": 1, "sun": 1, "cloud": 1}, [("cat", BEHIND, "house"), ("sun", BEHIND, "cloud")]),
        ({"fish": 2, "sailboat": 1, "moon": 1}, [("fish", UNDER, "sailboat"), ("moon", ABOVE, "sailboat")]),
        ({"apple": 1, "cat": 1, "dog": 1}, [("apple", ABOVE, "cat"), ("cat", ABOVE, "dog")]),
        ({"cup": 1, "cat": 1, "table": 1}, [("cat", ON, "table"), ("cup", BESIDE, "cat")]),
    ],
)
def test_relations_hold_and_every_thing_stays_visible(counts, relations):
    for seed in range(3):
        sketches_by_name, sketches, page_size = build_scene(counts, relations, seed)
        assert_scene_invariants(counts, sketches_by_name, sketches, page_size)
        for name, kind, reference_name in relations:
            for subject in sketches_by_name[name]:
                references = sketches_by_name[reference_name]
                assert any(is_related(subject, kind, one, sketches) for one in references), (name, kind, seed)
        for sketch in sketches:
            assert get_ink(sketch).length > 0.5 * get_ink(sketch.scene.unclipped).length


@pytest.mark.parametrize("seed", range(9))
def test_unrelated_things_do_not_overlap_and_are_large_enough(seed):
    rng = np.random.default_rng(seed)
    counts = dict.fromkeys(rng.choice(list(load_catalog()), rng.integers(1, 7), replace=False).tolist(), 1)
    sketches_by_name, sketches, page_size = build_scene(counts, [], seed)
    assert_scene_invariants(counts, sketches_by_name, sketches, page_size)
    assert not any(get_box(one).intersects(get_box(other)) for one, other in itertools.combinations(sketches, 2))
    assert min(sketch.compute_bounds()[1] for sketch in sketches) > 0.08 * min(page_size)


@pytest.mark.parametrize("seed", range(10))
def test_contradictory_and_cyclic_relations_lose_no_thing(seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(["cat", "table", "sun", "cloud", "fish", "canoe", "pond", "hat", "cup", "bed"], 4, replace=False)
    counts = {str(name): int(rng.integers(1, 3)) for name in names}
    pairs = [rng.choice(names, 2, replace=False).tolist() for _ in range(rng.integers(2, 6))]
    relations = [(subject, RelationKind(rng.choice(list(RelationKind))), reference) for subject, reference in pairs]
    assert_scene_invariants(counts, *build_scene(counts, relations, seed))


@pytest.mark.parametrize(
    "relations",
    [
        [("tent", UNDER, "moon"), ("dog", IN_FRONT_OF, "moon"), ("tree", BEHIND, "moon")],
        [("moon", ABOVE, "tent"), ("dog", BESIDE, "moon"), ("moon", BEHIND, "tree")],
        [("moon", ABOVE, "cloud"), ("tent", UNDER, "moon"), ("dog", UNDER, "moon")],
        [("dog", UNDER, "house"), ("moon", ABOVE, "house")],
        [("cloud", BEHIND, "tent"), ("tree", BEHIND, "tent"), ("moon", BEHIND, "tent")],
    ],
)
def test_a_ground_thing_that_is_not_on_in_or_above_another_stands_on_the_ground(relations):
    counts = {name: 1 for subject, _, reference in relations for name in (subject, reference)}
    _, sketches, _ = build_scene(counts, relations, 0)
    horizon = sketches[0].scene.backdrop[0].points[:, 1].mean()
    for sketch in sketches:
        assert (get_box(sketch).bounds[3] > horizon) == (get_profile(sketch.category).place is Place.GROUND), sketch


def test_a_detached_head_counts_as_detached_ink():
    square = np.array([(0, 0), (40, 0), (40, 40), (0, 40), (0, 0)])
    attached, detached = (Sketch([square, square / 2 - (0, offset)], "cat") for offset in (20, 50))
    assert compute_detached_fraction(attached) == 0
    assert compute_detached_fraction(detached) == pytest.approx(1 / 3, abs=0.03)


def test_places_are_ordered_from_sky_to_seabed():
    names = ["sun", "house", "sailboat", "fish", "crab"]
    sketches_by_name, sketches, _ = build_scene(dict.fromkeys(names, 1), [], 1)
    sun, house, boat, fish, crab = (get_box(sketches_by_name[name][0]).bounds for name in names)
    assert sun[1] < house[1] < house[3] < boat[1] < fish[1] < fish[3] <= crab[3] + 1e-6
    assert [line.category for line in sketches[0].scene.backdrop] == ["ground", "water", "ground"]


def test_a_dot_and_straight_lines_are_laid_out(rng):
    things = [SceneThing([Sketch([stroke])]) for stroke in ([(0, 0)], [(0, 0), (5, 0)], [(0, 0), (0, 5)])]
    for kind in RelationKind:
        layout = lay_out_scene(things, [Relation(kind, 0, 1), Relation(kind, 2, 0)], (800, 600), rng)
        points = np.concatenate([sketch.points for sketch in compose_scene(layout.sketches, (800, 600))])
        assert sorted(layout.indices) == [0, 1, 2] and ((points >= 0) & (points <= (800, 600))).all()


def test_a_completely_hidden_sketch_keeps_its_attributes_and_its_unclipped_lines():
    square = np.array([(0, 0), (90, 0), (90, 90), (0, 90), (0, 0)])
    small, large = Sketch([square / 3 + 30], "heart"), Sketch([square], "square")
    small.color, small.from_template = "red", True
    hidden, front = compose_scene([small, large], (100, 100))
    assert (len(hidden.points), hidden.color, hidden.from_template, hidden.scene.unclipped) == (1, "red", True, small)
    assert front == large


def test_the_catalog_has_every_category_and_template_and_a_default():
    categories = json.loads((ROOT / "pipeline/sketchknitter/weights/unet/config.json").read_text())["categories"]
    assert {normalize_category(name) for name in [*categories, *list_template_names()]} <= load_catalog().keys()
    assert get_profile("gazebo").place is Place.GROUND
    assert get_profile("mouse").size < get_profile("cat").size < get_profile("gazebo").size < get_profile("house").size


@pytest.mark.parametrize("seed", range(2))
def test_sides_and_held_things_are_obeyed(seed):
    relations = [
        ("cow", RelationKind.LEFT_OF, "girl"),
        ("pig", RelationKind.RIGHT_OF, "girl"),
        ("apple", RelationKind.HELD_BY, "girl"),
    ]
    sketches_by_name, _, _ = build_scene(dict.fromkeys(["cow", "girl", "pig", "apple"], 1), relations, seed)
    cow, girl, pig, apple = (get_body(sketch) for (sketch,) in sketches_by_name.values())
    assert cow.bounds[2] < girl.bounds[0] < girl.bounds[2] < pig.bounds[0]
    assert apple.overlaps(girl)


def test_the_floor_is_visible_between_the_legs_of_a_table():
    _, (table,), _ = build_scene({"table": 1}, [], 0)
    left, _, right, _ = get_box(table).bounds
    assert get_ink(table.scene.backdrop[0]).intersection(get_box(table)).length > 0.8 * (right - left)


@pytest.mark.parametrize(("name", "y_range"), [("pine tree", (0.8, 1)), ("girl", (0, 0.45))])
def test_accents_cover_a_trunk_and_a_face(name, y_range):
    for template in load_templates(name):
        area = compute_silhouette(template)
        accent = compute_accents(template, area)[-1].area
        assert y_range[0] < (accent.centroid.y - area.bounds[1]) / (area.bounds[3] - area.bounds[1]) < y_range[1]
        assert accent.area < 0.4 * area.area
