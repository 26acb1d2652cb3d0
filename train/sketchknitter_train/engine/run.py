"""A training run's options. Its directory contains the model, `checkpoints/`, `logs/` and `samples/`."""

from dataclasses import dataclass
from pathlib import Path

from sketchknitter_train.engine.checkpoints import Checkpoint, find_checkpoint, load_checkpoint
from sketchknitter_train.engine.processes import count_cores_per_process


@dataclass(frozen=True)
class Run:
    """A run's output directory, starting checkpoint and limits."""

    output: Path
    resume: bool = False
    overwrite: bool = False
    anneal: Path | None = None
    steps: int | None = None
    max_minutes: float | None = None
    checkpoint_minutes: float = 5
    mixed_precision: str | None = None
    threads: int | None = None
    seed: int = 0

    def validate_options(self) -> None:
        """Raise, before any slow work, if the options are invalid or the run would overwrite existing files."""
        for option, value in {"steps": self.steps, "max-minutes": self.max_minutes, "threads": self.threads}.items():
            if value is not None and not value > 0:
                raise ValueError(f"--{option} must be above 0, got {value}")
        if self.seed < 0:
            raise ValueError(f"--seed must be at least 0, got {self.seed}")
        if self.resume and self.overwrite:
            raise ValueError("--resume and --overwrite are mutually exclusive")
        if self.anneal and not self.has_length:
            raise ValueError("--anneal requires --steps or --max-minutes")
        if self.anneal and self.anneal.resolve().is_relative_to(self.output.resolve()):
            raise ValueError(f"--anneal copies a run, so {self.anneal} must be outside --output {self.output}")
        if self.resume:
            find_checkpoint(self.output)
        elif not self.overwrite and self._has_output_files():
            raise FileExistsError(f"{self.output} is not empty: pass --resume, --overwrite or another --output")
        elif self.anneal:
            find_checkpoint(self.anneal)

    @property
    def has_length(self) -> bool:
        """Whether the options set the run's length. Otherwise the preset or the checkpoint does."""
        return bool(self.steps or self.max_minutes)

    @property
    def core_count(self) -> int:
        """The number of cores that each process may use."""
        return self.threads or count_cores_per_process()

    def _has_output_files(self) -> bool:
        """Return whether `output` has files other than logs, which a run that failed before saving leaves behind."""
        paths = [self.output] if self.output.is_file() else self.output.rglob("*")
        return any(path.is_file() and "logs" not in path.parts[-2:] for path in paths)

    def load_starting_checkpoint(self) -> Checkpoint | None:
        """Return the checkpoint to resume or anneal, or None for a new run."""
        source = self.output if self.resume else self.anneal
        return load_checkpoint(find_checkpoint(source)) if source else None

    def list_stale_files(self) -> list[Path]:
        """Return the files of the run being overwritten, which would be mistaken for this run's."""
        patterns = ("checkpoints/step-*.pt", "samples/step-*.png", "logs/events.out.tfevents.*")
        return [file for pattern in patterns for file in self.output.glob(pattern)] if self.overwrite else []
