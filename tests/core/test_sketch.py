import numpy as np
import pytest

from helpers import make_random_sketch
from sketchknitter import Sketch
from sketchknitter.categories import find_category_indices


def test_strokes_are_copied_and_read_only():
    line = np.array([[0.0, 1.0], [2.0, 3.0]])
    sketch = Sketch([line, [], [(5, 6)]], "cat")
    line[0] = 9
    assert [stroke.tolist() for stroke in sketch.strokes] == [[[0, 1], [2, 3]], [[5, 6]]]
    with pytest.raises(ValueError, match="read-only"):
        sketch.strokes[0][0] = 9


def test_stroke3_offsets_sum_to_the_points(rng):
    for _ in range(20):
        sketch = make_random_sketch(rng)
        rows = sketch.to_stroke3()
        assert Sketch(np.split(rows[:, :2].cumsum(0), np.flatnonzero(rows[:, 2]) + 1)) == sketch


def test_empty_sketch_has_no_strokes():
    assert Sketch([]).strokes == []
    assert Sketch([]).to_stroke3().shape == (0, 3)


@pytest.mark.parametrize("stroke", [[1, 2], [[1, 2, 3]], [[1, 2], [3]], [["a", "b"]], 5])
def test_invalid_stroke_shape_error_has_the_stroke_index(stroke):
    with pytest.raises(ValueError, match="stroke 1"):
        Sketch([[(0, 0)], stroke])


def test_category_lookup_ignores_case_underscores_and_unicode_normalization():
    known = ["cat", "The Great Wall of China", "café"]
    assert find_category_indices(["CAT", "the_great_wall_of_china ", "cafe\u0301"], known) == [0, 1, 2]


@pytest.mark.parametrize(("name", "expected"), [("umbrela", "umbrella"), ("wall", "The Great Wall of China")])
def test_unknown_category_error_suggests_the_nearest_match(name, expected):
    with pytest.raises(ValueError, match=f"nearest are '{expected}'"):
        find_category_indices([name], ["cat", "umbrella", "whale", "The Great Wall of China"])
