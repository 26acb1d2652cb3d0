"""A pointer network (Vinyals et al., 2015) for the order and direction in which a person would draw some strokes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from sketchknitter.models.base import SafeModel
from sketchknitter.models.layers import zero_module
from sketchknitter.models.stroke_ends import PAIR_FEATURES, SHAPE_FEATURES, StrokeEnds
from sketchknitter.sketch import Sketch

_FREQUENCY_COUNT = 12  # of the learned Fourier features of a position
_HEAD_WIDTH = 32
_MATCH_WIDTH = 48  # the part of a query and a key that is multiplied
_GAP_WIDTH = 24  # the part that goes through an MLP, with the pen's jump
_MASKED_LOGIT = -1e4  # the logit of a masked entry


class _Block(nn.Module):
    """Attention biased by pairwise geometry, then an MLP that also reads the other end of the same stroke."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // _HEAD_WIDTH
        self.pair_bias = nn.Parameter(0.3 * torch.randn(self.heads, PAIR_FEATURES))
        self.pair_bias.data[0, 1] = -3  # the first head initially attends to nearby ends
        self.pair_bias.data[-1, 2] = 2  # and the last to ends that face it across a gap
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.gathered = zero_module(nn.Linear(width, width, bias=False))  # the attention's output projection
        self.up = nn.Linear(2 * width, 2 * width)
        self.down = zero_module(nn.Linear(2 * width, width, bias=False))

    def forward(self, x: Tensor, pairs: Tensor, padding: Tensor) -> Tensor:
        x = x + self._compute_attention(self.norms[0](x), pairs, padding)  # (batch, ends, width)
        normed = self.norms[1](x)
        mate = pairs[:, 0] / 3 @ normed  # a pair's first feature is 3 for mates, and otherwise 0
        hidden = F.relu(self.up(torch.cat([normed, mate], -1)))
        return x + self.down(hidden)

    def _compute_attention(self, x: Tensor, pairs: Tensor, padding: Tensor) -> Tensor:
        batch, ends, _ = x.shape
        bias = self.pair_bias.expand(batch, -1, -1) @ pairs.flatten(2)
        bias = bias.view(batch, self.heads, ends, ends) + padding
        qkv = self.qkv(x).view(batch, ends, 3, self.heads, -1)
        q, k, v = qkv.permute(2, 0, 3, 1, 4).flatten(1, 2)  # each (batch * heads, ends, head width)
        scores = torch.baddbmm(bias.flatten(0, 1), q, k.mT, alpha=_HEAD_WIDTH**-0.5)
        y = (scores.softmax(-1) @ v).unflatten(0, (batch, self.heads))
        return self.gathered(y.transpose(1, 2).flatten(2))


class _Float32Linear(nn.Linear):
    """A linear layer that computes in float32, whatever the dtype of its weights.

    The common offset of softmax logits is unconstrained. In bfloat16 it grows until rounding erases their differences.
    """

    def forward(self, x: Tensor) -> Tensor:
        bias = None if self.bias is None else self.bias.float()
        return F.linear(x.float(), self.weight.float(), bias)


class _Encoded(NamedTuple):
    states: Tensor  # (batch, ends, width)
    keys: Tensor  # (batch, ends, match width + gap width)
    pairs: Tensor  # (batch, ends, ends, features)


