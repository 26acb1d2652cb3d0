"""Device selection and CPU capabilities."""

from collections.abc import Mapping
from typing import Any

import torch

# ZeroGPU's older torch lacks `get_capabilities`.
_CPU_CAPABILITIES: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()


def select_device() -> torch.device:
    """Return a CUDA GPU if there is one, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Return whether the device has bfloat16 instructions. Without them it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(_CPU_CAPABILITIES.get("avx512_bf16"))
