"""Selecting a run's mixed precision."""

import os
from pathlib import Path

import psutil
import torch
from accelerate.commands.config.config_args import default_config_file, load_config_from_file
from accelerate.commands.launch import launch_command_parser

from sketchknitter.utils.hardware import has_fast_bfloat16

# Suffixes of the part of a command line that precedes the launcher's arguments.
_LAUNCHERS = ("accelerate launch", "accelerate-launch", "accelerate.commands.launch", "accelerate_cli launch")


def select_precision(option: str | None, device: torch.device) -> str:
    """Return `option`, or else the setting of `accelerate launch`, or else the fastest precision on `device`."""
    precision = option or _read_launcher_precision() or "auto"
    if precision == "auto":
        if has_fast_bfloat16(device):
            return "bf16"
        return "fp16" if device.type == "cuda" else "no"
    if precision not in ("no", "bf16", "fp16"):
        raise ValueError(f"mixed_precision must be no, bf16 or fp16, got {precision}")
    return precision


def _read_launcher_precision() -> str | None:
    """Return the precision set by the option or config file of `accelerate launch`, or None if neither sets one.

    The launcher exports "no" both when it is requested and by default, so that case requires parsing its command line.
    """
    environment_value = os.environ.get("ACCELERATE_MIXED_PRECISION", "").lower()
    if environment_value != "no":
        return environment_value or None
    arguments = _find_launcher_arguments()
    if arguments is None:  # the variable was set manually
        return "no"
    options, _ = launch_command_parser().parse_known_args(arguments)
    config_file = options.config_file
    if config_file is None and Path(default_config_file).is_file() and not options.cpu:
        config_file = default_config_file
    config_precision = config_file and load_config_from_file(config_file).mixed_precision
    return "no" if options.mixed_precision or config_precision else None


def _find_launcher_arguments() -> list[str] | None:
    """Return the arguments of the nearest ancestor process that is `accelerate launch`, or None without one."""
    for parent in psutil.Process().parents():
        try:
            command_line = parent.cmdline()
        except psutil.Error:  # the process belongs to another user, or has exited
            continue
        for count in range(1, len(command_line)):
            if " ".join(command_line[:count]).replace(".exe", "").endswith(_LAUNCHERS):
                return command_line[count:]
    return None
