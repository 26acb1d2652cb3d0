"""The cache directory for downloads, graphs and computed features."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory(name: str) -> Path:
    """Return the subdirectory `name` of SKETCHKNITTER_CACHE, or else of the user's cache directory."""
    return Path(os.environ.get("SKETCHKNITTER_CACHE") or user_cache_path("sketchknitter")) / name
