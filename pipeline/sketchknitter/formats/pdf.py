"""PDF output: the SVG, converted to one vector page."""

from collections.abc import Sequence

from sketchknitter.formats.base import Format
from sketchknitter.formats.png import load_cairosvg
from sketchknitter.formats.style import PICTURE_OPTIONS, Style
from sketchknitter.formats.svg import encode_svg
from sketchknitter.sketch import Sketch


def to_pdf(sketches: Sequence[Sketch], style: Style) -> bytes:
    return load_cairosvg().svg2pdf(encode_svg(sketches, style))


FORMATS = [Format(".pdf", write=to_pdf, options=(*PICTURE_OPTIONS, "page", "columns"))]
