"""The model that a command names. Importing torch takes seconds, so drawing does without it where it can."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from sketchknitter.backends.sessions import HAS_ONNXRUNTIME
from sketchknitter.hub.index import INDEX_FILENAME, read_categories, resolve_model_directory
from sketchknitter.sampling.plan import Settings
from sketchknitter.sketch import Sketch

if TYPE_CHECKING:
    import torch

    from sketchknitter.export.runner import ExportedSampler
    from sketchknitter.pipeline import SketchKnitterPipeline


class LazyModel:
    """A model directory, a Hub id, or with `None` the bundled model."""

    def __init__(self, name: str | None, on_cpu: bool = False) -> None:
        self.directory = resolve_model_directory(name)
        self.on_cpu = on_cpu

    @cached_property
    def pipeline(self) -> SketchKnitterPipeline:
        from diffusers.utils import logging

        from sketchknitter.pipeline import SketchKnitterPipeline
        from sketchknitter.utils.hardware import select_device

        logging.set_verbosity(logging.CRITICAL)  # diffusers logs what it then raises
        pipe = SketchKnitterPipeline.from_pretrained(self.directory, device="cpu" if self.on_cpu else select_device())
        pipe.set_progress_bar_config(disable=None)  # only on a terminal
        return pipe

    @cached_property
    def sampler(self) -> ExportedSampler | None:
        """The exported sampler, which the first run on a CPU makes. It draws what the pipeline's fast path does."""
        if not HAS_ONNXRUNTIME:
            return None
        from sketchknitter.backends.graph_cache import create_session, get_graph_path, load_session
        from sketchknitter.export.runner import ExportedSampler

        patterns = INDEX_FILENAME, "scheduler/*.json", "unet/*.*"
        files = sorted(file for pattern in patterns for file in self.directory.glob(pattern))
        path = get_graph_path("sampler", (file.read_bytes() for file in files))
        session = load_session(path)
        if session is None and self._can_use_graph():
            session = create_session(path, self._serialize_graph)
        return ExportedSampler(session) if session else None

    def _can_use_graph(self) -> bool:
        from sketchknitter.backends.selection import can_use_onnxruntime
        from sketchknitter.scheduler import SketchScheduler

        return can_use_onnxruntime(self.pipeline.unet) and isinstance(self.pipeline.scheduler, SketchScheduler)

    def _serialize_graph(self) -> bytes:
        from sketchknitter.export.sampler import build_sampler_graph

        return build_sampler_graph(self.pipeline.build_components(), int8=True).SerializeToString()

    @property
    def categories(self) -> list[str]:
        return read_categories(self.directory)

    @cached_property
    def template_names(self) -> list[str]:
        from sketchknitter.templates import list_template_names

        return list_template_names(self.categories)

    def generate_sketches(
        self,
        names: Sequence[str | None],
        count: int,
        seed: int,
        neatness: float | None,
        detail: float | None,
        whole: bool,
        num_candidates: int,
        settings: Settings,
    ) -> list[Sketch]:
        has_templates = not set(self.template_names).isdisjoint(names)
        if num_candidates == 1 and not has_templates and self.sampler:  # that graph only denoises pure noise
            sketches = self.sampler.generate_sketches(names, count, seed, neatness, detail, whole, settings)
            if sketches is not None:
                return sketches
        return self.pipeline(
            names,
            count,
            neatness=neatness,
            detail=detail,
            whole=whole,
            num_candidates=num_candidates,
            generator=create_generator(seed),
            **settings,
        ).sketches


def create_generator(seed: int | None) -> torch.Generator | None:
    import torch

    return None if seed is None else torch.Generator().manual_seed(seed)
