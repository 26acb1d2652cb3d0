"""Reading and writing the files in a run's `checkpoints/` directory."""

import os
import pickle
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from sketchknitter.utils.atomic import stage_file

CHECKPOINT_FORMAT = 2
_MAX_CHECKPOINTS = 3

type Checkpoint = dict[str, Any]


def save_checkpoint(checkpoint: Checkpoint, run_directory: Path, stale_files: Sequence[Path] = ()) -> None:
    """Write `checkpoint` atomically, then delete `stale_files` and all but the newest `_MAX_CHECKPOINTS`."""
    directory = run_directory / "checkpoints"
    path = directory / f"step-{checkpoint['step']:08d}.pt"
    with stage_file(path) as temporary_path, temporary_path.open("wb") as file:
        torch.save({**checkpoint, "format": CHECKPOINT_FORMAT}, file)
        file.flush()
        os.fsync(file.fileno())
    for old_path in set(stale_files) - {path}:
        old_path.unlink(missing_ok=True)
    for old_path in sorted(directory.glob("step-*.pt"))[:-_MAX_CHECKPOINTS]:
        old_path.unlink()
    for abandoned in directory.glob(".partial-*"):
        shutil.rmtree(abandoned)


def find_checkpoint(path: Path) -> Path:
    """Return `path` if it is a file, or else the newest checkpoint of the run directory `path`."""
    candidates = [path] if path.is_file() else sorted(path.glob("checkpoints/step-*.pt"))
    if not candidates:
        raise FileNotFoundError(f"{path} contains no checkpoint")
    return candidates[-1]


def load_checkpoint(path: Path) -> Checkpoint:
    """Return the checkpoint at `path`, upgraded to `CHECKPOINT_FORMAT`."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, LookupError, pickle.UnpicklingError):
        raise ValueError(f"{path} is corrupt, or is not a checkpoint") from None
    if not isinstance(checkpoint, dict) or checkpoint.get("format") not in (1, CHECKPOINT_FORMAT):
        raise ValueError(f"{path} is not a checkpoint that this version of sketchknitter can read")
    if checkpoint["format"] == 1:
        for optimizer in checkpoint["optimizers"]:
            for group in optimizer["param_groups"]:
                group["lr_scale"] = group.pop("pace")
        checkpoint["format"] = 2
    return checkpoint
