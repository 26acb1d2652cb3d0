"""Image networks from timm, an optional dependency."""

from typing import Any

import torch
from torch import Tensor


def load_timm(name: str, purpose: str, **options: Any) -> Any:
    try:
        import timm
    except (ImportError, RuntimeError) as error:
        raise OSError(f'{purpose} need timm: run `pip install ".[inception]"` ({error})') from None
    return timm.create_model(name, pretrained=True, **options).eval()


def to_timm_input(ink: Tensor, model: Any) -> Tensor:
    """Convert `ink` (batch, 1, height, width) to black-on-white RGB, normalized for the timm `model`."""
    mean = torch.tensor(model.pretrained_cfg["mean"]).view(3, 1, 1)
    std = torch.tensor(model.pretrained_cfg["std"]).view(3, 1, 1)
    return (1 - ink - mean) / std
