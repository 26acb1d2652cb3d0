"""What the denoising loop asks of a backend."""

from typing import NamedTuple, Protocol

from torch import Tensor

from sketchknitter.models.tasks import Task


class UNetInputs(NamedTuple):
    """`sample` and `guide` are (batch, max_length, columns) on the U-Net's device. The rest are (batch,) on the CPU."""

    sample: Tensor
    guide: Tensor | None
    lengths: Tensor
    log_snr: Tensor
    labels: Tensor
    task: Task | Tensor  # a tensor only while a graph is traced
    summarize: bool


class Backend(Protocol):
    def run_unet(self, inputs: UNetInputs, guidance: Tensor, traits: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the prediction (batch, max_length, 3), which is zero in the padding, and any summary."""
