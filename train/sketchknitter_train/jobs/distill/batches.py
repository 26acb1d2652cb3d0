"""Distillation batches: the student's conditioning, and the noise at which the critic sees its output."""

import numpy as np
import torch
from torch import Tensor

from sketchknitter.models.traits import build_traits
from sketchknitter_train.data.batches import DenoisingBatch, LeapBatch
from sketchknitter_train.data.examples import Examples
from sketchknitter_train.data.layout import Layout
from sketchknitter_train.data.noising import sample_timesteps
from sketchknitter_train.data.traits import RANK_COLUMNS
from sketchknitter_train.jobs.distill.presets import LeapPreset
from sketchknitter_train.jobs.unet_parts.batches import DenoisingBatcher, sample_conditioned

_CATEGORY_DROPOUT = 0.035


class LeapBatcher:
    """`denoising` builds the batches of the teacher's other tasks, and supplies the U-Net and the scheduler."""

    def __init__(self, preset: LeapPreset, denoising: DenoisingBatcher) -> None:
        self.preset, self.denoising, self.unet = preset, denoising, denoising.unet
        self.neat_timesteps = preset.neat_timesteps if self.unet.config.neatness else ()
        self.timesteps = np.array(sorted({*preset.timesteps, *self.neat_timesteps}, reverse=True))  # of all leaps
        self.critic_probs = [self._compute_critic_probs(timestep) for timestep in self.timesteps.tolist()]

    def build_batch(self, examples: Examples, rng: np.random.Generator) -> LeapBatch:
        """Return a batch that takes only each sketch's category and length from `examples`."""
        unet, log_snr, num_leaps = self.unet, self.denoising.scheduler.log_snr, len(self.timesteps)
        packed_row_count = self.denoising.packed_row_count // num_leaps
        layout = Layout.from_indices(np.arange(len(examples)), examples.compute_lengths(unet.codec), packed_row_count)
        critic_layout = layout.repeat_slots(num_leaps)
        num_slots, num_points, _ = layout.extent

        has_category = sample_conditioned(unet, _CATEGORY_DROPOUT, num_slots, rng)
        neatness = self._sample_neatness(num_slots, rng)
        guidance = self._sample_guidance(neatness, has_category, rng)
        traits = _sample_traits(neatness, has_category, rng)
        critic_timesteps = np.stack([sample_timesteps(probs, num_slots, rng) for probs in self.critic_probs])
        knots, knot_weights = zip(*self.preset.tempering, strict=True)
        tempering = neatness * np.interp(critic_timesteps, knots, knot_weights)  # (leaps, slots)
        noise = rng.standard_normal((2, num_leaps, num_points, unet.channels), dtype=np.float32)

        return LeapBatch(
            slots=layout.to_slots(),
            category=torch.from_numpy(np.where(has_category, examples.labels[layout.source], unet.null_category)),
            guidance=guidance,
            traits=traits,
            leap_log_snr=log_snr[self.timesteps],
            leap_noise=torch.from_numpy(noise[0]),
            leap_mask=self._build_leap_mask(neatness),
            scored_slots=critic_layout.to_slots(),
            scored_log_snr=log_snr[critic_timesteps.ravel()],
            scored_noise=torch.from_numpy(noise[1]).flatten(0, 1),
            tempering=torch.from_numpy(tempering).float().ravel(),
            weight=critic_layout.compute_loss_weights(),
            other_tasks=self._build_preservation_batch(examples, rng),
            num_examples=critic_layout.num_sketches,
        )

    def _sample_neatness(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return neatness (count,): 0 for plain sketches, and biased high for neat ones."""
        neatness = np.sqrt(rng.random(count))
        neat_fraction = self.preset.neat_fraction if self.unet.config.neatness else 0
        return np.where(rng.random(count) < neat_fraction, neatness, 0)

    def _sample_guidance(self, neatness: np.ndarray, has_category: np.ndarray, rng: np.random.Generator) -> Tensor:
        """Return scales (slots,), biased high for neat sketches and low for plain ones, as in sampling."""
        exponents = rng.random(len(has_category)) ** np.where(neatness > 0, 0.5, 2)
        return torch.from_numpy(self.unet.config.max_guidance ** np.where(has_category, exponents, 0)).float()

    def _build_leap_mask(self, neatness: np.ndarray) -> Tensor:
        """Return a mask (leaps, slots) of the leaps in each sketch's schedule."""
        in_neat_schedule = np.isin(self.timesteps, self.neat_timesteps)
        in_plain_schedule = np.isin(self.timesteps, self.preset.timesteps)
        return torch.from_numpy(np.where(neatness > 0, in_neat_schedule[:, None], in_plain_schedule[:, None]))

    def _compute_critic_probs(self, leap_timestep: int) -> np.ndarray:
        """Return the critic's timestep distribution. Early leaps omit low noise, since later leaps add noise again."""
        probs, second_leap = self.denoising.timestep_probs, self.preset.timesteps[1]
        if leap_timestep <= second_leap:
            return probs
        truncated = np.where(np.arange(len(probs)) >= second_leap // 2, probs, 0)
        return truncated / truncated.sum()

    def _build_preservation_batch(self, examples: Examples, rng: np.random.Generator) -> DenoisingBatch:
        example_count = self.preset.preservation_fraction * len(self.timesteps) * len(examples)
        num_drawings = max(1, int(example_count / self.preset.base.noise_sample_count))
        indices = np.arange(num_drawings) % len(examples)
        return self.denoising.build_training_batch(examples.select_subset(indices), rng)


def _sample_traits(neatness: np.ndarray, has_category: np.ndarray, rng: np.random.Generator) -> Tensor:
    """Return traits (slots, traits). Ranks cover [0.5, 1], so neatness can be mapped to them after training."""
    traits = build_traits(torch.from_numpy(neatness).float(), True, torch.from_numpy(has_category))
    has_ranks = traits[:, RANK_COLUMNS] > 0
    quantiles = rng.random((len(has_category), 2)) ** (0.2, 1)  # the quality rank is mostly near the top
    traits[:, RANK_COLUMNS] = has_ranks * torch.from_numpy(0.5 + 0.5 * quantiles)
    return traits
