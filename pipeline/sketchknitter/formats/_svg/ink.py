"""The lines of a scene that a browser shows: stroked paths, and the outlines of filled shapes."""

from collections.abc import Sequence

import numpy as np
import shapely

from sketchknitter.formats._svg.css import Color, parse_color
from sketchknitter.formats._svg.marks import MIN_OPAQUE_ALPHA, Mark, Paint
from sketchknitter.formats._svg.occlusion import Cover, Stroke, clip_stroke, remove_covered_parts
from sketchknitter.formats._svg.scene import Scene

_WHITE = 1.0, 1.0, 1.0, 1.0
_BLACK = 0.0, 0.0, 0.0, 1.0
_COLOR_TOLERANCE = 0.04
_MAX_DOT_LENGTH = 0.2  # in pen widths


def find_visible_strokes(scene: Scene) -> list[Stroke]:
    """Return the visible strokes in paint order. If all are white and there is no background, assume a black one."""
    properties = scene.root_properties
    background = parse_color(properties.get("background-color") or properties.get("background") or "none")
    page_color = background if background and background[3] > MIN_OPAQUE_ALPHA else _WHITE
    strokes = _find_strokes(scene, page_color) or ([] if background else _find_strokes(scene, _BLACK))
    return _clip_to_page(strokes, scene.visible_bounds)


def _find_strokes(scene: Scene, page_color: Color) -> list[Stroke]:
    strokes: list[Stroke] = []
    covers: list[Cover] = []
    last_filled: Mark | None = None
    for mark in scene.marks:
        fill, pen = mark.fill, mark.stroke if mark.pen_width > 0 else None
        is_background = fill is not None and _is_background(mark, scene.page)
        if fill and is_background and fill.is_opaque and not mark.context.layers:
            page_color = fill.colors[0]
        shows_fill, shows_pen = not is_background and _has_contrast(fill, page_color), _has_contrast(pen, page_color)

        for name, paint, is_visible in (("fill", fill, shows_fill), ("stroke", pen, shows_pen)):
            if paint and paint.is_opaque and strokes:
                covers.append(Cover(mark, name, len(strokes), is_eraser=not is_visible))
        if shows_pen or shows_fill:
            strokes += _list_strokes(mark, "stroke" if shows_pen else "fill")
        elif (fill or pen) and not is_background and last_filled and _is_inside(mark, last_filled):
            strokes += _list_strokes(mark, "stroke" if pen else "fill")  # such as a white eye in a black cat
        if shows_fill:
            last_filled = mark
    return remove_covered_parts(strokes, covers)


def _has_contrast(paint: Paint | None, page_color: Color) -> bool:
    colors = paint.colors if paint else ()
    return any(abs(rgba[channel] - page_color[channel]) >= _COLOR_TOLERANCE for rgba in colors for channel in range(3))


def _is_background(mark: Mark, page: Sequence[float]) -> bool:
    if mark.element.tag != "rect" and sum(map(len, mark.lines)) > 6:
        return False
    points, (left, top, width, height) = np.concatenate(mark.lines), page
    if (np.ptp(points, axis=0) < (0.98 * width, 0.98 * height)).any():
        return False
    painted = mark.compute_painted_area("fill") & shapely.box(left, top, left + width, top + height)
    return bool(painted.area > 0.8 * width * height)


def _is_inside(mark: Mark, filled: Mark) -> bool:
    return bool(filled.fill_area.contains(shapely.MultiPoint(np.concatenate(mark.lines))))


def _list_strokes(mark: Mark, paint: str) -> list[Stroke]:
    """Return a stroke for each subpath of `mark`, cut to its clip area."""
    strokes = []
    for index, line in enumerate(mark.lines):
        if paint == "fill":
            if len(line) < 3:
                continue
            line = line if (line[0] == line[-1]).all() else np.concatenate([line, line[:1]])
        elif len(line) == 2 and np.hypot(*(line[1] - line[0])) < _MAX_DOT_LENGTH * mark.pen_width:
            line = line[:1]
        strokes.append(Stroke(line, mark, paint, index))
    if mark.context.clip is None:
        return strokes
    # A line along the clip's edge is half visible, as in an editor's inside or outside stroke.
    tolerance = 1e-3 * np.ptp(np.concatenate(mark.lines), axis=0).max() + 1e-9
    clip, padded_clip = mark.context.clip, mark.context.clip.buffer(tolerance)
    shapely.prepare(padded_clip)
    return [part for stroke in strokes for part in clip_stroke(stroke, clip, padded_clip)]


def _clip_to_page(strokes: list[Stroke], bounds: np.ndarray) -> list[Stroke]:
    """Return the parts of `strokes` whose pen reaches into `bounds`, which is [[left, top], [right, bottom]]."""
    if not strokes:
        return []
    points = np.concatenate([stroke.points for stroke in strokes])
    is_outside = ((points < bounds[0]) | (points > bounds[1])).any(1)
    starts = np.cumsum([0, *(len(stroke.points) for stroke in strokes[:-1])])
    visible = []
    for stroke, leaves_page in zip(strokes, np.logical_or.reduceat(is_outside, starts).tolist(), strict=True):
        if not leaves_page:
            visible.append(stroke)
            continue
        limit = np.abs(stroke.points).max() + 1
        page = shapely.box(*np.nan_to_num(bounds, posinf=limit).ravel())
        margin = stroke.mark.pen_width / 2 if stroke.paint == "stroke" else 1e-4 * page.length
        visible += clip_stroke(stroke, page, page.buffer(margin, join_style="mitre"))
    return visible