class StrokeOrderer(SafeModel):
    """Encodes strokes as a set, and predicts the end at which the next stroke starts.

    Its categories are those of the U-Net that it was trained with. Labels added later map to the null category.
    """

    @register_to_config
    def __init__(self, num_categories: int = 0, width: int = 96, depth: int = 6) -> None:
        super().__init__()
        self.waves = nn.Parameter(torch.randn(2, _FREQUENCY_COUNT) * torch.logspace(0.4, 1.3, _FREQUENCY_COUNT))
        feature_count = SHAPE_FEATURES + 4 * _FREQUENCY_COUNT
        self.ends_in = nn.Sequential(nn.Linear(feature_count, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.category_in = nn.Embedding(num_categories + 1, width)
        nn.init.normal_(self.category_in.weight, std=0.1)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        self.key = _Float32Linear(width, _MATCH_WIDTH + _GAP_WIDTH)
        self.query = nn.Sequential(
            _Float32Linear(3 * width, 2 * width), nn.ReLU(), _Float32Linear(2 * width, _MATCH_WIDTH + _GAP_WIDTH)
        )
        self.gap_in = _Float32Linear(PAIR_FEATURES, _GAP_WIDTH)
        self.gap_out = _Float32Linear(_GAP_WIDTH, 1, bias=False)

    def forward(self, ends: StrokeEnds, category: Tensor) -> Tensor:
        """Return the log-probability (batch,) of the stroke order in `ends`."""
        return self._compute_log_prob(ends, self._encode_ends(ends, category))

    def _compute_log_prob(self, ends: StrokeEnds, encoded: _Encoded) -> Tensor:
        starts = ends.get_start_mask()
        max_strokes = int(starts.sum(1).max())
        # The end at which the pen comes down for each stroke. After a sketch's last, these are ends that start none.
        pen_down = (~starts).byte().argsort(dim=1, stable=True)[:, :max_strokes]  # (batch, strokes)
        last_up = pen_down - 1
        previous_up = F.pad(last_up, (1, -1), value=-1)
        pen_up = torch.stack([last_up, previous_up], -1)  # (batch, strokes, 2)
        index = torch.arange(starts.shape[1], device=starts.device)
        undrawn = (index >= pen_down[..., None]) & ends.get_valid_mask()[:, None]  # (batch, strokes, ends)

        with torch.autocast(starts.device.type, enabled=False):
            log_probs = self._predict_next_start(encoded, pen_up, undrawn)
        selected = log_probs.gather(2, pen_down[..., None])[..., 0]  # (batch, strokes)
        return (selected * starts.gather(1, pen_down)).sum(1)

    def _encode_ends(self, ends: StrokeEnds, category: Tensor) -> _Encoded:
        shapes = ends.shapes.to(self.waves.dtype)
        positions = shapes[..., [0, 1, 4, 5]].unflatten(2, (2, 2, 1))  # (batch, ends, own and mate's, x and y, 1)
        phases = (positions * self.waves).sum(-2).flatten(2)  # a matrix product would be rounded under autocast
        x = self.ends_in(torch.cat([shapes, phases.sin(), phases.cos()], -1))  # (batch, ends, width)
        category = category.clamp(max=self.config.num_categories)
        x = x + self.category_in(category).to(x)[:, None]

        pairs = ends.compute_pair_features().to(x)
        padding = (~ends.get_valid_mask()).to(x)[:, None, None] * _MASKED_LOGIT  # (batch, 1, 1, ends)
        for block in self.blocks:
            x = block(x, pairs, padding)
        x = self.norm(x).float()
        with torch.autocast(x.device.type, enabled=False):
            return _Encoded(x, self.key(x), pairs.float().permute(0, 2, 3, 1).contiguous())

    def _predict_next_start(self, encoded: _Encoded, pen_up: Tensor, undrawn: Tensor) -> Tensor:
        """Return log-probabilities (batch, choices, ends) of the next stroke's start, for several choices per sketch.

        Args:
            encoded: the output of `_encode_ends`.
            pen_up: the last two ends at which the pen rose, or -1 (batch, choices, 2).
            undrawn: a mask of the remaining ends (batch, choices, ends).
        """
        x = encoded.states
        batch, choices, ends = undrawn.shape

        # The query is made from the states of the last two ends, and the mean state of those that are left.
        recent = pen_up[..., None] == torch.arange(ends, device=x.device)  # (batch, choices, 2, ends)
        remaining = undrawn / undrawn.sum(-1, keepdim=True).clamp(min=1)
        weights = torch.cat([recent, remaining[:, :, None]], 2).to(x)
        context = (weights.flatten(1, 2) @ x).view(batch, choices, -1)  # (batch, choices, 3 * width)
        query, gap_query = self.query(context).split(_MATCH_WIDTH, -1)
        key, gap_key = encoded.keys.split(_MATCH_WIDTH, -1)

        # The jump from where the pen rose to each end. There is none before the first stroke.
        last_up = pen_up[..., 0]
        gaps = encoded.pairs[torch.arange(batch, device=x.device)[:, None], last_up]  # (batch, choices, ends, features)
        gaps = gaps * (last_up >= 0)[..., None, None]
        hidden = F.relu(self.gap_in(gaps) + gap_query[:, :, None] + gap_key[:, None])

        logits = 0.3 * query @ key.mT + 3 * self.gap_out(hidden)[..., 0]
        return logits.masked_fill(~undrawn, _MASKED_LOGIT).log_softmax(-1)

    def _encode_sketches(self, sketches: Sequence[Sketch], labels: Sequence[int]) -> tuple[StrokeEnds, _Encoded]:
        shapes, mates = StrokeEnds.from_sketches(sketches)
        ends = StrokeEnds(shapes.to(self.device), mates.to(self.device))
        return ends, self._encode_ends(ends, torch.tensor(labels, device=self.device))

    @torch.inference_mode()
    def compute_naturalness(self, sketches: Sequence[Sketch], labels: Sequence[int]) -> np.ndarray:
        """Return the log-likelihood ratio (sketches,) of each stroke order: drawn by a person against shuffled."""
        return self._compute_log_ratio(*self._encode_sketches(sketches, labels))

    def _compute_log_ratio(self, ends: StrokeEnds, encoded: _Encoded) -> np.ndarray:
        stroke_counts = ends.get_start_mask().sum(1)
        reversible = ends.get_valid_mask().sum(1) - stroke_counts  # all but the dots
        log_permutations = torch.lgamma(stroke_counts + 1)
        log_directions = reversible * math.log(2)
        return (self._compute_log_prob(ends, encoded) + log_permutations + log_directions).cpu().numpy()

    @torch.inference_mode()
    def predict_order(
        self, sketches: Sequence[Sketch], labels: Sequence[int], threshold: float = math.inf
    ) -> list[np.ndarray]:
        """Return each sketch's greedy order (strokes, 2), as the point indices at which each stroke starts and ends.

        A sketch whose naturalness is at least `threshold` keeps its order.
        """
        ends, encoded = self._encode_sketches(sketches, labels)
        orders = [sketch.get_end_indices() for sketch in sketches]
        shuffled = np.flatnonzero(self._compute_log_ratio(ends, encoded) < threshold).tolist()
        if shuffled:
            subset = StrokeEnds._make(tensor[shuffled] for tensor in ends)
            visited = self._decode_greedily(subset, _Encoded._make(tensor[shuffled] for tensor in encoded))
            for index, end_order in zip(shuffled, visited, strict=True):
                point_of_end = np.unique(orders[index])
                orders[index] = point_of_end[end_order[: len(orders[index])]]
        return orders

    def _decode_greedily(self, ends: StrokeEnds, encoded: _Encoded) -> np.ndarray:
        """Return the end indices (batch, max strokes, 2) at which each stroke starts and finishes."""
        index = torch.arange(ends.mates.shape[1], device=self.device)
        undrawn = ends.get_valid_mask()[:, None]  # (batch, 1, ends)
        pen_up = ends.mates.new_full((len(undrawn), 1, 2), -1)
        strokes = []
        for _ in range(int(ends.get_start_mask().sum(1).max())):
            start = self._predict_next_start(encoded, pen_up, undrawn).argmax(2)  # (batch, 1)
            finish = ends.mates.gather(1, start)
            strokes.append(torch.stack([start, finish], -1))
            pen_up = torch.stack([finish, pen_up[..., 0]], -1)
            undrawn = undrawn & (index != start[..., None]) & (index != finish[..., None])
        return torch.cat(strokes, 1).cpu().numpy()
