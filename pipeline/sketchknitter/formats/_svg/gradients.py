"""Linear and radial gradients: their stops, and the area that a range of them paints."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from sketchknitter.formats._svg.css import INITIAL, Cascade, Color, parse_color, parse_length

GRADIENT_TAGS = {"linearGradient", "radialGradient"}
_DEFAULT_GEOMETRY = {"x2": "100%", "cx": "50%", "cy": "50%", "r": "50%"}
_MAX_OFFSET = 1e4  # in gradient lengths; it stands for infinity


class Gradient(NamedTuple):
    """A gradient with the attributes and stops that it inherits by `href`."""

    is_radial: bool
    attributes: dict[str, str]
    offsets: np.ndarray
    colors: list[Color]

    @property
    def uses_bounding_box(self) -> bool:
        return self.attributes.get("gradientUnits") != "userSpaceOnUse"

    def compute_color(self, point: complex) -> list[float]:
        """Return the RGBA colour at `point` in the unit bounding box, without `gradientTransform`."""
        x1, y1, x2, y2, cx, cy, radius = (
            parse_length(self.attributes.get(name, _DEFAULT_GEOMETRY.get(name)), 1)
            for name in ("x1", "y1", "x2", "y2", "cx", "cy", "r")
        )
        linear = (point - complex(x1, y1)) / (complex(x2 - x1, y2 - y1) or 1)
        offset = abs(point - complex(cx, cy)) / (radius or 1) if self.is_radial else linear.real
        return [float(np.interp(offset, self.offsets, channel)) for channel in zip(*self.colors, strict=True)]

    def compute_band(self, start: float, stop: float, viewport: tuple[float, float]) -> shapely.Geometry:
        """Return the area between two offsets, in the gradient's units. Offsets 0 and 1 extend outwards."""
        width, height = (1, 1) if self.uses_bounding_box else viewport

        def get_length(name: str, extent: float) -> float:
            return parse_length(self.attributes.get(name, _DEFAULT_GEOMETRY.get(name)), extent)

        stop = stop if stop < 1 else _MAX_OFFSET
        if self.is_radial:
            centre = shapely.Point(get_length("cx", width), get_length("cy", height))
            radius = get_length("r", np.hypot(width, height) / np.sqrt(2))
            return centre.buffer(stop * radius) - centre.buffer(start * radius)
        first, last = (complex(get_length(f"x{end}", width), get_length(f"y{end}", height)) for end in "12")
        start = start if start > 0 else -_MAX_OFFSET
        offsets = np.array([start, stop, stop, start]) + np.repeat([-1j, 1j], 2) * _MAX_OFFSET
        corners = first + (last - first) * offsets
        return shapely.Polygon(np.column_stack([corners.real, corners.imag]))


def parse_gradient(chain: Sequence[Element], cascade: Cascade) -> Gradient | None:
    """Return the gradient `chain[0]`, which refers to the next element and so on, or `None` if it has no stops."""
    stops = next((stops for element in chain if (stops := element.findall("stop"))), [])
    if not stops:
        return None
    colors: list[Color] = []
    for stop in stops:
        properties = cascade.compute_properties(stop, INITIAL)
        red, green, blue, alpha = parse_color(properties.get("stop-color", "black")) or (0, 0, 0, 1)
        colors.append((red, green, blue, alpha * parse_length(properties.get("stop-opacity"), 1, default=1)))
    attributes = {name: value for element in reversed(chain) for name, value in element.attrib.items()}
    offsets = np.maximum.accumulate([parse_length(stop.get("offset"), 1) for stop in stops])
    return Gradient(chain[0].tag == "radialGradient", attributes, offsets, colors)
