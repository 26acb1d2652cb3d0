"""Timing utilities for the benchmarks."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

_MIN_TOTAL_SECONDS = 4
_MIN_ROUNDS = 4


def time_call(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the duration of `function(*arguments)` in seconds."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_interleaved(calls: list[Callable[[], Any]], duration_scale: int = 1) -> list[float]:
    """Return the median seconds of each of `calls`. They alternate, so that machine load affects all equally."""
    rounds: list[list[float]] = []
    torch.manual_seed(0)
    while len(rounds) < _MIN_ROUNDS or sum(map(sum, rounds)) < duration_scale * _MIN_TOTAL_SECONDS:
        rounds.append(list(map(time_call, calls)))
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]  # the first round is a warm-up


def run_cli(*arguments: str | Path) -> None:
    """Run `sketchknitter` in a new process."""
    subprocess.run([sys.executable, "-m", "sketchknitter", *arguments], check=True, capture_output=True)
