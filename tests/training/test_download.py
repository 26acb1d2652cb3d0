import os
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from helpers import make_random_sketch, serve_http, to_bin
from sketchknitter_train.data.categories import CATEGORIES, HEALER_ELEVEN, PAPER_TEN
from sketchknitter_train.jobs.inputs import load_drawings


@pytest.fixture
def server(rng, monkeypatch):
    """The paths requested from a server of five drawings per category. "bus" is truncated and "pig" is a 404."""
    data, requested_paths = to_bin([make_random_sketch(rng) for _ in range(5)]), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            self.send_response(404 if "pig" in self.path else 200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if "bus" in self.path else data)

    with serve_http(Handler) as base_url:
        monkeypatch.setenv("SKETCHKNITTER_DATA_URL", f"{base_url}/full/binary")
        yield requested_paths


def test_categories_are_downloaded_once_with_progress(server, capsys):
    drawings = load_drawings(None, "cat, the_great_wall_of_china", PAPER_TEN, 3)
    assert {name: len(group) for name, group in drawings.items()} == {"cat": 3, "The Great Wall of China": 3}
    assert "100%" in capsys.readouterr().err
    assert list(load_drawings(None, None, ["cat"], 9)) == ["cat"]
    assert server == ["/full/binary/cat.bin", "/full/binary/The%20Great%20Wall%20of%20China.bin"]


@pytest.mark.parametrize("name", ["bus", "pig"])
def test_failed_download_is_reported_and_not_cached(server, name):
    with pytest.raises(OSError, match=f"could not download .*{name}.bin"):
        load_drawings(None, name, PAPER_TEN, 9)
    cache_directory = Path(os.environ["SKETCHKNITTER_CACHE"])
    assert not list(cache_directory.rglob("*.bin"))
    load_drawings(None, "cat", PAPER_TEN, 9)
    assert [path.name for path in cache_directory.rglob("*.bin")] == ["cat.bin"]


def test_unknown_category_is_rejected_before_any_download(server):
    with pytest.raises(ValueError, match="nearest"):
        load_drawings(None, "cat,../dog", PAPER_TEN, 9)
    assert server == []


def test_preset_categories_exist_in_the_dataset():
    assert len(set(CATEGORIES)) == 345
    assert set(PAPER_TEN + HEALER_ELEVEN) <= set(CATEGORIES)
