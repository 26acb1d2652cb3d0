"""Synthetic sketches, files and servers that the tests share."""

import struct
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.backends.interface import UNetInputs
from sketchknitter.models.tasks import Task
from sketchknitter.models.traits import Trait

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests/fixtures"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def make_generator(seed=0):
    return torch.Generator().manual_seed(seed)


def load_for_torch(path, loader=SketchKnitterPipeline, **options):
    """Load a pipeline on the PyTorch backend, like one built in memory. onnxruntime rounds differently."""
    return loader.from_pretrained(path, dtype=torch.float32, **options)


def make_random_sketch(rng, strokes=None, max_points=12, category=None):
    """Return random walks with integer coordinates from 0 to 255. Some strokes have a single point."""
    walks = [
        rng.integers(40, 216, 2) + rng.integers(-25, 26, (rng.integers(1, max_points + 1), 2)).cumsum(0)
        for _ in range(strokes or rng.integers(1, 7))
    ]
    return Sketch([walk.clip(0, 255) for walk in walks], category)


def make_edge_case_sketches(rng):
    """Return degenerate, very long and very small sketches, unlike those of the dataset."""
    angles = np.linspace(0, 20, 3000)
    return [
        Sketch([[(5, 5)]]),
        Sketch([[(5, 5), (5, 5)], [(5, 5)]]),
        Sketch([[(0, 0), (0, 9)]]),
        Sketch([np.column_stack([np.cos(angles), np.sin(angles)]) * angles[:, None], [(30, 30)]]),
        make_random_sketch(rng, strokes=300),
        Sketch([rng.random((2000, 2)) * 1e-6]),
    ]


def make_shape(name, rng):
    """Return a noisy circle if `name` is "circle", and otherwise a noisy zigzag."""
    if name == "circle":
        angles = np.linspace(0, 2 * np.pi, rng.integers(12, 24)) + rng.uniform(0, 0.5)
        points = 128 + 100 * np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        count = rng.integers(6, 12)
        points = np.column_stack([np.linspace(20, 230, count), 90 + 70 * (np.arange(count) % 2)])
    return Sketch([(points + rng.normal(0, 3, points.shape)).clip(0, 255).round()], name)


def to_bin(sketches):
    """Encode `sketches` in the Quick, Draw! binary format, independently of the library."""
    parts = []
    for sketch in sketches:
        parts.append(struct.pack("<Q2sbIH", 7, b"NZ", 1, 1_500_000_000, len(sketch.strokes)))
        parts += [struct.pack("<H", len(s)) + s.T.astype(np.uint8).tobytes() for s in sketch.strokes]
    return b"".join(parts)


def write_shapes(directory, count, seed=0, names=("circle", "zigzag")):
    rng = np.random.default_rng(seed)
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        (directory / f"{name}.bin").write_bytes(to_bin([make_shape(name, rng) for _ in range(count)]))
    return directory


def compute_ink_distance(a, b):
    """Return the Hausdorff distance between the strokes of sketches `a` and `b`."""
    geometries = [shapely.MultiLineString([np.concatenate([s, s[-1:]]) for s in x.strokes]) for x in (a, b)]
    return shapely.hausdorff_distance(*geometries, densify=0.2)


def assert_close(first, second, tolerance=0.1):
    for a, b in zip(first, second, strict=True):
        assert a.category == b.category
        np.testing.assert_array_equal(a.lifts, b.lifts)
        np.testing.assert_allclose(a.points, b.points, atol=tolerance)


@contextmanager
def serve_http(handler):
    """Serve `handler` on the loopback interface, and yield its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def randomize_weights(model):
    """Fill all parameters, including zero-initialized ones, with noise. Return `model` in eval mode."""
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.08)
    return model.eval()


def make_random_inputs(lengths, channels, task, device):
    count, generator = len(lengths), make_generator(sum(lengths))
    padded = torch.randn(count, max(lengths), channels + 4, generator=generator).to(device)
    guide = padded[..., channels:] if task == Task.HEAL else None
    log_snr, labels = torch.randn(count, generator=generator), torch.arange(count) % 4
    inputs = UNetInputs(padded[..., :channels], guide, torch.tensor(lengths), log_snr, labels, task, summarize=True)
    return inputs, 1 + torch.rand(count, generator=generator), torch.rand(count, len(Trait), generator=generator)
