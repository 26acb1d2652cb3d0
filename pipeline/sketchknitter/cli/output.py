"""Where and how the commands write."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from sketchknitter.formats import (
    WRITABLE_SUFFIXES,
    assign_files,
    encode_sketches,
    find_input_files,
    find_output_format,
    is_name_pattern,
    supports_smoothing,
    write_files,
)
from sketchknitter.formats.document import find_edited_document
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch
from sketchknitter.utils.console import add_shared_options

_MAX_LISTED_NAMES = 8


@dataclass(frozen=True)
class Output:
    """A file or a name pattern, and its style. `smooth` is `None` where the command chooses."""

    path: Path
    style: Style
    smooth: bool | None
    _inputs: list[Path] = field(default_factory=list)  # checked again once a pattern is expanded

    def enable_smoothing(self) -> "Output":
        smooth = self.smooth is not False and supports_smoothing(self.path)
        return replace(self, style=replace(self.style, smooth=smooth))

    def protect_inputs(self, inputs: Iterable[Path], edited: Sequence[Sketch] = ()) -> None:
        """Refuse to replace an input, unless the result is that whole document with its `edited` sketches."""
        self._inputs.extend(inputs)
        self._validate_targets({self.path: edited})

    def _validate_targets(self, files: dict[Path, Iterable[Sketch]]) -> None:
        for path in (path for source in self._inputs for path in find_input_files(files, source)):
            edited = list(files[path])
            if not (edited and find_edited_document(edited, path, self.style)):
                raise ValueError(f"{path} is an input, and would lose part of what it holds: give -o another name")

    def write_sketches(self, sketches: Iterable[Sketch]) -> list[Path]:
        """Write `sketches` without a message, and return the paths."""
        files = assign_files(sketches, self.path)
        if is_name_pattern(self.path):
            self._validate_targets(files)
        write_files(files, self.style)
        return list(files)

    def write_file(self, sketches: list[Sketch]) -> None:
        first, *others = self.write_sketches(sketches)
        target = f"{1 + len(others)} files, {first} to {others[-1]}" if others else first
        print(f"Wrote {target}{_describe_sketches(sketches)}", file=sys.stderr)


def _describe_sketches(sketches: list[Sketch]) -> str:
    """Return the end of the "Wrote" line: a few categories, and which sketches came from templates."""
    names = dict.fromkeys(
        f"{sketch.category} (from a template)" if sketch.from_template else sketch.category
        for sketch in sketches
        if sketch.category
    )
    if 0 < len(names) <= _MAX_LISTED_NAMES:
        return f": {', '.join(names)}"
    template_count = sum(sketch.from_template for sketch in sketches)
    return f": {template_count} of {len(sketches)} from a template" if template_count else ""


def _build_output(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help=f"One of {', '.join(WRITABLE_SUFFIXES)}. With {{category}} or {{index}} in it, a file for each sketch."
            " [default: a new sketches.svg]",
        ),
    ] = None,
    page: Annotated[str | None, Option(help="Paper for a plotter: a4, letter, or millimetres as in 297x210.")] = None,
    columns: Annotated[int | None, Option(help="Of a sheet of several sketches.")] = None,
    captions: Annotated[bool, Option("--captions", help="Write each category under its sketch.")] = False,
    smooth: Annotated[
        bool | None, Option("--smooth/--no-smooth", help="Draw curves through the points. [default: only in generate]")
    ] = None,
    animate: Annotated[bool, Option("--animate", help="Make an SVG draw itself.")] = False,
    color: Annotated[str | None, Option("--color", "--colour", help="Of the pen, as in navy or #0044cc.")] = None,
    fill: Annotated[str | None, Option(help="A colour, none, or auto for each category's own.")] = None,
    background: Annotated[str | None, Option(help="A colour, or transparent.")] = None,
    title: Annotated[str | None, Option(help="Text above the picture, in a font that plots.")] = None,
    duration: Annotated[float | None, Option(help="The seconds that a GIF or an animated SVG takes.")] = None,
    pen_width: Annotated[float | None, Option(help="In pixels or, with --page, in millimetres.")] = None,
    size: Annotated[int | None, Option(help="The pixels across each sketch, or a scene. [default: 256, 1024]")] = None,
    holdout: Annotated[
        float | None, Option(help="Of an .npz: how many sketches, or what fraction, go to each of valid and test.")
    ] = None,
) -> Output:
    """Return the validated output, so that a bad option fails before the model is loaded."""
    path = output or _find_unused_path()
    is_smooth = bool(smooth) and supports_smoothing(path)
    style = Style(
        page, columns, captions, is_smooth, animate, color, pen_width, size, holdout, fill, background, title, duration
    )
    find_output_format(path, style)
    probe_style = replace(style, holdout=None, title=None, duration=None, size=None)
    encode_sketches([Sketch([[(0, 0)]])], path, probe_style)  # which finds a missing cairo
    return Output(path, style, smooth)


def _find_unused_path() -> Path:
    path, number = Path("sketches.svg"), 1
    while path.exists():
        number += 1
        path = Path(f"sketches-{number}.svg")
    return path


def add_output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with the options of `_build_output` in place of its first parameter, an `Output`."""
    return add_shared_options(_build_output, command)
