"""A random stream for each sketch, so that it is the same in any batch. This imports torch only for a generator."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sketchknitter.utils.arguments import validate_count

if TYPE_CHECKING:
    import torch

type Generators = torch.Generator | list[torch.Generator] | None
type Seed = tuple[int, int]
type Streams = Sequence[np.random.Generator]

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 256, 4096
_BASE_SEED_COUNT = 2**62


def draw_seeds(source: Generators | int, count: int) -> list[Seed]:
    """Return `count` seeds. An integer `source` gives those of a CPU generator with that seed, without torch."""
    if isinstance(source, list):
        if len(source) != count:
            raise ValueError(f"got {len(source)} generators for {count} sketches")
        return [draw_seeds(generator, 1)[0] for generator in source]
    if isinstance(source, int):  # numpy's legacy generator is the same Mersenne Twister
        high, low = np.random.RandomState(source).randint(2**32, size=2, dtype=np.uint32).tolist()
        base = (high << 32 | low) % _BASE_SEED_COUNT
    else:
        import torch

        base = int(torch.randint(_BASE_SEED_COUNT, (), generator=source, device=source.device if source else "cpu"))
    return [(base, index) for index in range(count)]


def iter_slices(
    count: int, device: torch.device | str = "cpu", size: int | None = None, rows_per_result: int = 1
) -> Iterator[slice]:
    """Yield each batch's slice of `count` results. A batch has at most `size` rows, or else one result."""
    if size is None:
        size = _CPU_BATCH_SIZE if str(device) == "cpu" else _GPU_BATCH_SIZE
    validate_count("batch_size", size)
    size = max(1, size // rows_per_result)
    for start in range(0, count, size):
        yield slice(start, start + size)


def iter_batches(
    seeds: list[Seed], device: torch.device | str = "cpu", size: int | None = None, num_candidates: int = 1
) -> Iterator[tuple[slice, Streams]]:
    """Yield each batch's slice of the results, and their streams. A result takes `num_candidates` of the `size`."""
    for part in iter_slices(len(seeds), device, size, num_candidates):
        yield part, create_streams(seeds[part])


def create_streams(seeds: Sequence[Seed]) -> Streams:
    return [np.random.default_rng(seed) for seed in seeds]


def spawn_streams(streams: Streams, count: int) -> Streams:
    """Return `count` consecutive streams for each stream, of which the first is that stream itself."""
    return [child for stream in streams for child in (stream, *stream.spawn(count - 1))]


def draw_noise(streams: Streams, lengths: Sequence[int], max_length: int, channel_count: int) -> np.ndarray:
    """Return standard normal noise (sketches, max_length, channel_count), which is zero past each sketch's length."""
    noise = np.zeros((len(streams), max_length, channel_count), dtype=np.float32)
    for rows, stream, length in zip(noise, streams, lengths, strict=True):
        stream.standard_normal(dtype=np.float32, out=rows[:length])
    return noise
