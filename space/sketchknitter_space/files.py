"""Stateless endpoints that read and write base64 files. Function and parameter names define the HTTP API."""

import base64
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from PIL import Image
from pydantic import validate_call

from sketchknitter import Sketch
from sketchknitter.errors import EmbeddedBitmapError, MissingExtraError, NoDrawingError, SketchFileError
from sketchknitter.formats import ADVICE_BY_SUFFIX, READABLE_SUFFIXES, encode_sketches, find_format, iter_file_sketches
from sketchknitter.formats.document import Document
from sketchknitter.formats.photo import open_image
from sketchknitter.formats.png import to_png
from sketchknitter.formats.style import Style
from sketchknitter.scenes.occlusion import compose_scene
from sketchknitter.sketch import InferredCategory
from sketchknitter_space import validation as valid
from sketchknitter_space.serialization import Response, to_json
from sketchknitter_space.validation import LIMITS, validate_drawing_size

_PAGE_SIZE = 24  # sketches per /read response
_PNG_SIDE = 1024  # pixels
_PNG_SHEET_WIDTH = 2048
_GIF_SIDE = 512
_PREVIEW_SIDE = 1024
_SCENE_STYLES = {"svg": Style(), "png": Style(size=2048), "pdf": Style(page="a4"), "gif": Style(size=640, duration=6)}
_GIF_LOOP_EXTENSION = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"  # without it, a GIF plays once
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".heic", ".heif")
_UPLOAD_HINT = "Upload an SVG, an Excalidraw or Quick, Draw! file, or a photo of a drawing."


@validate_call
def read(name: valid.Text, data: valid.Base64, start: valid.Index = 0) -> Response:
    """Return the sketch at index `start` of a file, and under `sketches` a page of results that begins with it.

    `more` is true if another page follows. `document` is the suffix that /rewrite would produce, or None.
    """
    with _open_upload(name, data) as sketches:
        page = list(islice(sketches, start, start + _PAGE_SIZE))
        has_more = next(sketches, None) is not None
    if not page:
        raise ValueError("The file has no more drawings.")
    for sketch in page:
        validate_drawing_size(sketch.strokes)
        if isinstance(sketch.category, InferredCategory):  # inferred from the filename
            sketch.category = None
    document = _get_document(page[0])
    return {
        **to_json(page[0]),
        "sketches": [to_json(sketch) for sketch in page],
        "more": has_more,
        "document": document.suffix.removeprefix(".") if document else None,
    }


@validate_call
def write(
    strokes: valid.SavedStrokes,
    suffix: valid.SingleFormat = "svg",
    category: valid.Text | None = None,
    smooth: valid.Flag = False,
) -> Response:
    """Return {name, data}: a file of one drawing in black lines, in base64."""
    style = Style(smooth=smooth, size=_PNG_SIDE if suffix == "png" else None)
    return _encode_sketches([Sketch(strokes, category or None)], category or "sketch", suffix, style)


