"""The CPU's fast path: close to plain PyTorch, never stale, and off where it does not work."""

import copy
import os

import numpy as np
import pytest
import torch
from diffusers import DiffusionPipeline

from helpers import make_generator, make_random_inputs, randomize_weights
from sketchknitter import SketchKnitterPipeline
from sketchknitter.backends import graph_cache, selection
from sketchknitter.backends.pytorch import TorchBackend
from sketchknitter.backends.sessions import HAS_ONNXRUNTIME, split_into_chunks
from sketchknitter.hub.index import BUNDLED_DIRECTORY
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter.utils.cache import get_cache_directory
from sketchknitter_train.evaluation.editing import compute_ink_distance

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not HAS_ONNXRUNTIME, reason="no onnxruntime")]


def make_unet(**options):
    torch.manual_seed(0)
    options = {"widths": (16, 32), "depths": (1, 1), "condition_width": 16, "max_length": 32} | options
    unet = randomize_weights(SketchUNet(["a", "b", "c"], **options))
    unet.fast_math = True
    return unet


def compute_error(unet, task=Task.LEAP, lengths=(24, 8, 32, 8)):
    """Return the relative difference between the selected backend's outputs and PyTorch's."""
    inputs = make_random_inputs(list(lengths), unet.channels, task, "cpu")
    pairs = zip(selection.select_backend(unet).run_unet(*inputs), TorchBackend(unet).run_unet(*inputs), strict=True)
    return max(float((actual - expected).norm() / expected.norm()) for actual, expected in pairs)


def get_session(unet):
    """Return the onnxruntime session that `unet` has after one pass, if any."""
    selection.select_backend(unet).run_unet(*make_random_inputs([8], unet.channels, Task.LEAP, "cpu"))
    return selection._sessions[unet][1]


@pytest.mark.parametrize(
    "options",
    [
        {"depths": (1, 2), "tidy_depth": 1, "editing": True, "neatness": True},
        {"pen_head": True, "attention": False},
        {"recurrent": True},
    ],
    ids=["bundled", "paper", "rnn"],
)
def test_narrow_layers_stay_in_float32_and_give_what_pytorch_does_for_any_lengths(options):
    unet = make_unet(**options)
    with torch.inference_mode(), torch.autocast("cpu"):  # whatever the caller is doing
        state = torch.get_rng_state()
        assert get_session(unet) is not None
        assert torch.equal(torch.get_rng_state(), state)
    for task in (Task.GENERATE, Task.TIDY, *[Task.HEAL] * unet.config.editing):
        for lengths in ([8], [24, 8, 32, 8], [248, 256] * 5):
            assert compute_error(unet, task, lengths) < 1e-4


def test_integers_stay_near_float32_and_do_not_depend_on_the_batch(bundled):
    names = ["circle", "cat", "bus", "lion"] * 4
    found = bundled(names, neatness=0, generator=make_generator()).sketches
    assert bundled(names, neatness=0, generator=make_generator(), batch_size=1).sketches == found
    exact = SketchKnitterPipeline.from_pretrained(dtype=torch.float32)(names, neatness=0, generator=make_generator())
    assert 0 < np.median([*map(compute_ink_distance, found, exact.sketches)]) < 0.02


@pytest.mark.parametrize("options", [{}, {"dtype": torch.float32}, {"torch_dtype": torch.float32}])
def test_diffusers_own_loader_takes_it_unless_a_dtype_is_asked_for(options):
    unet = DiffusionPipeline.from_pretrained(BUNDLED_DIRECTORY, trust_remote_code=True, **options).unet
    assert selection.can_use_onnxruntime(unet) == (not options)


