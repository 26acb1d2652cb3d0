"""Healing: extend strokes from their ends, and redraw missing strokes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from sketchknitter.editing.config import HEAL
from sketchknitter.editing.ends import LineEnds, find_loose_ends, measure_ends
from sketchknitter.editing.gaps import Gap, find_dashes, find_gaps, find_junctions
from sketchknitter.editing.guarantees import check_continuations
from sketchknitter.editing.guides import EXTENSION_ROWS, MAX_GUIDE_LENGTH, build_healing_layout, count_healing_rows
from sketchknitter.editing.place import SNAP_DISTANCE, rank_sketches, strokes_of
from sketchknitter.editing.prepare import Edit, Samples
from sketchknitter.editing.smoothing import smooth_strokes
from sketchknitter.geometry import to_pairs
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.tasks import Task
from sketchknitter.sketch import Sketch

_JOINED_DISTANCE = 1e-4  # an end this near to other ink was joined deliberately, perhaps by an earlier healing


class _Analysis(NamedTuple):
    """What geometry finds in the lines. The masks have an entry for each of `ends`."""

    ends: LineEnds
    is_loose: np.ndarray
    is_extendable: np.ndarray  # by the U-Net, which may also continue a line that only passes near other ink
    gaps: list[Gap]


class _Repairs(NamedTuple):
    """New strokes in the normalized frame."""

    joins: list[np.ndarray]
    extensions: list[np.ndarray]  # which continue one end, and reach nothing
    parts: list[np.ndarray]  # which the U-Net invented whole


@dataclass(frozen=True, eq=False)
class Healing(Edit):
    """An extension is the free rows at one end of a stroke. Stroke `i` has the extensions `2 * i` and `2 * i + 1`."""

    temperature: float = 0.2
    gaps_only: bool = False

    task = Task.HEAL
    defaults: ClassVar = {"num_inference_steps": 4, "guidance_scale": 3.5}
    max_strokes = 28
    needs_order = True  # stroke order indicates which ends each gap separated

    @property
    def is_smooth(self) -> bool:
        """Whether an end's heading predicts its line. A polyline of the training data can turn at any vertex."""
        return self.is_drafted or not self.is_polyline

    @cached_property
    def _analysis(self) -> _Analysis:
        ends, is_loose = measure_ends(self.lines), find_loose_ends(self.lines, HEAL.min_gap)
        if not self.is_polyline and is_loose.any():  # tremor hides where a line was going
            ends = measure_ends(smooth_strokes(self.lines, HEAL.heading_smoothing))._replace(points=ends.points)
        gaps = find_gaps(self.lines, ends, is_loose)
        is_solid = ~find_dashes(ends, gaps)
        if not self.is_smooth:
            gaps = find_gaps(self.lines, ends, is_loose, strict=True)
        is_extendable = is_loose if self.is_smooth else find_loose_ends(self.lines, _JOINED_DISTANCE)
        gaps = [gap for gap in gaps if is_solid[list(gap.ends)].all()]
        return _Analysis(ends, is_loose & is_solid, is_extendable & is_solid, gaps)

    def get_max_points(self) -> int:
        free_rows = count_healing_rows(0, len(self.input_indices))
        return min(self.codec.max_length, MAX_GUIDE_LENGTH - free_rows)

    def needs_denoising(self, result_index: int) -> bool:
        """Geometry alone joins smooth lines, since the U-Net's polylines are rougher."""
        gaps = self._analysis.gaps
        is_doubtful = self._may_veto and not all(gap.is_evident for gap in gaps)
        has_use = not self.is_smooth or is_doubtful or (self._may_invent and 2 * len(gaps) >= HEAL.min_damage)
        return self.is_doodle and has_use and bool(self._analysis.is_extendable.any())

    def guide(self, length_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return build_healing_layout(self.seen, self.codec).guide

    def result(self, rows: np.ndarray, category: str | None) -> Sketch:
        joins, extensions, parts = self._read_repairs(rows)
        return self.extended(joins + extensions + parts, category)

    def propose_results(
        self, samples: Samples, category: str | None, classifier: SketchClassifier | None
    ) -> Iterator[Sketch]:
        """Yield the repairs with invented parts, with extensions, with joins only, and by geometry alone."""
        for joins, extensions, parts in map(self._read_repairs, samples):
            additions = [extensions + parts] * bool(parts) + [extensions] * bool(extensions and not self.gaps_only)
            results = [self.extended(joins + strokes, category) for strokes in [*additions, []]]
            if self.is_smooth and additions:  # the U-Net is less reliable here, so its ink must raise the score
                results = rank_sketches(classifier, results, category, [HEAL.min_gain] * len(additions) + [0])
            yield from results
        ends, is_loose, _, gaps = self._analysis
        if not self.is_doodle:
            gaps = find_gaps(self.lines, ends, is_loose, strict=True)
        yield self.extended([gap.stroke for gap in self._add_junctions(gaps)], category)

    def keeps_guarantee(self, result: Sketch) -> bool:
        """Return whether all new ink continues an end, unless the category is certain and the damage is plain."""
        count = len(self.original.points)
        if len(result.points) == count:
            return True
        added = Sketch.from_points((result.points[count:] - self.centre) / self.scale, result.lifts[count:])
        continues = check_continuations(added, self._analysis.ends, self.is_smooth)
        return bool(continues.any(1).all() or (self._may_invent and continues.sum() >= HEAL.min_damage))

    def explain_no_change(self) -> str:
        return "no gap was found"

    @property
    def _may_veto(self) -> bool:
        """Whether the U-Net knows this drawing, and it has loose ends by design: more than its gaps explain."""
        is_familiar = self.category_prob > HEAL.likely_prob and self.is_seen_whole and not self.is_drafted
        return is_familiar and self._analysis.is_loose.sum() > 2 * len(self._analysis.gaps) + 2

    @property
    def _may_invent(self) -> bool:
        certain_prob = HEAL.certain_prob if self.is_smooth else HEAL.likely_prob
        return self.category_prob > certain_prob and not self.gaps_only

    def _read_repairs(self, rows: np.ndarray) -> _Repairs:
        """Return the U-Net's repairs in `rows`, combined with those of geometry."""
        bridges, extensions, parts = self._read_rows(rows)
        gaps = self._analysis.gaps
        if self._may_veto:  # a whisker that points at a mouth is no gap
            extended_ends = {end for gap in bridges + extensions for end in gap.ends}
            gaps = [gap for gap in gaps if gap.is_evident or gap.is_straight or extended_ends.intersection(gap.ends)]
        if self.is_smooth:
            damage, gaps = 2 * len(gaps), self._add_junctions(gaps)
            extensions = self._keep_continuations(bridges + extensions)
        else:  # geometry gives a sharper corner between two straight lines, and closes the remaining gaps
            exact = {frozenset(gap.ends): gap for gap in gaps if gap.is_straight}
            gaps = _merge_gaps([exact.get(frozenset(bridge.ends), bridge) for bridge in bridges], gaps)
            damage = 2 * len(bridges) + len(extensions)
        if not self.is_seen_whole:  # a gap may be a line that `seen` omits
            damage = 0 if self.is_smooth else len(bridges)
        joins = [gap.stroke for gap in gaps]
        if damage < HEAL.min_damage:
            return _Repairs(joins, [], [])
        return _Repairs(joins, [gap.stroke for gap in _merge_gaps(gaps, extensions)[len(gaps) :]], parts)

    def _read_rows(self, rows: np.ndarray) -> tuple[list[Gap], list[Gap], list[np.ndarray]]:
        """Return (bridges, unpaired extensions, new strokes) in `rows`, with the end indices of `lines`."""
        layout, analysis = build_healing_layout(self.seen, self.codec), self._analysis
        tips = layout.guide[layout.extensions[..., :1], :2]
        extensions = np.concatenate([tips, rows[layout.extensions, :2]], 2).reshape(-1, EXTENSION_ROWS + 1, 2)
        _, end_indices = scipy.spatial.KDTree(to_pairs(analysis.ends.points)).query(extensions[:, 0])
        end_indices[1::2] = end_indices[::2] ^ 1  # which also tells a dot's two ends apart

        # A row's pen state applies to the next segment, so a leading extension reads it one row earlier.
        pen_rows = layout.extensions - np.array([[0], [1]])
        is_drawn = (rows[pen_rows, 2].mean(-1) < 0).ravel()
        joins_next = rows[layout.extensions[:-1, 1, -1], 2] < 0  # the pen stays down until the next stroke
        bridges, unpaired = _pair_tips(extensions, is_drawn & analysis.is_extendable[end_indices], joins_next)
        return (
            [Gap(tuple(end_indices[list(bridge.ends)].tolist()), bridge.stroke) for bridge in bridges],
            [Gap((int(end_indices[index]),), extensions[index]) for index in unpaired],
            [stroke for stroke in strokes_of(rows[layout.first_spare_row :]) if len(stroke) > 1],
        )

    def _keep_continuations(self, gaps: list[Gap], needs_all: bool = True) -> list[Gap]:
        """Return the `gaps` that leave each of their ends as it was going, or at least one if not `needs_all`."""
        if not gaps:
            return []
        counts = check_continuations(Sketch(gap.stroke for gap in gaps), self._analysis.ends, True).sum(1)
        return [gap for gap, count in zip(gaps, counts, strict=True) if count >= (len(gap.ends) if needs_all else 1)]

    def _add_junctions(self, gaps: list[Gap]) -> list[Gap]:
        """Return `gaps`, and the strokes that join the remaining loose ends to them."""
        is_free = self._analysis.is_loose.copy()
        is_free[[end for gap in gaps for end in gap.ends]] = False
        return self._keep_continuations(gaps + find_junctions(self._analysis.ends, is_free, gaps), False)


def _merge_gaps(preferred: list[Gap], others: list[Gap]) -> list[Gap]:
    """Return `preferred`, and then those of `others` that share no end with them."""
    closed = {end for gap in preferred for end in gap.ends}
    return preferred + [gap for gap in others if closed.isdisjoint(gap.ends)]


def _pair_tips(extensions: np.ndarray, is_used: np.ndarray, joins_next: np.ndarray) -> tuple[list[Gap], list[int]]:
    """Return the gaps closed by pairs of mutually nearest tips within `SNAP_DISTANCE`, and the unpaired indices."""
    tips = extensions[:, -1]
    distances = np.linalg.norm(tips[:, None] - tips, axis=-1)
    leaving = 2 * np.flatnonzero(joins_next) + 1
    distances[leaving, leaving + 1] = distances[leaving + 1, leaving] = 0
    distances[~(is_used & is_used[:, None])] = np.inf
    np.fill_diagonal(distances, np.inf)

    nearest, gaps, unpaired = distances.argmin(1).tolist(), [], []
    for index in np.flatnonzero(is_used).tolist():
        other = nearest[index]
        if nearest[other] != index or distances[index, other] > SNAP_DISTANCE:
            unpaired.append(index)
        elif index < other:
            midpoint = (tips[index] + tips[other]) / 2
            stroke = np.concatenate([extensions[index, :-1], [midpoint], extensions[other, -2::-1]])
            gaps.append(Gap((index, other), stroke))
    return gaps, unpaired
