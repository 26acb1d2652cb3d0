"""The SVG markup of a picture, still or animated."""

from collections.abc import Iterator

import numpy as np
import shapely

from sketchknitter.formats._picture.fills import Fill
from sketchknitter.formats._picture.layout import Figure, Picture
from sketchknitter.formats._picture.lettering import Label
from sketchknitter.formats._picture.timing import compute_drawing_seconds, compute_stroke_weights
from sketchknitter.formats.style import Style
from sketchknitter.geometry import compute_bezier_points
from sketchknitter.utils.svg_markup import (
    BACKDROP_CLASS,
    FILL_CLASS,
    LABEL_CLASS,
    SCENE_ATTRIBUTE,
    Viewport,
    escape_text,
    format_group,
    wrap_in_layer,
)

_MAX_LABEL_PEN_WIDTH = 0.11  # a fraction of the capitals' height
_FILL_TIME = 0.15  # the last part of a figure's animation, in which its fill fades in
_ANIMATION = (
    "<style>@keyframes ink { from { stroke-dasharray: 0 2; visibility: hidden } to { stroke-dasharray: 1 2 } }"
    " @keyframes paint { from { opacity: 0 } }"
    " @media (prefers-reduced-motion) { path { animation: none !important } }</style>\n"
)


def format_picture(picture: Picture, style: Style) -> str:
    """Return an SVG document with a group for each figure. All ink is in one layer, since there is one pen."""
    viewport = picture.viewport
    pen_width = viewport.compute_stroke_width(picture.page, style.pen_width, picture.cell_size)
    is_animated = style.animate or style.duration is not None
    parts = [_ANIMATION] if is_animated else []
    for figure in picture.backdrop:
        parts.append(f'<g class="{BACKDROP_CLASS}">\n{"".join(_format_figure(figure, viewport, False, None))}</g>\n')
    seconds = style.duration or compute_drawing_seconds(picture)
    if picture.scene_size:  # its figures are drawn in turn, and those of a grid at once
        parts.append(f'<g {SCENE_ATTRIBUTE}="{picture.scene_size[0]:g} {picture.scene_size[1]:g}"/>\n')
        seconds /= len(picture.figures)
    for index, figure in enumerate(picture.figures):
        interval = (index * seconds if picture.scene_size else 0, seconds) if is_animated else None
        elements = list(_format_figure(figure, viewport, style.smooth, interval))
        if figure.caption:
            elements.append(_format_label(figure.caption, picture, style.pen_color, pen_width))
        parts.append(format_group(figure.sketch.category, elements, figure.from_template))
    if picture.title:
        parts.append(_format_label(picture.title, picture, style.pen_color, pen_width))

    body = "".join(parts)
    if len(picture.figures) > 1 or style.page or picture.title:
        body = wrap_in_layer(body)
    background = None if style.background_color == "transparent" else style.background_color
    return viewport.format_document(body, picture.page, style.pen_color, style.pen_width, picture.cell_size, background)


def _format_figure(
    figure: Figure, viewport: Viewport, smooth: bool, interval: tuple[float, float] | None
) -> Iterator[str]:
    """Yield the fill and then the strokes. `interval` is the (start, duration) of their animation, in seconds."""
    strokes = figure.sketch.strokes
    fill_timing, timings = _format_timings(figure, *interval) if interval else ("", [""] * len(strokes))
    if figure.fill:
        yield from (_format_fill(fill, viewport, fill_timing) for fill in (figure.fill, *figure.accents))
    for stroke, timing in zip(strokes, timings, strict=True):
        curved = smooth and len(stroke) > 2
        points = compute_bezier_points(stroke, figure.side) if curved else stroke
        yield viewport.format_path(points, curved, timing)


def _format_timings(figure: Figure, start: float, seconds: float) -> tuple[str, list[str]]:
    """Return the animation attributes of the fill and of each stroke. Strokes are drawn at a constant speed."""
    fill_seconds = _FILL_TIME * seconds if figure.fill else 0
    weights = compute_stroke_weights(figure)
    durations = weights / (weights.sum() or 1) * (seconds - fill_seconds)
    delays = start + durations.cumsum() - durations
    fill_delay = start + seconds - fill_seconds
    return f' style="animation: paint {fill_seconds:.3f}s linear {fill_delay:.3f}s backwards"', [
        f' pathLength="1" style="animation: ink {duration:.3f}s linear {delay:.3f}s backwards"'
        for delay, duration in zip(delays, durations, strict=True)
    ]


def _format_fill(fill: Fill, viewport: Viewport, attributes: str) -> str:
    rings = shapely.get_rings(shapely.get_parts(fill.area))
    data = " ".join(f"{viewport.format_data(shapely.get_coordinates(ring)[:-1])} Z" for ring in rings)
    return (
        f'<path class="{FILL_CLASS}" d="{data}" fill="{fill.color}" fill-rule="evenodd" stroke="none"{attributes}/>\n'
    )


def _format_label(label: Label, picture: Picture, color: str, pen_width: float) -> str:
    attributes = f'class="{LABEL_CLASS}" aria-label="{escape_text(" ".join(label.lines))}"'
    if not label.has_glyphs:
        return _format_text(label, attributes, color)
    if picture.page is None:  # a plotter has one pen width
        attributes += f' stroke-width="{min(pen_width, _MAX_LABEL_PEN_WIDTH * label.cap_height):.4g}"'
    data = " ".join(map(picture.viewport.format_data, label.build_strokes()))
    return f'<path {attributes} d="{data}"/>\n'


def _format_text(label: Label, attributes: str, color: str) -> str:
    """Return `label` as text in a system font. It is scaled by a transform, because renderers round font sizes."""
    scale = label.font_size / 100
    offsets: np.ndarray = (label.compute_baselines() - label.centre[1]) / scale
    lines = "".join(
        f'<text y="{y:.1f}">{escape_text(line)}</text>' for y, line in zip(offsets, label.lines, strict=True)
    )
    transform = f"translate({label.centre[0]:.10g} {label.centre[1]:.10g}) scale({scale:.6g})"
    appearance = f'fill="{color}" stroke="none" font-family="sans-serif" font-size="100" text-anchor="middle"'
    return f'<g {attributes} transform="{transform}" {appearance}>{lines}</g>\n'
