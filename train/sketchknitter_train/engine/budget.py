"""A run's length, its learning rate schedule, and early stopping."""

import math
from dataclasses import dataclass

_PLATEAU_WINDOW = 2  # measurements
_MIN_IMPROVEMENT = 0.002  # as a fraction of the loss


@dataclass
class Budget:
    """A run's limits in steps and in seconds, of which the first one reached ends it, and its usage of both."""

    steps: int | None
    seconds: float | None
    anneal_share: float
    peak: float = 1.0  # the initial multiplier of the preset's learning rate
    spent_steps: int = 0
    spent_seconds: float = 0.0

    @property
    def progress(self) -> float:
        return max(self.spent_steps / (self.steps or math.inf), self.spent_seconds / (self.seconds or math.inf))

    @property
    def is_exhausted(self) -> bool:
        return self.progress >= 1

    @property
    def lr_factor(self) -> float:
        """The learning rate multiplier: constant, then decaying linearly to 0 over the last `anneal_share`."""
        remaining_fraction = max(0.0, 1 - self.progress)
        return self.peak * min(1.0, remaining_fraction / self.anneal_share)

    def record_step(self, seconds: float) -> None:
        self.spent_steps += 1
        self.spent_seconds += seconds

    def to_annealing(self, steps: int | None, seconds: float | None) -> "Budget":
        """Return a budget of `steps` or `seconds` that decays the current learning rate to 0 over its whole length."""
        return Budget(steps, seconds, anneal_share=1.0, peak=self.lr_factor)

    def to_early_stop(self, steps: int) -> "Budget":
        """Return a budget that anneals within `steps`, or within the remaining time if that ends first."""
        return self.to_annealing(steps, self.seconds - self.spent_seconds if self.seconds else None)


def has_plateaued(losses: list[float]) -> bool:
    """Return whether none of the last `_PLATEAU_WINDOW` `losses` improves on the minimum before them."""
    earlier, recent = losses[:-_PLATEAU_WINDOW], losses[-_PLATEAU_WINDOW:]
    return bool(earlier) and min(recent) > min(earlier) * (1 - _MIN_IMPROVEMENT)
