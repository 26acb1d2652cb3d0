"""What the pipeline returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from diffusers.utils import BaseOutput

from sketchknitter.formats.png import to_image
from sketchknitter.formats.style import Style
from sketchknitter.sampling.paths import SketchPath
from sketchknitter.sketch import Sketch

OUTPUT_TYPES = ("sketch", "pil", "np", "pt", "latent")


@dataclass
class SketchPipelineOutput(BaseOutput):
    """The sketches, how many denoising steps each took and, if requested, their paths.

    As a tuple it holds those in that order, after `images` if an `output_type` requested them.
    """

    sketches: list[Sketch]
    steps: list[int]
    paths: list[SketchPath] | None = None

    smooth = False  # whether the lines in `images` are curves

    @cached_property
    def images(self) -> Any:
        """A PIL image of each sketch, rendered when first accessed, or what `output_type` requested."""
        return [to_image([sketch], Style(smooth=self.smooth)) for sketch in self.sketches]

    @cached_property
    def notes(self) -> list[str | None]:
        """For each sketch, `None`, or a sentence that says why an edit changed nothing."""
        return [None] * len(self.sketches)

    def __getitem__(self, key: Any) -> Any:
        return self.images if key == "images" else super().__getitem__(key)

    def append_result(
        self, sketch: Sketch, step_count: int, path: SketchPath | None = None, note: str | None = None
    ) -> None:
        self.notes.append(note)
        self.sketches.append(sketch)
        self.steps.append(step_count)
        if self.paths is not None and path is not None:
            self.paths.append(path)

    def set_images(self, images: Any) -> None:
        """Make these the `images`, and the first entry, as in diffusers' other pipelines."""
        self["images"] = images
        self.move_to_end("images", last=False)

    def render_images(self, output_type: str) -> Any:
        """Return PIL images, or values from 0 to 1: (batch, height, width, 3) for "np", channels first for "pt"."""
        if output_type == "pil":
            return self.images
        pixels = np.stack([np.asarray(image, dtype=np.float32) for image in self.images]) / 255
        return pixels if output_type == "np" else torch.from_numpy(pixels).permute(0, 3, 1, 2)
