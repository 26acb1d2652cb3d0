"""The forward process: sampling training timesteps, and adding noise to sketches."""

import numpy as np
import torch
from torch import Tensor

from sketchknitter.scheduler import SketchScheduler


def compute_timestep_probs(scheduler: SketchScheduler, mean: float, std: float, uniform_fraction: float) -> np.ndarray:
    """Return probabilities (timesteps,): a mixture of uniform and log-SNR ~ N(`mean`, `std`) distributions."""
    log_snr = scheduler.log_snr.double().numpy()
    density = np.exp(-0.5 * ((log_snr - mean) / std) ** 2)
    normal = density * -np.gradient(log_snr)  # times the log-SNR interval that each timestep covers
    return (1 - uniform_fraction) * normal / normal.sum() + uniform_fraction / len(log_snr)


def sample_timesteps(probs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` timesteps from `probs` by stratified sampling, which reduces gradient variance."""
    quantiles = (rng.permutation(count) + rng.random(count)) / count
    return probs[:-1].cumsum().searchsorted(quantiles)


def add_noise(
    scheduler: SketchScheduler, clean: Tensor, lengths: np.ndarray, timesteps: np.ndarray, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return `clean` (points, channels) noised to each sketch's timestep (Eq. 1), and the prediction target."""
    noise = torch.from_numpy(rng.standard_normal(clean.shape, dtype=np.float32))
    row_timesteps = torch.from_numpy(timesteps.repeat(lengths))
    noisy = scheduler.add_noise(clean, noise, row_timesteps)
    if scheduler.config.prediction_type == "epsilon":
        return noisy, noise
    return noisy, scheduler.get_velocity(clean, noise, row_timesteps)


def compute_noisy_sample(log_snr: Tensor, clean: Tensor, noise: Tensor) -> Tensor:
    """Return `clean` mixed with `noise` at `log_snr`. It reads nothing from the device, as a CUDA graph requires."""
    signal_scale, noise_scale = log_snr.sigmoid().sqrt(), (-log_snr).sigmoid().sqrt()
    return signal_scale * clean + noise_scale * noise


def compute_velocity(log_snr: Tensor, clean: Tensor, noise: Tensor) -> Tensor:
    return compute_noisy_sample(log_snr, noise, -clean)


def compute_clean_sample(log_snr: Tensor, noisy: Tensor, velocity: Tensor) -> Tensor:
    return compute_noisy_sample(log_snr, noisy, -velocity)