@validate_call
def write_all(
    sketches: valid.Drawings,
    suffix: valid.BatchFormat = "svg",
    back_again: valid.Flag = False,
    fill: valid.Flag = False,
    transparent: valid.Flag = False,
) -> Response:
    """Return {name, data}: a file of `sketches`, on a grid or as the frames of a GIF, in base64."""
    drawings = [drawing.to_sketch() for drawing in sketches]
    names = [drawing.category or "sketch" for drawing in drawings]
    style = Style(smooth=True, fill="auto" if fill else "none", background="transparent" if transparent else None)
    if suffix == "gif":
        for drawing in drawings:
            drawing.is_frame = True
        frames = drawings + drawings[-2:0:-1] if back_again else drawings
        title = f"{names[0]} to {names[-1]}"
        return _encode_sketches(frames, title, suffix, replace(style, size=_GIF_SIDE), repeats=back_again)

    columns, _ = style.compute_grid_shape(len(drawings))
    size = min(_PNG_SIDE, _PNG_SHEET_WIDTH // columns) if suffix == "png" else None
    is_mixed = len(set(names)) > 1
    title = names[0] if len(names) == 1 else "sketches" if is_mixed else f"{names[0]} sketches"
    return _encode_sketches(drawings, title, suffix, replace(style, captions=is_mixed, size=size))


@validate_call
def write_scene(
    sketches: valid.Drawings,
    page_size: valid.PageSize,
    suffix: valid.SceneFormat = "svg",
    fill: valid.Flag = True,
    title: valid.Text | None = None,
    backdrop: valid.Backdrop | None = None,
) -> Response:
    """Return {name, data}: a file of the `unclipped` sketches of /scene, without their hidden lines, in base64.

    A PDF is an A4 page, and a GIF draws the things in turn.
    """
    things, lines = ([drawing.to_sketch() for drawing in drawings] for drawings in (sketches, backdrop or []))
    validate_drawing_size([stroke for sketch in things + lines for stroke in sketch.strokes], LIMITS["saved_strokes"])
    scene = compose_scene(things, (page_size[0], page_size[1]), lines)
    style = replace(_SCENE_STYLES[suffix], fill="auto" if fill else "none", title=title or None)
    names = dict.fromkeys(sketch.category or "sketch" for sketch in scene)
    return _encode_sketches(scene, title or " ".join(names), suffix, style)


def render_preview(response: Response) -> str | None:
    """Return a base64 PNG of the sketches or scene in `response`, or None if the server lacks the cairo library."""
    sketches = response["sketches"]
    drawings, lines = (
        [valid.Drawing.model_construct(**item.get("unclipped", item)).to_sketch() for item in items]
        for items in (sketches, response.get("backdrop", []))
    )
    if "page_size" in response:
        drawings = compose_scene(drawings, tuple(response["page_size"]), lines)
        style = Style(fill="auto", size=_PREVIEW_SIDE)
    else:
        columns, _ = Style().compute_grid_shape(len(drawings))
        style = Style(smooth=not any(sketch["kept"] for sketch in sketches), size=_PREVIEW_SIDE // max(columns, 2))
    try:
        return base64.b64encode(to_png(drawings, style)).decode()
    except OSError:
        return None


@validate_call
def rewrite(name: valid.Text, data: valid.Base64, strokes: valid.SavedStrokes, index: valid.Index = 0) -> Response:
    """Return {name, data, note}: the SVG or Excalidraw file `data` with only its sketch at `index` replaced.

    `strokes` lists that sketch's strokes, possibly moved, then any new ones. `note` reports edits not applied.
    """
    with _open_upload(name, data) as reader:
        sketches = list(reader)
    document = _get_document(sketches[0])
    edited = Sketch(strokes)
    if not document or index >= len(sketches) or len(edited.strokes) < len(sketches[index].strokes):
        raise ValueError("That drawing cannot be put back into the file. Save it as a new picture.")
    sketches[index] = edited
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught_warnings:
        content = document.apply_edits(sketches, Style())
    note = " ".join(f"{warning.message}." for warning in caught_warnings)
    return _build_file_response(find_format(Path(name)).get_stem(Path(name)), document.suffix, content) | {"note": note}


def _encode_sketches(sketches: list[Sketch], title: str, suffix: str, style: Style, repeats: bool = True) -> Response:
    try:
        content = b"".join(encode_sketches(sketches, Path(f"drawing.{suffix}"), style))
    except OSError:
        raise ValueError("This server lacks the cairo library, so it can save only SVG files.") from None
    if not repeats:
        content = content.replace(_GIF_LOOP_EXTENSION, b"", 1)
    return _build_file_response(title, f".{suffix}", content)


def _build_file_response(title: str, suffix: str, content: bytes) -> Response:
    stem = re.sub(r"\W+", "-", title)[:60].strip("-") or "sketch"
    return {"name": f"{stem}{suffix}", "data": base64.b64encode(content).decode()}


def _get_document(sketch: Sketch) -> Document | None:
    document = sketch.source.document if sketch.source else None
    return document if isinstance(document, Document) else None


@contextmanager
def _open_upload(name: str, data: str) -> Iterator[Iterator[Sketch]]:
    """Yield an iterator over the sketches in the base64 file `data`. Only the suffix of `name` is used."""
    suffix = find_format(Path(name)).suffix
    if suffix == ".npz":  # it can decompress to 1,000 times its size
        raise ValueError(f"An .npz file is a data set. {_UPLOAD_HINT}")
    if suffix in ADVICE_BY_SUFFIX:
        raise ValueError(ADVICE_BY_SUFFIX[suffix])
    if suffix not in READABLE_SUFFIXES:
        raise ValueError(f"That kind of file cannot be opened. {_UPLOAD_HINT}")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"drawing{suffix}")
        path.write_bytes(base64.b64decode(data))
        _validate_pixel_count(path)
        try:
            with closing(iter_file_sketches(path)) as sketches:
                yield sketches
        except SketchFileError as error:
            raise ValueError(_describe_file_error(suffix, error)) from None


def _describe_file_error(suffix: str, error: SketchFileError) -> str:
    """Return a user-facing message, with a next step, to replace the parser's `error`."""
    if isinstance(error, MissingExtraError):
        return "This server cannot trace pictures. Upload an SVG, or draw on the canvas."
    if isinstance(error, NoDrawingError) and suffix in _IMAGE_SUFFIXES:
        return "No drawing was found in that picture. Photograph dark lines on plain paper, from close by."
    if isinstance(error, EmbeddedBitmapError):
        return "That SVG holds only a picture. Upload the picture itself, or a screenshot of it."
    if isinstance(error, NoDrawingError):
        return "That file has no lines in it. Choose another, or turn its text into paths first."
    if suffix in _IMAGE_SUFFIXES:
        return "That picture is damaged. Save it again as a PNG or JPEG, or upload a screenshot of it."
    if suffix == ".svg":
        return "That SVG is damaged or too complex. Export it again as plain SVG, or upload a screenshot of it."
    return f"That file is damaged, or holds no drawings. {_UPLOAD_HINT}"


def _validate_pixel_count(path: Path) -> None:
    """Raise ValueError if the image at `path` exceeds the pixel limit: a small file can exhaust memory."""
    try:
        with open_image(path) as image:
            is_too_large = image.width * image.height > LIMITS["pixels"]
    except Image.DecompressionBombError:
        is_too_large = True
    except OSError:  # not an image
        return
    if is_too_large:
        raise ValueError(f"A picture may have up to {LIMITS['pixels'] // 10**6} million pixels. Make it smaller.")
