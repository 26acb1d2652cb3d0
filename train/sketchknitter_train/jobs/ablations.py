"""The paper's ablations, each of which changes one factor in any preset."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sketchknitter import Sketch
from sketchknitter.geometry import build_segments, is_dot, simplify_to_limit
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.jobs.presets import Preset

_SEGMENT_ROWS = 192  # a segment that is a separate stroke takes two rows


@dataclass(frozen=True)
class Ablation:
    """Overrides of the U-Net's config, and a transform of every drawing."""

    unet: dict[str, Any] = field(default_factory=dict)
    transform: Callable[[Sketch, np.random.Generator], Sketch] = lambda sketch, rng: sketch

    def apply_to(self, preset: Preset, drawings: Drawings) -> tuple[Preset, Drawings]:
        rng = np.random.default_rng(0)
        transformed = {name: [self.transform(sketch, rng) for sketch in group] for name, group in drawings.items()}
        return replace(preset, unet=preset.unet | self.unet), transformed


def _shuffle_segments(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    sketch = simplify_to_limit(sketch, _SEGMENT_ROWS // 2)
    visible_segments = build_segments(sketch)[~sketch.lifts | is_dot(sketch)]
    return Sketch(rng.permutation(visible_segments), sketch.category)


ABLATIONS = {
    "positions": Ablation({"offsets": False}),
    "offsets": Ablation({"offsets": True}),
    **{f"{count}-points": Ablation({"max_length": count, "length_step": count}) for count in (24, 48, 96, 192, 384)},
    "shuffled-strokes": Ablation(transform=lambda sketch, rng: corruptions.shuffle_strokes(sketch, rng)[0]),
    "shuffled-points": Ablation({"max_length": _SEGMENT_ROWS}, _shuffle_segments),
    "rnn": Ablation({"widths": (128,), "depths": (2,), "attention": False, "recurrent": True, "tidy_depth": None}),
}
