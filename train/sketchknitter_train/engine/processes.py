"""The processes of a launch: their ranks, their cores and the signals that stop them."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from accelerate import PartialState
from accelerate.utils import parse_flag_from_env


def get_process_state() -> PartialState:
    """Return the launch's distributed state. Accelerate initializes CPU ranks only if the first call sets `cpu`."""
    return PartialState(cpu=parse_flag_from_env("ACCELERATE_USE_CPU"))


def count_cores_per_process() -> int:
    """Return the number of usable physical cores divided by the number of local processes, at least 1."""
    allowed_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    physical_cores = psutil.cpu_count(logical=False) or allowed_cores
    local_processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, min(allowed_cores, physical_cores) // local_processes)


@contextmanager
def catch_stop_signals() -> Iterator[list[int]]:
    """Yield a list to which SIGINT and SIGTERM append their numbers instead of terminating the process."""
    received: list[int] = []
    signums = signal.SIGINT, signal.SIGTERM
    old_handlers = {signum: signal.signal(signum, lambda number, _: received.append(number)) for signum in signums}
    try:
        yield received
    finally:
        for signum, handler in old_handlers.items():
            signal.signal(signum, handler)
