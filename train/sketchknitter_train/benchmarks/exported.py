"""Benchmark of generation without torch: the exported graphs' accuracy, the CLI's cold start, and the browser example.

It runs from a clone in which `make test` has installed the browser's runtime.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import torch
from playwright.sync_api import sync_playwright

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.backends.sessions import Session
from sketchknitter.export.files import export_onnx
from sketchknitter.export.runner import ExportedSampler
from sketchknitter_train.benchmarks.timing import run_cli, time_interleaved
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.features import Scorer
from sketchknitter_train.evaluation.metrics import estimate_mean
from sketchknitter_train.evaluation.report import format_table

_EXAMPLE_DIRECTORY = Path(__file__).parents[3] / "examples" / "browser"
_SKETCHES_PER_CATEGORY = 4
_IMPORT_CODE = "import torch; from diffusers import DiffusionPipeline"  # `import diffusers` alone is lazy
_LOAD_MODEL_JS = """async () => {
    const { SketchKnitter } = await import("./sketchknitter.js");
    window.model = await SketchKnitter.load();
    return Object.keys(model.about.settings);
}"""
_TIME_DRAWING_JS = """async ([category, settings]) => {
    const start = performance.now();
    await model.draw(category, { settings });
    return performance.now() - start;
}"""


def benchmark_export(model: str | None, category: str) -> str:
    if not (_EXAMPLE_DIRECTORY / "node_modules").is_dir():
        raise FileNotFoundError(f"--export builds the browser example: first run `npm ci` in {_EXAMPLE_DIRECTORY}")
    pipe = SketchKnitterPipeline.from_pretrained(model, dtype=torch.float32)
    pipe.set_progress_bar_config(disable=True)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        files = {precision: directory / f"{precision}.onnx" for precision in ("float32", "int8")}
        for precision, file in files.items():
            export_onnx(pipe.build_components(), file, int8=precision == "int8")
        cold_start = _benchmark_cold_start(model, category, directory)
        browser = _benchmark_browser(files["int8"], category, directory / "site")
        return "\n".join([cold_start, browser, _compare_with_pipeline(pipe, files)])


def _compare_with_pipeline(pipe: SketchKnitterPipeline, files: dict[str, Path]) -> str:
    """Return a table that compares each graph in `files` with the float32 pipeline, on the same noise."""
    scorer = Scorer()
    names = [name for name in pipe.categories for _ in range(_SKETCHES_PER_CATEGORY)]

    def format_accuracy(sketches: list[Sketch]) -> str:
        accuracy = estimate_mean(scorer.compute_ranks(scorer.extract_features(sketches), names) == 0)
        return f"{accuracy.value:.3f} ± {accuracy.error:.3f}"

    expected = pipe(names, generator=torch.Generator().manual_seed(0)).sketches
    rows = [["The pipeline in float32", format_accuracy(expected), "", ""]]
    for precision, file in files.items():
        actual = ExportedSampler(Session(file.read_bytes())).generate_sketches(names, 1, 0, None, None, False, {})
        if actual is None:
            raise ValueError("--export requires a model whose default sampler has fixed steps and single-pass guidance")
        distances = list(map(compute_ink_distance, actual, expected))
        distance_cells = [f"{statistics.mean(distances):.5f}", f"{max(distances):.5f}"]
        rows.append([f"The graph in {precision}", format_accuracy(actual), *distance_cells])
    return format_table([f"{len(names):,} sketches", "Top-1", "Mean distance", "Largest"], rows)


def _benchmark_cold_start(model: str | None, category: str, directory: Path) -> str:
    model_option = ["--model", model] if model else []
    generate = partial(run_cli, "generate", category, "-n", "16", "-o", directory / "out.svg", *model_option)
    import_libraries = partial(subprocess.run, [sys.executable, "-c", _IMPORT_CODE], check=True)
    cli_seconds, import_seconds = time_interleaved([generate, import_libraries])
    return (
        f"`sketchknitter generate {category} -n 16`, from its second run on: {cli_seconds:.2f} s. "
        f"Importing torch and diffusers: {import_seconds:.2f} s. Ratio: {cli_seconds / import_seconds:.2f}.\n"
    )


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def _benchmark_browser(file: Path, category: str, site: Path) -> str:
    """Return the browser example's timings. The page is not cross-origin isolated, so onnxruntime has one thread."""
    subprocess.run(["node", _EXAMPLE_DIRECTORY / "build.js", file, site], check=True, stdout=subprocess.DEVNULL)
    megabytes = sum(part.stat().st_size for part in site.iterdir()) / 1e6
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}")
        page.wait_for_selector("#controls:enabled")
        ready_seconds = page.evaluate("performance.now()") / 1000
        rows = []
        for settings in [name for name in page.evaluate(_LOAD_MODEL_JS) if name.startswith("draw")]:
            times = [page.evaluate(_TIME_DRAWING_JS, [category, settings]) for _ in range(41)]
            rows.append([settings, f"{statistics.median(times):.0f} ms"])
        server.shutdown()
    summary = f"In Chromium: {megabytes:.1f} MB to download, and {ready_seconds:.1f} s to the first drawing."
    return f"{summary}\n\n{format_table(['Settings', f'One {category}'], rows)}"
