"""Atomic file writes: a target is either replaced completely or left unchanged."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def stage_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block finishes without an error."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with _open_work_directory(path.parent, path.name) as work_directory:
        temporary = work_directory / path.name
        yield temporary
        if path.exists():
            _copy_permissions(path, temporary)
        temporary.replace(path)


@contextmanager
def stage_files(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory. If the block succeeds, its files replace those of the same name in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with _open_work_directory(directory, "") as temporary:
        yield temporary
        files = [path for path in temporary.rglob("*") if path.is_file()]
        for file in files:
            target = directory / file.relative_to(temporary)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


@contextmanager
def _open_work_directory(parent: Path, target_name: str) -> Iterator[Path]:
    """Yield a temporary directory under `parent`, in which to write `target_name`.

    All writes of one target share a hidden staging directory, so that leftovers are found without listing `parent`.
    """
    staging = parent / f".partial-{zlib.crc32(os.fsencode(target_name)):08x}"
    try:
        staging.mkdir(0o700, exist_ok=True)
        if hasattr(os, "getuid") and staging.lstat().st_uid != os.getuid():
            raise PermissionError(staging)
        work_directory = _create_process_directory(staging, "")
    except OSError:  # `staging` belongs to another user, or a concurrent write has just removed it
        work_directory = _create_process_directory(parent, f"{staging.name}-")
    try:
        with work_directory as name:
            yield Path(name)
    finally:
        with suppress(OSError):  # a concurrent write may still use it
            staging.rmdir()


def _create_process_directory(parent: Path, prefix: str) -> tempfile.TemporaryDirectory[str]:
    """Return a new directory named by `prefix` and the process ID, after removing those of dead processes."""
    for leftover in parent.glob(f"{prefix}*-*"):
        import psutil  # slow to import, and seldom needed

        process_id = leftover.name.removeprefix(prefix).partition("-")[0]
        if process_id.isdecimal() and not psutil.pid_exists(int(process_id)):
            shutil.rmtree(leftover, ignore_errors=True)
    return tempfile.TemporaryDirectory(dir=parent, prefix=f"{prefix}{os.getpid()}-")


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode of `source` to `target`, and its group and owner if this process is permitted to."""
    source_stat = source.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, source_stat.st_gid), (source_stat.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, owner, group)
    shutil.copymode(source, target)
