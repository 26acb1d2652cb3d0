"""SVG files. Ink is written as centreline paths, which both browsers and pen plotters support."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sketchknitter.formats._picture.layout import build_picture
from sketchknitter.formats._picture.markup import format_picture
from sketchknitter.formats._svg.xml import MAX_BYTES, MAX_ELEMENTS
from sketchknitter.formats.base import Format
from sketchknitter.formats.jsontext import read_limited_bytes
from sketchknitter.formats.style import PICTURE_OPTIONS, Style
from sketchknitter.sketch import Sketch


def read_svg(path: Path, category: str) -> Iterator[Sketch]:
    """Yield the sketch in the file, or each sketch if it is a grid that this package wrote."""
    from sketchknitter.formats._svg.document import SvgDocument  # its libraries are slow to import

    return SvgDocument(read_limited_bytes(path, MAX_BYTES), category).iter_sketches()


def encode_svg(sketches: Sequence[Sketch], style: Style) -> bytes:
    data = to_svg(sketches, style).encode()
    if len(data) > MAX_BYTES or data.count(b"<") > MAX_ELEMENTS:
        raise ValueError(f"{len(sketches):,} sketches exceed the SVG limit of {MAX_BYTES // 2**20} MB: write .ndjson")
    return data


def to_svg(sketches: Sequence[Sketch], style: Style = Style(), frame: Sketch | None = None) -> str:
    """Return an SVG of the picture that `build_picture` lays out."""
    return format_picture(build_picture(sketches, style, frame), style)


FORMATS = [Format(".svg", read_svg, encode_svg, (*PICTURE_OPTIONS, "page", "columns", "animate", "duration"))]
