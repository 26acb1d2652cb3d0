"""Loading the model and the drawings that a training script's options specify."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sketchknitter import SketchKnitterPipeline
from sketchknitter.formats import find_sketch_files
from sketchknitter.geometry import simplify_like_quickdraw
from sketchknitter.sampling.swapped import to_sketch_scheduler
from sketchknitter.scheduler import SketchScheduler
from sketchknitter_train.data.categories import CATEGORIES
from sketchknitter_train.data.download import download_categories
from sketchknitter_train.data.load import Drawings, find_training_directory, read_by_category
from sketchknitter_train.data.options import parse_category_names
from sketchknitter_train.engine.processes import get_process_state
from sketchknitter_train.engine.run import Run
from sketchknitter_train.jobs.reshaping import remove_quality_inputs, set_neatness_input

_MAX_LISTED_CATEGORIES = 30


class AllowedInputs(NamedTuple):
    """A resumed U-Net may have only its checkpoint's inputs, even if the initial model has gained others since."""

    neatness: bool
    quality_tuned: bool


def load_model(name: str | None) -> SketchKnitterPipeline:
    """Return the pipeline in a directory or a Hub repository, or the bundled one for None and 'bundled'."""
    pipe = SketchKnitterPipeline.from_pretrained(None if name == "bundled" else name)
    if not isinstance(pipe.scheduler, SketchScheduler):  # it was saved with a diffusers scheduler
        pipe.scheduler = to_sketch_scheduler(pipe.scheduler)
    return pipe


def read_allowed_inputs(run: Run) -> AllowedInputs:
    checkpoint = run.load_starting_checkpoint()
    if checkpoint is None:
        return AllowedInputs(neatness=True, quality_tuned=True)
    return AllowedInputs(*(bool(checkpoint["identity"].get(key)) for key in AllowedInputs._fields))


def load_initial_model(name: str, allowed: AllowedInputs) -> SketchKnitterPipeline:
    """Return the pipeline that a run starts from, without the U-Net inputs that are not `allowed`."""
    pipe = load_model(name)
    if pipe.unet.config.neatness and not allowed.quality_tuned:
        pipe.register_modules(unet=remove_quality_inputs(pipe.unet))
    if pipe.unet.config.neatness and not allowed.neatness:
        pipe.register_modules(unet=set_neatness_input(pipe.unet, False))
    return pipe


def load_drawings(data: Path | None, categories: str | None, default: Sequence[str], limit: int) -> Drawings:
    """Return the drawings for `--data` and `--categories`. With neither, download the `default` categories."""
    names = parse_category_names(categories)
    if data is None:
        names = names or list(CATEGORIES if categories == "all" else default)
        with get_process_state().local_main_process_first():
            data = download_categories(names)
    data = find_training_directory(data)
    drawings = read_by_category(data, names, limit)
    summary = ", ".join(f"{name} ({len(group):,})" for name, group in islice(drawings.items(), _MAX_LISTED_CATEGORIES))
    suffix = ", and more" if len(drawings) > _MAX_LISTED_CATEGORIES else ""
    get_process_state().print(f"Categories found: {len(drawings)}. {summary}{suffix}")
    if all(file.suffix.lower() == ".bin" for file in find_sketch_files(data)):  # .bin files are already simplified
        return drawings
    return {name: [simplify_like_quickdraw(sketch) for sketch in group] for name, group in drawings.items()}
