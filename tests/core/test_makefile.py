"""The torch build that `make` installs, with the real installer and a local mock of PyTorch's CPU index."""

import os
import shutil
import socket
import subprocess
import sys
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from helpers import ROOT, serve_http

UV = shutil.which("uv", path=Path(sys.executable).parent)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or not UV, reason="only for Linux, where `make` has installed uv"),
]


@pytest.fixture
def cpu_index():
    """The URL of a package index with an empty torch wheel."""
    Path("index/torch").mkdir(parents=True)
    with zipfile.ZipFile("index/torch/torch-99.0+cpu-py3-none-any.whl", "w") as wheel:
        wheel.writestr("torch-99.0+cpu.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 99.0+cpu\n")
        wheel.writestr("torch-99.0+cpu.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("torch-99.0+cpu.dist-info/RECORD", "")
    with serve_http(partial(SimpleHTTPRequestHandler, directory=Path("index").resolve())) as url:
        yield url


def run_torch_target(index, has_gpu):
    """Run the `.torch` target in a new environment. Return (installed distributions, stdout)."""
    directory = Path("venv").resolve()
    venv.create(directory, symlinks=True)
    (directory / ".python").touch()
    (directory / "bin/uv").symlink_to(UV)
    (directory / "bin/nvidia-smi").symlink_to(shutil.which("true" if has_gpu else "false"))
    env = {"PATH": f"{directory}/bin:{os.environ['PATH']}", "UV_NO_CACHE": "1"}
    command = ["make", f"VENV={directory}", f"CPU_INDEX={index}", f"{directory}/.torch"]
    output = subprocess.check_output(command, cwd=ROOT, env=env, text=True)
    return [path.stem for path in directory.rglob("*.dist-info")], output


@pytest.mark.parametrize(("has_gpu", "expected"), [(False, ["torch-99.0+cpu"]), (True, [])])
def test_cpu_build_is_installed_only_without_a_gpu(cpu_index, has_gpu, expected):
    installed, _ = run_torch_target(cpu_index, has_gpu)
    assert installed == expected


def test_unreachable_index_falls_back_to_pypi():
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        installed, output = run_torch_target(f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}", has_gpu=False)
    assert not installed and "PyPI's torch is used" in output
