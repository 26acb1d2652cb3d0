"""The batch protocol, and copying batches to a device."""

from typing import Any, Protocol

import torch
from accelerate.utils import send_to_device
from torch import Tensor


class Batch(Protocol):
    """A `NamedTuple`, because torch and Accelerate can pin and move those, but not dataclasses.

    Tensors, also those nested in tuples and lists, move to the device. Other values, such as arrays, stay unchanged.
    """

    @property
    def num_examples(self) -> int:
        """The number of examples, excluding padding."""


def to_device[T](batch: T, device: torch.device) -> T:
    return send_to_device(batch, device, non_blocking=True)


def copy_tensors(target: Any, source: Any) -> None:
    """Overwrite the tensors of batch `target` with those of `source`, which have the same shapes."""
    if isinstance(source, Tensor):
        target.copy_(source, non_blocking=True)
    elif isinstance(source, tuple | list):
        for target_part, source_part in zip(target, source, strict=True):
            copy_tensors(target_part, source_part)
