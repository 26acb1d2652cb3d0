"""Removing the parts of strokes that are clipped, or that later opaque paint covers."""

from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.formats._svg.marks import Mark

MAX_OVERLAPS = 500_000  # pairs of a stroke and a later shape that may cover it
_MIN_COVER_WIDTH = 3  # in widths of the line below. Narrower paint is ink that crosses or retraces that line
_MIN_OUTLINE_ELONGATION = 5  # length over width, from which a filled shape is the outline of a pen's line
_EDGE_TOLERANCE = 0.02  # in pen widths. A line along a cover's edge is still half visible


class Stroke(NamedTuple):
    """A visible line of a mark. `paint` is "stroke" or "fill", and `subpath` is its index, or `None` for a part."""

    points: np.ndarray
    mark: Mark
    paint: str
    subpath: int | None


class Cover(NamedTuple):
    """Opaque paint over the first `stroke_count` strokes. An eraser has the page's colour."""

    mark: Mark
    paint: str
    stroke_count: int
    is_eraser: bool


def clip_stroke(stroke: Stroke, area: shapely.Geometry, padded_area: shapely.Geometry) -> list[Stroke]:
    """Return the whole `stroke` if it stays inside `padded_area`, and otherwise its parts inside `area`."""
    line = _to_geometry(stroke.points)
    return [stroke] if padded_area.covers(line) else _split_stroke(stroke, line & area)


def remove_covered_parts(strokes: list[Stroke], covers: list[Cover]) -> list[Stroke]:
    """Return the parts of `strokes` that no later cover hides."""
    if not covers:
        return strokes
    line_widths = [_compute_line_width(stroke.mark, stroke.paint) for stroke in strokes]
    min_width = _MIN_COVER_WIDTH * min(line_widths)
    widths = [np.inf if cover.is_eraser else _compute_line_width(cover.mark, cover.paint) or np.inf for cover in covers]
    covers = [cover for cover, width in zip(covers, widths, strict=True) if width > min_width]
    cover_widths = np.array([width for width in widths if width > min_width])
    if not covers:
        return strokes
    stroke_counts = np.array([cover.stroke_count for cover in covers])
    tree = shapely.STRtree([_compute_envelope(cover) for cover in covers])
    areas: dict[int, shapely.Geometry] = {}

    visible, overlap_count = [], 0
    for index, (stroke, width) in enumerate(zip(strokes, line_widths, strict=True)):
        line = remainder = _to_geometry(stroke.points)
        nearby = tree.query(line)
        nearby = nearby[(stroke_counts[nearby] > index) & (cover_widths[nearby] > _MIN_COVER_WIDTH * width)]
        for cover_index in np.sort(nearby)[::-1].tolist():
            if (overlap_count := overlap_count + 1) > MAX_OVERLAPS:
                raise ValueError(f"its shapes overlap more than the limit of {MAX_OVERLAPS:,} times")
            mark, paint, _, is_eraser = covers[cover_index]
            if stroke.mark.context.layers[: len(mark.context.layers)] != mark.context.layers:
                continue
            if cover_index not in areas:
                areas[cover_index] = mark.compute_painted_area(paint)
                shapely.prepare(areas[cover_index])
            area = areas[cover_index]
            if not area.intersects(remainder) or (not is_eraser and _is_dot(area, width)):
                continue
            interior = area.buffer(-_EDGE_TOLERANCE * (width or 1e-3 * line.length))
            if interior.intersects(remainder) and (remainder := remainder - interior).is_empty:
                break
        visible += [stroke] if remainder is line else _split_stroke(stroke, remainder)
    return visible


def _compute_line_width(mark: Mark, paint: str) -> float:
    """Return the pen's width, or the mean width of a filled shape that outlines a line, or 0 for a solid shape."""
    if paint == "stroke":
        return mark.pen_width
    rings = [line[:, 0] + 1j * line[:, 1] for line in mark.lines]
    area = abs(sum((ring.conj() * np.roll(ring, -1)).imag.sum() for ring in rings)) / 2
    line_length = sum(np.abs(ring - np.roll(ring, -1)).sum() for ring in rings) / 2
    return float(area / line_length) if line_length**2 > (_MIN_OUTLINE_ELONGATION + 2) * area else 0.0


def _is_dot(area: shapely.Geometry, line_width: float) -> bool:
    """Return whether `area` is no larger than a blot on a line of `line_width`."""
    return bool(area.area < (_MIN_COVER_WIDTH * line_width) ** 2)


def _compute_envelope(cover: Cover) -> shapely.Polygon:
    points, margin = np.concatenate(cover.mark.lines), cover.mark.pen_width * (cover.paint == "stroke")
    return shapely.box(*(points.min(0) - margin), *(points.max(0) + margin))


def _to_geometry(points: np.ndarray) -> shapely.Geometry:
    return shapely.LineString(points) if np.ptp(points, axis=0).any() else shapely.Point(points[0])


def _split_stroke(stroke: Stroke, remainder: shapely.Geometry) -> list[Stroke]:
    """Return a stroke for each line of `remainder`, after rejoining shapely's cuts at self-intersections."""
    lines: list[np.ndarray] = []
    for part in shapely.get_parts(remainder):
        points = shapely.get_coordinates(part)
        if lines and len(points) and (lines[-1][-1] == points[0]).all():
            lines[-1] = np.concatenate([lines[-1], points[1:]])
        elif len(points) >= min(2, len(stroke.points)):
            lines.append(points)
    if len(lines) > 1 and (lines[-1][-1] == lines[0][0]).all():  # a closed line, whose start is visible
        lines[0] = np.concatenate([lines.pop(), lines[0][1:]])
    return [stroke._replace(points=points, subpath=None) for points in lines]
