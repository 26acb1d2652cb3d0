"""The pieces of markup that an edit splices into a document's bytes."""

import math
import re
from collections.abc import Container
from html import escape

import numpy as np

from sketchknitter.formats._svg.transforms import compute_scale, transform_points
from sketchknitter.geometry import compute_bezier_points
from sketchknitter.utils.svg_markup import format_path_data

ATTRIBUTE = re.compile(rb"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")

type Change = tuple[int, int, bytes]  # the start and stop of the replaced bytes, and their replacement


def format_local_path(points: np.ndarray, matrix: np.ndarray, size: float, smooth: bool = False) -> str:
    digits = max(0, 5 - math.ceil(math.log10(size / compute_scale(matrix))))
    curved = smooth and len(points) > 2
    points = compute_bezier_points(points, size) if curved else points
    return format_path_data(transform_points(points, np.linalg.inv(matrix)), digits, curved)


def remove_attributes(attributes: bytes, names: Container[str]) -> bytes:
    return ATTRIBUTE.sub(lambda match: b"" if match[1].decode("latin-1") in names else match[0], attributes)


def format_style(properties: dict[str, str]) -> str:
    return ";".join(f"{name}:{value}" for name, value in properties.items())


def format_attributes(values: dict[str, str]) -> bytes:
    return "".join(f' {name}="{escape(text)}"' for name, text in values.items()).encode("ascii", "xmlcharrefreplace")
