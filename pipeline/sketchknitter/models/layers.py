"""The U-Net's layers. Inputs and outputs are packed tensors (points, width), with the sketches concatenated."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sketchknitter.models.packing import PackedRows, Packing, PaddedRows

_HEAD_WIDTH = 48


def zero_module(layer: nn.Linear) -> nn.Linear:
    """Zero the parameters of `layer` and return it, so that its branch adds nothing until it is trained."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def normalize_rows(x: Tensor) -> Tensor:
    return F.layer_norm(x, [int(x.shape[1])])  # export requires the width as a Python int


class AdaLayerNorm(nn.Module):
    """Normalizes each row, then scales and shifts it by its sketch's modulation (Peebles and Xie, 2023)."""

    def forward(self, x: Tensor, modulation: Tensor, groups: Tensor | None) -> Tensor:
        scale, shift = modulation.chunk(2, -1)  # each (batch, width)
        return _apply_modulation(normalize_rows(x), scale + 1, shift, groups).to(x.dtype)


def _apply_modulation(x: Tensor, scale: Tensor, shift: Tensor, groups: Tensor | None) -> Tensor:
    """Return `x * scale + shift`. `groups` gives each equal row group's sketch, or is None if already gathered."""
    if groups is not None:
        scale = scale.index_select(0, groups)  # (groups, width)
        shift = shift.index_select(0, groups)
    x = x.view(scale.shape[0], -1, x.shape[1])  # (groups, points in each, width)
    return torch.addcmul(shift[:, None], x, scale[:, None]).flatten(0, 1)


class ConvLayer(nn.Module):
    """A convolution over three neighbouring points, as one matrix product, and a projection back."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.modulate = AdaLayerNorm()
        self.up = nn.Linear(3 * width, hidden, bias=False)
        self.down = zero_module(nn.Linear(hidden, width, bias=False))

    def forward(self, x: Tensor, modulation: Tensor, packing: Packing) -> Tensor:
        h = self.modulate(x, modulation, packing.groups)
        h = packing.concat_neighbours(h)  # (points, 3 * width)
        h = self.up(h)  # (points, hidden)
        h = F.silu(h)
        h = self.down(h)  # (points, width)
        return x + h


class AttentionLayer(nn.Module):
    """Self-attention within each sketch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(1, width // _HEAD_WIDTH)
        self.scale = (width // self.heads) ** -0.5
        self.modulate = AdaLayerNorm()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.down = zero_module(nn.Linear(width, width, bias=False))

    def forward(self, x: Tensor, modulation: Tensor, packing: Packing) -> Tensor:
        h = self.modulate(x, modulation, packing.groups)
        use_mask = x.is_cuda or isinstance(packing, PackedRows | PaddedRows)
        h = self.attend_by_row(h, packing) if use_mask else self.attend_by_length(h, packing)
        h = self.down(h)
        return x + h

    def attend_by_length(self, x: Tensor, packing: Packing) -> Tensor:
        """Attend with one call per sketch length, which minimizes arithmetic and suits a CPU."""
        return packing.map_by_length(self.compute_attention, self.qkv(x))

    def attend_by_row(self, x: Tensor, packing: Packing) -> Tensor:
        """Attend with one call and a mask that separates the sketches, which suits a GPU."""
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):  # cuDNN plans anew for every shape
            return packing.map_rows(lambda rows, mask: self.compute_attention(self.qkv(rows), mask), x)

    def compute_attention(self, qkv: Tensor, mask: Tensor | None = None) -> Tensor:
        """Map `qkv` (batch, length, 3 * width) to (batch, length, width)."""
        batch, length, _ = qkv.shape
        qkv = qkv.view(batch, length, 3, self.heads, -1)
        q, k, v = qkv.permute(2, 0, 3, 1, 4).unbind()  # each (batch, heads, length, head width)
        if qkv.requires_grad and qkv.is_cpu and mask is None:  # the fused kernel's backward pass is slow on a CPU
            scores = q @ k.mT * self.scale  # (batch, heads, length, length)
            y = scores.softmax(-1) @ v
        else:
            y = F.scaled_dot_product_attention(q, k, v, mask, scale=self.scale)
        return y.transpose(1, 2).flatten(2)


class RecurrentLayer(nn.Module):
    """A bidirectional LSTM, which the paper tries in place of its U-Net."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulate = AdaLayerNorm()
        self.rnn = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.down = zero_module(nn.Linear(2 * width, width, bias=False))

    def forward(self, x: Tensor, modulation: Tensor, packing: Packing) -> Tensor:
        h = self.modulate(x, modulation, packing.groups).to(self.down.weight.dtype)
        if isinstance(packing, PaddedRows):
            h = self._run_padded(h, packing)
        else:
            h = packing.map_by_length(lambda sketches: self.rnn(sketches)[0], h)  # (points, 2 * width)
        return x + self.down(h.to(x.dtype))

    def _run_padded(self, x: Tensor, packing: PaddedRows) -> Tensor:
        rows = packing.unflatten_rows(x)
        sketches = pack_padded_sequence(rows, packing.sizes, batch_first=True, enforce_sorted=False)
        padded, _ = pad_packed_sequence(self.rnn(sketches)[0], batch_first=True, total_length=packing.row_length)
        return padded.flatten(0, 1)


class Stage(nn.Module):
    """`depth` residual blocks at one length and width, each modulated by the condition.

    A block is a convolution or an LSTM, and then attention if `attention` is set.
    A sketch that exits early goes through only the first `exit_depth` blocks.
    """

    def __init__(
        self,
        width: int,
        depth: int,
        condition_width: int,
        expansion: float = 1,
        attention: bool = False,
        recurrent: bool = False,
        exit_depth: int | None = None,
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList()
        for _ in range(depth):
            self.layers.append(RecurrentLayer(width) if recurrent else ConvLayer(width, int(width * expansion)))
            if attention:
                self.layers.append(AttentionLayer(width))
        self.modulation = zero_module(nn.Linear(condition_width, len(self.layers) * 2 * width))
        layers_in_block = 2 if attention else 1
        self.exit_layer = None if exit_depth is None else exit_depth * layers_in_block

    def forward(self, x: Tensor, condition: Tensor, packing: Packing, early_exit: Tensor | bool = False) -> Tensor:
        """Transform `x` (points, width). `early_exit` is one flag for all sketches, or a mask (batch,)."""
        exit_state = None
        modulations = self._compute_modulations(condition, packing)
        for index, (layer, modulation) in enumerate(zip(self.layers, modulations, strict=True)):
            if index == self.exit_layer:
                if early_exit is True:
                    return x
                exit_state = x
            x = layer(x, modulation, packing)
        if exit_state is not None and isinstance(early_exit, Tensor):
            x = torch.where(early_exit[packing.sketch_index, None], exit_state, x)
        return x

    def _compute_modulations(self, condition: Tensor, packing: Packing) -> Iterable[Tensor]:
        """Return each layer's scales and shifts (batch, 2 * width)."""
        count = len(self.layers)
        if isinstance(packing, PackedRows):  # as large as the activations, so slicing one product is too slow
            weights = self.modulation.weight.to(condition.dtype).chunk(count)
            biases = self.modulation.bias.to(condition.dtype).chunk(count)
            return (F.linear(condition, weight, bias) for weight, bias in zip(weights, biases, strict=True))
        modulations = self.modulation(condition)  # (batch, layers * 2 * width)
        if modulations.is_cuda and modulations.requires_grad:  # a GPU would sum each sketch's gradients in 16 bits
            modulations = modulations.float()
        return (modulation.contiguous() for modulation in modulations.chunk(count, -1))
