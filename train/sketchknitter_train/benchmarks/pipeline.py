"""Benchmark of generation, editing and scenes: latency, peak memory, and an optional comparison with a peer model."""

import multiprocessing
import platform
import resource
import runpy
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from typer import Option

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.cli.options import Model
from sketchknitter.geometry import densify_sketch
from sketchknitter.utils.hardware import select_device
from sketchknitter_train.benchmarks.files import benchmark_files
from sketchknitter_train.benchmarks.timing import time_interleaved
from sketchknitter_train.data import corruptions
from sketchknitter_train.evaluation.ink import compute_ink_length
from sketchknitter_train.evaluation.report import format_table

type PeerSampler = Callable[[int], list[Any]]  # generates the given number of sketches

_PEER_TEMPERATURE = 0.65
_EDIT_BATCH_SIZE = 64
_PAGE_STROKE_COUNT = 5000
_SCENE_THINGS = ("cat", "bench", "tree", "bird", "house")
_SCENE_TEXT = "{} on {}, {}, and {} above {}"
_SCENE_REPEAT_COUNTS = (1, 4, 10)
_TEMPLATE_NAME = "robot"
_SAMPLERS: dict[str, dict[str, Any]] = {
    "default": {},
    "best of 4": {"num_candidates": 4},
    "neatness 0": {"neatness": 0},
}


def run_benchmark(
    model: Model = None,
    category: str = "cat",
    count: Annotated[list[int] | None, Option(min=1, help="Repeatable. [default: 1, 16 and 64]")] = None,
    peer_script: Annotated[
        Path | None,
        Option(exists=True, help="A Python file to compare with, with load(path) and sample(model, n, temperature)."),
    ] = None,
    peer_weights: Annotated[Path | None, Option(exists=True, help="The path to pass to the peer's load().")] = None,
    page: Annotated[bool, Option("--page", help="Time only the demo, in Chromium and under load.")] = False,
    files: Annotated[bool, Option("--files", help="Time only reading and converting files.")] = False,
    export: Annotated[bool, Option("--export", help="Measure only generation without torch.")] = False,
) -> None:
    """Time generation with each fast sampler, from a category name to Sketch objects. Measure peak memory."""
    if files:
        print(benchmark_files())
    elif export:
        from sketchknitter_train.benchmarks.exported import benchmark_export

        print(benchmark_export(model, category))
    elif page:
        from sketchknitter_train.benchmarks.page import benchmark_page

        print(benchmark_page(model))
    elif (peer_script is None) != (peer_weights is None):
        raise ValueError("--peer-script and --peer-weights must be passed together")
    else:
        peer = _load_peer(peer_script, peer_weights) if peer_script and peer_weights else None
        _print_pipeline_benchmark(model, category, count or [1, 16, 64], peer)


def _print_pipeline_benchmark(model: str | None, category: str, counts: list[int], peer: PeerSampler | None) -> None:
    pipe = _load_pipeline(model)
    table = _benchmark_generation(pipe, category, counts, peer)
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, {pipe.device}, torch {torch.__version__}\n")
    print(table)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        megabytes = pool.submit(_measure_peak_megabytes, model, category, max(counts)).result()
    print(f"Peak memory of a process that draws {max(counts):,}: {megabytes:,.0f} MB")
    if pipe.classifier is not None:
        (seconds,) = time_interleaved([partial(pipe.recognize, pipe(category).sketches[0])])
        print(f"Recognizing one sketch, with rendering: {_format_ms(seconds, 1)}")
    if pipe.unet.config.editing:
        print(f"\n{_benchmark_editing(pipe, category)}")
        print(f"\n{_benchmark_pages(pipe, _PAGE_STROKE_COUNT)}")
    print(f"\n{_benchmark_scenes(pipe, category, counts)}")


def _benchmark_generation(
    pipe: SketchKnitterPipeline, category: str, counts: list[int], peer: PeerSampler | None
) -> str:
    """Return a table of generation times, with a row for each sketch count and sampler."""
    classifier = pipe.classifier
    can_score = classifier is not None and classifier.config.quality and classifier.find_column(category) >= 0
    samplers = {name: settings for name, settings in _SAMPLERS.items() if can_score or "num_candidates" not in settings}
    rows = []
    for count in counts:
        calls: list[Callable[[], Any]] = [partial(pipe, category, count, **settings) for settings in samplers.values()]
        times = time_interleaved([*calls, partial(peer, count)], duration_scale=5) if peer else time_interleaved(calls)
        for name, seconds in zip(samplers, times, strict=False):
            peer_cells = [_format_ms(times[-1]), f"{seconds / times[-1]:.2f}"] if peer else []
            rows.append([f"{count:,}", name, _format_ms(seconds), _format_ms(seconds / count, 1), *peer_cells])
    return format_table(["Sketches", "Sampler", "Time", "Each", *(["Peer", "Ours ÷ peer"] if peer else [])], rows)


