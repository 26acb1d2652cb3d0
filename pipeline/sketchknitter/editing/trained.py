"""Editing with a U-Net that was trained to follow guides (`config.editing`)."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from sketchknitter.editing.guarantees import enforce_guarantees
from sketchknitter.editing.prepare import Edit, Samples
from sketchknitter.sampling.batch import Batch
from sketchknitter.sampling.components import Components
from sketchknitter.sampling.loop import denoise
from sketchknitter.sampling.plan import SamplingPlan
from sketchknitter.sampling.streams import Streams, spawn_streams
from sketchknitter.sketch import Sketch


def build_guided_batch(components: Components, edits: Sequence[Edit], labels: Sequence[int], streams: Streams) -> Batch:
    """Return a batch of initial noise with the guides of `edits`, which must all have the same task."""
    length_counts = components.unet.length_counts.cpu().numpy()
    guides = [edit.guide(length_counts[label], rng) for edit, label, rng in zip(edits, labels, streams, strict=True)]
    batch = Batch(components, labels, streams, [len(guide) for guide in guides])
    batch.set_guides(guides, edits[0].temperature)
    return batch


def edit_with_guides(
    components: Components, edits: Sequence[Edit], labels: Sequence[int], streams: Streams, plan: SamplingPlan
) -> tuple[list[Sketch], list[int]]:
    """Return (results, step_counts) for `edits`. Each result is the first proposal that keeps the guarantees."""
    count = edits[0].candidate_count
    repeated = [edit for edit in edits for _ in range(count)]
    batch = build_guided_batch(components, repeated, np.repeat(labels, count).tolist(), spawn_streams(streams, count))
    denoise(batch, plan)
    samples = batched(batch.get_rows(), count)
    results = [finish_edit(components, *arguments) for arguments in zip(edits, labels, samples, strict=True)]
    return results, batch.steps.view(-1, count).amax(1).tolist()


def finish_edit(components: Components, edit: Edit, label: int, samples: Samples) -> Sketch:
    category = components.unet.get_category_name(label)
    return enforce_guarantees(edit, edit.propose_results(samples, category, components.classifier), category)
