"""Affine transforms and viewports. A matrix is (3, 3), and points are (n, 2)."""

import math
import re
from functools import lru_cache
from xml.etree.ElementTree import Element

import numpy as np
import shapely
import svgelements

from sketchknitter.formats._svg.css import NUMBER, parse_length


def compute_scale(matrix: np.ndarray) -> float:
    return math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))


def transform_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def build_matrix(x: float, y: float, scale_x: float = 1, scale_y: float = 1) -> np.ndarray:
    return np.array([[scale_x, 0, x], [0, scale_y, y], [0, 0, 1]], dtype=float)


@lru_cache(maxsize=256)
def parse_transform(transform: str) -> np.ndarray:
    """Return the matrix of `transform`, or the identity if it is invalid, as in a browser."""
    try:
        parsed = svgelements.Matrix(transform)
        parsed.render(ppi=96)
        return np.array([[parsed.a, parsed.c, parsed.e], [parsed.b, parsed.d, parsed.f], [0, 0, 1]], dtype=float)
    except (ValueError, TypeError, IndexError, ArithmeticError):
        return np.eye(3)


def transform_rectangle(x: float, y: float, width: float, height: float, matrix: np.ndarray) -> shapely.Polygon:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height) + (x, y)
    return shapely.Polygon(transform_points(corners, matrix))


def parse_view_box(element: Element) -> list[float] | None:
    box = [float(number) for number in re.findall(NUMBER, element.get("viewBox", ""))]
    return box if len(box) == 4 and min(box[2:]) > 0 else None


def fit_view_box(element: Element, box: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (x, y) offset and scale that map the view box `box` into a viewport of `size` at the origin."""
    scales, aspect_ratio = size / box[2:], element.get("preserveAspectRatio", "").lower()
    if "none" not in aspect_ratio:
        scales[:] = scales.max() if "slice" in aspect_ratio else scales.min()
    alignment = [0 if f"{axis}min" in aspect_ratio else 1 if f"{axis}max" in aspect_ratio else 0.5 for axis in "xy"]
    return alignment * (size - box[2:] * scales) - box[:2] * scales, scales


def compute_visible_bounds(root: Element) -> np.ndarray:
    """Return [[left, top], [right, bottom]] of what a browser shows. Without a size, an axis has no end."""
    size, box = np.array([parse_length(root.get(name), 0) for name in ("width", "height")]), parse_view_box(root)
    if box is None:
        return np.array([(0, 0), np.where(size > 0, size, np.inf)])
    size = size if size.min() > 0 else np.array(box[2:])
    offset, scales = fit_view_box(root, np.array(box), size)
    return ([(0, 0), size] - offset) / scales
