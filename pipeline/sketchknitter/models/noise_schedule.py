"""The paper's linear noise schedule (Eq. 34). The scheduler takes only the constants, as its defaults."""

import torch
from torch import Tensor

NUM_TIMESTEPS, BETA_START, BETA_END = 1000, 1e-4, 0.02


def compute_alphas_cumprod() -> Tensor:
    """Return the cumulative product of `1 - beta` (NUM_TIMESTEPS,), in float32."""
    return (1 - torch.linspace(BETA_START, BETA_END, NUM_TIMESTEPS, dtype=torch.float32)).cumprod(0)
