"""One pass of the U-Net as a graph."""

import copy

import torch
from onnx import ModelProto
from torch import Tensor, nn

from sketchknitter.backends.calibration import measure_ranges
from sketchknitter.backends.early_exit import skip_layers_on_early_exit
from sketchknitter.backends.interface import UNetInputs
from sketchknitter.backends.quantization import quantize_products
from sketchknitter.backends.tracing import ExampleInput, trace_module
from sketchknitter.models.packing import PaddedRows
from sketchknitter.models.traits import Trait
from sketchknitter.models.unet import SketchUNet

EXAMPLE_COUNT = 3
BY_SKETCH, BY_POINT = ("sketches",), ("sketches", "points")


class PaddedPass(nn.Module):
    """The backend that is traced: the U-Net on a padded batch, all of whose sketches have one task."""

    def __init__(self, unet: SketchUNet) -> None:
        super().__init__()
        # A copy, since tracing changes a module's mode and would record another thread's calls too.
        with torch.inference_mode(False):
            self.unet = copy.deepcopy(unet)

    def forward(
        self,
        sample: Tensor,
        guide: Tensor,
        lengths: Tensor,
        log_snr: Tensor,
        category: Tensor,
        guidance: Tensor,
        task: Tensor,
        traits: Tensor,
    ) -> tuple[Tensor, Tensor]:
        return self.run_unet(UNetInputs(sample, guide, lengths, log_snr, category, task, True), guidance, traits)

    def run_unet(self, inputs: UNetInputs, guidance: Tensor, traits: Tensor) -> tuple[Tensor, Tensor]:
        packing = PaddedRows(inputs.lengths, inputs.sample.shape[1])
        output = self.unet(
            inputs.sample,
            log_snr=inputs.log_snr,
            category=inputs.labels,
            guide=inputs.guide if self.unet.config.editing else None,
            task=inputs.task,
            guidance=guidance,
            lengths=packing,
            summarize=True,
            traits=traits,
        )
        return output.rows * packing.is_real.view_as(inputs.sample[..., :1]), output.summary


def build_example_inputs(unet: SketchUNet) -> dict[str, ExampleInput]:
    """Return the example inputs that say which sketches are in a batch."""
    length = unet.codec.max_length
    return {
        "guide": ExampleInput(torch.zeros(EXAMPLE_COUNT, length, 4), BY_POINT),
        "lengths": ExampleInput(torch.full((EXAMPLE_COUNT,), length), BY_SKETCH),
        "category": ExampleInput(torch.zeros(EXAMPLE_COUNT, dtype=torch.long), BY_SKETCH),
    }


def optimize_graph(model: ModelProto, unet: SketchUNet, int8: bool) -> None:
    """Add the early exit and, with `int8`, integer products to a `model` that was traced around `unet`."""
    if int8:
        quantize_products(model, measure_ranges(unet))
    skip_layers_on_early_exit(model.graph)


def build_unet_graph(unet: SketchUNet) -> ModelProto:
    """Return `PaddedPass` in 8-bit integers. The inputs that this U-Net ignores are left out."""
    module, sketches = PaddedPass(unet), build_example_inputs(unet)
    ones = ExampleInput(torch.ones(EXAMPLE_COUNT), BY_SKETCH)
    inputs = {
        "sample": ExampleInput(torch.zeros(EXAMPLE_COUNT, unet.codec.max_length, unet.channels), BY_POINT),
        "guide": sketches["guide"],
        "lengths": sketches["lengths"],
        "log_snr": ones,
        "category": sketches["category"],
        "guidance": ones,
        "task": sketches["category"],
        "traits": ExampleInput(torch.zeros(EXAMPLE_COUNT, len(Trait)), BY_SKETCH),
    }
    model = trace_module(module, inputs, ["prediction", "summary"])
    optimize_graph(model, module.unet, int8=True)
    return model
