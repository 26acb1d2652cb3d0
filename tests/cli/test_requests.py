from pathlib import Path

import pytest

from helpers import assert_close, make_generator, make_shape
from sketchknitter import read_sketches, write_sketches
from sketchknitter.cli.requests import parse_arguments, report_readings


@pytest.fixture(scope="module")
def known(bundled):
    return bundled.categories + bundled.template_categories


@pytest.mark.parametrize(
    ("arguments", "expected_names"),
    [
        (["crown", "cat"], ["crown", "cat"]),
        (["elefant", "gato"], ["elephant", "cat"]),
        (["orange", "cat"], ["cat"]),
        (["baseball", "bat"], ["baseball bat"]),
        (["kitty", "plane"], ["cat", "airplane"]),
        (["two cats", "bus"], ["cat", "cat", "bus"]),
        (["two", "cats", "and", "a", "heart"], ["cat", "cat", "heart"]),
        (["fire", "trucks", "sun", "flower"], ["firetruck", "sun", "flower"]),
        (["hot", "dog"], ["hot dog"]),
        (["big", "cat"], ["cat"]),
        (["pirate", "ship"], ["pirate ship"]),
        (["christmas", "tree"], ["christmas tree"]),
    ],
)
def test_arguments_are_a_list_or_a_sentence(known, arguments, expected_names):
    assert [thing.category for thing in parse_arguments(arguments, known, None)] == expected_names


def test_counts_multiply_up_to_a_limit(known):
    assert [len(parse_arguments([text], known, count)) for text, count in [("2 cats", 3), ("animals", None)]] == [6, 6]
    assert len(parse_arguments(["animals"], known, 2)) == 2
    with pytest.raises(ValueError, match="sketch count 2,000,000 exceeds the maximum"):
        parse_arguments(["2 cats"], known, 1_000_000)


def test_only_words_that_differ_from_their_category_are_reported(known, capsys):
    report_readings(parse_arguments(["two Cats", "an elefant", "the eiffel tower", "some animals"], known, 2))
    assert capsys.readouterr().err == "Drew 'elefant' as elephant\n"


def test_templates_and_groups_match_the_python_api(script, bundled, capsys):
    assert script("sketchknitter", "generate", "heart", "animals", "-n", 2, "--seed", 3, "-o", "out.ndjson") is None
    assert_close(read_sketches("out.ndjson"), bundled(["heart", "animals"], 2, generator=make_generator(3)).sketches)
    assert "heart (from a template)" in capsys.readouterr().err


def test_a_color_in_the_prompt_fills_the_drawing(script):
    for name, words in (("red.svg", ["a", "red", "apple"]), ("plain.svg", ["apple"])):
        assert script("sketchknitter", "generate", *words, "--seed", 0, "-o", name) is None
    assert Path("red.svg").read_text().count("fill=") > Path("plain.svg").read_text().count("fill=")


def test_vary_matches_the_python_api_and_protects_its_input(script, bundled, rng):
    write_sketches(sketch := make_shape("circle", rng), "in.ndjson")
    options = ["--category", "heart", "-n", 2, "--strength", 0.3, "--seed", 1]
    assert script("sketchknitter", "vary", "in.ndjson", *options, "-o", "out.ndjson") is None
    expected = bundled.generate_variations(sketch, "heart", 2, 0.3, generator=make_generator(1))
    assert_close(read_sketches("out.ndjson"), expected.sketches)
    assert "is an input" in script("sketchknitter", "vary", "in.ndjson", "-o", "in.ndjson")
