"""Runs a graph in onnxruntime, on chunks of a padded batch side by side. None of this needs torch."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

HAS_ONNXRUNTIME = bool(find_spec("onnxruntime") and find_spec("onnx"))

_MAX_CHUNK_POINTS = 1024  # in a chunk, whose activations then stay in the processor's cache
_MAX_CHUNK_PADDING = 48  # the points that cost as much as one more run


def load_onnxruntime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or importing it starts reports to Microsoft
    import onnxruntime

    return onnxruntime


class Session:
    """Each run has one thread. That keeps the cores busier than sharing out every operator does.

    Optimizing is half of the time that a graph takes to open, so the optimized one can be saved for the next time.
    """

    def __init__(self, graph: bytes, is_optimized: bool = False, save_optimized: Path | None = None) -> None:
        onnxruntime = load_onnxruntime()
        levels, options = onnxruntime.GraphOptimizationLevel, onnxruntime.SessionOptions()
        # The level above the extended one would tie a saved graph to this processor.
        options.graph_optimization_level = levels.ORT_DISABLE_ALL if is_optimized else levels.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(save_optimized or "")
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # which keeps a plan for every shape that it has seen
        options.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [value.name for value in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, inputs: Mapping[str, np.ndarray], outputs: Sequence[str]) -> list[np.ndarray]:
        """Inputs that the graph does not take are ignored."""
        return self._session.run(outputs, {name: inputs[name] for name in self._inputs})


def run_in_chunks(run_chunk: Callable[[np.ndarray, int], None], lengths: Sequence[int], thread_count: int) -> None:
    """Call `run_chunk(indices, max_length)` for each chunk of sketches of similar length, in parallel."""
    chunks = split_into_chunks(lengths, thread_count)
    max_lengths = [lengths[chunk[0]] for chunk in chunks]
    if len(chunks) == 1 or thread_count == 1:
        list(map(run_chunk, chunks, max_lengths))
        return
    with ThreadPoolExecutor(thread_count) as pool:
        list(pool.map(run_chunk, chunks, max_lengths))


def split_into_chunks(lengths: Sequence[int], thread_count: int) -> list[np.ndarray]:
    """Return the sketches' indices, longest first, in chunks that have little padding and keep all threads busy."""
    round_count = -(-sum(lengths) // (thread_count * _MAX_CHUNK_POINTS))
    points_per_chunk = sum(lengths) / (round_count * thread_count)
    chunks: list[list[int]] = []
    points = padding = 0
    for index in np.argsort(-np.asarray(lengths), kind="stable").tolist():
        length = lengths[index]
        padding += lengths[chunks[-1][0]] - length if chunks else 0
        if not chunks or points + length / 2 > points_per_chunk or padding > _MAX_CHUNK_PADDING:
            chunks.append([])
            points = padding = 0
        chunks[-1].append(index)
        points += length
    return [np.array(chunk) for chunk in chunks]
