"""The denoiser, which is the paper's noise approximator (Eq. 4): a 1-D U-Net over the points of a sketch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from diffusers.utils import BaseOutput
from torch import Tensor, nn

from sketchknitter.categories import find_category_indices
from sketchknitter.codec import SketchCodec
from sketchknitter.models.base import SafeModel
from sketchknitter.models.layers import AdaLayerNorm, Stage, normalize_rows, zero_module
from sketchknitter.models.noise_schedule import NUM_TIMESTEPS, compute_alphas_cumprod
from sketchknitter.models.packing import Packing
from sketchknitter.models.tasks import Task, is_editing
from sketchknitter.models.traits import FEATURE_COUNT, Trait, encode_traits

_POINT_OCTAVES = 4  # of the Fourier features of x and y
_SCALAR_OCTAVES = 6  # of those of the noise level, the length and a point's position in its sketch
_GEOMETRY_FEATURES = 4 + 4 * _POINT_OCTAVES  # two steps, and the Fourier features


@dataclass
class SketchUNetOutput(BaseOutput):
    """The output of `SketchUNet.forward`.

    Attributes:
        sample: the predicted velocity or noise, laid out like the input.
        pen_logits: one for each point, from a U-Net with a pen head (Eq. 7, before the sigmoid).
        summary: the innermost level's normalized mean (batch, widths[-1]).
        category_logits: the predicted category of the guide (batch, categories).
    """

    sample: Tensor
    pen_logits: Tensor | None = None
    summary: Tensor | None = None
    category_logits: Tensor | None = None

    @property
    def rows(self) -> Tensor:
        """The prediction with the pen as its third column, whether that is diffused or comes from a pen head."""
        return self.sample if self.pen_logits is None else torch.cat([self.sample, self.pen_logits[..., None]], -1)


class SketchUNet(SafeModel):
    """Each level halves the length. The innermost has attention, and the others are crossed twice, with a skip.

    Args:
        categories: their names. The index after the last is the null category, for unconditional sampling.
        widths: of each level, from the outermost.
        depths: the number of blocks in each level.
        expansion: how much wider the innermost level's convolutions are inside.
        attention: whether the innermost level has self-attention.
        condition_width: of the embedding that modulates every layer.
        pen_head: predict the pen with a head of its own, as the paper does, and do not diffuse it.
        offsets: see `SketchCodec`.
        max_length: see `SketchCodec`.
        length_step: see `SketchCodec`. It must be a multiple of `2 ** (len(widths) - 1)`.
        max_guidance: the largest guidance scale that it has learned to apply in one pass.
        editing: whether it takes a guide.
        tidy_depth: how many of the innermost blocks `Task.TIDY` goes through.
        recurrent: LSTMs in place of the innermost level's convolutions.
        neatness: whether it takes traits, which condition it on neatness.
        quality_tuned: whether each label has an offset to its embedding, and lengths, for its top-ranked drawings.
        whole_categories: the animals that have a second label, for drawings with a body. Those labels follow the
            null category's, and require `quality_tuned`.
    """

    length_counts: Tensor  # for each label, how many training drawings had each of the codec's lengths
    ranked_length_counts: Tensor  # the same, weighted towards the top ranks; only if `quality_tuned`
    label_categories: Tensor  # the category index of each label
    fast_math = False  # whether a pipeline on a CPU may run it in 8-bit integers, through onnxruntime

    @register_to_config
    def __init__(
        self,
        categories: Sequence[str] = (),
        widths: Sequence[int] = (96, 192),
        depths: Sequence[int] = (1, 6),
        expansion: float = 2.0,
        attention: bool = True,
        condition_width: int = 192,
        pen_head: bool = False,
        offsets: bool = False,
        max_length: int = 128,
        length_step: int = 8,
        max_guidance: float = 1.0,
        editing: bool = False,
        tidy_depth: int | None = None,
        recurrent: bool = False,
        neatness: bool = False,
        quality_tuned: bool = False,
        whole_categories: Sequence[str] = (),
    ) -> None:
        super().__init__()
        if (whole_categories and not quality_tuned) or (quality_tuned and not neatness):
            raise ValueError("whole_categories requires quality_tuned=True, which requires neatness=True")
        self.codec = SketchCodec(max_length, length_step, offsets)
        self.channels = 2 if pen_head else 3
        self.null_category = len(categories)
        self.last_leap = Task.TIDY if tidy_depth else Task.LEAP
        whole_indices = find_category_indices(whole_categories, categories)
        label_categories = torch.tensor([*range(len(categories) + 1), *whole_indices])
        self.register_buffer("label_categories", label_categories, persistent=False)
        length_counts = torch.ones(len(label_categories), len(self.codec.lengths), dtype=torch.int32)
        self.register_buffer("length_counts", length_counts)

        # Checkpoints match the optimizer's state to the layers by their order, so new layers go last.
        self.point_in = nn.Linear(self.channels + _GEOMETRY_FEATURES, widths[0])
        self.place_in = nn.Linear(6 * _SCALAR_OCTAVES, widths[0], bias=False)
        if editing:
            self.guide_in = zero_module(nn.Linear(4 + _GEOMETRY_FEATURES + 5, widths[0], bias=False))
            self.guess = zero_module(nn.Linear(widths[-1], condition_width))

        self.level_in = nn.Linear(4 * _SCALAR_OCTAVES, condition_width)
        self.category_in = nn.Embedding(len(categories) + 1, condition_width)
        self.task_in = nn.Embedding(len(Task), condition_width)
        nn.init.normal_(self.category_in.weight, std=0.3)
        nn.init.zeros_(self.task_in.weight)
        self.condition = nn.Sequential(nn.SiLU(), nn.Linear(condition_width, condition_width), nn.SiLU())

        outer_levels = range(len(widths) - 1)
        if len(depths) != len(widths):
            raise ValueError(f"widths and depths must have equal lengths, got {len(widths)} and {len(depths)}")
        self.down = nn.ModuleList(Stage(widths[i], depths[i], condition_width) for i in outer_levels)
        self.merge = nn.ModuleList(nn.Linear(2 * widths[i], widths[i + 1]) for i in outer_levels)
        self.middle = Stage(widths[-1], depths[-1], condition_width, expansion, attention, recurrent, tidy_depth)
        self.split = nn.ModuleList(nn.Linear(widths[i + 1], 2 * widths[i]) for i in outer_levels)
        self.up = nn.ModuleList(Stage(widths[i], depths[i], condition_width) for i in outer_levels)

        self.out_modulation = zero_module(nn.Linear(condition_width, 2 * widths[0]))
        self.modulate = AdaLayerNorm()
        self.output = zero_module(nn.Linear(widths[0], 3))  # with a pen head, the third output is that head

        self.guidance_in = zero_module(nn.Linear(2, condition_width, bias=False))
        if neatness:
            self.traits_in = zero_module(nn.Linear(FEATURE_COUNT, condition_width, bias=False))
        if quality_tuned:
            self.label_offsets = nn.Embedding(len(label_categories), condition_width)
            nn.init.zeros_(self.label_offsets.weight)
            self.register_buffer("ranked_length_counts", length_counts.clone())

    def _finish_loading(self, dtype: torch.dtype | None) -> None:
        self.fast_math = dtype is None  # an explicit dtype disables quantization

    @classmethod
    def extract_init_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        # Older configs list `leap_ranges`, which quantization now calibrates itself.
        current = {key: value for key, value in config_dict.items() if key != "leap_ranges"}
        return super().extract_init_dict(current, **kwargs)

    def get_category_name(self, label: int) -> str | None:
        if label > self.null_category:
            return self.config.whole_categories[label - self.null_category - 1]
        return None if label == self.null_category else self.config.categories[label]

    def forward(
        self,
        sample: Tensor,
        timestep: Tensor | float | None = None,
        category: Tensor | None = None,
        guide: Tensor | None = None,
        task: Tensor | Task = Task.GENERATE,
        guidance: Tensor | None = None,
        lengths: Sequence[int] | np.ndarray | Packing | None = None,
        summarize: bool = False,
        traits: Tensor | None = None,
        *,
        log_snr: Tensor | None = None,
        return_dict: bool = True,
    ) -> SketchUNetOutput:
        """Denoise one batch of sketches.

        Args:
            sample: noisy points (batch, length, channels) or, with `lengths`, laid end to end (points, channels).
            timestep: one for all, or one for each sketch (batch,), on the paper's noise schedule.
            category: labels (batch,), which index `categories` and then `whole_categories`. The default is null.
            guide: (x, y, pen, given) for each point, laid out like `sample`. Only the editing tasks use it.
            task: one for all, or one for each sketch (batch,).
            guidance: scales (batch,) from 1 to `max_guidance`, which the output then includes. The default is 1.
            lengths: how many points each sketch has.
            summarize: return the summary even without a guide.
            traits: (batch, len(Trait)), which a U-Net without `neatness` ignores.
            log_snr: the noise level in place of the timestep, as `scheduler.log_snr[timestep]`, for any noise schedule.
            return_dict: if false, the output is a plain tuple.
        """
        if log_snr is None and timestep is not None:
            log_snr = _compute_log_snr(timestep)
        elif log_snr is None or timestep is not None:
            raise TypeError("exactly one of timestep and log_snr must be given")
        if lengths is None:
            lengths = [sample.shape[1]] * len(sample)
        packing = lengths if isinstance(lengths, Packing) else Packing(lengths, sample.device)
        log_snr = log_snr.to(sample.device).expand_as(packing.sizes)  # (batch,)
        if category is None:
            category = torch.full_like(packing.sizes, self.null_category)
        tasks = task if isinstance(task, Tensor) else torch.full_like(category, task)  # (batch,)
        points = sample.flatten(0, -2).float()  # (points, channels)
        dtype = self.output.weight.dtype

        condition = self._embed_condition(log_snr, packing.sizes, category, tasks, guidance, traits, dtype)
        condition = packing.expand_condition(condition)  # (batch, condition_width)
        x = self._embed_points(points, packing, dtype)  # (points, widths[0])
        if guide is not None:
            guide = guide.flatten(0, -2).float()  # (points, 4)
            point_log_snr = log_snr.float()[packing.sketch_index, None]  # (points, 1)
            point_task = tasks[packing.sketch_index, None]
            features = _compute_guide_features(guide, points, point_log_snr, packing) * is_editing(point_task)
            x = x + self.guide_in(features.to(dtype))

        summarize = summarize or guide is not None
        x, summary = self._run_stages(x, condition, packing, task == Task.TIDY, summarize)

        out = self._project_output(x, condition, packing)  # (points, 3)
        category_logits = None
        if guide is not None and summary is not None:
            out = out + _compute_guide_velocity(guide, point_log_snr, point_task)
            category_logits = self.compute_category_logits(summary)
        out = out.view(*sample.shape[:-1], 3)
        pen_logits = out[..., 2] if self.channels == 2 else None
        output = SketchUNetOutput(out[..., : self.channels], pen_logits, summary, category_logits)
        return output if return_dict else output.to_tuple()

    def _embed_condition(
        self,
        log_snr: Tensor,
        lengths: Tensor,
        category: Tensor,
        task: Tensor,
        guidance: Tensor | None,
        traits: Tensor | None,
        dtype: torch.dtype,
    ) -> Tensor:
        """Return the per-sketch conditioning (batch, condition_width)."""
        scalars = torch.stack([log_snr.float() / 24, lengths / 256], -1)  # (batch, 2), within about ±1
        x = self.level_in(_encode_fourier(scalars, _SCALAR_OCTAVES).to(dtype))
        x = x + (self._embed_label(category, traits) + self.task_in(task)).to(dtype)
        if guidance is not None:
            features = torch.stack([guidance.log(), 1 - 1 / guidance], -1)  # zero at a scale of 1
            x = x + self.guidance_in(features.to(dtype))
        if traits is not None and self.config.neatness:
            x = x + self.traits_in(encode_traits(traits).to(dtype))
        return self.condition(x)

    def _embed_label(self, label: Tensor, traits: Tensor | None) -> Tensor:
        """Return each label's category embedding, plus the label's offset if it is a whole-body label or has ranks."""
        if not self.config.quality_tuned:
            return self.category_in(label)
        has_offset = label > self.null_category
        if traits is not None:
            has_offset = has_offset | (traits[:, Trait.RECOGNIZABLE] > 0)
        return self.category_in(self.label_categories[label]) + self.label_offsets(label) * has_offset[:, None]

    def _embed_points(self, points: Tensor, packing: Packing, dtype: torch.dtype) -> Tensor:
        """Return the point embeddings (points, widths[0]). The features are computed in float32."""
        geometry = _compute_point_features(points, packing)
        position = _encode_fourier(packing.positions, _SCALAR_OCTAVES)
        return self.point_in(geometry.to(dtype)) + self.place_in(position.to(dtype))

    def _run_stages(
        self, x: Tensor, condition: Tensor, packing: Packing, early_exit: Tensor | bool, summarize: bool
    ) -> tuple[Tensor, Tensor | None]:
        """Run the down, middle and up stages on `x` (points, widths[0]), and return (x, summary)."""
        skips = []
        for stage, merge in zip(self.down, self.merge, strict=True):
            x = stage(x, condition, packing)
            skips.append((x, packing))
            x = merge(x.view(-1, merge.in_features))  # each pair of points becomes one: (points / 2, next width)
            packing = packing.halved

        x = self.middle(x, condition, packing, early_exit)
        summary = normalize_rows(packing.sum_by_sketch(x)) if summarize else None  # (batch, widths[-1])

        for stage, split in zip(reversed(self.up), reversed(self.split), strict=True):
            skip, packing = skips.pop()
            x = split(x).view_as(skip) + skip  # each point becomes two again
            x = stage(x, condition, packing)
        return x, summary

    def _project_output(self, x: Tensor, condition: Tensor, packing: Packing) -> Tensor:
        """Return the output (points, 3), in float32."""
        x = self.modulate(x, self.out_modulation(condition).float(), packing.groups)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would put the points on a coarse grid
            return self.output(x.to(self.output.weight.dtype)).float()

    def compute_category_logits(self, summary: Tensor) -> Tensor:
        """Return logits (batch, categories) against the category embeddings, which covers categories added later."""
        query = self.guess(summary.to(self.output.weight.dtype))  # (batch, condition_width)
        embeddings = self.category_in.weight[: self.null_category]
        return F.linear(query, embeddings).float()


def _compute_log_snr(timestep: Tensor | float) -> Tensor:
    """Return the log SNR at `timestep` on the paper's noise schedule, interpolating fractional timesteps."""
    timesteps = torch.as_tensor(timestep).cpu()
    if not ((timesteps >= 0) & (timesteps <= NUM_TIMESTEPS - 1)).all():
        raise ValueError(f"timestep must be from 0 to {NUM_TIMESTEPS - 1}, got {timestep}")
    log_snrs = compute_alphas_cumprod().logit()
    return torch.as_tensor(np.interp(timesteps, range(NUM_TIMESTEPS), log_snrs), dtype=torch.float32)


