"""PNG files. Output is the SVG rendered by cairo, and input is traced like a photo."""

import io
from collections.abc import Sequence
from types import ModuleType

from PIL import Image

from sketchknitter.formats._picture.layout import build_picture
from sketchknitter.formats._picture.markup import format_picture
from sketchknitter.formats.base import Format
from sketchknitter.formats.photo import read_photo
from sketchknitter.formats.style import MAX_SIDE, PICTURE_OPTIONS, Style
from sketchknitter.sketch import Sketch
from sketchknitter.utils.svg_markup import CELL_SIZE


def load_cairosvg() -> ModuleType:
    """Return the cairosvg module, or raise `OSError` with installation instructions."""
    try:
        import cairosvg
    except OSError:
        raise OSError(
            "PNG, PDF and GIF output needs the cairo library: run `apt install libcairo2`, `brew install cairo` "
            "or `conda install cairo`. SVG output works without it."
        ) from None
    return cairosvg


def to_png(sketches: Sequence[Sketch], style: Style = Style(), cell: int = CELL_SIZE) -> bytes:
    """Return a PNG file with `cell` pixels for each sketch, unless `style.size` is set."""
    picture = build_picture(sketches, style)
    max_cell = MAX_SIDE // max(picture.viewport.columns, picture.viewport.rows)
    cell_size = max(1, min(picture.cell_size if style.size else cell, max_cell))
    return _render_svg(format_picture(picture, style), style, scale=cell_size / picture.cell_size)


def to_image(sketches: Sequence[Sketch], style: Style = Style(), cell: int = CELL_SIZE) -> Image.Image:
    """Return the output of `to_png` as an RGB PIL image."""
    return Image.open(io.BytesIO(to_png(sketches, style, cell))).convert("RGB")


def svg_to_image(svg: str, style: Style = Style()) -> Image.Image:
    return Image.open(io.BytesIO(_render_svg(svg, style)))


def _render_svg(svg: str, style: Style, scale: float = 1) -> bytes:
    background = None if style.background == "transparent" else "white"
    return load_cairosvg().svg2png(svg.encode(), scale=scale, background_color=background)


FORMATS = [Format(".png", read_photo, to_png, (*PICTURE_OPTIONS, "columns"), is_bitmap=True)]
