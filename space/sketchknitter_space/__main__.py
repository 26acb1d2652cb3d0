"""Write or publish a Space: `python -m sketchknitter_space --help`."""

import tempfile
from pathlib import Path
from typing import Annotated

from huggingface_hub import SpaceHardware
from huggingface_hub.utils import validate_repo_id
from typer import Option

from sketchknitter import SketchKnitterPipeline
from sketchknitter.cli.options import Model
from sketchknitter.hub.upload import upload_directory
from sketchknitter.utils.atomic import stage_files
from sketchknitter.utils.console import run_command
from sketchknitter_space.space_directory import PACKAGES, write_space

Output = Annotated[Path | None, Option("--output", "-o", help="A new or empty directory to write the Space to.")]
SpaceId = Annotated[str | None, Option(help="The id of a Space to upload it to.")]
ModelId = Annotated[str | None, Option(help="Also upload the model and its card to this id. The Space links to it.")]
Evaluation = Annotated[Path | None, Option(help="An evaluation's results.json, for the model's card.")]
Hardware = Annotated[
    SpaceHardware, Option(help="What a new Space runs on. A free account can only have ZeroGPU, which is zero-a10g.")
]
Public = Annotated[bool, Option("--public", help="Let anyone see a new Space or model, or upload to a public one.")]
License = Annotated[str | None, Option(help="For both cards, as in cc-by-4.0. [default: as they state it, or none]")]


def main(
    output: Output = None,
    push_to_hub: SpaceId = None,
    push_model: ModelId = None,
    evaluation: Evaluation = None,
    hardware: Hardware = SpaceHardware.ZERO_A10G,
    public: Public = False,
    license: License = None,
    model: Model = None,
) -> None:
    """Write or upload a Space that holds the demo, the library and a model."""
    if not (output or push_to_hub):
        raise ValueError("at least one of --output and --push-to-hub is required")
    if evaluation and not push_model:
        raise ValueError(f"--evaluation {evaluation} is written to the model card, so it needs --push-model")
    if output and output.exists() and any(output.iterdir()):
        raise FileExistsError(f"--output directory {output} is not empty")
    for repo_id in filter(None, (push_to_hub, push_model)):
        validate_repo_id(repo_id)

    pipe = SketchKnitterPipeline.from_pretrained(model)
    pipe.set_progress_bar_config(disable=True)
    model_id = model if model and not Path(model).expanduser().is_dir() else None
    if push_model:
        training = path if model and (path := Path(model, "training.json").expanduser()).is_file() else None
        model_url = pipe.push_to_hub(
            push_model, private=not public, training=training, evaluation=evaluation, license=license
        )
        print(model_url)
        model_id = "/".join(model_url.split("/")[-2:])  # with the account's name, which the option may leave out

    # `output` is committed only after the upload, so the same command can be retried after a Hub error.
    with tempfile.TemporaryDirectory() as temp_dir, stage_files(output or Path(temp_dir)) as directory:
        write_space(pipe, directory, model_id, license)
        if push_to_hub:
            print(_upload_space(directory, push_to_hub, hardware, public))


def _upload_space(directory: Path, space_id: str, hardware: SpaceHardware, public: bool) -> str:
    return upload_directory(
        directory,
        space_id,
        private=not public,
        token=None,
        delete_patterns=[f"{package.name}/*" for package in PACKAGES],  # stale modules would still be imported
        overriding_card_keys=["sdk", "sdk_version", "python_version", "app_file", "models", "license"],
        repo_type="space",
        space_sdk="gradio",
        space_hardware=hardware,
    )


if __name__ == "__main__":
    run_command(main)
