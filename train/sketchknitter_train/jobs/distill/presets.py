"""Named training configurations for distillation."""

from dataclasses import dataclass, replace

from sketchknitter_train.engine.job import Optimization
from sketchknitter_train.jobs.presets import PRESETS as UNET_PRESETS
from sketchknitter_train.jobs.presets import Preset


@dataclass(frozen=True)
class LeapPreset:
    """`base` sets the optimization, the category mix and the examples that preserve the U-Net's other tasks."""

    base: Preset
    timesteps: tuple[int, ...] = (450, 130, 40)  # where each leap starts
    neat_timesteps: tuple[int, ...] = (450, 240, 130, 40)  # the first and last must match `timesteps`
    student_lr_scale: float = 0.35  # the critic must learn faster than the student that it tracks
    preservation_fraction: float = 0.4  # examples of the other tasks per leap example
    preservation_weight: float = 10.0
    neat_fraction: float = 0.65  # of the sketches, if the teacher takes traits
    # (timestep, weight) pairs, interpolated: how much a neatness of 1 weakens the critic's diversity term.
    tempering: tuple[tuple[int, float], ...] = ((200, 0.7), (300, 0.2))


_BASE_OPTIMIZATION = Optimization(steps=3000, batch_size=16, learning_rate=1e-3, weight_decay=0, ema_decay=0.99)

PRESETS = {
    # A few categories in half an hour on a CPU.
    "leaps": LeapPreset(Preset(_BASE_OPTIMIZATION)),
    # The bundled model, for a GPU.
    "release-leaps": LeapPreset(
        replace(
            UNET_PRESETS["release-large"],
            optimization=replace(_BASE_OPTIMIZATION, steps=10_000, batch_size=345, learning_rate=7e-4, ema_decay=0.997),
            increases_depth=False,
            tunes_quality=False,  # the teacher has those inputs already, if any
            transformed_fraction=0,
            packed_row_count=240,
        ),
        preservation_fraction=0.85,
        preservation_weight=2.5,
    ),
}
