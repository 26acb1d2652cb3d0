"""The recognizability head (Eq. 5), which predicts the classifier's confidence in a noisy sketch without rendering."""

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from diffusers.models.embeddings import get_timestep_embedding
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sketchknitter.models.base import SafeModel

_GROUP_SIZE = 8  # points in one step of the RNN


class RecognizabilityHead(SafeModel):
    """A bidirectional GRU over the U-Net's estimated noise and the timestep.

    With `sees_sketch` it is also given the noisy points, the category and the U-Net's summary of the sketch.
    """

    @register_to_config
    def __init__(
        self,
        num_categories: int = 0,
        channels: int = 3,
        width: int = 96,
        summary_width: int = 192,
        sees_sketch: bool = True,
    ) -> None:
        super().__init__()
        point_features = 2 * channels + 4 if sees_sketch else channels
        self.points_in = nn.Linear(_GROUP_SIZE * point_features, width)
        self.timestep_in = nn.Linear(width, width)
        self.category_in = nn.Embedding(num_categories + 1 if sees_sketch else 1, width)
        nn.init.zeros_(self.category_in.weight)
        if sees_sketch:
            self.summary_in = nn.Sequential(nn.Linear(summary_width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
        self.rnn = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(nn.Linear(2 * width, width), nn.SiLU(), nn.Linear(width, 1))

    def forward(
        self, noise: Tensor, timestep: Tensor, sample: Tensor, category: Tensor, summary: Tensor, lengths: Tensor
    ) -> Tensor:
        """Return recognizability logits (batch,) from `noise` and `sample` (batch, max_length, channels)."""
        dtype = self.points_in.weight.dtype
        embedding = get_timestep_embedding(10 * (timestep + 1).log(), self.config.width, max_period=100)
        condition = self.timestep_in(embedding.to(dtype))  # (batch, width)
        if self.config.sees_sketch:
            condition = condition + self.category_in(category) + self.summary_in(summary.to(dtype))
            xy = sample[..., :2]
            steps = xy.diff(dim=1, prepend=xy[:, :1])
            features = torch.cat([noise, sample, steps, steps.abs()], -1)
        else:
            condition = condition + self.category_in(torch.zeros_like(category))
            features = noise

        features = features.unflatten(1, (-1, _GROUP_SIZE)).flatten(2)  # (batch, groups, _GROUP_SIZE * features)
        x = F.silu(self.points_in(features.to(dtype)) + condition[:, None])  # (batch, groups, width)
        group_counts = lengths.cpu() // _GROUP_SIZE
        packed = pack_padded_sequence(x, group_counts, batch_first=True, enforce_sorted=False)
        packed_states, _ = self.rnn(packed)
        states, _ = pad_packed_sequence(packed_states, batch_first=True)  # (batch, groups, width)
        mean = states.sum(1) / group_counts[:, None].to(states)  # (batch, width)
        return self.output(torch.cat([mean, condition], -1))[:, 0].float()
