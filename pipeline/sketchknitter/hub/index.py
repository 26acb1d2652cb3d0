"""Resolving a model directory and reading its index, without torch. Only a Hub id imports huggingface_hub."""

import glob
import json
import os
from pathlib import Path, PurePosixPath
from typing import Any

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "weights"
FORMAT_VERSION = 1
INDEX_FILENAME = "model_index.json"
PIPELINE_CLASS_ENTRY = ["pipeline", "SketchKnitterPipeline"]
COMPONENT_NAMES = ("unet", "scheduler", "classifier", "recognizer", "orderer")
_UNET_CONFIG = "unet/config.json"


def resolve_model_directory(
    name: str | os.PathLike[str] | None, *, subfolder: str | None = None, **hub_options: Any
) -> Path:
    """Return the model directory at `subfolder` of a local path, a Hub id or, if `name` is None, the bundled model."""
    prefix = PurePosixPath(subfolder or "")
    if prefix.is_absolute() or ".." in prefix.parts:
        raise ValueError(f"subfolder must be a relative path without '..', got {subfolder!r}")
    root = BUNDLED_DIRECTORY if name is None else Path(name).expanduser()
    if name is not None and not root.exists() and _is_hub_id(name):
        # The index comes first, so that another type of model is rejected before its weights are downloaded.
        snapshot = _download_snapshot(str(name), prefix, [INDEX_FILENAME], hub_options)
        read_index(snapshot / prefix, str(name / prefix))
        patterns = [f"{component}/*.{suffix}" for component in COMPONENT_NAMES for suffix in ("json", "safetensors")]
        hub_options["revision"] = snapshot.name  # a snapshot is named by its commit
        root = _download_snapshot(str(name), prefix, patterns, hub_options)
    directory = root / prefix
    if not directory.exists():
        raise FileNotFoundError(f"{directory}: no such directory")
    if not directory.is_dir():
        raise NotADirectoryError(f"{directory} is a file, expected a directory with a {INDEX_FILENAME}")
    return directory


def _download_snapshot(repo_id: str, prefix: PurePosixPath, patterns: list[str], hub_options: dict[str, Any]) -> Path:
    from huggingface_hub import snapshot_download

    patterns = [str(PurePosixPath(glob.escape(str(prefix)), pattern)) for pattern in patterns]
    try:
        return Path(snapshot_download(repo_id, allow_patterns=patterns, **hub_options))
    except OSError as error:
        cause = next((line for line in str(error).splitlines() if line), type(error).__name__)
        raise FileNotFoundError(f"{repo_id} is not a directory, and the Hub download failed: {cause}") from error


def _is_hub_id(name: str | os.PathLike[str]) -> bool:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)  # type: ignore[arg-type]
    except HFValidationError:
        return False
    return "/" in str(name)


def read_index(directory: Path, name: str) -> dict[str, Any]:
    """Validate the index's pipeline class and format version, and return it. `name` is for error messages."""
    index = _read_json(directory, INDEX_FILENAME, name)
    if index.get("_class_name") != PIPELINE_CLASS_ENTRY:
        raise ValueError(f"{name} is not a SketchKnitter model: its {INDEX_FILENAME} is for another pipeline")
    if (version := index.get("_format_version")) != FORMAT_VERSION:
        raise ValueError(f"{name} has _format_version {version}, expected {FORMAT_VERSION}: upgrade sketchknitter")
    return index


def read_categories(directory: Path) -> list[str]:
    """Return the category names in the U-Net's config."""
    read_index(directory, str(directory))
    names = _read_json(directory, _UNET_CONFIG, str(directory)).get("categories", [])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{_UNET_CONFIG} of {directory} is corrupt: categories must be a list of strings")
    return names


def _read_json(directory: Path, filename: str, name: str) -> dict[str, Any]:
    try:
        content = json.loads((directory / filename).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise FileNotFoundError(f"{name} is not a SketchKnitter model: it has no {filename}") from None
    except ValueError as error:
        raise ValueError(f"{filename} of {name} is corrupt: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"{filename} of {name} is corrupt: expected a JSON object, got {type(content).__name__}")
    return content