@cache
@torch.inference_mode(False)  # training uses them too
def _get_frequencies(octaves: int, device: torch.device) -> Tensor:
    return math.pi * 2.0 ** torch.arange(octaves, device=device)


def _encode_fourier(values: Tensor, octaves: int) -> Tensor:
    """Map `values` (..., n) to Fourier features (..., 2 * n * octaves). The longest period is 2."""
    angles = (values[..., None] * _get_frequencies(octaves, values.device)).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], -1)


def _compute_point_features(points: Tensor, packing: Packing) -> Tensor:
    """Return the columns of `points`, the differences to both neighbours, and Fourier features of x and y."""
    xy = points[:, :2]
    return torch.cat([points, packing.compute_differences(xy), _encode_fourier(xy / 2, _POINT_OCTAVES)], -1)


def _compute_guide_features(guide: Tensor, points: Tensor, log_snr: Tensor, packing: Packing) -> Tensor:
    """Return the point features of `guide`, plus five columns: the given pen, the residual and the implied noise."""
    given_pen = guide[:, 2:3] * guide[:, 3:]
    signal_scale = log_snr.sigmoid().sqrt()
    residual = points[:, :2] - signal_scale * guide[:, :2]  # (points, 2)
    implied_noise = residual * (-log_snr).sigmoid().rsqrt()  # the noise, if the guide is right
    implied_noise = 3 * (implied_noise / 3).tanh()  # softly clipped to ±3
    return torch.cat([_compute_point_features(guide, packing), given_pen, residual, implied_noise], -1)


def _compute_guide_velocity(guide: Tensor, log_snr: Tensor, task: Tensor) -> Tensor:
    """Return the guide's term of the velocity (points, 3). A repair is near its guide, so the layers add a residual."""
    is_repair = (task == Task.HEAL) | (task == Task.REFINE)
    noise_scale = (-log_snr).sigmoid().sqrt()
    velocity = -guide[:, :2] * is_repair * noise_scale
    return F.pad(velocity, (0, 1))  # nothing for the pen
