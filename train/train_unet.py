"""Train the U-Net: `accelerate launch train/train_unet.py --help`."""

from dataclasses import replace
from typing import Annotated

import torch
from huggingface_hub.utils import validate_repo_id
from typer import Context, Option

from sketchknitter import SketchKnitterPipeline
from sketchknitter_train.data.categories import PAPER_TEN
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.data.options import Categories, Data, PerCategory
from sketchknitter_train.engine.options import launch_training, select_preset
from sketchknitter_train.engine.processes import get_process_state
from sketchknitter_train.engine.run import Run
from sketchknitter_train.engine.trainer import Trainer
from sketchknitter_train.jobs.ablations import ABLATIONS
from sketchknitter_train.jobs.finetune import FineTuneJob
from sketchknitter_train.jobs.inputs import load_drawings, load_initial_model, read_allowed_inputs
from sketchknitter_train.jobs.presets import PRESETS, Preset
from sketchknitter_train.jobs.ranks import RanksJob
from sketchknitter_train.jobs.unet import UNetJob


def _resolve_preset(context: Context, name: str) -> str:
    return name or ("fine-tune" if context.params.get("init") else "default")


def _create_job(preset: Preset, drawings: Drawings, start: SketchKnitterPipeline | None) -> UNetJob:
    if start and preset.fine_tunes:
        return FineTuneJob(preset, drawings, start)
    if start and preset.ranks_only:
        return RanksJob(preset, drawings, start)
    return UNetJob(preset, drawings, start)


def main(
    run: Run,
    preset: Annotated[
        str, Option(help=f"One of: {', '.join(PRESETS)}. [default: fine-tune with --init]", callback=_resolve_preset)
    ] = "",
    ablation: Annotated[str | None, Option(help=f"One of the paper's: {', '.join(ABLATIONS)}.")] = None,
    data: Data = None,
    categories: Categories = None,
    per_category: PerCategory = 20_000,
    init: Annotated[
        str | None, Option(help="A model to start from: a directory, a Hub id or 'bundled'.", is_eager=True)
    ] = None,
    push_to_hub: Annotated[str | None, Option(help="The id of a repository to upload the finished model to.")] = None,
    public: Annotated[bool, Option("--public", help="Create a public repository, or upload to one.")] = False,
    license: Annotated[str | None, Option(help="The uploaded model's licence, as in cc-by-4.0.")] = None,
) -> None:
    """Train a U-Net. With neither --data nor --categories, it is trained on the paper's ten categories."""
    config = select_preset(PRESETS, preset)
    if (config.fine_tunes or config.increases_depth or config.ranks_only or config.tunes_quality) and not init:
        raise ValueError(f"--preset {preset} requires an initial model: pass --init")
    selected_ablation = select_preset(ABLATIONS, ablation, "ablation") if ablation else None
    if selected_ablation and init:
        raise ValueError(f"--ablation {ablation} trains a new model, so it takes no --init, got {init}")
    if push_to_hub:
        validate_repo_id(push_to_hub)
    start = None
    if init:
        allowed_inputs = read_allowed_inputs(run)
        start = load_initial_model(init, allowed_inputs)
        config = replace(config, tunes_quality=config.tunes_quality and allowed_inputs.quality_tuned)
    drawings = load_drawings(data, categories, PAPER_TEN, per_category)
    if selected_ablation:
        config, drawings = selected_ablation.apply_to(config, drawings)
    torch.manual_seed(run.seed)
    torch.set_num_threads(run.core_count)  # for replay sketches, since `accelerate launch` sets one thread
    job = _create_job(config, drawings, start)
    job.data.inherit_hashes(init)
    finished = Trainer(job, config.optimization, run).train()
    if finished and push_to_hub and get_process_state().is_main_process:
        pipe = SketchKnitterPipeline.from_pretrained(run.output)
        print(pipe.push_to_hub(push_to_hub, private=not public, training=run.output / "training.json", license=license))


if __name__ == "__main__":
    launch_training(main)
