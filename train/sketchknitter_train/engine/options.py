"""The command-line options that the training scripts share."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from sketchknitter.utils.console import add_shared_options, run_command
from sketchknitter_train.engine.processes import get_process_state
from sketchknitter_train.engine.run import Run


def _collect_run_options(
    output: Annotated[Path | None, Option(help="The run's directory. [default: runs/PRESET]")] = None,
    steps: Annotated[int | None, Option(help="The run's length in steps. [default: the preset's]")] = None,
    max_minutes: Annotated[
        float | None, Option(help="The minutes of training, over all resumptions, excluding data preparation.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue from the newest checkpoint in --output.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model and checkpoints in --output.")] = False,
    anneal: Annotated[Path | None, Option(help="A checkpoint or run whose learning rate to decay to 0.")] = None,
    checkpoint_minutes: Annotated[float, Option(help="The time between checkpoints.")] = 5,
    mixed_precision: Annotated[
        Literal["auto", "no", "bf16", "fp16"] | None,
        Option(help="auto selects the fastest. [default: the setting of `accelerate launch`, or else auto]"),
    ] = None,
    threads: Annotated[int | None, Option(help="Threads for each process. [default: every core]")] = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Return the fields of `Run`. Typer derives the command-line options from this signature."""
    return dict(locals())


def launch_training(command: Callable[..., None]) -> None:
    """Run the training script `command`, whose first parameter is a `Run` and which has a `preset` option."""

    @functools.wraps(command)
    def run_with_options(fields: dict[str, Any], **options: Any) -> None:
        fields["output"] = fields["output"] or Path("runs", options["preset"])
        run = Run(**fields)
        run.validate_options()
        get_process_state().wait_for_everyone()  # no process writes before all have validated
        command(run, **options)

    run_command(add_shared_options(_collect_run_options, run_with_options))


def select_preset[Preset](presets: Mapping[str, Preset], name: str, option_name: str = "preset") -> Preset:
    if name not in presets:
        raise ValueError(f"unknown {option_name} {name!r}; choose from {', '.join(presets)}")
    return presets[name]
