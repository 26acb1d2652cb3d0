"""SVG markup that is shared by `Sketch.to_svg` and the image formats."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape

import numpy as np

CELL_SIZE = 256  # the side, in pixels, of one sketch's grid cell
INK_SIZE = 220  # the longest side, in pixels, of the sketch in that cell
FILL_CLASS = "sketchknitter-fill"  # the reader skips the elements of these three classes, which are not a drawing's ink
LABEL_CLASS = "sketchknitter-label"
BACKDROP_CLASS = "sketchknitter-backdrop"
SCENE_ATTRIBUTE = "data-scene-size"  # of an empty group, by which a scene is told from a grid
_BACKGROUND_CLASS = "sketchknitter-background"
_PEN_WIDTH = 3.5  # pixels
_PLOTTER_PEN_WIDTH = 0.5  # millimetres
_PAGE_MARGIN = 0.05  # a fraction of the shorter side
_INKSCAPE_NAMESPACE = 'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"'
# vpype plots the outline of every visible shape. No renderer matches this medium, whereas vpype's parser, svgelements,
# ignores `@media` and applies each rule in it after the first.
_PLOTTER_STYLE = (
    "<style>@media plotter { svg { visibility: visible }"
    f" .{FILL_CLASS}, .{_BACKGROUND_CLASS} {{ visibility: hidden }} }}</style>\n"
)
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Viewport:
    """The region that an SVG image shows, as a grid of cells.

    Attributes:
        columns: the width, in cells.
        rows: the height, in cells.
        corner: the coordinates of the top left corner.
        scale: coordinate units per pixel.
    """

    columns: float = 1
    rows: float = 1
    corner: tuple[float, float] = (0.0, 0.0)
    scale: float = 1.0

    @classmethod
    def from_bounds(cls, centre: np.ndarray, side: float) -> "Viewport":
        """Return a one-cell viewport around a drawing with that `centre` and longest `side`, in its coordinates."""
        scale = side / INK_SIZE
        left, top = centre - CELL_SIZE * scale / 2
        return cls(corner=(left, top), scale=scale)

    @cached_property
    def _digits(self) -> int:
        """The number of decimals that gives a precision of about 0.01 pixels."""
        return max(0, 2 - round(math.log10(self.scale)))

    def format_data(self, points: np.ndarray, curved: bool = False) -> str:
        return format_path_data(points, self._digits, curved)

    def format_path(self, points: np.ndarray, curved: bool = False, attributes: str = "") -> str:
        return f'<path d="{self.format_data(points, curved)}"{attributes}/>\n'

    @property
    def _extent(self) -> np.ndarray:
        return np.array([self.columns, self.rows]) * CELL_SIZE * self.scale

    def _compute_mm_per_unit(self, page: np.ndarray) -> float:
        printable = page - 2 * _PAGE_MARGIN * page.min()
        return float((printable / self._extent).min())

    def compute_stroke_width(self, page: np.ndarray | None, pen_width: float | None, cell_size: float) -> float:
        """Return the pen's width in coordinate units, for the arguments of `format_document`."""
        default_width = _PEN_WIDTH * self.scale
        if page is None:
            return pen_width * CELL_SIZE / cell_size * self.scale if pen_width else default_width
        mm_per_unit = self._compute_mm_per_unit(page)
        return pen_width / mm_per_unit if pen_width else min(default_width, _PLOTTER_PEN_WIDTH / mm_per_unit)

    def format_document(
        self,
        body: str,
        page: np.ndarray | None = None,
        color: str = "black",
        pen_width: float | None = None,
        cell_size: float = CELL_SIZE,
        background: str | None = None,
    ) -> str:
        """Return an SVG document with `cell_size` pixels for each cell, centred on `page` if that is given.

        `page` is (width, height) in millimetres. `pen_width` is in millimetres with a page, and otherwise in pixels.
        """
        width, height = (max(1, round(cell_count * cell_size)) for cell_count in (self.columns, self.rows))
        size = f'width="{width}" height="{height}"'
        corner, extent = np.array(self.corner), self._extent
        if page is not None:
            size = f'width="{page[0]:g}mm" height="{page[1]:g}mm"'
            extent = page / self._compute_mm_per_unit(page)
            corner = corner - (extent - self._extent) / 2
        if background:
            body = self._format_background(corner, extent, CELL_SIZE / cell_size * self.scale, background) + body
        if background or f'class="{FILL_CLASS}"' in body:
            body = _PLOTTER_STYLE + body
        view_box = " ".join(f"{value:.{self._digits}f}" for value in (*corner, *extent))
        stroke_width = self.compute_stroke_width(page, pen_width, cell_size)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{view_box}" fill="none" stroke="{color}"'
            f' stroke-width="{stroke_width:.4g}" stroke-linecap="round" stroke-linejoin="round">\n'
            f"{body}</svg>\n"
        )

    def _format_background(self, corner: np.ndarray, extent: np.ndarray, bleed: float, color: str) -> str:
        """Return a layer that AxiDraw skips, because its label starts with %. `bleed` covers the size's rounding."""
        values = zip(("x", "y", "width", "height"), (*(corner - bleed), *(extent + 2 * bleed)), strict=True)
        box = " ".join(f'{name}="{value:.{self._digits}f}"' for name, value in values)
        rectangle = f'<rect class="{_BACKGROUND_CLASS}" {box} fill="{color}" stroke="none"/>'
        return f'<g {_INKSCAPE_NAMESPACE} inkscape:groupmode="layer" inkscape:label="%background">{rectangle}</g>\n'


def format_path_data(points: np.ndarray, digits: int, curved: bool = False) -> str:
    """Return path data for `points` (n, 2): a polyline or, if `curved`, cubic Béziers through every third point."""
    first, *rest = (f"{x:.{digits}f},{y:.{digits}f}" for x, y in points.tolist())
    if all(point == first for point in rest):  # a dot gets the minimum length: plotter tools drop zero-length lines
        x, y = map(float, first.split(","))
        return f"M{first} L{x + 10**-digits:.{digits}f},{y:.{digits}f}"
    return f"M{first} {'C' if curved else 'L'}{' '.join(rest)}"


def format_group(title: str | None, paths: Iterable[str], from_template: bool = False) -> str:
    """Return a `<g>` of one sketch's `paths`. The SVG reader separates the sketches of a grid by its class."""
    heading = f"<title>{escape_text(title)}</title>" if title else ""
    if from_template:
        heading += "<desc>Drawn from a template</desc>"
    return f'<g class="sketch">{heading}\n{"".join(paths)}</g>\n'


def wrap_in_layer(body: str) -> str:
    """Return `body` as layer 1. vpype and AxiDraw take the number in a top-level layer's label for the pen's."""
    return f'<g {_INKSCAPE_NAMESPACE} inkscape:groupmode="layer" inkscape:label="1" id="layer1">\n{body}</g>\n'


def escape_text(text: str) -> str:
    """Return `text` escaped for use as element content or an attribute value."""
    return escape(_INVALID_XML_CHARACTERS.sub(" ", text))
