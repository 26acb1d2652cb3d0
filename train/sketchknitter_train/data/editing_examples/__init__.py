"""Training examples for each task: rows of the target's (x, y, pen) followed by the guide's (x, y, pen, given).

Each editing task has a module whose builder returns those rows, or None if the sketch is unsuitable for the task.
"""

from collections.abc import Callable

import numpy as np

from sketchknitter import Sketch
from sketchknitter.codec import SketchCodec
from sketchknitter.geometry import simplify_to_limit
from sketchknitter.models.tasks import Task
from sketchknitter_train.data.editing_examples.completing import build_completion_example
from sketchknitter_train.data.editing_examples.healing import build_healed_rows as build_healed_rows
from sketchknitter_train.data.editing_examples.healing import build_healing_example
from sketchknitter_train.data.editing_examples.refining import build_refinement_example

_BUILDERS: dict[Task, Callable[[Sketch, SketchCodec, np.random.Generator], np.ndarray | None]] = {
    Task.HEAL: build_healing_example,
    Task.REFINE: build_refinement_example,
    Task.COMPLETE: build_completion_example,
}


def make_example(task: Task, sketch: Sketch, codec: SketchCodec, rng: np.random.Generator) -> tuple[Task, np.ndarray]:
    """Return (task, rows (length, 7)). A sketch unsuitable for `task` becomes a generation example with no guide."""
    if task in _BUILDERS:
        rows = _BUILDERS[task](simplify_to_limit(sketch, codec.max_length), codec, rng)
        if rows is not None:
            return task, rows
        task = Task.GENERATE
    rows = np.zeros((codec.compute_encoded_length(sketch), 7))
    rows[:, :3] = codec.encode(sketch)
    return task, rows
