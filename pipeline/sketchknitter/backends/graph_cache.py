"""Keeps graphs on disk, named by a hash of all that they were made from, so a changed model never finds one."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from sketchknitter.backends.sessions import Session, load_onnxruntime
from sketchknitter.utils.cache import get_cache_directory
from sketchknitter.utils.cache_entries import compute_cache_key, read_entry, write_entry

logger = logging.getLogger(__name__)


def get_graph_path(prefix: str, sources: Iterable[bytes | memoryview]) -> Path:
    """Return the cache path of the graph that this library and onnxruntime make from `sources`."""
    key = compute_cache_key(chain([load_onnxruntime().__version__.encode()], sources))
    return get_cache_directory("graphs") / f"{prefix}-{key}.onnx"


def load_session(path: Path) -> Session | None:
    """Return the cached graph's session, or `None` if the file is missing or damaged."""
    graph = read_entry(path)
    return None if graph is None else Session(graph, is_optimized=True)


def create_session(path: Path, serialize_graph: Callable[[], bytes]) -> Session | None:
    """Return a new graph's session, and cache the graph if `path` is writable. Return `None` if the export fails."""
    try:
        with tempfile.TemporaryDirectory() as directory:
            optimized_path = Path(directory, path.name)
            session = Session(serialize_graph(), save_optimized=optimized_path)
            with suppress(OSError):
                write_entry(path, optimized_path.read_bytes())
    except Exception as error:  # an exporter may fail in any way
        logger.warning("The CPU's fast path is off, so drawing is slower. Its export fails: %s", error)
        return None
    return session
