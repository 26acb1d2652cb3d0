"""Conversion of Excalidraw elements to strokes."""

from typing import Any

import numpy as np

from sketchknitter.geometry import rotate_points, to_complex, to_pairs

_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 65)
OUTLINES = {  # as fractions of the width and the height
    "rectangle": np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]),
    "diamond": np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5), (0.5, 0)]),
    "ellipse": np.column_stack([1 + np.cos(_CIRCLE_ANGLES), 1 + np.sin(_CIRCLE_ANGLES)]) / 2,
}
LINE_TYPES = ("freedraw", "line", "arrow")
CURVE_PIECES = 16  # between two points of a curved line

# Each head's size, and its points for a size of 1, with the tip at 0 and the shaft along the positive reals.
_BARB, _WIDE_BARB = np.exp(1j * np.radians([20, 25]))
_ARROWHEADS = {
    "arrow": (25, np.array([_BARB, 0, _BARB.conjugate()])),
    "triangle": (15, np.array([0, _WIDE_BARB, _WIDE_BARB.conjugate(), 0])),
    "diamond": (12, np.array([0, _WIDE_BARB, 2 * _WIDE_BARB.real, _WIDE_BARB.conjugate(), 0])),
    "bar": (15, np.array([1j, -1j])),
    "circle": (15, np.exp(1j * _CIRCLE_ANGLES[::4]) / 2),
    "dot": (15, np.exp(1j * _CIRCLE_ANGLES[::4]) / 2),
}


def is_curved(element: dict[str, Any]) -> bool:
    is_round = element.get("roundness") or element.get("strokeSharpness") == "round"
    is_spline = element["type"] != "freedraw" and not element.get("elbowed")
    return is_spline and bool(is_round) and len(element["points"]) > 2


def to_strokes(element: dict[str, Any]) -> list[np.ndarray]:
    """Return the strokes, each (n, 2), of `element`: its line, and then any arrowheads."""
    if element["type"] in OUTLINES:
        points = OUTLINES[element["type"]] * (element["width"], element["height"])
    else:
        points = np.array([(x, y) for x, y, *_ in element["points"]], float)  # some have a pressure too
        if is_curved(element):
            points = _sample_catmull_rom(points)
    if angle := element.get("angle"):
        points = rotate_points(points, angle)
    points = points + np.array([element["x"], element["y"]], float)
    if not np.isfinite(points).all():
        raise ValueError("coordinates must be finite")
    if len(points) <= 2 and (points[0] == points[-1]).all():
        return [points[:1]]
    if element["type"] != "arrow":
        return [points]
    heads = (element.get("startArrowhead"), points), (element.get("endArrowhead", "arrow"), points[::-1])
    segment_span = CURVE_PIECES if is_curved(element) else 1
    return [points, *(_build_arrowhead(name, to_complex(shaft), segment_span) for name, shaft in heads if name)]


def _sample_catmull_rom(points: np.ndarray) -> np.ndarray:
    padded = np.concatenate([points[:1], points, points[-1:]])
    before, start, end, after = (padded[shift : shift + len(points) - 1, None] for shift in range(4))
    first, second = start + (end - before) / 6, end - (after - start) / 6
    t = np.linspace(0, 1, CURVE_PIECES, endpoint=False)[:, None]
    curves = (1 - t) ** 3 * start + 3 * t * (1 - t) * ((1 - t) * first + t * second) + t**3 * end
    return np.concatenate([curves.reshape(-1, 2), points[-1:]])


def _build_arrowhead(name: str, shaft: np.ndarray, segment_span: int) -> np.ndarray:
    """Return the points (n, 2) of the arrowhead at `shaft[0]`, at most half as long as the segment at that end."""
    size, shape = _ARROWHEADS.get(name.removesuffix("_outline"), _ARROWHEADS["arrow"])
    direction = np.exp(1j * np.angle(shaft[(segment_span + 2) // 3] - shaft[0]))
    return to_pairs(shaft[0] + shape * direction * min(size, abs(shaft[segment_span] - shaft[0]) / 2))
