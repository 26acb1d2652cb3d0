"""The tasks on which the U-Net is conditioned."""

from enum import IntEnum
from typing import Any


class Task(IntEnum):
    """A U-Net input, embedded like the category.

    A leap is one step of the distilled sampler. `LEAP` predicts one finished sketch, whereas `GENERATE` predicts the
    posterior mean. `TIDY` is the last leap: its noise is low, so the innermost level runs only `tidy_depth` blocks.
    """

    GENERATE = 0
    HEAL = 1
    REFINE = 2
    COMPLETE = 3
    LEAP = 4
    TIDY = 5


def is_editing(task: Any) -> Any:
    """Return whether `task`, or each element of an array or tensor of tasks, uses a guide."""
    return (task >= Task.HEAL) & (task <= Task.COMPLETE)


def is_leap(task: Any) -> Any:
    """Return whether `task`, or each element of an array or tensor of tasks, is a leap."""
    return task >= Task.LEAP
