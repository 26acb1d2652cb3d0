"""Reading drawings by category, and the validation split."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from tqdm import tqdm

from sketchknitter import Sketch
from sketchknitter.categories import find_category_indices, normalize_category
from sketchknitter.formats import find_sketch_files, iter_file_sketches

_VALIDATION_STRIDE = 32

type Drawings = dict[str, list[Sketch]]  # by category


def read_by_category(path: Path, categories: Sequence[str] | None = None, limit: int | None = None) -> Drawings:
    """Return the first `limit` drawings of each of `categories` (default: all). Unlabelled ones are named by path."""
    requested = None if categories is None else {normalize_category(name) for name in categories}
    spellings: dict[str, str] = {}  # the first label seen for each category key
    drawings: Drawings = defaultdict(list)

    @cache
    def find_group(label: str) -> list[Sketch] | None:
        """Return the list that collects the drawings of `label`, or None if that category is not requested."""
        key = normalize_category(label)
        name = spellings.setdefault(key, label)
        return drawings[name] if requested is None or key in requested else None

    for file, default_label in tqdm(find_sketch_files(path).items(), desc="Reading", unit="file", delay=2, leave=False):
        is_single_category = file.suffix.lower() == ".bin"
        if is_single_category and requested is not None and normalize_category(default_label) not in requested:
            spellings.setdefault(normalize_category(default_label), default_label)  # to suggest for a misspelt name
            continue
        for index, sketch in enumerate(iter_file_sketches(file, default_label)):
            if not len(sketch.points):
                raise ValueError(f"{file}: sketch {index} is empty")
            group = find_group(sketch.category or default_label)
            if group is not None and (limit is None or len(group) < limit):
                group.append(sketch)
            elif is_single_category:
                break
    names = sorted(spellings.values(), key=normalize_category)
    if categories is not None:
        names = [names[index] for index in find_category_indices(categories, names)]
    return {name: drawings[name] for name in names}


def find_training_directory(data: Path) -> Path:
    """Return `data/train` if `data` is divided into train/ and test/, and otherwise `data`."""
    return data / "train" if (data / "train").is_dir() and (data / "test").is_dir() else data


def split_validation(sketches: list[Sketch]) -> tuple[list[Sketch], list[Sketch]]:
    """Return (train, validation) sketches. Every 32nd is held out, the same ones for every model."""
    train = [sketch for index, sketch in enumerate(sketches) if index % _VALIDATION_STRIDE != 1]
    return train, sketches[1::_VALIDATION_STRIDE]


def flatten_drawings(drawings: Drawings) -> list[Sketch]:
    return [sketch for group in drawings.values() for sketch in group]
