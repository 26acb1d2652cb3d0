"""The sketches that a model generates for replay during its fine-tuning, and their cache."""

import io
import json
import time
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from tqdm import tqdm

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.backends.selection import can_use_onnxruntime
from sketchknitter.utils.cache import get_cache_directory
from sketchknitter.utils.cache_entries import compute_cache_key, read_entry, write_entry
from sketchknitter.utils.hardware import select_device
from sketchknitter_train.engine.processes import get_process_state

type ReplayGroup = tuple[list[str], float]  # the category of each sketch, and the neatness of all

_CHUNK_SIZE = 256  # sketches between updates of the progress bar


def load_replay_sketches(pipe: SketchKnitterPipeline, groups: Sequence[ReplayGroup]) -> list[Sketch]:
    """Return the sketches of `groups` in order, from the cache, or else generate and cache them."""
    state, names = get_process_state(), [name for group_names, _ in groups for name in group_names]
    path = get_cache_directory("replay") / f"{compute_cache_key(_iter_key_sources(pipe, groups))}.bin"
    if (data := read_entry(path)) is not None:
        state.print(f"Loaded {len(names):,} replay sketches from {path.parent}")
        return _deserialize_sketches(data, names)

    state.print(f"Generating {len(names):,} replay sketches of the model's own categories, to prevent forgetting")
    started_at = time.monotonic()
    sketches = _generate_sketches(pipe, groups, show_progress=state.is_main_process)
    write_entry(path, _serialize_sketches(sketches))
    outcome = f"They are cached in {path.parent}" if path.is_file() else f"They could not be cached in {path.parent}"
    state.print(f"That took {time.monotonic() - started_at:.0f} s, which --max-minutes does not count. {outcome}")
    return sketches


def _iter_key_sources(pipe: SketchKnitterPipeline, groups: Sequence[ReplayGroup]) -> Iterator[bytes]:
    """Yield all that the sketches depend on, apart from the library. Config keys with a `_` hold only provenance."""
    configs = [
        {key: value for key, value in component.config.items() if not key.startswith("_")}
        for component in (pipe.unet, pipe.scheduler)
    ]
    backend = [str(select_device()), pipe.unet.fast_math, can_use_onnxruntime(pipe.unet), str(torch.__version__)]
    yield json.dumps([groups, configs, type(pipe.scheduler).__name__, backend], sort_keys=True, default=str).encode()
    yield Path(__file__).read_bytes()
    for model in filter(None, (pipe.unet, pipe.recognizer)):  # the shortcut schedule uses the recognizer
        yield safetensors.torch.save({name: tensor.contiguous() for name, tensor in model.state_dict().items()})


def _generate_sketches(pipe: SketchKnitterPipeline, groups: Sequence[ReplayGroup], show_progress: bool) -> list[Sketch]:
    quiet_pipe = SketchKnitterPipeline(**pipe.components).to(select_device())
    quiet_pipe.set_progress_bar_config(disable=True)
    generator, total = torch.Generator().manual_seed(0), sum(len(names) for names, _ in groups)
    sketches: list[Sketch] = []
    with tqdm(desc="Replay sketches", total=total, unit="sketch", disable=None if show_progress else True) as progress:
        for names, neatness in groups:
            for chunk in batched(names, _CHUNK_SIZE):
                sketches += quiet_pipe(list(chunk), neatness=neatness, generator=generator).sketches
                progress.update(len(chunk))
    quiet_pipe.to("cpu")
    return sketches


def _serialize_sketches(sketches: Sequence[Sketch]) -> bytes:
    """Return an .npz of exact points, so that a run is the same with and without the cache."""
    buffer = io.BytesIO()
    np.savez(
        buffer,
        points=np.concatenate([sketch.points for sketch in sketches]),
        lifts=np.concatenate([sketch.lifts for sketch in sketches]),
        point_counts=[len(sketch.points) for sketch in sketches],
    )
    return buffer.getvalue()


def _deserialize_sketches(data: bytes, names: Sequence[str]) -> list[Sketch]:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        boundaries = arrays["point_counts"].cumsum()[:-1]
        points, lifts = np.split(arrays["points"], boundaries), np.split(arrays["lifts"], boundaries)
    return [Sketch.from_points(*fields) for fields in zip(points, lifts, names, strict=True)]
