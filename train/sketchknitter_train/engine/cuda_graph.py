"""The forward and backward passes of a training step as one CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from sketchknitter_train.engine.batches import copy_tensors, to_device

_WARM_UP_STEPS = 2  # compiling and tuning kernels cannot be captured


class GraphedBackward[BatchT]:
    """Wraps `backward`, which takes a batch, fills the gradients of `model` and returns the losses.

    After `_WARM_UP_STEPS` calls it is captured once and then replayed, which removes the Python overhead. Every batch
    must have the same shapes, and non-tensor values are those of the captured batch.
    """

    def __init__(self, backward: Callable[[BatchT], Tensor], model: nn.Module, device: torch.device) -> None:
        self.backward = backward
        self.parameters = list(model.parameters())
        self.device = device
        self.graph = torch.cuda.CUDAGraph()
        self.stream = torch.cuda.Stream()
        self.call_count = 0

    def __call__(self, batch: BatchT) -> Tensor:
        self.call_count += 1
        if self.call_count <= _WARM_UP_STEPS:
            return self._run_warm_up(batch)
        if self.call_count == _WARM_UP_STEPS + 1:
            self._capture_graph(batch)
        copy_tensors(self.static_batch, batch)
        self.graph.replay()
        for parameter, gradient in zip(self.parameters, self.gradients, strict=True):
            parameter.grad = gradient
        return self.losses.clone()

    def _run_warm_up(self, batch: BatchT) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            losses = self.backward(batch)
        torch.cuda.synchronize()
        return losses

    def _capture_graph(self, batch: BatchT) -> None:
        self.static_batch = to_device(batch, self.device)
        # thread_local, because the loader's thread keeps pinning memory during the capture.
        with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
            self.losses = self.backward(self.static_batch)
        self.gradients = [parameter.grad for parameter in self.parameters]
