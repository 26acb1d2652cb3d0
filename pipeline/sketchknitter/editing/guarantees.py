"""What each edit guarantees. `enforce_guarantees` is the only way by which a trained edit's result is returned."""

from collections.abc import Iterable

import numpy as np
import scipy

from sketchknitter.editing.config import HEAL, LINES, REFINE
from sketchknitter.editing.ends import LineEnds
from sketchknitter.editing.outlines import PenChords
from sketchknitter.editing.prepare import Edit
from sketchknitter.geometry import resample_strokes, to_complex, to_pairs
from sketchknitter.sketch import Sketch


def enforce_guarantees(edit: Edit, proposals: Iterable[Sketch], category: str | None) -> Sketch:
    """Return the first of `proposals` that keeps the common guarantee and the task's own, or else the input."""
    for proposal in proposals:
        if avoids_obstacles(edit, proposal) and edit.keeps_guarantee(proposal):
            return proposal
    return Sketch(edit.original.strokes, category)


def avoids_obstacles(edit: Edit, result: Sketch) -> bool:
    """Return whether each stroke of `result` that touches other ink did so in the input too."""
    if edit.obstacles is None:
        return True
    before, after = (np.flatnonzero(edit.obstacles.find_overlapping(sketch)) for sketch in (edit.original, result))
    return bool(np.isin(after, before).all())


def check_continuations(added: Sketch, ends: LineEnds, checks_heading: bool) -> np.ndarray:
    """Return a mask (strokes, 2) of the ends of `added` that lie on one of `ends`, and go on as it was going."""
    samples = to_complex(resample_strokes(added, np.full(added.lifts.sum(), 9))).reshape(-1, 9)
    tips, directions = samples[:, [0, -1]], samples[:, [1, -2]] - samples[:, [0, -1]]
    distances, nearest = scipy.spatial.KDTree(to_pairs(ends.points)).query(to_pairs(tips))
    kinks = abs(np.angle(directions * ends.headings[nearest].conj()))
    return (distances < LINES.join_distance * ends.side) & ((kinks < HEAL.max_kink) | (not checks_heading))


def is_offset_bounded(before: Sketch, after: Sketch, max_offset: float) -> bool:
    """Return whether no point moved further than `max_offset` times the longest side of `before`."""
    distances = np.hypot(*(after.points - before.points).T)
    return bool(distances.max() <= max_offset * before.compute_bounds()[1] * (1 + 1e-4))


def keeps_pen_width(chords: PenChords, offsets: np.ndarray) -> bool:
    """Return whether the `offsets` (points, 2) leave 99% of the chords across outlined pens near their length."""
    if not len(chords.vectors):
        return True
    changes = chords.compute_length_ratios(offsets) - 1
    return bool(np.quantile(abs(changes), 0.99) < REFINE.max_width_change)
