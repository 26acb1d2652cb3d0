"""A run's progress bar and TensorBoard logs."""

import time

import numpy as np
import torch
from accelerate import Accelerator
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from sketchknitter_train.engine.state import TrainingState

_LOG_STEPS = 50


class ProgressLogger:
    def __init__(self, accelerator: Accelerator, state: TrainingState, learning_rate: float) -> None:
        accelerator.init_trackers("logs")
        self.accelerator, self.state, self.learning_rate = accelerator, state, learning_rate
        self.bar = tqdm(
            total=100,
            initial=100 * state.budget.progress,
            bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}",
            disable=not accelerator.is_main_process,
            mininterval=1,
        )
        self._start_interval()

    def _start_interval(self) -> None:
        self.losses: list[Tensor] = []
        self.started_at = time.monotonic()
        self.start_samples = self.state.samples

    def log_step(self, loss: Tensor, is_last: bool) -> None:
        """Buffer `loss`, and log the mean every `_LOG_STEPS` steps, since reading it synchronizes with the GPU."""
        state = self.state
        percent = min(100, 100 * state.budget.progress)
        self.bar.update(max(0, percent - self.bar.n))
        self.losses.append(loss)
        if is_last or state.step % _LOG_STEPS == 0:
            mean_loss = torch.stack(self.losses).mean().item()
            speed = (state.samples - self.start_samples) / (time.monotonic() - self.started_at)
            metrics = {
                "train/loss": mean_loss,
                "train/samples_per_second": speed,
                "train/learning_rate": state.budget.lr_factor * self.learning_rate,
            }
            self.accelerator.log(metrics, state.step)
            self.bar.set_postfix_str(f"step {state.step}, loss {mean_loss:.4f}, {speed:.0f} samples/s", refresh=False)
            self._start_interval()

    def log_validation(self, metrics: dict[str, float]) -> None:
        self.accelerator.log({f"validation/{name}": value for name, value in metrics.items()}, self.state.step)
        self.print_message("validation " + ", ".join(f"{name} {value:.4f}" for name, value in metrics.items()))

    def log_image(self, image: Image.Image) -> None:
        tracker = self.accelerator.get_tracker("tensorboard")
        tracker.log_images({"samples": np.asarray(image)[None]}, self.state.step, dataformats="NHWC")

    def print_message(self, message: str) -> None:
        tqdm.write(f"step {self.state.step}: {message}")
