"""Publishing and loading, with the real client and a local server."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import ModelCard

from helpers import assert_close, make_generator
from local_hub import run_python
from sketchknitter import read_sketches
from sketchknitter.hub import cards

ROUND_TRIP = """
import os, re, pytest, torch
from diffusers import DiffusionPipeline
from huggingface_hub import ModelCard
from sketchknitter import SketchKnitterPipeline as Pipeline, write_sketches

token = os.environ.pop("HF_TOKEN")
pipe = Pipeline.from_pretrained("saved")
with pytest.raises(OSError, match="log in"):
    pipe.push_to_hub("me/doodles")
pipe.push_to_hub("me/doodles", token=token)
pipe.save_pretrained("copy", push_to_hub=True, repo_id="open", token=token, private=False)
for create_pr in (False, True):
    with pytest.raises(PermissionError, match="me/open is public, so nothing was uploaded"):
        pipe.push_to_hub("open", create_pr=create_pr, token=token)
address = pipe.push_to_hub("me/open", commit_message="Try this", private=False, create_pr=True, token=token)
assert address.endswith("me/open/discussions/1")
pipe.scheduler.register_to_config(num_inference_steps=2)
pipe.push_to_hub("me/doodles", token=token)

with pytest.raises(FileNotFoundError, match="the Hub download failed"):
    Pipeline.from_pretrained("me/doodles")
options = {"token": token, "cache_dir": "cache"}
assert Pipeline.from_pretrained("me/doodles", **options)("cat", neatness=0).steps == [2]
assert Pipeline.from_pretrained("me/doodles", cache_dir="cache", local_files_only=True)("cat", neatness=0).steps == [2]
first = Pipeline.from_pretrained("me/doodles", revision=f"{1:040}", dtype=torch.float32, **options)
write_sketches(first("cat", 4, generator=torch.Generator().manual_seed(0)).sketches, "out.ndjson")

card = ModelCard.load("me/open")
for example in re.findall("```python(.*?)```", card.text, re.DOTALL):
    exec(example, {})
# The Hub's snippet, with `trust_remote_code` and for a CPU
stock = DiffusionPipeline.from_pretrained("me/open", dtype=torch.bfloat16, device_map="cpu", trust_remote_code=True)
output = stock(card.data["instance_prompt"])
assert output.steps == [4] and output.sketches[0].category == "cat" and output.images[0].size
"""


@pytest.mark.slow
def test_push_is_private_by_default_card_examples_run_and_loading_downloads_no_code(hub_server, tiny):
    tiny.save_pretrained("saved")
    run_python(hub_server, "-c", ROUND_TRIP)
    assert [repo.create_request["visibility"] for repo in hub_server.repos.values()] == ["private", "public"]
    assert {"README.md", "samples.png", "model_index.json"} < hub_server.repos["me/doodles"].commits[0].keys()
    public_repo = hub_server.repos["me/open"]
    assert len(public_repo.commits) == len(public_repo.pull_requests) == 1 and public_repo.messages[1] == "Try this"
    assert_close(read_sketches("out.ndjson"), tiny("cat", 4, generator=make_generator()).sketches)
    assert len(read_sketches("sketches.svg")) == 16 and Path("sketch.png").is_file()
    assert not any(path.endswith(".py") for path in hub_server.requested_paths if "doodles" in path)


LOAD_OTHER_MODELS = """
import pytest
from sketchknitter import SketchKnitterPipeline as Pipeline

with pytest.raises(ValueError, match="them/painter is not a SketchKnitter model"):
    Pipeline.from_pretrained("them/painter")
with pytest.raises(FileNotFoundError, match="them/writer is not a SketchKnitter model"):
    Pipeline.from_pretrained("them/writer")
"""


@pytest.mark.slow
def test_other_model_types_are_rejected_before_weights_are_downloaded(hub_server):
    diffusion_files = {
        "model_index.json": b'{"_class_name": "StableDiffusionPipeline"}',
        "unet/weights.safetensors": b"big",
    }
    transformer_files = {"config.json": b"{}", "model.safetensors": b"big"}
    for name, files in (("them/painter", diffusion_files), ("them/writer", transformer_files)):
        hub_server.repos[name] = SimpleNamespace(create_request={"visibility": "public"}, commits=[files])
    run_python(hub_server, "-c", LOAD_OTHER_MODELS)
    assert {Path(path).name for path in hub_server.requested_paths if "/resolve/" in path} == {"model_index.json"}


def test_model_card_has_evaluation_metrics_and_escapes_text(tiny):
    tiny.unet.register_to_config(categories=["<img src=x> ``` [a](b) | {{ name }}", "b", "c"])
    row = {"name": "a|b", "groups": {"all": {"share": None, "fd": {"value": 1.2345, "error": 0.1}}}}
    Path("results.json").write_text(
        json.dumps({"settings": {"categories": ["b"]}, "counts": {"all": 9}, "results": [row]})
    )
    cards.write_card(tiny, Path(), "me/odd", evaluation=Path("results.json"))
    card = ModelCard.load("README.md")
    before, _, between, _, after = card.text.split("```")
    assert card.data["instance_prompt"] == tiny.categories[0]
    assert "<img" not in before + between + after and "[a]" not in after and "{{ name }}" in after
    assert "| a&#124;b |  | 1.234 |" in after and "CC BY 4.0" in after and card.data.library_name == "diffusers"
    Path("results.json").write_text("{}")
    with pytest.raises(ValueError, match="not the results"):
        cards.write_card(tiny, Path(), "me/odd", evaluation=Path("results.json"))


def test_saved_card_loads_its_directory_and_keeps_metadata_when_it_is_regenerated(tiny):
    directory = Path('my "model"')
    tiny.save_pretrained(directory, model_card=True, license="mit")
    exec(re.search("```python(.*?)```", ModelCard.load(directory / "README.md").text, re.DOTALL)[1], {})
    assert len(read_sketches("sketches.svg")) == 16 and (directory / "samples.png").is_file()

    tiny.save_pretrained(directory, model_card=True, repo_id="me/doodles")
    card = ModelCard.load(directory / "README.md")
    assert 'from_pretrained("me/doodles")' in card.text and card.data.license == "mit"

    (directory / "README.md").write_text(card.content.replace("## Limits", "## Our limits"))
    with pytest.warns(match="README.md is kept"):
        cards.save_card(tiny, directory)
    assert "## Our limits" in (directory / "README.md").read_text()


@pytest.mark.parametrize("content", [b"# My notes\r\n", b"---\nkey: [\n---\n", "Zoë".encode("utf-16")])
def test_saved_card_never_replaces_a_users_readme(tiny, content):
    Path("README.md").write_bytes(content)
    with pytest.warns(match="README.md is kept"):
        cards.save_card(tiny, Path())
    assert Path("README.md").read_bytes() == content and not Path("samples.png").exists()
