"""Building and compiling a U-Net for training."""

from collections.abc import Sequence

import torch
from torch import nn

from sketchknitter import SketchKnitterPipeline
from sketchknitter.categories import normalize_category
from sketchknitter.models.layers import Stage
from sketchknitter.models.unet import SketchUNet
from sketchknitter.scheduler import SketchScheduler
from sketchknitter.schedules import get_plain_config
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.reshaping import add_categories, add_quality_inputs, increase_depth, set_neatness_input


def build_initial_model(
    preset: Preset, names: list[str], start: SketchKnitterPipeline | None
) -> tuple[SketchUNet, SketchScheduler]:
    """Return a new U-Net and scheduler for `preset`, or those of `start`, extended for `preset` and `names`."""
    if start is None:
        unet = SketchUNet(names if preset.conditional else [], **preset.unet)
        return unet, SketchScheduler(**preset.scheduler)
    unet = add_categories(start.unet, names) if start.categories else start.unet
    if preset.increases_depth or preset.ranks_only:
        unet = set_neatness_input(unet, True)
    if preset.tunes_quality:
        keys = {normalize_category(name) for name in names}
        unet = add_quality_inputs(unet, [name for name in preset.whole_categories if normalize_category(name) in keys])
    if preset.increases_depth:
        unet = increase_depth(unet, preset.unet["depths"])
    # Further training would invalidate any leaps that the model has learned.
    config = get_plain_config(start.scheduler.config)
    schedule = "quadratic" if config["schedule"] == "leap" else config["schedule"]
    return unet, SketchScheduler.from_config(config, leaps=(), neat_leaps=(), schedule=schedule)


def find_hidden_matrices(model: nn.Module) -> list[nn.Parameter]:
    """Return the matrices between the input and output layers of every U-Net in `model`."""
    hidden_names = {"layers", "merge", "split"}
    matrices = {name: parameter for name, parameter in model.named_parameters() if parameter.ndim == 2}
    return [matrix for name, matrix in matrices.items() if hidden_names.intersection(name.split("."))]


def compile_unets(unets: Sequence[SketchUNet], fixed_shapes: bool) -> None:
    """With `fixed_shapes`, fuse the small operations between matrix products in the `unets` that are on a GPU."""
    for unet in unets:
        if fixed_shapes and unet.device.type == "cuda":
            torch._dynamo.config.recompile_limit = 32  # each width and batch size, with and without gradients
            unet.modulate.compile(dynamic=False)
            for stage in [module for module in unet.modules() if isinstance(module, Stage)]:
                for layer in stage.layers:
                    layer.compile(dynamic=False)  # layers of one shape share their compiled code
