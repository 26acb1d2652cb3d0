"""Training a model to generate like each category's top-ranked drawings, with its other outputs unchanged."""

from sketchknitter import SketchKnitterPipeline
from sketchknitter_train.data.load import Drawings
from sketchknitter_train.jobs.presets import Preset
from sketchknitter_train.jobs.unet import UNetJob


class RanksJob(UNetJob):
    """Trains only `traits_in` and any `label_offsets`, which contribute zero to a sketch without ranks."""

    def __init__(self, preset: Preset, drawings: Drawings, start: SketchKnitterPipeline) -> None:
        super().__init__(preset, drawings, start)
        if list(self.model.config.categories) != start.categories:
            new_categories = self.model.config.categories[len(start.categories) :]
            raise ValueError(f"a ranks_only preset cannot add categories, got {new_categories}")
        self.model.requires_grad_(False)
        self.model.traits_in.requires_grad_(True)
        if preset.tunes_quality:
            self.model.label_offsets.requires_grad_(True)

        # The other weights are frozen, so the initial lengths, scheduler and recognizer remain valid.
        self.model.length_counts[: len(start.unet.length_counts)] = start.unet.length_counts
        self.scheduler, self.recognizer = start.scheduler, start.recognizer
