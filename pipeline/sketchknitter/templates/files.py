"""Finding and reading template files. Each is NAME.svg or NAME-NUMBER.svg, with underscores for spaces."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

import inflection
from platformdirs import user_data_path

from sketchknitter.categories import build_category_index, find_category_indices, normalize_category
from sketchknitter.errors import SketchFileError
from sketchknitter.formats import read_sketches
from sketchknitter.sketch import Sketch, validate_sketches

BUNDLED_DIRECTORY = Path(__file__).parent / "drawings"
_DIRECTORY_VARIABLE = "SKETCHKNITTER_TEMPLATES"
_NUMBER_SUFFIX = re.compile(r"-\d+$")
_CHIRAL_NAMES = {"game controller", "music note", "trophy"}  # with symbols that a mirror image would reverse

_pluralize_name = lru_cache(maxsize=4096)(inflection.pluralize)


def list_template_names(learned: Sequence[str] = ()) -> list[str]:
    """Return the sorted template names, except those that a `learned` category has in the singular or the plural."""
    learned_keys = build_category_index(tuple(learned))
    names = sorted(_find_files())
    return [name for name in names if name not in learned_keys and _pluralize_name(name) not in learned_keys]


def load_templates(name: str) -> list[Sketch]:
    """Return the sketches in the files of template `name`. Raise `SketchFileError` if one of the files is invalid."""
    files = _find_files()
    names = list(files)
    name = names[find_category_indices([name], names)[0]]
    templates = []
    for path in files[name]:
        status = path.stat()
        for sketch in _read_file(path, status.st_mtime_ns, status.st_size):
            template = Sketch.from_points(sketch.points, sketch.lifts, name)
            template.from_template = True
            templates.append(template)
    return templates


def is_mirrorable(name: str) -> bool:
    """Return whether template `name` may be mirrored. A user's may not, because it can contain writing."""
    return name not in _CHIRAL_NAMES and name not in _find_user_files()


@lru_cache(maxsize=512)
def _read_file(path: Path, modified_ns: int, byte_count: int) -> list[Sketch]:
    """Return the sketches in `path`. The other parameters are part of the cache key."""
    sketches = read_sketches(path)
    try:
        validate_sketches(sketches)
    except ValueError as error:
        raise SketchFileError(str(error), path) from None
    return sketches


def _find_files() -> dict[str, list[Path]]:
    """Return {name: files}. A user's files replace the bundled ones of the same name."""
    return _find_bundled_files() | _find_user_files()


@cache
def _find_bundled_files() -> dict[str, list[Path]]:
    return _group_by_name(BUNDLED_DIRECTORY.glob("*.svg"))


def _find_user_files() -> dict[str, list[Path]]:
    configured = os.environ.get(_DIRECTORY_VARIABLE)
    directory = Path(configured) if configured else user_data_path("sketchknitter", appauthor=False) / "templates"
    try:
        return _group_by_name(directory.iterdir())
    except OSError as error:
        if configured or not isinstance(error, FileNotFoundError):
            warnings.warn(f"the template directory {directory} is ignored: {error.strerror}", stacklevel=1)
        return {}


def _group_by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(paths):
        name = normalize_category(_NUMBER_SUFFIX.sub("", path.stem))
        if path.suffix.lower() == ".svg" and name[:1].isalnum() and name.isprintable() and path.is_file():
            files.setdefault(name, []).append(path)
    return files
