"""Reading and writing sketch files. The suffix selects the format.

A new format is one new module in this package, with a list `FORMATS` of `base.Format`. `pdf.py` is a short example.
"""

import importlib
import os
import pkgutil
from collections.abc import Generator, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from sketchknitter.errors import NoDrawingError, SketchFileError
from sketchknitter.formats._directories import infer_categories, infer_category, walk_visible_files
from sketchknitter.formats._file_names import expand_name_pattern, is_name_pattern
from sketchknitter.formats.base import Format
from sketchknitter.formats.document import find_edited_document
from sketchknitter.formats.style import Style
from sketchknitter.sketch import InferredCategory, Sketch, validate_coordinates
from sketchknitter.utils.atomic import stage_file


def _discover_formats() -> list[Format]:
    """Return the `FORMATS` of every public module in this package, sorted by suffix."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    formats = [file_format for module in modules for file_format in getattr(module, "FORMATS", ())]
    return sorted(formats, key=lambda file_format: file_format.suffix)


_FORMATS = {file_format.suffix: file_format for file_format in _discover_formats()}
READABLE_SUFFIXES = [suffix for suffix, file_format in _FORMATS.items() if file_format.read]
WRITABLE_SUFFIXES = [suffix for suffix, file_format in _FORMATS.items() if file_format.write]
MAX_FILES = 100_000  # from one output name
_PROGRAM_BY_SUFFIX = {
    ".xopp": "Xournal++",
    ".xoj": "Xournal",
    ".tldr": "tldraw",
    ".rnote": "Rnote",
    ".inkml": "its program",
}
ADVICE_BY_SUFFIX = {
    **dict.fromkeys(
        (".gif", ".bmp", ".tif", ".tiff", ".avif", ".npy"),
        "only PNG, JPEG, WebP and HEIC images can be traced, so save it as one of those",
    ),
    **{
        suffix: f"{suffix} files cannot be read: export the drawing as SVG from {program}"
        for suffix, program in _PROGRAM_BY_SUFFIX.items()
    },
    ".md": "an Obsidian drawing is read only if its name ends in .excalidraw.md",
}


def read_sketches(path: str | os.PathLike[str], *, split: str = "train") -> list[Sketch]:
    """Return every sketch in a file, or in the sketch files under a directory, in name order.

    `split` is the part of a sketch-rnn `.npz` to read: "train", "valid" or "test".
    """
    return list(iter_sketches(Path(path), split))


def iter_sketches(path: Path, split: str = "train") -> Iterator[Sketch]:
    """Yield the sketches of a file or a directory lazily."""
    for file, category in find_sketch_files(path).items():
        for sketch in iter_file_sketches(file, category, split):
            if sketch.category is None and file != path:
                sketch.category = InferredCategory(category)
            yield sketch


def find_sketch_files(path: Path) -> dict[Path, str]:
    """Return {file: category inferred from its path} for the file `path`, or for the readable files under it."""
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or directory")
    if not path.is_dir():
        return {path: infer_category(path, path.parent, find_format(path))}
    categories = infer_categories(path, find_format)
    if not categories:
        raise ValueError(f"{path}: the directory contains no {', '.join(READABLE_SUFFIXES)} files")
    return categories


def find_input_files(files: Iterable[Path], path: Path) -> list[Path]:
    """Return those of `files` that are `path` itself, or a readable file under it, previews included."""
    existing = [file for file in files if file.exists()]
    if not existing or not path.exists():
        return []
    inputs = [path]
    if path.is_dir():
        inputs = [file for file in chain.from_iterable(walk_visible_files(path)) if find_format(file).read]
    input_ids = set(map(_get_file_id, inputs))
    return [file for file in existing if _get_file_id(file) in input_ids]


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def find_format(path: Path) -> Format:
    """Return the format of the last two suffixes or the last one. An unknown format has no `read` or `write`."""
    suffix = path.suffix.lower()
    return _FORMATS.get(Path(path.stem).suffix.lower() + suffix) or _FORMATS.get(suffix) or Format(suffix)


def iter_file_sketches(path: Path, category: str | None = None, split: str = "train") -> Generator[Sketch, None, None]:
    """Yield the sketches of one file lazily. Raise `SketchFileError`, with `path`, if the file is invalid."""
    file_format = find_format(path)
    if file_format.read is None:
        cause = ADVICE_BY_SUFFIX.get(file_format.suffix, f"only {', '.join(READABLE_SUFFIXES)} files can be read")
        raise SketchFileError(cause, path)
    category = InferredCategory(category or file_format.get_stem(path))
    is_empty = True
    try:
        split_arguments = [split] if file_format.has_splits else []
        for sketch in file_format.read(path, category, *split_arguments):
            is_empty = False
            if sketch.category and (name := sketch.category.strip()) != sketch.category:
                sketch.category = type(sketch.category)(name) or None
            yield sketch
    except UnicodeDecodeError:
        raise SketchFileError("the file is not UTF-8 text", path) from None
    except SketchFileError as error:
        raise type(error)(error.reason, path) from None
    except ValueError as error:
        raise SketchFileError(str(error), path) from None
    if is_empty:
        raise NoDrawingError("the file holds no drawings", path)


def supports_smoothing(path: Path) -> bool:
    """Return whether the format of `path` can draw curves. The other formats store exact points."""
    return "smooth" in find_format(path).options


def find_output_format(path: Path, style: Style) -> Format:
    """Return the format of `path`, after validating that it is writable and supports the options in `style`."""
    file_format = find_format(path)
    if file_format.write is None:
        raise ValueError(f"{path}: the file name must end in one of {', '.join(WRITABLE_SUFFIXES)}")
    if path.is_dir():
        raise IsADirectoryError(f"{path}: the output path is a directory")
    for option, value in vars(style).items():
        if value and option not in file_format.options:
            raise ValueError(f"{path}: {file_format.suffix} files have no option {option!r}")
    return file_format


def encode_sketches(sketches: Iterable[Sketch], path: Path, style: Style = Style()) -> Iterable[bytes]:
    """Return the contents of a file named `path`, as chunks of bytes."""
    file_format = find_output_format(path, style)
    write = file_format.write
    assert write is not None
    if file_format.streams:
        return (write([sketch], style) for sketch in sketches)
    sketches = list(sketches)
    document = find_edited_document(sketches, path, style)
    return [document.apply_edits(sketches, style) if document else write(sketches, style)]


def write_sketches(
    sketches: Sketch | Iterable[Sketch],
    path: str | os.PathLike[str],
    *,
    page: str | None = None,
    columns: int | None = None,
    captions: bool = False,
    smooth: bool = False,
    animate: bool = False,
    color: str | None = None,
    pen_width: float | None = None,
    size: int | None = None,
    holdout: float | None = None,
    fill: str | None = None,
    background: str | None = None,
    title: str | None = None,
    duration: float | None = None,
) -> None:
    """Write `sketches` atomically. Image formats lay several out on a grid or as their scene, and a GIF draws them.

    The edit of an SVG or Excalidraw file, written in the same format, is the whole document with the edit applied.

    Args:
        sketches: one or several. A `.ndjson` file is written as a stream.
        path: its suffix selects the format. With `{category}` or `{index}` in it, each sketch gets its own file.
        page: a paper size for a plotter or printer: "a4", "letter" and so on, or millimetres as in "297x210".
        columns: the grid's column count. By default the grid has the page's aspect ratio.
        captions: write each sketch's category under it.
        smooth: draw curves through the points, and keep the corners.
        animate: make an SVG draw itself.
        color: the stroke colour, as a name or in hexadecimal.
        pen_width: in pixels or, with a page, in millimetres.
        size: the side of each sketch's image, or the longest side of a scene, in pixels.
        holdout: how many sketches, or what fraction of them, an `.npz` has in each of "valid" and "test".
        fill: a colour, "none", or "auto" for each category's own. By default, and with "auto", `Sketch.color` fills.
        background: a colour, or "transparent". By default a white pen gets a dark one.
        title: text above the picture, in a single-stroke font.
        duration: the seconds that one loop of a GIF takes, or in which an SVG draws itself.
    """
    style = Style(
        page, columns, captions, smooth, animate, color, pen_width, size, holdout, fill, background, title, duration
    )
    files = assign_files([sketches] if isinstance(sketches, Sketch) else sketches, Path(path))
    write_files(files, style)


def assign_files(sketches: Iterable[Sketch], path: Path) -> dict[Path, Iterable[Sketch]]:
    """Return {file: its validated sketches}: one file with a lazy iterator, or one each if `path` is a pattern."""
    remaining = _iter_validated(sketches)
    first = next(remaining, None)
    if first is None:
        raise ValueError("sketches must not be empty")
    if not is_name_pattern(path):
        return {path: chain([first], remaining)}
    listed = [first, *islice(remaining, MAX_FILES)]
    if len(listed) > MAX_FILES:
        raise ValueError(f"{path}: the file count exceeds the maximum of {MAX_FILES:,}")
    paths = expand_name_pattern(path, find_output_format(path, Style()).suffix, listed)
    return {file: [sketch.extract_from_scene()] for file, sketch in zip(paths, listed, strict=True)}


def write_files(files: dict[Path, Iterable[Sketch]], style: Style) -> None:
    """Write each file atomically, after validating all of their paths."""
    for path in files:
        find_output_format(path, style)
    for path, sketches in files.items():
        chunks = encode_sketches(sketches, path, style)
        with stage_file(path) as temporary, temporary.open("wb") as file:
            file.writelines(chunks)


def _iter_validated(sketches: Iterable[Sketch]) -> Iterator[Sketch]:
    for index, sketch in enumerate(sketches):
        validate_coordinates(sketch, index)
        yield sketch
