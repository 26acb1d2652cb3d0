import runpy
import sys

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState

from helpers import ROOT, randomize_weights, write_shapes
from local_hub import serve_local_hub
from sketchknitter import SketchKnitterPipeline
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler


@pytest.fixture(autouse=True, scope="session")
def graph_cache_directory(tmp_path_factory):
    """The graph cache directory. All tests share it, because tracing a graph takes seconds."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "graphs").mkdir()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("SKETCHKNITTER_CACHE", str(cache))
        yield cache / "graphs"


@pytest.fixture(autouse=True)
def _isolated_directories(tmp_path, tmp_path_factory, graph_cache_directory, monkeypatch):
    cache = tmp_path_factory.mktemp("cache")
    (cache / "graphs").symlink_to(graph_cache_directory)
    monkeypatch.setenv("SKETCHKNITTER_CACHE", str(cache))
    monkeypatch.setenv("SKETCHKNITTER_TEMPLATES", str(tmp_path_factory.mktemp("templates")))
    monkeypatch.setenv("SKETCHKNITTER_DATA_URL", "file:///no-server-was-set-up")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def bundled():
    pipe = SketchKnitterPipeline.from_pretrained()
    pipe.set_progress_bar_config(disable=True)
    return pipe


@pytest.fixture
def tiny():
    """A small pipeline with random nonzero weights and a default neatness of 0."""
    torch.manual_seed(0)
    unet = SketchUNet(
        ["cat", "alarm clock", "bus"], widths=(16, 32), depths=(1, 1), condition_width=16, max_length=32, editing=True
    )
    pipe = SketchKnitterPipeline(randomize_weights(unet), SketchScheduler(num_inference_steps=4, neatness=0))
    pipe.set_progress_bar_config(disable=True)
    return pipe


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"), 100)


@pytest.fixture
def script(monkeypatch):
    """A function that runs a `train/` script or the CLI in-process, and returns its error message or None."""

    def run_script(name, *arguments):
        AcceleratorState._reset_state(reset_partial_state=True)  # as in a new process
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        path = "pipeline/sketchknitter/__main__.py" if name == "sketchknitter" else f"train/{name}.py"
        with pytest.raises(SystemExit) as exit_info:
            runpy.run_path(str(ROOT / path), run_name="__main__")
        return exit_info.value.code or None

    return run_script


@pytest.fixture(scope="session")
def demo_url(bundled):
    """The base URL of the demo, which serves the bundled model."""
    from sketchknitter_space.app import build_demo, get_server_options

    demo = build_demo(bundled)
    yield demo.launch(prevent_thread_lock=True, quiet=True, **get_server_options())[1]
    demo.close()


@pytest.fixture(scope="session")
def exported(bundled, tmp_path_factory):
    """The path of the bundled model's int8 ONNX sampler. The classifier is in the same directory."""
    pytest.importorskip("onnx")
    from sketchknitter.export.files import export_onnx

    return export_onnx(bundled.build_components(), tmp_path_factory.mktemp("exported") / "model.onnx", int8=True)[0]


@pytest.fixture
def hub_server(tmp_path):
    with serve_local_hub(tmp_path / "home") as server:
        yield server
