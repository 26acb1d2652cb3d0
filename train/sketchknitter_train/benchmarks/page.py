"""Benchmark of the demo: click-to-render latency in Chromium, and a load test. It needs the `test` extra."""

import os
import random
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil
from gradio_client import Client
from gradio_client.exceptions import AppError
from playwright.sync_api import sync_playwright

from sketchknitter_train.evaluation.report import format_table

_CLICK_COUNT = 9
_ROUND_COUNT = 4
_CLIENT_COUNT = 20  # concurrent, in each round
_REQUESTS_PER_CLIENT = 25
_CALLS = (
    *("generate", "recognize", "heal", "refine", "scene", "recognize", "complete"),
    *("morph", "write", "oversized", "vary", "explain"),
)
_SCENE = "a house with a tree, the sun and two birds"
_LOAD_SCENES = (_SCENE, "a cat on a table", "a dinosaur behind two flowers", "three fish under a sailboat")
_OVERSIZED_DRAWING = [[[index, 0.5] for index in range(25_000)]]
# Clicks `button`, and returns the milliseconds until the first frame after `container` has changed and is idle.
_TIME_CLICK_JS = """async ([button, container]) => {
    const start = performance.now();
    await new Promise((changed) => {
        new MutationObserver(changed).observe(document.querySelector(container), { childList: true, subtree: true });
        document.querySelector(button).click();
    });
    const isBusy = () => document.querySelector(container).closest("[aria-busy]");
    while (isBusy()) await new Promise((resolve) => setTimeout(resolve, 2));
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def benchmark_page(model: str | None) -> str:
    """Return tables of the median click latencies, and of the server's memory and disk use after each round."""
    with tempfile.TemporaryDirectory() as directory, _start_server(model, directory) as (url, process):
        clicks = format_table(["Click", "Time"], _time_clicks(url))
        rounds = [[str(index + 1), *_run_load_round(url, process, Path(directory))] for index in range(_ROUND_COUNT)]
    return f"{clicks}\n{format_table(['Round', 'Answered', 'Time', 'Memory', 'Temporary files'], rounds)}"


def _run_load_round(url: str, server: psutil.Process, temporary_directory: Path) -> list[str]:
    start = time.perf_counter()
    with ThreadPoolExecutor(_CLIENT_COUNT) as pool:
        response_count = sum(pool.map(_run_client, [url] * _CLIENT_COUNT))  # any unexpected error is raised
    seconds = time.perf_counter() - start
    megabytes = server.memory_info().rss / 1e6
    disk_bytes = sum(file.stat().st_size for file in temporary_directory.rglob("*") if file.is_file())
    return [str(response_count), f"{seconds:.0f} s", f"{megabytes:.0f} MB", f"{disk_bytes:,} bytes"]


@contextmanager
def _start_server(model: str | None, directory: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as port_socket:
        port = port_socket.getsockname()[1]
    env = os.environ | {
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "SKETCHKNITTER_MODEL": model or "",
        "TMPDIR": directory,
    }
    command = [sys.executable, "-u", "-c", "from sketchknitter_space import launch_demo; launch_demo()"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            if not any(b"Running on" in line for line in server.stdout or ()):
                raise OSError("the demo server exited before it reported its URL")
            yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
        finally:
            server.terminate()


def _time_clicks(url: str) -> list[list[str]]:
    with sync_playwright() as playwright:
        chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        page = playwright.chromium.launch(executable_path=chromium).new_page()

        def time_button(title: str, button: str, container: str) -> list[str]:
            times = []
            for _ in range(_CLICK_COUNT):
                page.wait_for_timeout(1500)  # until the previous stroke animation ends
                times.append(page.evaluate(_TIME_CLICK_JS, [button, container]))
            return [title, f"{statistics.median(times):.0f} ms"]

        page.goto(url)
        page.wait_for_selector("#gallery figure")
        page.get_by_label("How many").fill("16")
        rows = [time_button("16 sketches", "#ask .primary", "#gallery")]
        page.get_by_role("tab", name="Scene").click()
        page.wait_for_selector("#picture .thing")
        page.get_by_label("Describe a picture").fill(_SCENE)
        rows.append(time_button("A scene of 5 things", "#describe .primary", "#picture"))
        page.get_by_role("tab", name="Generate").click()
        page.get_by_role("button", name="Edit").first.click()
        page.wait_for_selector("#examples button")
        rows.append(time_button("A live guess", "#examples button", "#guesses"))
        page.click("#damage")
        return [*rows, time_button("4 healed candidates", "[data-task=heal]", "#candidates")]


def _run_client(url: str) -> int:
    """Send one client's requests and return their count. Sizes vary, as the server's caches grow with each shape."""
    with closing(Client(url, verbose=False, analytics_enabled=False)) as client:
        for name in islice(cycle(_CALLS), _REQUESTS_PER_CLIENT):
            count = random.randint(1, 4)
            if name == "generate":
                strokes = client.predict(count=2 * count, api_name="/generate")["sketches"][0]["strokes"]
            elif name == "oversized":
                _send_oversized_request(client)
            else:
                client.predict(**_build_arguments(name, strokes, count), api_name=f"/{name}")
    return _REQUESTS_PER_CLIENT


def _build_arguments(endpoint: str, strokes: list[Any], count: int) -> dict[str, Any]:
    damaged = strokes[::2]
    arguments_by_endpoint: dict[str, dict[str, Any]] = {
        "recognize": {"strokes": damaged},
        "morph": {"first": strokes, "last": damaged},
        "write": {"strokes": strokes, "suffix": "png"},
        "explain": {},
        "scene": {"text": random.choice(_LOAD_SCENES)},
    }
    return arguments_by_endpoint.get(endpoint, {"strokes": damaged, "count": count})


def _send_oversized_request(client: Client) -> None:
    try:
        client.predict(strokes=_OVERSIZED_DRAWING, api_name="/heal")
    except AppError:
        return
    raise OSError(f"/heal accepted an oversized drawing of {len(_OVERSIZED_DRAWING[0]):,} points")
