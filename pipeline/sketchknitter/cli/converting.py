"""The command that converts files."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from sketchknitter.cli.options import Input
from sketchknitter.cli.output import Output, add_output_options
from sketchknitter.formats import find_sketch_files, is_name_pattern, iter_sketches, npz, read_sketches
from sketchknitter.utils.atomic import stage_file


@add_output_options
def convert(
    output: Output,
    path: Input,
    split: Annotated[
        str | None,
        Option(help="The part of an .npz to read: train, valid or test. [default: train, or all for an .npz]"),
    ] = None,
    first: Annotated[int | None, Option(min=1, help="Take only so many sketches.")] = None,
) -> None:
    """Write sketches in another format, or trace a picture."""
    output.protect_inputs([path])
    held_out = {} if split or first else _find_held_out_splits(path)
    is_one_npz = output.path.suffix.lower() == ".npz" and not is_name_pattern(output.path)
    if held_out and is_one_npz and not output.style.holdout:
        splits = {"train": read_sketches(path)}
        for name, files in held_out.items():
            splits[name] = [sketch for file in files for sketch in read_sketches(file, split=name)]
        with stage_file(output.path) as temporary:
            temporary.write_bytes(npz.encode_splits(splits))
        return
    output.write_sketches(islice(iter_sketches(path, split or "train"), first))
    if held_out:
        print(f"Wrote the train split only. Pass --split to convert {' or '.join(held_out)}.", file=sys.stderr)


def _find_held_out_splits(path: Path) -> dict[str, list[Path]]:
    """Return the .npz files at or under `path` that have drawings in each split other than train."""
    files_by_split: dict[str, list[Path]] = {}
    for file in find_sketch_files(path):
        for split in npz.list_splits(file) if file.suffix.lower() == ".npz" else ():
            if split != "train":
                files_by_split.setdefault(split, []).append(file)
    return files_by_split
