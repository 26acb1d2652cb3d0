"""Geometry used by edits: stroke merging, gap detection, smoothing and matching."""

import numpy as np
import pytest

from helpers import make_random_sketch
from sketchknitter import Sketch
from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.editing.ends import find_loose_ends, measure_ends
from sketchknitter.editing.gaps import find_gaps
from sketchknitter.editing.line_style import is_drafted
from sketchknitter.editing.lines import normalize_lines
from sketchknitter.editing.matching import match_lines
from sketchknitter.editing.smoothing import smooth_strokes
from sketchknitter.geometry import rotate_points
from sketchknitter_train.data import corruptions
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.ink import compute_ink_length
from sketchknitter_train.evaluation.own_drawings import ICONS, fragment_strokes, parse_svg_path, simulate_touch_input


@pytest.mark.parametrize("seed", range(20))
def test_shuffled_segments_merge_into_the_original_strokes(seed):
    rng = np.random.default_rng(seed)
    whole = Sketch([rng.random((rng.integers(1, 15), 2)) for _ in range(4)])
    pieces = fragment_strokes(whole, rng)
    assert normalize_lines(pieces) == whole
    joined = normalize_lines(corruptions.shuffle_strokes(pieces, rng)[0])
    assert (
        sorted(map(len, joined.strokes)) == sorted(map(len, whole.strokes))
        and compute_ink_distance(joined, whole) < 1e-9
    )


def test_retraced_line_is_merged_but_parallel_lines_are_not():
    twice = parse_svg_path(
        "M0 0C20 1 50 -1 70 0M0 .5C30 -1 50 1 70 -.4M70.3 1C71 20 69 40 70 70M70.6 1C69 30 71 50 69.6 70"
    )
    assert compute_ink_length(normalize_lines(twice)) == pytest.approx(139, abs=2)
    rails = parse_svg_path("M0 0H70M0 5H70")
    assert normalize_lines(rails) == rails


@pytest.mark.parametrize("angle", [0, 1, 2])
def test_stroke_outline_becomes_its_centerline_and_a_thin_shape_does_not(angle):
    outline, middle = (
        parse_svg_path("M0 0A40 40 0 0 1 80 0H77A37 37 0 0 0 3 0Z"),
        parse_svg_path("M1.5 0A38.5 38.5 0 0 1 78.5 0"),
    )
    both = rotate_points(np.concatenate([outline.points, middle.points]), angle)
    outline, middle = (Sketch([points]) for points in np.split(both, [len(outline.points)]))
    actual = normalize_lines(outline)
    assert compute_ink_distance(actual, middle) < 0.003 and compute_ink_length(actual) == pytest.approx(
        compute_ink_length(middle), rel=0.08
    )
    leaf = parse_svg_path("M0 0Q40 -12 80 0Q40 12 0 0")
    assert normalize_lines(leaf) == leaf


@pytest.mark.parametrize("seed", range(10))
def test_erased_corner_is_detected_at_any_angle(seed):
    rng = np.random.default_rng(seed)
    first = np.exp(2j * np.pi * rng.random())
    arms = np.outer([first, first * np.exp(1j * rng.uniform(0.8, 2.2))], [0.1, 1])
    lines = corruptions.shuffle_strokes(Sketch(np.stack([arms.real, arms.imag], -1)), rng)[0]
    (gap,) = find_gaps(lines, measure_ends(lines), find_loose_ends(lines))
    np.testing.assert_allclose(gap.stroke[1], 0, atol=1e-9)


@pytest.mark.parametrize("name", ICONS)
def test_icon_is_drafted_and_gapless_and_a_jittered_copy_is_not_drafted(name, rng):
    icon = normalize_lines(parse_svg_path(ICONS[name]))
    assert is_drafted(icon) and not find_gaps(icon, measure_ends(icon), find_loose_ends(icon))
    assert not is_drafted(simulate_touch_input(icon, rng))


def test_smoothing_removes_jitter_and_keeps_corners(rng):
    jittered = simulate_touch_input(parse_svg_path("M0 30V0H100V100H0V60"), rng, 0.006)
    smoothed = smooth_strokes(jittered, 0.5)
    assert compute_ink_length(smoothed) == pytest.approx(370, rel=0.03) and compute_ink_length(jittered) > 400
    for corner in ((0, 0), (100, 0), (100, 100), (0, 100)):
        assert np.linalg.norm(smoothed.points - corner, axis=1).min() < 3.5


def test_smoothing_removes_per_point_noise(rng):
    angles = np.linspace(0, 6, 400)
    noisy = corruptions.jitter_points(Sketch([np.column_stack([np.cos(angles), np.sin(angles)])]), 0.01, rng)
    assert compute_ink_length(smooth_strokes(noisy, 0.5)) < 6.3 < 12 < compute_ink_length(noisy)


@pytest.mark.parametrize("seed", range(10))
def test_matched_sketches_share_pen_lifts_and_preserve_geometry(seed):
    rng = np.random.default_rng(seed)
    originals = [
        make_random_sketch(rng, int(rng.integers(2, 9))).fit_to_side(ENCODED_SIDE),
        parse_svg_path([*ICONS.values()][seed]).fit_to_side(ENCODED_SIDE),
    ]
    first, last = match_lines(*originals)
    assert np.array_equal(first.lifts, last.lifts)
    assert max(map(compute_ink_distance, (first, last), originals)) < 0.003
