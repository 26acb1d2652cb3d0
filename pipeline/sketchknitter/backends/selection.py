"""Selecting a U-Net's backend. Its onnxruntime session is kept for as long as its weights stay the same."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from sketchknitter.backends.graph_cache import create_session, get_graph_path, load_session
from sketchknitter.backends.interface import Backend, UNetInputs
from sketchknitter.backends.onnx_runtime import OnnxBackend
from sketchknitter.backends.pytorch import TorchBackend
from sketchknitter.backends.sessions import HAS_ONNXRUNTIME, Session
from sketchknitter.models.unet import SketchUNet


class _Checksum:
    """A checksum of a model's layers and of all their weights. A write through `.data` leaves no other trace."""

    def __init__(self, model: nn.Module) -> None:
        layers = list(model.modules())
        # These are live views, which show a parameter or a layer that has been replaced.
        self.slots = [slots.values() for layer in layers for slots in (layer._parameters, layer._modules) if slots]
        self.parameters = list(model.parameters())
        self.vectors = [parameter.detach().numpy() for parameter in self.parameters if parameter.ndim == 1]
        matrices = [parameter.detach().flatten(1).numpy() for parameter in self.parameters if parameter.ndim > 1]
        rng = np.random.default_rng(0)
        self.projections = [(matrix, 1 + rng.random(matrix.shape[1], np.float32)) for matrix in matrices]
        self.identities, self.values = self._list_identities(), self._compute_values()

    def _list_identities(self) -> list[int]:
        return [id(item) for slots in self.slots for item in slots] + [*map(Tensor.data_ptr, self.parameters)]

    def _compute_values(self) -> bytes:
        """Return the vectors, and a random projection of each row of each matrix, which reads every weight once."""
        rows = (np.einsum("ij,j->i", matrix, vector) for matrix, vector in self.projections)
        return np.concatenate([*self.vectors, *rows]).tobytes()

    def has_same_layers(self) -> bool:
        return self._list_identities() == self.identities

    def has_same_values(self) -> bool:
        return self._compute_values() == self.values


@dataclass
class _VerifyingBackend:
    """Verifies the weights during its first pass, which hides the 5 ms that takes. A stale pass is run again."""

    unet: SketchUNet
    backend: Backend
    checksum: _Checksum | None

    def run_unet(self, inputs: UNetInputs, guidance: Tensor, traits: Tensor) -> tuple[Tensor, Tensor | None]:
        checksum, self.checksum = self.checksum, None
        if checksum is not None:
            with ThreadPoolExecutor(1) as pool:
                is_current = pool.submit(checksum.has_same_values)
                outputs = self.backend.run_unet(inputs, guidance, traits)
            if is_current.result():
                return outputs
            _sessions.pop(self.unet, None)
            self.backend = select_backend(self.unet)
        return self.backend.run_unet(inputs, guidance, traits)


# This is outside the U-Nets, so that it is never saved or copied with them.
_sessions: WeakKeyDictionary[SketchUNet, tuple[_Checksum, Session | None]] = WeakKeyDictionary()
_lock = threading.Lock()  # torch exports one graph at a time


def can_use_onnxruntime(unet: SketchUNet) -> bool:
    weight = unet.output.weight
    return HAS_ONNXRUNTIME and unet.fast_math and weight.is_cpu and weight.dtype == torch.float32


def select_backend(unet: SketchUNet) -> Backend:
    """Return onnxruntime's backend if `unet` can use it, exports, and has no hooks, which a graph would skip."""
    if not can_use_onnxruntime(unet) or _has_hooks(unet):
        return TorchBackend(unet)
    with _lock:
        checksum, session = _sessions.get(unet, (None, None))
        if checksum is None or not checksum.has_same_layers():
            _sessions[unet] = _Checksum(unet), (session := _open_session(unet))
            checksum = None  # a new checksum needs no verification
    if session is None:
        return TorchBackend(unet)
    return _VerifyingBackend(unet, OnnxBackend(session, unet.config.widths[-1]), checksum)


def _has_hooks(unet: SketchUNet) -> bool:
    return any(layer._forward_hooks or layer._forward_pre_hooks for layer in unet.modules())


def _open_session(unet: SketchUNet) -> Session | None:
    weights = (weight.detach().contiguous().numpy().data for weight in unet.parameters())
    path = get_graph_path("unet", [unet.to_json_string().encode(), repr(unet).encode(), *weights])
    return load_session(path) or create_session(path, lambda: _serialize_graph(unet))


def _serialize_graph(unet: SketchUNet) -> bytes:
    from sketchknitter.backends.unet_graph import build_unet_graph  # onnx takes a while to import

    return build_unet_graph(unet).SerializeToString()
