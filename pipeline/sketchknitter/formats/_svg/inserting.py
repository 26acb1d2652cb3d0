"""Writing new strokes into a document, each in a pen like its neighbour's."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from sketchknitter.formats._svg.css import NUMBER
from sketchknitter.formats._svg.marks import get_paint_value
from sketchknitter.formats._svg.occlusion import Stroke
from sketchknitter.formats._svg.splicing import ATTRIBUTE, Change, format_attributes, format_local_path, format_style
from sketchknitter.formats._svg.transforms import compute_scale, transform_points
from sketchknitter.formats._svg.xml import XmlFile
from sketchknitter.formats.style import Style
from sketchknitter.geometry import compute_stroke_length, resample_strokes, to_linestrings
from sketchknitter.sketch import Sketch

_PEN_PROPERTIES = ("stroke-opacity", "stroke-linecap", "stroke-linejoin", "opacity", "vector-effect")
_SAMPLE_COUNT = 9  # of a new stroke, of which all but one must be visible


class NewStroke(NamedTuple):
    """`points` in page units, the stroke whose pen they take, and the longest side of their drawing."""

    points: np.ndarray
    neighbour: Stroke
    size: float


def build_insertion(file: XmlFile, stroke: NewStroke, style: Style, on_top: bool = False) -> Change:
    """Return the change that inserts a path after its neighbour's element, or else `on_top` of the whole document."""
    mark = stroke.neighbour.mark
    anchor, matrix = mark.context.copied_by or (mark.element, mark.parent_matrix)
    if on_top:
        anchor, matrix = file.root, np.eye(3)
    span = file.get_span(anchor)
    offset = file.data.rindex(b"</", 0, span.stop) if on_top else span.stop
    path_data = format_local_path(stroke.points, matrix, stroke.size, style.smooth)
    attributes = format_attributes({"d": path_data, "style": format_style(_copy_pen(stroke, matrix, style))})
    return offset, offset, _format_tag(file, anchor) + attributes + b"/>"


def find_hidden_strokes(strokes: Sequence[NewStroke], visible: Sequence[Sketch]) -> np.ndarray:
    """Return a mask of the `strokes` that are missing from the `visible` ink, since something clips or covers them."""
    added = Sketch(stroke.points for stroke in strokes)
    samples = shapely.points(resample_strokes(added, np.full(len(strokes), _SAMPLE_COUNT)))
    tolerances = np.repeat([0.02 * stroke.size for stroke in strokes], _SAMPLE_COUNT)  # enough for a smoothed stroke
    ink = shapely.STRtree(np.concatenate([to_linestrings(sketch) for sketch in visible]))
    is_visible = np.isin(np.arange(len(samples)), ink.query(samples, "dwithin", tolerances)[0])
    return is_visible.reshape(-1, _SAMPLE_COUNT).sum(1) < _SAMPLE_COUNT - 1


def _format_tag(file: XmlFile, anchor: Element) -> bytes:
    """Return the start of a path's tag in the namespace of `anchor`, which may itself declare that namespace."""
    tag = file.get_span(anchor).tag
    prefix = tag[1].removesuffix(anchor.tag.encode())
    declaration = b"xmlns:" + prefix[:-1] if prefix else b"xmlns"
    return b"<" + prefix + b"path" + b"".join(item[0] for item in ATTRIBUTE.finditer(tag[2]) if item[1] == declaration)


def _copy_pen(stroke: NewStroke, matrix: np.ndarray, style: Style) -> dict[str, str]:
    """Return the CSS properties of the neighbour's pen, for an element with the transform `matrix`."""
    points, neighbour, size = stroke
    mark, properties = neighbour.mark, neighbour.mark.context.properties
    width = mark.pen_width if neighbour.paint == "stroke" else _estimate_pen_width(neighbour, size)
    pen = {"fill": "none", "stroke": style.color or _select_color(neighbour, points.mean(0))}
    pen["stroke-width"] = f"{style.pen_width or width / compute_scale(matrix):.6g}"
    pen |= {name: properties[name] for name in _PEN_PROPERTIES if name in properties}
    if neighbour.paint == "fill" or len(points) == 1:
        pen["stroke-linecap"] = pen["stroke-linejoin"] = "round"
    elif properties["stroke-dasharray"] != "none" and "pathLength" not in mark.element.attrib:
        factor = compute_scale(mark.context.matrix) / compute_scale(matrix)
        dashes = properties["stroke-dasharray"]
        pen["stroke-dasharray"] = re.sub(NUMBER, lambda number: f"{float(number[0]) * factor:.6g}", dashes)
    return pen


def _select_color(neighbour: Stroke, point: np.ndarray) -> str:
    """Return the paint of `neighbour` for ink at `point`.

    A gradient over the bounding box is replaced by its colour there, since it paints no level or upright line.
    """
    mark = neighbour.mark
    paint = mark.stroke if neighbour.paint == "stroke" else mark.fill
    if not (paint and paint.gradient and paint.gradient.uses_bounding_box):
        return get_paint_value(mark.context.properties, neighbour.paint)
    local = transform_points(np.concatenate([[point], *mark.lines]), np.linalg.inv(mark.context.matrix))
    low, extent = local[1:].min(0), np.ptp(local[1:], axis=0)
    red, green, blue, _ = paint.gradient.compute_color(complex(*(local[0] - low) / np.where(extent, extent, 1)))
    return "#" + bytes(round(255 * channel) for channel in (red, green, blue)).hex()


def _estimate_pen_width(stroke: Stroke, size: float) -> float:
    """Return the width of the line that a filled shape outlines, or a default width for a solid shape."""
    perimeter = sum(map(compute_stroke_length, stroke.mark.lines))
    return min(2 * stroke.mark.fill_area.area / (perimeter or 1), size / 25) or size / 100
