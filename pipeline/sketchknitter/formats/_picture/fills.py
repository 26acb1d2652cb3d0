"""The coloured area under a drawing's lines."""

from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.formats._picture.colors import (
    DARK_BACKGROUND,
    has_contrast,
    mix_colors,
    soften_color,
    validate_color,
)
from sketchknitter.formats._picture.palette import get_category_color
from sketchknitter.formats._picture.topology import Topology, get_topology
from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.formats.style import Style
from sketchknitter.geometry import compute_bezier_points, simplify_to_tolerance, to_linestrings
from sketchknitter.sketch import Sketch

_HALO_RADIUS = 0.032  # a fraction of the side
_MIN_AREA = 0.012  # of a silhouette that needs no halo, as a fraction of the side squared
_DARKENING = 0.25  # of a soft colour under a white pen
_CURVE_TOLERANCE = 0.001  # a fraction of the side
_CURVE_WEIGHTS = np.array(
    [[(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3] for t in (0.25, 0.5, 0.75, 1)]
)


class Fill(NamedTuple):
    area: shapely.Geometry
    color: str


def select_fill_color(sketch: Sketch, style: Style) -> str | None:
    """Return the colour that `style.fill` names, or else the sketch's own, or else for "auto" its category's."""
    if style.fill not in (None, "auto"):
        return None if style.fill == "none" else style.fill
    validate_color("a sketch's color", sketch.color)
    if not (sketch.color or style.fill):
        return None
    return darken_for_pen(soften_color(sketch.color) if sketch.color else get_category_color(sketch.category), style)


def darken_for_pen(color: str, style: Style) -> str:
    """Return `color`, darkened if the pen is too light to show on it."""
    return color if has_contrast(style.pen_color, "white") else mix_colors(color, DARK_BACKGROUND, _DARKENING)


def compute_fill_area(sketch: Sketch, smooth: bool) -> shapely.Geometry:
    """Return the silhouette of `sketch`. A drawing that is mostly bare lines also gets a halo along them."""
    side = sketch.compute_bounds()[1]
    outline = flatten_curves(sketch, side) if smooth else sketch
    area = compute_silhouette(outline)
    if area.area >= _MIN_AREA * side**2 and get_topology(sketch.category) not in (Topology.WHEELS, Topology.FRONDS):
        return area
    return shapely.union_all([area, *shapely.buffer(to_linestrings(outline), _HALO_RADIUS * side, quad_segs=4)])


def flatten_curves(sketch: Sketch, side: float) -> Sketch:
    """Return polylines along the curves that `smooth` draws through `sketch`."""
    strokes = []
    for stroke in sketch.strokes:
        curve = compute_bezier_points(stroke, side) if len(stroke) > 2 else stroke
        if len(curve) > 2:
            controls = curve[np.arange(0, len(curve) - 1, 3)[:, None] + np.arange(4)]  # (segments, 4, 2)
            curve = np.concatenate([curve[:1], *(_CURVE_WEIGHTS @ controls)])
        strokes.append(curve)
    return simplify_to_tolerance(Sketch(strokes, sketch.category), _CURVE_TOLERANCE * side)
