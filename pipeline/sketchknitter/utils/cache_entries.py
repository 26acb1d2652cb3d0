"""Cache files that are named by a hash of all that they were made from, and that end in a digest of their data."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from sketchknitter.utils.atomic import stage_file

_MAX_ENTRY_COUNT = 8  # in each directory
_DIGEST_SIZE = 32


def compute_cache_key(sources: Iterable[bytes | memoryview]) -> str:
    """Return a hash of `sources` and of this library's source code."""
    digest = hashlib.sha256(_hash_library())
    for source in sources:
        digest.update(source)
    return digest.hexdigest()[:32]


@cache
def _hash_library() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def read_entry(path: Path) -> bytes | None:
    """Return the entry's data, or `None` if the file is missing or does not match its trailing digest."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    data, digest = content[:-_DIGEST_SIZE], content[-_DIGEST_SIZE:]
    if hashlib.sha256(data).digest() != digest:
        return None
    with suppress(OSError):
        path.touch()  # the least recently used entries are deleted first
    return data


def write_entry(path: Path, data: bytes) -> None:
    """Write the entry if `path` is writable, and delete the least recently used ones beyond `_MAX_ENTRY_COUNT`."""
    with suppress(OSError):
        with stage_file(path) as temporary:
            temporary.write_bytes(data + hashlib.sha256(data).digest())
        oldest_first = sorted(path.parent.glob(f"*{path.suffix}"), key=lambda file: file.stat().st_mtime)
        for file in oldest_first[:-_MAX_ENTRY_COUNT]:
            file.unlink()
