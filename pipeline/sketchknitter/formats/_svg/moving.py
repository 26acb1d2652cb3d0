"""Writing moved strokes back into their elements. What was a curve stays a curve."""

import warnings
from collections import defaultdict
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from sketchknitter.formats._svg.marks import Mark
from sketchknitter.formats._svg.occlusion import Stroke
from sketchknitter.formats._svg.paths import Segment, Subpath
from sketchknitter.formats._svg.scene import Scene
from sketchknitter.formats._svg.splicing import (
    Change,
    format_attributes,
    format_local_path,
    format_style,
    remove_attributes,
)
from sketchknitter.formats._svg.transforms import compute_scale, transform_points
from sketchknitter.formats._svg.xml import XmlFile
from sketchknitter.geometry import to_complex

_SHAPE_ATTRIBUTES = {"x", "y", "width", "height", "rx", "ry", "r", "cx", "cy"}
_FIT_TOLERANCE = 1e-3  # of a refitted curve, as a fraction of the drawing's side


def build_moves(file: XmlFile, scene: Scene, moved: list[tuple[Stroke, np.ndarray]], size: float) -> list[Change]:
    """Return the changes that give each stroke in `moved` its new points. `size` is the drawing's longest side."""
    by_element: dict[Element, dict[int, np.ndarray]] = defaultdict(dict)
    marks, skipped_count = {}, 0
    for stroke, points in moved:
        if stroke.subpath is None or stroke.mark.element in scene.repeated:
            skipped_count += 1
        else:
            by_element[stroke.mark.element][stroke.subpath] = points
            marks[stroke.mark.element] = stroke.mark
    if skipped_count:
        warnings.warn(f"{skipped_count} strokes are unchanged: they are cloned or partly hidden", stacklevel=1)
    return [change for key, lines in by_element.items() for change in _rewrite_shape(file, marks[key], lines, size)]


def _rewrite_shape(file: XmlFile, mark: Mark, lines: dict[int, np.ndarray], size: float) -> list[Change]:
    """Return the changes that set the subpaths in `lines`, by index. A rectangle or an ellipse becomes a path."""
    tag, matrix, span = mark.element.tag, mark.context.matrix, file.get_span(mark.element)
    local = transform_points(lines.get(0, np.zeros((1, 2))), np.linalg.inv(matrix))
    if tag == "line":
        geometry = dict(zip(("x1", "y1", "x2", "y2"), (f"{x:.7g}" for x in local[[0, -1]].ravel()), strict=True))
    elif tag in ("polyline", "polygon"):
        geometry = {"points": " ".join(f"{x:.7g},{y:.7g}" for x, y in local)}
    else:
        moved = {i: _format_subpath(mark, i, lines[i], size) for i in lines}
        geometry = {"d": " ".join(moved.get(i) or path.to_path_data() for i, path in enumerate(mark.subpaths))}

    name, dropped = span.tag[1], set(geometry)
    if tag in ("rect", "circle", "ellipse"):
        name, dropped = name.removesuffix(tag.encode()) + b"path", _SHAPE_ATTRIBUTES | {"style"}
        # The paint is set inline, because a CSS rule may select the old tag.
        paints = {key: mark.context.properties[key] for key in ("fill", "stroke", "stroke-width")}
        geometry["style"] = f"{mark.element.get('style', '')};{format_style(paints)}".lstrip(";")
    new_attributes = remove_attributes(span.tag[2], dropped) + format_attributes(geometry)
    start = b"<" + name + new_attributes + span.tag[3] + b">"
    changes = [(span.tag.start(), span.tag.end(), start)]
    if not span.tag[3]:
        changes.append((file.data.rindex(b"</", 0, span.stop), span.stop, b"</" + name + b">"))
    return changes


def _format_subpath(mark: Mark, index: int, points: np.ndarray, size: float) -> str:
    """Return the path data of the subpath at `index`, with its polyline moved to `points` in page units."""
    subpath, matrix, line = mark.subpaths[index], mark.context.matrix, mark.lines[index]
    if len(points) < len(line) or all(len(segment) == 1 for segment in subpath.segments):
        return format_local_path(points, matrix, size) + " Z" * subpath.closed
    old, new = (to_complex(transform_points(part, np.linalg.inv(matrix))) for part in (line, points))
    tolerance = _FIT_TOLERANCE * size / compute_scale(matrix)
    knots = [0]
    for segment in subpath.segments:  # the end of each is a point of the polyline
        is_end = (abs(old[step] - segment[-1]) < 1e-4 * tolerance for step in range(knots[-1] + 1, len(old)))
        knots.append(next((step for step, found in enumerate(is_end, knots[-1] + 1) if found), len(old) - 1))
    segments: list[Segment] = []
    for segment, (start, stop) in zip(subpath.segments, pairwise(knots), strict=True):
        segments += [(new[stop],)] if len(segment) == 1 else _fit_cubics(new[start : stop + 1], tolerance)
    digits = 1 - int(np.floor(np.log10(tolerance)))
    rounded = [tuple(np.round(segment, digits)) for segment in segments]
    return Subpath(np.round(new[0], digits), rounded, subpath.closed).to_path_data()


def _fit_cubics(points: np.ndarray, tolerance: float) -> list[Segment]:
    """Return cubic Béziers within `tolerance` of the complex `points`, which were at equal steps of a curve."""
    t = np.linspace(0, 1, len(points))
    basis = 3 * (t * (1 - t))[:, None] * np.column_stack([1 - t, t])
    start, chord = points[0], points[-1] - points[0]
    bulges = points - start - t * chord
    shifts = np.linalg.pinv(basis) @ bulges
    if abs(basis @ shifts - bulges).max() > tolerance:
        middle = len(points) // 2
        return _fit_cubics(points[: middle + 1], tolerance) + _fit_cubics(points[middle:], tolerance)
    return [(start + chord / 3 + shifts[0], start + 2 * chord / 3 + shifts[1], points[-1])]
