"""Bound the server's memory use over thousands of requests."""

import ctypes
import os
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_kernel_caches() -> None:
    """Cap the per-shape kernel caches of oneDNN and torch. Call this before the first forward pass."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "64")


def release_free_memory() -> None:
    """Return freed heap memory to the OS. glibc would otherwise retain it after a burst of large requests."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
