"""The Muon optimizer (Jordan et al., 2024).

`torch.optim.Muon` always computes in bfloat16, which is slow on most CPUs, and rejects convolution kernels.
This version computes in a given dtype, flattens kernels, and batches matrices of the same shape.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return `matrices` (batch, rows, columns) with singular values moved towards 1 by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT.contiguous()).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):  # x = a x + (b G + c G²) x, where G = x xᵀ
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalized and scaled so that AdamW's learning rates apply."""

    def __init__(self, parameters: ParamsT, lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for parameter in group["params"]:
                if parameter.grad is not None:
                    row_count = len(parameter)
                    by_shape[row_count, parameter.numel() // row_count].append(parameter)
            for shape, parameters in by_shape.items():
                directions = [self._update_momentum(parameter, group["momentum"]) for parameter in parameters]
                step_size = group["lr"] * 0.2 * max(shape) ** 0.5
                for parameter, update in zip(parameters, orthogonalize_matrices(torch.stack(directions)), strict=True):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.add_(update.reshape(parameter.shape), alpha=-step_size)

    def _update_momentum(self, parameter: Any, beta: float) -> Tensor:
        """Add the gradient to the momentum of `parameter`, and return the Nesterov direction as a matrix."""
        state = self.state[parameter]
        if not state:
            state["momentum"] = torch.zeros_like(parameter)
        state["momentum"].lerp_(parameter.grad, 1 - beta)
        direction = parameter.grad.lerp(state["momentum"], beta)
        return direction.to(self.dtype).flatten(1)