@torch.no_grad()
def test_it_follows_the_weights_however_they_change(monkeypatch):
    unet = make_unet()
    assert compute_error(unet) < 1e-4
    unet.category_in.weight[1:].neg_()
    assert compute_error(unet) < 1e-4

    unet.category_in.weight.data[1] = unet.category_in.weight.data[2]
    assert compute_error(unet) < 1e-4

    session = get_session(unet)
    monkeypatch.setattr(selection, "_open_session", lambda unet: copy.copy(session))
    layer, sessions = unet.split[0], [get_session(unet)]
    for change in (
        lambda: layer.weight.data.neg_(),
        lambda: layer.bias.data.add_(3),
        lambda: layer.weight.data[17, 5].add_(0.01),
        lambda: setattr(layer, "weight", torch.nn.Parameter(layer.weight.flip(0))),
        lambda: unet.merge.__setitem__(0, torch.nn.Sequential(unet.merge[0])),
        lambda: unet.merge.__setitem__(0, unet.merge[0][0]),
        lambda: unet.load_state_dict(make_unet().state_dict()),
    ):
        assert get_session(unet) is sessions[-1]
        change()
        assert get_session(unet) not in sessions
        sessions.append(get_session(unet))
    assert get_session(copy.deepcopy(unet)) not in sessions


def test_each_call_computes_one_checksum_and_none_with_hooks(monkeypatch):
    compute_values, calls = selection._Checksum._compute_values, []
    monkeypatch.setattr(selection._Checksum, "_compute_values", lambda self: calls.append(1) or compute_values(self))
    unet, hooked = make_unet(), make_unet()
    assert get_session(unet) and len(calls) == 1
    assert get_session(unet) and len(calls) == 2
    for model in (unet, hooked):
        model.middle.register_forward_pre_hook(lambda *_: None)
        assert isinstance(selection.select_backend(model), TorchBackend) and len(calls) == 2


def test_pytorch_draws_without_onnxruntime_with_hooks_and_when_the_export_fails(monkeypatch, caplog):
    hooked, passes = make_unet(), []
    hooked.middle.register_forward_hook(lambda *_: passes.append(1))
    assert compute_error(hooked) == 0 and passes

    monkeypatch.setattr(torch.onnx, "export", lambda *_, **__: 1 / 0)
    assert compute_error(make_unet(condition_width=8)) == 0
    assert "fast path is off" in caplog.text

    monkeypatch.setattr(selection, "HAS_ONNXRUNTIME", False)
    assert not selection.can_use_onnxruntime(make_unet())


def test_the_cache_is_reused_repaired_bounded_and_not_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("SKETCHKNITTER_CACHE", str(tmp_path / "own"))
    graph, made = selection._serialize_graph(make_unet()), []
    monkeypatch.setattr(selection, "_serialize_graph", lambda unet: made.append(1) or graph)
    assert get_session(make_unet()) and get_session(make_unet()) and len(made) == 1

    (file,) = get_cache_directory("graphs").iterdir()
    file.write_bytes(graph[:1000])
    assert get_session(make_unet()) and len(made) == 2 and graph_cache.load_session(file)

    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2] + bytes(4096) + data[len(data) // 2 + 4096 :])
    assert graph_cache.load_session(file) is None

    os.utime(file, (0, 0))
    for number in range(8):
        graph_cache.create_session(graph_cache.get_graph_path("other", [bytes(number)]), lambda: graph)
    assert len(list(file.parent.iterdir())) == 8 and not file.exists()

    (tmp_path / "file").touch()
    monkeypatch.setenv("SKETCHKNITTER_CACHE", str(tmp_path / "file"))
    assert compute_error(make_unet()) < 1e-4


def test_chunks_hold_each_sketch_once_longest_first_and_waste_little(rng):
    for _ in range(100):
        lengths = (8 * rng.integers(1, 33, rng.integers(1, 300))).tolist()
        chunks = split_into_chunks(lengths, thread_count=int(rng.integers(1, 9)))
        assert sorted(np.concatenate(chunks)) == list(range(len(lengths)))
        for chunk in chunks:
            own = np.array(lengths)[chunk]
            assert own[0] == own.max() and (own[0] - own).sum() <= 48 and own.sum() <= 1024 + 128
    assert [len(chunk) for chunk in split_into_chunks([96] * 6, thread_count=2)] == [3, 3]
