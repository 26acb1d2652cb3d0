"""Photos, scans and screenshots, whose lines are traced."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sketchknitter.errors import MissingExtraError
from sketchknitter.formats.base import Format
from sketchknitter.sketch import Sketch

if TYPE_CHECKING:
    from PIL import ImageFile


def open_image(path: Path) -> "ImageFile.ImageFile":
    """Open a PNG, JPEG, WebP or HEIC file by its content, without decoding it."""
    from PIL import Image

    formats = ["PNG", "JPEG", "WEBP"]
    with suppress(ImportError):  # without the photos extra, `read_photo` says what to install
        from pillow_heif import register_heif_opener

        register_heif_opener()
        formats.append("HEIF")
    return Image.open(path, formats=formats)


def read_photo(path: Path, category: str) -> Iterator[Sketch]:
    try:
        from sketchknitter.formats._photo.reader import trace_image  # its libraries are slow to import
    except ImportError as error:
        advice = 'run `pip install ".[photos]"` on Python 3.14'
        raise MissingExtraError(f"tracing an image requires {error.name}: {advice}") from None
    yield trace_image(path, category)


FORMATS = [Format(suffix, read_photo, is_bitmap=True) for suffix in (".heic", ".heif", ".jpeg", ".jpg", ".webp")]
