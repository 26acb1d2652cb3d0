"""Write the files of a Hugging Face Space: the demo, the library and a model."""

import shutil
from importlib import metadata
from pathlib import Path

from huggingface_hub import SpaceCard, SpaceCardData
from packaging.requirements import Requirement

import sketchknitter
from sketchknitter import SketchKnitterPipeline
from sketchknitter.hub.card_updates import add_checksum
from sketchknitter.hub.cards import TEMPLATE_DIRECTORY, escape_markdown

# The latest versions that ZeroGPU supports: https://huggingface.co/docs/hub/spaces-zerogpu#supported-versions
PYTHON_VERSION = "3.12"
TORCH_VERSION = "2.13.0"
# These are copied into the Space, because no package index has them.
PACKAGES = (Path(sketchknitter.__file__).parent, Path(__file__).parent)


def write_space(
    pipe: SketchKnitterPipeline, directory: Path, model_id: str | None = None, license: str | None = None
) -> None:
    """Write a self-contained Space for `pipe` to `directory`. The card links to the Hub model `model_id`, if given."""
    ignored = shutil.ignore_patterns("__pycache__", "weights", "hub_cards")
    for package in PACKAGES:
        shutil.copytree(package, directory / package.name, ignore=ignored)
    pipe.save_pretrained(directory / "sketchknitter" / "weights")  # replaces the bundled model
    (directory / "app.py").write_text("from sketchknitter_space import launch_demo\n\nlaunch_demo()\n")
    (directory / "packages.txt").write_text("libcairo2\n")

    gradio_version = metadata.version("gradio")  # both the requirement and sdk_version
    (directory / "requirements.txt").write_text("\n".join(_list_requirements(gradio_version)) + "\n")
    _build_card(gradio_version, model_id, license).save(directory / "README.md")


def _list_requirements(gradio_version: str) -> list[str]:
    """Return the `demo` extra's requirements for the Space's Python. The Hub selects the version of `spaces`."""
    marker_environment = {"python_version": PYTHON_VERSION, "sys_platform": "linux", "extra": "demo"}
    versions = {}
    for requirement in map(Requirement, metadata.requires("sketchknitter") or ()):
        if requirement.marker is None or requirement.marker.evaluate(marker_environment):
            versions[requirement.name] = str(requirement.specifier)
    versions |= {"torch": f"=={TORCH_VERSION}", "gradio": f"=={gradio_version}", "spaces": ""}
    return sorted(name + version for name, version in versions.items())


def _build_card(gradio_version: str, model_id: str | None, license: str | None) -> SpaceCard:
    card_data = SpaceCardData(
        title="SketchKnitter",
        short_description="Draw, complete and repair vector doodles by diffusion",  # 60 characters at most
        sdk="gradio",
        sdk_version=gradio_version,
        python_version=PYTHON_VERSION,
        app_file="app.py",
        license=license,
        models=[model_id] if model_id else None,
    )
    template_path = str(TEMPLATE_DIRECTORY / "space.md")
    card = SpaceCard.from_template(card_data, template_path, model_id=model_id, model_name=escape_markdown(model_id))
    add_checksum(card)
    return card
