"""A pipeline's components, as one call of generating or editing uses them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from diffusers import SchedulerMixin

from sketchknitter.backends.interface import Backend
from sketchknitter.backends.selection import select_backend
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.orderer import StrokeOrderer
from sketchknitter.models.recognizer import RecognizabilityHead
from sketchknitter.models.tasks import Task
from sketchknitter.models.unet import SketchUNet
from sketchknitter.sampling.labels import LabelTable
from sketchknitter.sampling.plan import ModelCapabilities, SamplingPlan, Settings, build_sampling_plan
from sketchknitter.sampling.swapped import SchedulerAdapter
from sketchknitter.scheduler import SketchScheduler


@dataclass(frozen=True)
class Components:
    """`scheduler` gives the noise levels and the defaults. If there is a `swapped` one, that takes the steps."""

    unet: SketchUNet
    scheduler: SketchScheduler
    classifier: SketchClassifier | None = None
    recognizer: RecognizabilityHead | None = None
    orderer: StrokeOrderer | None = None
    swapped: SchedulerMixin | None = None

    @cached_property
    def backend(self) -> Backend:
        return select_backend(self.unet)

    @cached_property
    def capabilities(self) -> ModelCapabilities:
        return ModelCapabilities(
            defaults=self.scheduler.config,
            max_guidance=self.unet.config.max_guidance,
            takes_traits=self.unet.config.neatness,
            has_recognizer=self.recognizer is not None,
            last_leap=self.unet.last_leap,
        )

    @cached_property
    def label_table(self) -> LabelTable:
        unet = self.unet
        ranked_counts = unet.ranked_length_counts.cpu().numpy() if unet.config.quality_tuned else None
        return LabelTable(unet.codec, unet.label_categories.tolist(), unet.length_counts.cpu().numpy(), ranked_counts)

    def build_plan(
        self,
        settings: Settings,
        neatness: float = 0.0,
        task: Task = Task.GENERATE,
        task_defaults: Mapping[str, Any] | None = None,
    ) -> SamplingPlan:
        """Return `build_sampling_plan` for these components."""
        adapter = None if self.swapped is None else SchedulerAdapter(self.swapped, self.scheduler)
        return build_sampling_plan(self.capabilities, settings, neatness, task, task_defaults, adapter)
