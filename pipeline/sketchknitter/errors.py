"""Exception types. Each is a `ValueError` that carries its values, so that callers need not parse a message."""

from enum import StrEnum
from pathlib import Path


class SketchFileError(ValueError):
    """A file cannot be read. `reason` says why, and `path` is set once the file is known."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason, path)
        self.reason, self.path = reason, path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class NoDrawingError(SketchFileError):
    """The file is valid, but has no visible lines, or is a picture that is not a line drawing."""


class EmbeddedBitmapError(NoDrawingError):
    """An SVG file holds only a bitmap."""


class MissingExtraError(SketchFileError):
    """Reading the file needs an optional dependency that is not installed."""


class ScheduleError(ValueError):
    """A sampling setting cannot be honoured with a schedule. `requirement` says what that schedule accepts."""

    def __init__(self, schedule: str, setting: str, value: object, requirement: str) -> None:
        super().__init__(schedule, setting, value, requirement)
        self.schedule, self.setting, self.value, self.requirement = schedule, setting, value, requirement

    def __str__(self) -> str:
        return f"the {self.schedule} schedule {self.requirement}, got {self.setting}={self.value!r}"


class Capability(StrEnum):
    CLASSIFIER = "a classifier"
    EDITING = "a U-Net that has learned to edit"
    QUALITY_HEAD = "a quality head from train_quality.py"
    RECOGNIZER = "a recognizability head"


class MissingCapabilityError(ValueError):
    """The model lacks the `capability` that `operation` requires."""

    def __init__(self, operation: str, capability: Capability) -> None:
        super().__init__(operation, capability)
        self.operation, self.capability = operation, capability

    def __str__(self) -> str:
        return f"{self.operation} requires {self.capability}, which this model lacks"