def _benchmark_editing(pipe: SketchKnitterPipeline, category: str) -> str:
    """Return edit times on sketches with dropped points. Only `complete` gets `category`, or it adds nothing."""
    rng = np.random.default_rng(0)
    originals = pipe(category, _EDIT_BATCH_SIZE, neatness=0).sketches
    sparse = [corruptions.drop_points(Sketch(sketch.strokes), 0.2, rng).to_sketch() for sketch in originals]
    dense, _ = densify_sketch(sparse[0], compute_ink_length(sparse[0]) / 5000)
    shuffled, _ = corruptions.shuffle_strokes(sparse[0], rng)
    inputs = {"1 sketch": sparse[:1], "1 of 5,000 points": [dense], "1, shuffled": [shuffled]}
    inputs[f"{_EDIT_BATCH_SIZE} sketches"] = sparse
    rows = []
    for task in ("heal", "refine", "complete"):
        edit = partial(pipe.complete, category=category) if task == "complete" else getattr(pipe, task)
        times = time_interleaved([partial(edit, sketches) for sketches in inputs.values()])
        rows.append([task, *map(_format_ms, times)])
    (morph_seconds,) = time_interleaved([partial(pipe.morph, sparse[0], sparse[1])])
    return f"{format_table(['', *inputs], rows)}\nA morph of 16 frames: {_format_ms(morph_seconds)}"


def _benchmark_pages(pipe: SketchKnitterPipeline, stroke_count: int) -> str:
    """Return edit times on a page of `stroke_count` shaky hatching lines, and on one of a tenth as many."""
    rng, line = np.random.default_rng(0), np.linspace((0, 0), (300, 260), 20)
    counts = stroke_count // 10, stroke_count
    pages = [Sketch(line + rng.uniform(0, 600, (count, 1, 2)) + rng.normal(0, 1, (count, 20, 2))) for count in counts]
    edits = {task: getattr(pipe, task) for task in ("heal", "refine", "complete")}
    edits["morph"] = lambda page: pipe.morph(page, pages[0])
    rows = [
        [task, *map(_format_ms, time_interleaved([partial(edit, page) for page in pages]))]
        for task, edit in edits.items()
    ]
    return format_table(["", *(f"{count:,} strokes" for count in counts)], rows)


def _benchmark_scenes(pipe: SketchKnitterPipeline, category: str, counts: list[int]) -> str:
    """Return the times of scenes and of variations. Scenes have at most as many things as the largest of `counts`."""
    has_scene_things = set(_SCENE_THINGS) <= set(pipe.categories)
    calls: dict[str, Callable[[], Any]] = {}
    for repeat_count in _SCENE_REPEAT_COUNTS:
        thing_count = repeat_count * len(_SCENE_THINGS)
        if repeat_count == 1 or thing_count <= max(counts):
            names = [f"{repeat_count} {name}" for name in _SCENE_THINGS]
            text = _SCENE_TEXT.format(*names) if has_scene_things else f"{thing_count} {category}"
            calls[f"A scene of {thing_count} things"] = partial(pipe.generate_scene, text)
    sketch = pipe(category).sketches[0]
    calls["4 variations of a sketch"] = partial(pipe.generate_variations, sketch, num_sketches=4)
    calls["4 drawings from a template"] = partial(pipe, _TEMPLATE_NAME, 4)
    times = time_interleaved(list(calls.values()))
    return format_table(["", "Time"], [[name, _format_ms(seconds)] for name, seconds in zip(calls, times, strict=True)])


def _format_ms(seconds: float, decimals: int = 0) -> str:
    return f"{1000 * seconds:,.{decimals}f} ms"


def _load_peer(script: Path, weights: Path) -> PeerSampler:
    functions = runpy.run_path(str(script))
    model = functions["load"](weights)
    return lambda count: list(functions["sample"](model, count, _PEER_TEMPERATURE))


def _load_pipeline(model: str | None) -> SketchKnitterPipeline:
    pipe = SketchKnitterPipeline.from_pretrained(model, device=select_device())
    pipe.set_progress_bar_config(disable=True)
    return pipe


def _measure_peak_megabytes(model: str | None, category: str, count: int) -> float:
    """Return this process's peak resident memory after loading `model` and generating `count` sketches."""
    _load_pipeline(model)(category, count)
    status_path = Path("/proc/self/status")
    if status_path.exists():  # Linux's ru_maxrss would include the parent's peak
        kibibytes = int(status_path.read_text().partition("VmHWM:")[2].split()[0])
        return kibibytes * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
