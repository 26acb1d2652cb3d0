"""Writing and publishing a Space, and running it as ZeroGPU does."""

import importlib.util
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError
from huggingface_hub import ModelCard, RepoCard, SpaceCard, constants

from helpers import ROOT, serve_http
from local_hub import PAID_PLAN_ERROR, serve_local_hub
from sketchknitter.hub.card_updates import is_replaceable
from sketchknitter_space.space_directory import write_space
from zero_gpu import make_device_api_handler


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local Hub, at which this process is logged in to a free account."""
    with serve_local_hub(tmp_path / "home") as server:
        monkeypatch.setattr(constants, "ENDPOINT", server.env["HF_ENDPOINT"])
        download_template = server.env["HF_ENDPOINT"] + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", download_template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
        for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):  # which the environment may have changed
            monkeypatch.setattr(constants, name, 10)
        for name in ("HF_TOKEN", "NO_PROXY"):
            monkeypatch.setenv(name, server.env[name])
        yield server


@pytest.fixture
def publish(hub, tiny, monkeypatch):
    """A function that runs `python -m sketchknitter_space` in-process, and returns its error message or None."""
    tiny.save_pretrained("run")

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["sketchknitter_space", "--model", "run", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            runpy.run_module("sketchknitter_space", run_name="__main__")
        return exit_info.value.code or None

    return run_command


def test_one_command_publishes_a_model_its_card_and_a_space_that_links_to_it(hub, publish, capsys):
    Path("run/training.json").write_text(json.dumps({"step": 7}))
    results = ROOT / "hub_cards/bundled/results.json"
    assert publish("--push-to-hub", "me/page", "--push-model", "my_doodles", "--evaluation", str(results)) is None
    base_url = hub.env["HF_ENDPOINT"]
    assert capsys.readouterr().out.split() == [f"{base_url}/me/my_doodles", f"{base_url}/spaces/me/page"]

    model, space = hub.repos["me/my_doodles"], hub.repos["me/page"]
    assert model.create_request["visibility"] == space.create_request["visibility"] == "private"
    assert (space.create_request["type"], space.create_request["sdk"], space.create_request["hardware"]) == (
        "space",
        "gradio",
        "zero-a10g",
    )
    (model_files,), (space_files,) = model.commits, space.commits
    model_card = ModelCard(model_files["README.md"].decode())
    assert "| step | 7 |" in model_card.text and "## Results" in model_card.text
    assert model_card.text.count('from_pretrained("me/my_doodles"') == 2 and is_replaceable(model_card)
    space_card = SpaceCard(space_files["README.md"].decode())
    assert space_card.data.models == ["me/my_doodles"] and "(https://huggingface.co/me/my_doodles)" in space_card.text
    weights = "unet/diffusion_pytorch_model.safetensors"
    assert space_files[f"sketchknitter/weights/{weights}"] == model_files[weights]


def test_space_pins_the_versions_that_zero_gpu_supports(publish):
    assert publish("-o", "space") is None
    card, requirements = SpaceCard.load("space/README.md").data, Path("space/requirements.txt").read_text().split()
    assert card.python_version == "3.12" and not card.models and 0 < len(card["short_description"]) <= 60
    assert {"torch==2.13.0", "spaces", f"gradio=={card.sdk_version}"} < set(requirements)
    assert any(requirement.startswith("scikit-image") for requirement in requirements)
    assert not any(requirement.startswith(("sketchknitter", "pytest")) for requirement in requirements)
    assert "not empty" in publish("-o", "space")


def test_hub_error_is_reported_and_publishing_can_be_retried(hub, publish):
    command = ["-o", "space", "--push-to-hub", "me/page", "--public"]
    message = publish(*command, "--hardware", "cpu-basic")
    assert message == f'Error: the Hub rejected me/page with status 402 and message "{PAID_PLAN_ERROR}"'
    assert publish(*command) is None
    assert hub.repos["me/page"].create_request["visibility"] == "public"


def test_unreachable_hub_is_reported(publish, monkeypatch):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{unlistening_socket.getsockname()[1]}")
        assert "me/page was not uploaded, because the connection failed" in publish("--push-to-hub", "me/page")


def test_update_drops_old_modules_and_keeps_the_owners_files(hub, publish):
    publish("--push-to-hub", "me/page")
    commits = hub.repos["me/page"].commits
    commits[0] |= {"sketchknitter/formats/gone.py": b"", "notes.md": b"mine"}
    publish("--push-to-hub", "me/page")
    assert commits[0].keys() - commits[1].keys() == {"sketchknitter/formats/gone.py"}


def test_public_space_is_updated_only_with_the_public_option(hub, publish):
    assert publish("--push-to-hub", "me/page", "--public") is None
    assert "me/page is public, so nothing was uploaded" in publish("--push-to-hub", "me/page")
    assert len(hub.repos["me/page"].commits) == 1


@pytest.mark.filterwarnings("ignore:.*keeps its card's text")
def test_update_keeps_the_owners_text_and_metadata_and_claims_no_licence(hub, publish):
    def push_update(step, *options):
        Path("run/training.json").write_text(json.dumps({"step": step}))
        assert publish("--push-to-hub", "me/page", "--push-model", "me/model", *options) is None
        return [RepoCard(hub.repos[name].commits[-1]["README.md"].decode()) for name in ("me/model", "me/page")]

    def edit_card(name, old, new):
        files = hub.repos[name].commits[-1]
        assert old.encode() in files["README.md"]
        files["README.md"] = files["README.md"].replace(old.encode(), new.encode(), 1).replace(b"\n", b"\r\n")

    model, space = push_update(1)
    assert model.data.get("license") is space.data.get("license") is None
    edit_card("me/model", "library_name:", "license: cc-by-nc-4.0\nlibrary_name:")
    model, _ = push_update(2)
    assert model.data["license"] == "cc-by-nc-4.0" and "| step | 2 |" in model.text

    edit_card("me/model", "## Limits", "Zoë drew these.\n\n## Limits")
    hub.repos["me/model"].commits[-1]["samples.png"] = b"the owner's picture"
    edit_card("me/page", "# SketchKnitter", "# Our page")
    edit_card("me/page", "app_file: app.py", "app_file: old.py\nemoji: x")
    model, space = push_update(3, "--license", "mit")
    assert "Zoë drew these." in model.text and "| step | 2 |" in model.text and model.data["license"] == "mit"
    assert hub.repos["me/model"].commits[-1]["samples.png"] == b"the owner's picture"
    assert "# Our page" in space.text and (space.data["emoji"], space.data["app_file"]) == ("x", "app.py")


@contextmanager
def serve_on_zero_gpu(directory, calls):
    """Run the Space in `directory` with the real `spaces` package, and yield its client."""
    with serve_http(make_device_api_handler(calls)) as device_api_url:
        env = os.environ | {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": device_api_url,
            "HOME": str(Path.cwd()),  # where `spaces` keeps the weights
        }
        command = [sys.executable, "-u", ROOT / "tests/space/zero_gpu.py", "app.py"]
        with subprocess.Popen(
            command, cwd=directory, env=env, stdout=subprocess.PIPE, text=True, process_group=0
        ) as app:
            try:
                url_line = next((line for line in app.stdout if "Running on local URL" in line), None)
                assert url_line, "the Space stopped before it served anything"
                with closing(Client(url_line.split()[-1], verbose=False)) as client:
                    yield client
            finally:
                os.killpg(app.pid, signal.SIGKILL)  # with its workers


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="`spaces` reads /proc")
@pytest.mark.skipif(not importlib.util.find_spec("spaces"), reason="`spaces` does not allow this Python")
def test_space_requests_zero_gpu_for_generation_but_not_recognition(tiny):
    write_space(tiny, Path("space"))
    calls = []
    with serve_on_zero_gpu("space", calls) as client:
        assert calls == ["/startup-report"]
        (generated,) = client.predict(category="bus", seed=0, api_name="/generate")["sketches"]
        assert generated["category"] == "bus" and generated["strokes"]
        assert calls[1:] == ["/schedule", "/allow", "/release"]

        calls.clear()
        guesses = client.predict(strokes=generated["strokes"], api_name="/recognize")["guesses"]
        assert {guess["category"] for guess in guesses} == set(tiny.categories) and not calls
        with pytest.raises(AppError, match="owl"):  # which the bundled model would draw
            client.predict(category="owl", api_name="/generate")
