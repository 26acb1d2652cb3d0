"""Serialize sketches for endpoint responses."""

import math
from typing import Any

import shapely

from sketchknitter import Sketch
from sketchknitter.formats._picture.fills import compute_fill_area, select_fill_color
from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.formats.style import Style

Response = dict[str, Any]

_SIGNIFICANT_DIGITS = 6  # with fewer, /rewrite would treat a rounded stroke as moved
_RING_DIGITS = 4
_RING_TOLERANCE = 0.002  # as a fraction of the sketch's side


def to_json(sketch: Sketch, kept: int = 0) -> Response:
    """Return {category, strokes, kept, color, from_template}. Strokes from index `kept` on are rounded."""
    decimals = _count_decimals(sketch, _SIGNIFICANT_DIGITS)
    strokes = sketch.strokes
    strokes[kept:] = [stroke.round(decimals) for stroke in strokes[kept:]]
    return {
        "category": sketch.category,
        "strokes": [stroke.tolist() for stroke in strokes],
        "kept": kept,
        "color": sketch.color,
        "from_template": sketch.from_template,
    }


def to_filled_json(sketch: Sketch, smooth: bool = True) -> Response:
    """Return `to_json(sketch)` with the `fill` that an image of it has in colour: {color, rings}."""
    rings = _to_rings(compute_fill_area(sketch, smooth), sketch)
    return to_json(sketch) | {"fill": {"color": select_fill_color(sketch, Style(fill="auto")), "rings": rings}}


def to_scene_json(sketch: Sketch) -> Response:
    """Return `to_json(sketch)` with the `unclipped` thing, which has a `fill` and the rings of its `silhouette`."""
    assert sketch.scene
    unclipped = sketch.scene.unclipped
    silhouette = _to_rings(compute_silhouette(unclipped), unclipped)
    return to_json(sketch) | {"unclipped": to_filled_json(unclipped, smooth=False) | {"silhouette": silhouette}}


def _count_decimals(sketch: Sketch, significant_digits: int) -> int:
    return min(significant_digits - math.ceil(math.log10(sketch.compute_bounds()[1])), 20)


def _to_rings(area: shapely.Geometry, sketch: Sketch) -> list[list[list[float]]]:
    """Return the boundary of `area` as closed point lists, to be filled by the even-odd rule."""
    simplified = shapely.simplify(area, _RING_TOLERANCE * sketch.compute_bounds()[1])
    decimals = _count_decimals(sketch, _RING_DIGITS)
    rings = shapely.get_rings(shapely.get_parts(simplified))
    return [shapely.get_coordinates(ring).round(decimals).tolist() for ring in rings]
