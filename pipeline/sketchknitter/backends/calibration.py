"""Measures the ranges of a U-Net's activations, for quantization. It needs no data."""

from contextlib import ExitStack
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sketchknitter.backends.quantization import Ranges
from sketchknitter.codec import ENCODED_SIDE
from sketchknitter.models.tasks import Task, is_leap
from sketchknitter.models.traits import build_traits
from sketchknitter.models.unet import SketchUNet

_SKETCH_COUNT = 60
_MIN_WIDTH = 128  # narrower products gain little by integers, and lose more
# Not the first and last layers, or `split`, whose inputs have outliers.
_QUANTIZED_MODULES = {"layers", "modulation", "merge"}


@torch.inference_mode()
def measure_ranges(unet: SketchUNet) -> Ranges:
    """Return the range of each large layer's inputs, over random walks in every task and at all levels of noise."""
    ranges = {}

    def record_range(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        minimum, maximum = inputs[0].aminmax()
        ranges[f"unet.{name}.weight"] = min(float(minimum), -0.01), max(float(maximum), 0.01)

    with ExitStack() as hooks, torch.autocast("cpu", enabled=False):
        for name, layer in unet.named_modules():
            is_wide = isinstance(layer, nn.Linear) and min(layer.weight.shape) >= _MIN_WIDTH
            if is_wide and _QUANTIZED_MODULES.intersection(name.split(".")):
                hooks.enter_context(layer.register_forward_pre_hook(partial(record_range, name)))
        _denoise_random_walks(unet, torch.Generator().manual_seed(0))
    return ranges


def _denoise_random_walks(unet: SketchUNet, generator: torch.Generator) -> None:
    uniform, normal = partial(torch.rand, generator=generator), partial(torch.randn, generator=generator)
    lengths = unet.codec.lengths
    length = lengths[len(lengths) // 2]

    walks = normal(_SKETCH_COUNT, length, 2).cumsum(1)
    walks -= walks.mean(1, keepdim=True)
    points = walks / walks.abs().amax((1, 2), keepdim=True) * ENCODED_SIDE / 2
    pen = torch.where(uniform(_SKETCH_COUNT, length, 1) < 0.15, 1.0, -1.0)
    rows = torch.cat([points, pen], -1)

    log_snr = 16 * uniform(_SKETCH_COUNT) - 9
    signal_power = log_snr.sigmoid()[:, None, None]
    noisy = signal_power.sqrt() * rows + (1 - signal_power).sqrt() * normal(rows.shape)
    is_given = uniform(_SKETCH_COUNT, length, 1) < uniform(_SKETCH_COUNT, 1, 1)
    tasks = torch.arange(_SKETCH_COUNT) % len(Task)
    category = (uniform(_SKETCH_COUNT) * (unet.null_category + 1)).long()
    unet(
        noisy[..., : unet.channels],
        log_snr=log_snr,
        category=category,
        guide=F.pad(rows, (0, 1), value=1) * is_given if unet.config.editing else None,
        task=tasks,
        guidance=unet.config.max_guidance ** uniform(_SKETCH_COUNT),
        traits=build_traits(uniform(_SKETCH_COUNT), is_leap(tasks), uniform(_SKETCH_COUNT) < 0.5),
    )
