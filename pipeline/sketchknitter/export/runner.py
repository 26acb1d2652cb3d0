"""Generating from an exported sampler, without torch. A seed gives the same sketches as in the pipeline."""

import json
import os
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from sketchknitter.backends.sessions import Session, run_in_chunks
from sketchknitter.codec import SketchCodec
from sketchknitter.prompts.parser import Categories, resolve_labels
from sketchknitter.sampling.labels import LabelTable
from sketchknitter.sampling.plan import ModelCapabilities, SamplingPlan, Settings, build_sampling_plan
from sketchknitter.sampling.streams import Streams, draw_noise, draw_seeds, iter_batches
from sketchknitter.sketch import Sketch

METADATA_KEY = "sketchknitter"
_MAX_THREAD_COUNT = 16


def to_graph_inputs(plan: SamplingPlan) -> dict[str, list[float]]:
    """Return the sampler graph's inputs that hold a `plan` of fixed steps."""
    timesteps, tasks, scales, temperatures = map(list, zip(*plan.steps, strict=True))
    scalars = {"eta": plan.eta, "solver_order": plan.solver_order, "guidance": scales[0], "neatness": plan.neatness}
    per_step = {"timesteps": timesteps, "tasks": tasks, "temperatures": temperatures}
    return per_step | {name: [value] for name, value in scalars.items()}


class ExportedSampler:
    """The graph of `export/sampler.py`, with what its metadata says of the model."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.metadata = metadata = json.loads(session.metadata[METADATA_KEY])
        self.categories: list[str] = metadata["categories"]
        self.capabilities = ModelCapabilities(**metadata["abilities"])
        ranked_counts = metadata["ranked_length_counts"]
        self.label_table = LabelTable(
            SketchCodec(**metadata["codec"]),
            metadata["label_categories"],
            np.array(metadata["length_counts"]),
            None if ranked_counts is None else np.array(ranked_counts),
        )

    def generate_sketches(
        self,
        category: Categories,
        num_sketches: int,
        seed: int,
        neatness: float | None,
        detail: float | None,
        whole: bool,
        settings: Settings,
    ) -> list[Sketch] | None:
        """Return what the pipeline's call does, or `None` for the shortcut and for guidance that takes two passes."""
        categories = resolve_labels(category, num_sketches, self.categories)
        neatness = self.capabilities.defaults["neatness"] if neatness is None else neatness
        plan = build_sampling_plan(self.capabilities, settings, neatness)
        in_one_pass = self.capabilities.has_learned_guidance(plan.steps[0].guidance_scale) or not self.categories
        if plan.shortcut or not in_one_pass or self.metadata["guidance_passes"] > 1:
            return None
        sketches: list[Sketch] = []
        with tqdm(total=len(categories), disable=None, delay=1, leave=False) as progress:  # only on a terminal
            for part, streams in iter_batches(draw_seeds(seed, len(categories))):
                labels = self.label_table.draw_labels(categories[part], streams, neatness, whole)
                lengths = self.label_table.draw_lengths(labels, streams, neatness, detail)
                sketches += self._generate_batch(plan, labels, lengths, streams)
                progress.update(len(labels))
        return sketches

    def _generate_batch(
        self, plan: SamplingPlan, labels: Sequence[int], lengths: Sequence[int], streams: Streams
    ) -> list[Sketch]:
        plan_inputs = {name: np.array(values, np.float32) for name, values in to_graph_inputs(plan).items()}
        table, names, channel_count = self.label_table, [*self.categories, None], self.metadata["channels"]
        sketches: dict[int, Sketch] = {}

        def run_chunk(chunk: np.ndarray, max_length: int) -> None:
            chunk_streams, chunk_lengths = [streams[index] for index in chunk], [lengths[index] for index in chunk]
            noise = [draw_noise(chunk_streams, chunk_lengths, max_length, channel_count) for _ in plan.steps]
            inputs = {
                "category": np.array(labels, np.int64)[chunk],
                "lengths": np.array(chunk_lengths, np.int64),
                "noise": np.stack(noise),
                "guide": np.zeros((len(chunk), max_length, 4), np.float32),
            }
            for index, rows in zip(chunk, self.session.run(inputs | plan_inputs, ["rows"])[0], strict=True):
                name = names[table.label_categories[labels[index]]]
                sketches[index] = table.codec.decode_rows(rows[: lengths[index]], name)

        run_in_chunks(run_chunk, lengths, min(os.cpu_count() or 1, _MAX_THREAD_COUNT))
        return [sketches[index] for index in range(len(labels))]
