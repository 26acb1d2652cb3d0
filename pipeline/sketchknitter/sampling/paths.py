"""A record of each step that a sketch took."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from torch import Tensor

from sketchknitter.sampling.batch import Batch
from sketchknitter.sketch import Sketch


@dataclass
class SketchPath:
    """One sketch's trajectory, with an entry in each list for each step.

    `noisy` is what the step started from, and `sketches` its estimate of the result.
    `recognizability` stays empty for a model without a head.
    """

    timesteps: list[int] = field(default_factory=list)
    recognizability: list[float] = field(default_factory=list)
    noisy: list[Sketch] = field(default_factory=list)
    sketches: list[Sketch] = field(default_factory=list)


def record_step(
    paths: Sequence[SketchPath],
    batch: Batch,
    active: Tensor,
    timestep: Tensor,
    sample: Tensor,
    recognizability: Tensor | None,
) -> None:
    """Append the step that the `active` sketches have just taken from `timestep` and `sample`."""
    noisy, estimates = batch.decode_points(active, sample), batch.decode_points(active, batch.x0[active])
    for row, index in enumerate(active.tolist()):
        path = paths[index]
        path.timesteps.append(int(timestep[row]))
        path.noisy.append(noisy[row])
        path.sketches.append(estimates[row])
        if recognizability is not None:
            path.recognizability.append(float(recognizability[row]))
