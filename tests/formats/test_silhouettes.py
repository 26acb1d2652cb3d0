"""The area that a drawing covers."""

import numpy as np
import pytest
import shapely

from sketchknitter import Sketch
from sketchknitter.formats.silhouette import compute_silhouette


def make_arc(x=0, y=0, radius=1, degrees=360):
    angles = np.radians(np.linspace(0, degrees, 37))
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius + (x, y)


def compute_area(strokes, category=None):
    return compute_silhouette(Sketch(strokes, category)).area


@pytest.mark.parametrize("degrees", [300, 355, 360, 380])
def test_outline_with_gap_or_overlap_is_closed(degrees):
    assert compute_area([make_arc(degrees=degrees)], "apple") == pytest.approx(np.pi, rel=0.05)


@pytest.mark.parametrize("category", ["sun", "cat", None])
@pytest.mark.parametrize("inner_radius", [0.9, 1.2])
def test_rays_add_no_area(category, inner_radius):
    rays = [[point * inner_radius, point * 2] for point in make_arc()[:-1:3]]
    assert compute_area([make_arc(), *rays], category) == pytest.approx(np.pi, rel=0.02)


def test_legs_add_no_area():
    legs = [[(x, 4), (x, 7)] for x in (1, 3, 7, 9)]
    assert compute_area([[(0, 0), (10, 0), (10, 4), (0, 4), (0, 0)], *legs], "cow") == pytest.approx(40, rel=1e-3)


def test_stroke_that_passes_a_corner_closes_the_outline():
    walls = [(0, 0), (10, 0), (10, 8), (0, 8), (0, 0)]
    silhouette = compute_silhouette(Sketch([walls, [(-2, 1), (5, -7), (12, 1)]], "house"))
    assert silhouette.contains(shapely.Point(5, -3))


@pytest.mark.parametrize("category", ["mountain", None])
def test_mountain_is_closed_along_the_ground(category):
    assert compute_area([[(0, 10), (5, 0), (10, 10)]], category) == pytest.approx(50, rel=1e-3)


def test_trunk_is_closed_along_the_ground():
    trunk = [[(-0.3, 0.95), (-0.5, 2.5)], [(0.3, 0.95), (0.5, 2.4)]]
    assert compute_silhouette(Sketch([make_arc(), *trunk], "tree")).contains(shapely.Point(0, 2.3))


def test_see_through_categories_keep_their_openings():
    assert compute_area([make_arc(radius=3), make_arc(degrees=350)], "donut") == pytest.approx(8 * np.pi, rel=0.02)
    frame = [(0, 0), (1, -3), (4, -3), (5, 0), (0, 0)]
    assert compute_area([make_arc(), make_arc(x=5), frame], "bicycle") == pytest.approx(2 * np.pi, rel=0.02)
    rungs = [[(0, y), (2, y)] for y in (1, 2, 3)]
    assert compute_area([[(0, 0), (0, 4)], [(2, 0), (2, 4)], *rungs], "ladder") == 0
    arcs = [-make_arc(radius=radius, degrees=180) for radius in (3, 4)]
    assert compute_area(arcs, "rainbow") == pytest.approx(3.5 * np.pi, rel=0.02)


@pytest.mark.parametrize("category", [None, "cat", "sun", "tree", "mountain", "rainbow", "donut", "bicycle"])
def test_silhouette_is_valid_and_inside_the_convex_hull(rng, category):
    for _ in range(25):
        # Small integers give dots, repeated points and collinear segments.
        strokes = [rng.integers(0, 6, (rng.integers(1, 6), 2)) for _ in range(rng.integers(1, 6))]
        sketch = Sketch(strokes, category)
        silhouette = compute_silhouette(sketch)
        assert silhouette.is_valid and silhouette.geom_type in ("Polygon", "MultiPolygon")
        assert (silhouette - shapely.MultiPoint(sketch.points).convex_hull).area < 1e-3
