"""The state of a batch of sketches on its way from noise."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sketchknitter.models.unet import SketchUNet
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.streams import Streams, draw_noise
from sketchknitter.scheduler import Estimate, SketchSchedulerOutput
from sketchknitter.sketch import Sketch

type Steer = Callable[[Tensor, Tensor], Tensor]  # (active indices, clean estimates) -> a shift of those estimates


class Batch:
    """Sketches that each have their own length, timestep and random stream.

    `sample`, `x0` and `guide` are padded to the longest sketch. The U-Net never sees the padding.
    Methods that take `active` work on the sketches with those indices.
    """

    def __init__(self, components: Components, labels: Sequence[int], streams: Streams, lengths: Sequence[int]) -> None:
        self.components, self.streams = components, streams
        self.unet, self.scheduler = components.unet, components.scheduler
        self.device = self.unet.device
        self.labels, self.lengths = torch.tensor(labels), torch.tensor(lengths)
        count, max_length = len(labels), max(lengths)
        self.sketch_indices = np.arange(count)  # of each row. A subclass may give a sketch several rows

        self.sample = self.draw_noise(torch.arange(count))  # (batch, max_length, channels)
        self.x0 = torch.zeros(count, max_length, 3, device=self.device)  # the latest estimate, with the pen
        self.summary = torch.zeros(count, self.unet.config.widths[-1], device=self.device)  # the U-Net's latest
        self.timestep = torch.full((count,), self.scheduler.config.num_train_timesteps - 1)
        self.last_timestep: Tensor | None = None  # where the latest step started
        self.steps = torch.zeros(count, dtype=torch.long)

        self.guide: Tensor | None = None
        self.steer: Steer | None = None

    def draw_noise(self, active: Tensor) -> Tensor:
        """Return standard normal noise (active, max_length, channels), from each sketch's own stream."""
        streams = [self.streams[index] for index in active.tolist()]
        noise = draw_noise(streams, self.lengths[active].tolist(), int(self.lengths.max()), self.unet.channels)
        return torch.from_numpy(noise).to(self.device)

    def set_guides(self, guides: Sequence[np.ndarray], temperature: float) -> None:
        """Give each sketch a guide (length, 4) to edit. A lower `temperature` gives likelier results."""
        self.guide = self.pad_rows(guides)
        self.sample *= temperature

    def start_from(self, encoded: Sequence[np.ndarray], timestep: int) -> None:
        """Replace the pure noise by `encoded` sketches under the noise of `timestep` (Meng et al., 2022)."""
        x0 = self.pad_rows(encoded)[..., : self.unet.channels]
        self.sample = self.scheduler.apply_noise(x0, self.sample, torch.tensor(timestep))

    def pad_rows(self, arrays: Sequence[np.ndarray]) -> Tensor:
        return pad_sequence([torch.from_numpy(rows).float() for rows in arrays], batch_first=True).to(self.device)

    def get_last_estimate(self, active: Tensor) -> Estimate | None:
        if self.last_timestep is None:
            return None
        return Estimate(self.last_timestep[active], self.x0[active, :, : self.unet.channels])

    def apply_step(self, active: Tensor, step: SketchSchedulerOutput, pen: Tensor) -> None:
        """Store the scheduler's `step`. `pen` is the pen head's output, which is empty without that head."""
        self.last_timestep = self.timestep.clone()
        self.timestep[active] = step.prev_timestep
        self.sample[active] = step.prev_sample
        self.x0[active] = torch.cat([step.pred_original_sample, pen], -1)
        self.steps[active] += 1

    def estimate_progress(self) -> float:
        """Return about how many sketches' worth of work is done. Steps are usually closer together near the end."""
        timesteps_left = (self.timestep.numpy() + 1) / self.scheduler.config.num_train_timesteps
        return float((1 - np.sqrt(timesteps_left)).sum())

    def get_rows(self) -> list[np.ndarray]:
        """Return the latest estimate of each sketch, as (length, 3) rows of x, y and pen."""
        padded = self.x0.cpu().double().numpy()
        return [rows[:length] for rows, length in zip(padded, self.lengths.tolist(), strict=True)]

    def decode_sketches(self) -> list[Sketch]:
        """Return the latest estimate of each sketch, which is the result once the loop has ended."""
        return self.decode_points(torch.arange(len(self.labels)), self.x0)

    def decode_points(self, active: Tensor, points: Tensor) -> list[Sketch]:
        names = [self.unet.get_category_name(label) for label in self.labels[active].tolist()]
        return self.unet.codec.decode(points, self.lengths[active].tolist(), names)


def validate_latents(latents: Tensor, unet: SketchUNet, count: int) -> None:
    """Validate that `latents` is finite noise from which `count` sketches can start."""
    if not isinstance(latents, Tensor):
        raise TypeError(f"latents must be a tensor, got a {type(latents).__name__}")
    codec, shape = unet.codec, tuple(latents.shape)
    if not any(shape == (count, length, unet.channels) for length in codec.lengths):
        raise ValueError(
            f"latents must have the shape ({count}, points, {unet.channels}), with an entry for each requested "
            f"sketch and a multiple of {codec.length_step} points up to {codec.max_length}, got {shape}"
        )
    if not latents.isfinite().all():
        raise ValueError("latents must be finite")
