"""Redrawing stroke for stroke: SDEdit (Meng et al., 2022) at low noise, with a bound on how far each point moves."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from sketchknitter.geometry import compute_stroke_indices
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Streams
from sketchknitter.sketch import Sketch
from sketchknitter.variations.parts import compute_stroke_sides, join_parts, split_into_parts

_TIMESTEP = 30  # at an `amount` of 1

# Bounds on a point's displacement, at an `amount` of 1.
_MAX_SHIFT = 0.02  # as a fraction of the drawing's side
_MAX_STROKE_SHIFT = 0.07  # as a fraction of its stroke's side, which keeps eyes and other small details intact


def build_redraw_plan(components: Components, plan: SamplingPlan, amount: float) -> SamplingPlan:
    """Return the steps of `plan`, scaled to the low noise of a redrawing by `amount`."""
    if components.unet.codec.offsets:
        raise ValueError("variations and templates require a U-Net of positions, got one with offsets=True")
    return plan.scale_to(round(_TIMESTEP * amount))


class RedrawBatch(Batch):
    """A row for each part of each of the `sources`. A row decodes to the whole sketch that it is a part of."""

    def __init__(
        self, components: Components, sources: Sequence[Sketch], streams: Streams, amount: float, plan: SamplingPlan
    ) -> None:
        unet = components.unet
        self.sources = sources
        self.parts = [split_into_parts(source, unet.codec) for source in sources]
        part_counts = [len(parts) for parts in self.parts]
        rows = [part.rows for parts in self.parts for part in parts]
        part_streams = [child for rng, count in zip(streams, part_counts, strict=True) for child in rng.spawn(count)]
        super().__init__(components, [unet.null_category] * len(rows), part_streams, [len(one) for one in rows])
        self.sketch_indices = np.repeat(range(len(sources)), part_counts)

        self.start_from(rows, plan.steps[0].timestep)
        self.targets = self.pad_rows(rows)
        self.max_shifts = self.pad_rows(list(self._iter_max_shifts(amount)))
        self.steer = self._compute_correction

    def _iter_max_shifts(self, amount: float) -> Iterator[np.ndarray]:
        """Yield each part's bounds (length, 1) on displacement, in its own frame."""
        for source, parts in zip(self.sources, self.parts, strict=True):
            _, side = source.compute_bounds()
            stroke_bounds = np.minimum(_MAX_SHIFT * side, _MAX_STROKE_SHIFT * compute_stroke_sides(source))
            point_bounds = amount * stroke_bounds[compute_stroke_indices(source)]
            for part in parts:
                yield point_bounds[part.positions.astype(int), None] / part.scale

    def _compute_correction(self, active: Tensor, estimates: Tensor) -> Tensor:
        """Return the shift of `estimates` that restores the sources' pen states, and keeps the points in bounds."""
        corrected, bounds = self.targets[active], self.max_shifts[active]
        shifts = estimates[..., :2] - corrected[..., :2]
        corrected[..., :2] += shifts * bounds / torch.hypot(shifts.norm(dim=-1, keepdim=True), bounds).clamp(min=1e-9)
        return corrected - estimates

    def decode_points(self, active: Tensor, points: Tensor) -> list[Sketch]:
        """Return the whole sketch for each row. All rows are `active`, because the plan has no shortcut."""
        padded = points.cpu().double().numpy()
        outputs = (rows[:length] for rows, length in zip(padded, self.lengths.tolist(), strict=True))
        sketches = [self.decode_source(i, list(islice(outputs, len(parts)))) for i, parts in enumerate(self.parts)]
        return [sketches[index] for index in self.sketch_indices]

    def decode_source(self, index: int, outputs: Sequence[np.ndarray]) -> Sketch:
        """Return the sketch for `sources[index]`, in its coordinates, from the `outputs` of its parts."""
        return join_parts(self.sources[index], self.parts[index], outputs)
