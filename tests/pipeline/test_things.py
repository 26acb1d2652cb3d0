import pytest

from helpers import make_generator
from sketchknitter.prompts.parser import Thing
from sketchknitter.sampling.requests import select_categories
from sketchknitter.sampling.streams import draw_seeds


def test_a_color_is_set_on_its_own_sketches_only(tiny):
    sketches = tiny(["a red bus", "cat", None, "pink heart"]).sketches
    assert [sketch.color for sketch in sketches] == ["red", None, None, "pink"]


def test_a_group_is_a_seeded_mix_without_repeats():
    group = Thing("a", choices=tuple("abcdef"))
    first, again, other = (select_categories([group] * 6, draw_seeds(seed, 6)) for seed in (0, 0, 1))
    assert first == again != other and sorted(first) == list(group.choices)
    assert select_categories([group] * 2, draw_seeds(0, 2)) == first[:2]


def test_a_group_is_drawn_but_is_no_category_for_an_input(tiny):
    sketches = tiny("animals", 3, generator=make_generator()).sketches
    assert len({sketch.category for sketch in sketches}) == 3
    with pytest.raises(ValueError, match="got the group 'animals'"):
        tiny.generate_variations(sketches, "animals")


def test_templates_have_no_predicted_quality(bundled):
    with pytest.raises(ValueError, match="cannot score 'heart'"):
        bundled.predict_quality(bundled("heart").sketches, "heart")
