"""Whose word on mixed precision a run takes."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from sketchknitter_train.engine import precision
from sketchknitter_train.engine.precision import select_precision

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _fast_bfloat16_and_no_config(monkeypatch):
    monkeypatch.setattr(precision, "has_fast_bfloat16", lambda device: True)
    monkeypatch.setattr(precision, "default_config_file", "default.yaml")
    monkeypatch.delenv("ACCELERATE_MIXED_PRECISION", raising=False)


@pytest.fixture
def started_by(monkeypatch):
    """As if this command line had started the process, and had passed on this precision."""

    def start(command, passed_on="no"):
        parent = SimpleNamespace(cmdline=command.split)
        monkeypatch.setattr(precision.psutil.Process, "parents", lambda self: [parent])
        monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", passed_on)

    return start


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python bin/accelerate launch train.py", "bf16"),
        ("python bin/accelerate launch train.py --mixed_precision no", "bf16"),  # which is the script's
        ("python bin/accelerate launch --mixed_precision no train.py", "no"),
        ("python bin/accelerate-launch --cpu --mixed-precision=no train.py", "no"),
        ("python -m accelerate.commands.launch train.py", "bf16"),
        ("bash", "no"),
    ],
)
def test_the_launchers_default_is_not_taken_for_a_choice(started_by, command, expected):
    started_by(command)
    assert select_precision(None, CPU) == expected


@pytest.mark.parametrize(("file", "option"), [("default.yaml", ""), ("mine.yaml", "--config_file mine.yaml")])
@pytest.mark.parametrize(("line", "expected"), [("mixed_precision: 'no'", "no"), ("", "bf16")])
def test_the_launchers_config_counts_if_it_names_a_precision(started_by, file, option, line, expected):
    Path(file).write_text(f"distributed_type: 'NO'\n{line}\n")
    started_by(f"accelerate launch {option} train.py")
    assert select_precision(None, CPU) == expected


def test_the_scripts_option_wins_over_the_launchers(started_by):
    assert select_precision(None, CPU) == "bf16"
    started_by("accelerate launch --mixed_precision fp16 train.py", "fp16")
    assert [select_precision(option, CPU) for option in (None, "no", "auto")] == ["fp16", "no", "bf16"]
    started_by("accelerate launch --mixed_precision fp8 train.py", "fp8")
    with pytest.raises(ValueError, match="got fp8"):
        select_precision(None, CPU)
