"""The base class of all networks."""

from typing import Any

import torch
from diffusers import ConfigMixin, ModelMixin
from torch import nn


class SafeModel(ModelMixin, ConfigMixin):
    """A diffusers model that loads only safetensors weights, and keeps local paths out of its config."""

    @property
    def device(self) -> torch.device:
        # ModelMixin first searches every layer for signs of offloading, which takes as long as a tenth of a sketch.
        return next(self.parameters()).device

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(pretrained_model_name_or_path, **{**kwargs, "use_safetensors": True})
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        model._finish_loading(dtype=kwargs.get("dtype") or kwargs.get("torch_dtype"))
        return loaded

    def _finish_loading(self, dtype: torch.dtype | None) -> None:
        """Hook called after the weights are loaded, with the requested `dtype`, if any."""

    def register_to_config(self, **kwargs: Any) -> None:
        kwargs.pop("_name_or_path", None)
        super().register_to_config(**kwargs)

    def to(self, *args: Any, **kwargs: Any) -> Any:
        # ModelMixin warns of layers that need float32 at every change of type, even where there are none.
        return nn.Module.to(self, *args, **kwargs)
