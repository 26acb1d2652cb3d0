"""Scenes from a text, through the pipeline and the CLI."""

from pathlib import Path

import pytest
import torch

from sketchknitter import read_sketches
from sketchknitter.prompts.results import Relation, RelationKind
from sketchknitter.scenes.catalog import Place, load_catalog
from sketchknitter.scenes.request import MAX_THINGS, parse_scene


def create_generator(seed):
    return torch.Generator().manual_seed(seed)


def test_a_scene_has_a_sketch_for_each_thing_and_repeats_from_a_seed(tiny):
    text = "two cats on a red bus and a zxqvw"
    output, repeated, other = (tiny.generate_scene(text, page="a4", generator=create_generator(i)) for i in (0, 0, 1))
    assert output.sketches == repeated.sketches != other.sketches
    assert [(one.category, one.color) for one in output.sketches] == [("bus", "red"), ("cat", None), ("cat", None)]
    assert [thing.text for thing in output.unknown] == ["zxqvw"]
    (image,) = output.images
    assert len(output.steps) == 3 and image.width / image.height == pytest.approx(210 / 297, abs=0.01)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a zxqvw", {}, "names nothing that can be drawn: 'zxqvw'"),
        (f"{MAX_THINGS} cats and a bus", {}, f"thing count {MAX_THINGS + 1} exceeds"),
        ("a cat", {"aspect": 0}, "aspect .* got 0"),
        ("a cat", {"aspect": float("nan")}, "aspect .* got nan"),
        ("a cat", {"aspect": 2, "page": "a4"}, "mutually exclusive"),
        ("a cat", {"page": "a44"}, "got 'a44'"),
        ("a cat", {"num_candidates": 0}, "num_candidates"),
        ("a cat", {"num_candidates": 2}, "quality head"),
    ],
)
def test_bad_arguments_are_refused(tiny, text, options, message):
    with pytest.raises(ValueError, match=message):
        tiny.generate_scene(text, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a pig in the sky and a barn", [Place.SKY, None]),
        ("a bird on the ground", [Place.GROUND]),
        ("a castle and a fish underwater", [Place.SEABED, None]),
        ("an astronaut in space with a robot", [Place.SKY, Place.SKY]),
    ],
)
def test_settings_set_places_and_are_not_reported(text, expected):
    request = parse_scene(text, list(load_catalog()))
    assert [thing.place for thing in request.things] == expected and not request.unknown


def test_plurals_sides_and_headwear_are_read_from_the_text():
    request = parse_scene("a snowman with a hat, and trees to the left of a house", list(load_catalog()))
    assert [thing.count_in_scene for thing in request.things] == [1, 1, 3, 1]
    assert set(request.relations) == {Relation(RelationKind.ON, 1, 0), Relation(RelationKind.LEFT_OF, 2, 3)}


@pytest.mark.parametrize("has_ground", [True, False])
def test_the_command_writes_one_picture_and_names_what_it_left_out(tiny, script, capsys, has_ground):
    tiny.save_pretrained("model")
    options = ["--model", "model", "--page", "a4", "--ground" if has_ground else "--no-ground", "-o", "scene.svg"]
    assert script("sketchknitter", "scene", "a cat, a bus and a zxqvw", *options) is None
    assert "cannot be drawn: 'zxqvw'" in capsys.readouterr().err
    assert sorted(sketch.category for sketch in read_sketches("scene.svg")) == ["bus", "cat"]
    assert ("backdrop" in Path("scene.svg").read_text()) == has_ground


def test_small_things_that_are_listed_together_share_a_table():
    request = parse_scene("a dog, a teapot and two cups on a table", list(load_catalog()))
    assert sorted(request.relations) == [Relation(RelationKind.ON, 1, 3), Relation(RelationKind.ON, 2, 3)]


def test_listed_things_share_a_relation_to_the_sky():
    request = parse_scene("a house and a tree under a rainbow", list(load_catalog()))
    assert sorted(request.relations) == [Relation(RelationKind.UNDER, 0, 2), Relation(RelationKind.UNDER, 1, 2)]


def test_only_an_airborne_bird_uses_the_flying_variant():
    request = parse_scene("a bird on a fence and a bird above a house", list(load_catalog()))
    assert [thing.variant for thing in request.things] == [None, None, "flying bird", None]


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("my mum and me", 2),
        ("me and my dog", 2),
        ("mum and I under a tree", 3),
        ("draw me a dog", 1),
        ("a dog, and I want a tree", 2),
    ],
)
def test_the_speaker_is_drawn_only_as_a_member_of_the_scene(text, expected_count):
    assert len(parse_scene(text, ["woman", "girl", "boy", "dog", "tree"]).things) == expected_count


def test_flight_and_size_are_read_from_the_text():
    request = parse_scene("a boy flying a kite and a big dragon flying", ["boy", "kite", "dragon"])
    boy, _, dragon = request.things
    assert (boy.place, dragon.place) == (None, Place.SKY) and dragon.scale > boy.scale
    assert request.relations == [Relation(RelationKind.HELD_BY, 1, 0)]
