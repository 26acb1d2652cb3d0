"""Hashes of the drawings that a model was trained on, by which the evaluation excludes those drawings."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sketchknitter import Sketch

HASHES_FILE = "training_hashes.npz"
_HASH_BYTES = 5  # among a million hashes, one other drawing in a million matches by chance


def hash_sketches(sketches: Iterable[Sketch]) -> np.ndarray:
    """Return an int64 hash of each sketch's points and pen lifts."""
    digests = (
        hashlib.blake2b(sketch.points.astype("<f4").tobytes() + sketch.lifts.tobytes(), digest_size=_HASH_BYTES)
        for sketch in sketches
    )
    return np.array([int.from_bytes(digest.digest()) for digest in digests], dtype=np.int64)


def save_hashes(hashes: np.ndarray, directory: Path) -> None:
    """Write the distinct `hashes` as sorted differences, one row for each byte, which compresses them by half."""
    differences = np.diff(np.unique(hashes), prepend=0).astype("<i8")
    np.savez_compressed(directory / HASHES_FILE, bytes=differences.view(np.uint8).reshape(-1, 8).T.copy())


def load_hashes(models: Iterable[str | Path | None]) -> np.ndarray:
    """Return the hashes saved in any of the model directories `models`. A Hub id or `None` adds none."""
    hashes = [np.empty(0, np.int64)]
    for path in (Path(model, HASHES_FILE) for model in models if model):
        if path.is_file():
            with np.load(path) as arrays:
                hashes.append(arrays["bytes"].T.copy().view("<i8").cumsum())
    return np.concatenate(hashes)
