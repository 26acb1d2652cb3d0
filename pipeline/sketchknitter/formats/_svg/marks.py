"""A painted shape: its geometry on the page, its paint, and the areas that its fill and its pen cover."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from sketchknitter.formats._svg.css import Color, Properties, parse_color, parse_length
from sketchknitter.formats._svg.gradients import Gradient
from sketchknitter.formats._svg.paths import Subpath
from sketchknitter.formats._svg.transforms import compute_scale, transform_points

MIN_VISIBLE_ALPHA = 0.02
MIN_OPAQUE_ALPHA = 0.9


@dataclass(frozen=True)
class Context:
    """The state that an element inherits from its ancestors.

    Attributes:
        matrix: (3, 3), from the element's units to the page's.
        viewport: the width and height that percentages refer to.
        opacity: the product of the ancestors' opacities.
        layers: a token for each ancestor that is composited with transparency. Paint covers only its own layer's ink.
        clip: the area that clipping paths and masks leave visible, or `None` for no limit.
        cell: the group of the sheet's sketch that the element belongs to.
        copied_by: the outermost `use` or `switch`, and its parent's matrix.
    """

    matrix: np.ndarray
    viewport: tuple[float, float]
    properties: Properties
    opacity: float = 1.0
    layers: tuple[object, ...] = ()
    clip: shapely.Geometry | None = None
    cell: Element | None = None
    copied_by: tuple[Element, np.ndarray] | None = None
    is_repeated: bool = False
    depth: int = 0


class Paint(NamedTuple):
    """A fill or a stroke. `colors` has one entry, or a gradient's stops, with alphas that exclude group opacity."""

    colors: list[Color]
    is_opaque: bool
    gradient: Gradient | None


@dataclass(frozen=True)
class Mark:
    """One shape as it is painted. `lines` has the (n, 2) points of each subpath, in page units."""

    element: Element
    subpaths: list[Subpath]
    lines: list[np.ndarray]
    context: Context
    parent_matrix: np.ndarray
    fill: Paint | None
    stroke: Paint | None

    @cached_property
    def pen_width(self) -> float:
        """The stroke width in page units."""
        properties = self.context.properties
        diagonal = math.hypot(*self.context.viewport) / math.sqrt(2)
        width = parse_length(properties["stroke-width"], diagonal, float(properties["font-size"]), 1)
        return width * compute_scale(self.context.matrix)

    @cached_property
    def fill_area(self) -> shapely.Geometry:
        """The area that the fill covers, before clipping."""
        return compute_enclosed_area(self.lines, self.context.properties["fill-rule"])

    def compute_box_corners(self) -> np.ndarray:
        """Return the (4, 2) corners, in page units, of the shape's bounding box along its own axes."""
        points = transform_points(np.concatenate(self.lines), np.linalg.inv(self.context.matrix))
        (left, top), (right, bottom) = points.min(0), points.max(0)
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return transform_points(corners, self.context.matrix)

    def compute_painted_area(self, paint: str) -> shapely.Geometry:
        """Return the area that `paint`, which is "fill" or "stroke", covers after clipping."""
        if paint == "fill":
            area = self.fill_area
        else:
            cap = {"round": "round", "square": "square"}.get(self.context.properties["stroke-linecap"], "flat")
            area = shapely.MultiLineString(self.lines).buffer(self.pen_width / 2, cap_style=cap)
        return area if self.context.clip is None else area & self.context.clip


def compute_enclosed_area(lines: list[np.ndarray], fill_rule: str) -> shapely.Geometry:
    """Return the area inside the implicitly closed `lines`, by the "evenodd" rule or else the nonzero rule."""
    rings = [np.concatenate([line, line[:1]]) for line in lines if len(line) > 2]
    if len(rings) == 1 and (polygon := shapely.Polygon(rings[0])).is_valid:
        return polygon
    if not rings:
        return shapely.Polygon()
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([shapely.LineString(ring) for ring in rings])]))
    (x0, y0), (x1, y1) = (np.concatenate([ring[part] for ring in rings]).T for part in (np.s_[:-1], np.s_[1:]))
    winding_numbers = np.zeros(len(faces), dtype=int)
    for index, (x, y) in enumerate(shapely.get_coordinates(shapely.point_on_surface(faces))):
        directions = (y0 <= y).astype(int) - (y1 <= y)  # of the edges that cross the point's row
        winding_numbers[index] = directions[directions * ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) > 0].sum()
    return shapely.union_all(faces[(winding_numbers % 2 if fill_rule == "evenodd" else winding_numbers) != 0])


def get_paint_value(properties: Properties, paint: str) -> str:
    """Return the CSS value of the property `paint`, with `currentcolor` resolved."""
    return properties["color"] if properties[paint] == "currentcolor" else properties[paint]


def resolve_paint(context: Context, paint: str, gradient: Gradient | None) -> Paint | None:
    """Return the "fill" or "stroke" of a shape, or `None` if it is invisible."""
    properties = context.properties
    value = get_paint_value(properties, paint)
    solid_color = parse_color(value)
    if solid_color is None or properties["visibility"] != "visible":
        return None
    opacity = parse_length(properties[f"{paint}-opacity"], 1, default=1)
    base_colors = gradient.colors if gradient else [solid_color]
    colors = [(red, green, blue, alpha * opacity) for red, green, blue, alpha in base_colors]
    alphas = [alpha for *_, alpha in colors]
    if max(alphas) * context.opacity <= MIN_VISIBLE_ALPHA:
        return None
    is_pattern = value.startswith("url") and not gradient
    is_dashed = paint == "stroke" and properties["stroke-dasharray"] != "none"
    return Paint(colors, min(alphas) > MIN_OPAQUE_ALPHA and not (is_pattern or is_dashed), gradient)
