"""Checks of the edits on typical user input: icons, handwriting, diagrams, pages and fragmented strokes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
import torch

from sketchknitter import Sketch, SketchKnitterPipeline
from sketchknitter.geometry import to_linestrings
from sketchknitter_train.data import corruptions
from sketchknitter_train.data.non_doodles import append_sketch
from sketchknitter_train.evaluation import own_drawings
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.ink import compute_ink_length
from sketchknitter_train.evaluation.own_drawings import parse_svg_path

_MAX_CORNER_DISTANCE = 0.04  # from a closed corner to new ink, as a fraction of the longest side
_MAX_INK_RATIO = 1.15  # of output to input, for a drawing that counts as unchanged
_STRONG_TREMOR = 0.008


class CheckResult(NamedTuple):
    """A value for each test case, and the sketches before and after the edit."""

    title: str
    values: Sequence[float]
    before: list[Sketch]
    after: list[Sketch]


class EditChecks:
    """Seeded checks of the edits of `pipe`. `doodles` are finished drawings that substitute for user input."""

    def __init__(self, pipe: SketchKnitterPipeline, doodles: Sequence[Sketch], seed: int) -> None:
        self.pipe, self.seed, self.rng = pipe, seed, np.random.default_rng(seed)
        self.doodles = [Sketch(sketch.strokes) for sketch in doodles]
        self.icons = list(map(parse_svg_path, own_drawings.ICONS.values()))
        self.handwriting = list(map(parse_svg_path, own_drawings.HANDWRITING.values()))
        self.diagrams = list(map(parse_svg_path, own_drawings.DIAGRAMS.values()))

    def run_checks(self) -> Iterator[CheckResult]:
        """Yield the results of all checks. They share `rng`, so their order affects the results."""
        checks = [self.check_corners, self.check_fragments, self.check_clean_input, self.check_tremor]
        for check in [*checks, self.check_finished_input, self.check_pages, self.check_morphs, self.check_non_doodles]:
            yield from check()

    def _run_edit(self, task: str, *arguments: object, **options: object) -> list[Sketch]:
        generator = torch.Generator().manual_seed(self.seed)
        return list(getattr(self.pipe, task)(*arguments, generator=generator, **options).sketches)

    def _simulate_touch(self, sketches: Sequence[Sketch], tremor: float = 0.002) -> list[Sketch]:
        return [own_drawings.simulate_touch_input(sketch, self.rng, tremor) for sketch in sketches]

    def check_corners(self) -> Iterator[CheckResult]:
        inputs, corner_lists = [], []
        for path, corners in own_drawings.SEPARATE_STROKE_SHAPES.values():
            for radius in (6, 9, 12):
                erased = own_drawings.erase_corners(parse_svg_path(path), corners, radius)
                inputs += [erased, *self._simulate_touch([erased])]
                corner_lists += [corners] * 2
        healed, is_closed = self._run_edit("heal", inputs), []
        for before, after, corners in zip(inputs, healed, corner_lists, strict=True):
            max_distance = _MAX_CORNER_DISTANCE * before.compute_bounds()[1]
            is_closed += list(shapely.dwithin(_get_added_lines(before, after), shapely.points(corners), max_distance))
        yield CheckResult("Erased corners between separate strokes that close", is_closed, inputs, healed)

    def check_fragments(self) -> Iterator[CheckResult]:
        inputs = [corruptions.erase_ink(sketch, 0.15, self.rng).to_sketch() for sketch in self.doodles[::4]]
        inputs += self._simulate_touch(self.icons[:10], _STRONG_TREMOR)
        fragmented = [own_drawings.fragment_strokes(sketch, self.rng) for sketch in inputs]
        for task in ("heal", "refine", "complete"):
            expected, actual = self._run_edit(task, inputs), self._run_edit(task, fragmented)
            title = f"Distance between `{task}` of a drawing whole and in pieces"
            yield CheckResult(title, list(map(compute_ink_distance, actual, expected)), expected, actual)

    def check_clean_input(self) -> Iterator[CheckResult]:
        handwriting = self.handwriting + self._simulate_touch(self.handwriting)
        for name, inputs in (("clean icons", self.icons), ("handwriting", handwriting)):
            refined, healed = self._run_edit("refine", inputs), self._run_edit("heal", inputs)
            distances = list(map(compute_ink_distance, refined, inputs))
            yield CheckResult(f"Distance that `refine` moves {name}", distances, inputs, refined)
            pairs = zip(inputs, healed, strict=True)
            added = [compute_ink_length(after) / compute_ink_length(before) - 1 for before, after in pairs]
            yield CheckResult(f"Share of ink that `heal` adds to {name}", added, inputs, healed)

    def check_tremor(self) -> Iterator[CheckResult]:
        inputs = self._simulate_touch(self.icons, _STRONG_TREMOR)
        for strength in (0.5, 1):
            refined = self._run_edit("refine", inputs, strength=strength)
            pairs = zip(inputs, refined, strict=True)
            ratios = [_sum_turning_angles(after) / _sum_turning_angles(before) for before, after in pairs]
            title = f"Share of a shaky icon's turning that is left at strength {strength}"
            yield CheckResult(title, ratios, inputs, refined)

    def check_finished_input(self) -> Iterator[CheckResult]:
        halves = [sketch.take_prefix(max(2, len(sketch.points) // 2)) for sketch in self.doodles]
        icons = self.icons + self._simulate_touch(self.icons)
        for name, inputs in (("Finished icons", icons), ("Finished doodles", self.doodles), ("First halves", halves)):
            completed = self._run_edit("complete", inputs)
            pairs = zip(map(compute_ink_length, inputs), map(compute_ink_length, completed), strict=True)
            unchanged = [after <= _MAX_INK_RATIO * before for before, after in pairs]
            yield CheckResult(f"{name} that `complete` leaves within 15% of their ink", unchanged, inputs, completed)

    def check_pages(self) -> Iterator[CheckResult]:
        partials = own_drawings.PARTIAL_DRAWINGS
        first_objects = [sketch.fit_to_side(1) for sketch in (self.icons + self.doodles)[: 3 * len(partials)]]
        names, pages = [], []
        for index, first in enumerate(first_objects):
            name, path = partials[index % len(partials)]
            (second,) = self._simulate_touch([parse_svg_path(path).fit_to_side(self.rng.uniform(0.4, 0.9))])
            names.append(name)
            gap = self.rng.choice([-1, 1]) * self.rng.uniform(0.15, 0.7)
            pages.append(append_sketch(first, second, 0, gap, self.rng))
        results, disjoint = self._run_edit("complete", pages, names), []
        for first, added in zip(first_objects, map(_get_added_lines, pages, results), strict=True):
            disjoint.append(not added.is_empty and not added.intersects(shapely.MultiPoint(first.points).convex_hull))
        title = "Completions of the second object on a page that stay off the first"
        yield CheckResult(title, disjoint, pages, results)

    def check_morphs(self) -> Iterator[CheckResult]:
        circle = parse_svg_path(own_drawings.PARTIAL_DRAWINGS[0][1])
        keyframes = [circle, *self.icons[1:8], *self.doodles[:: max(1, len(self.doodles) // 10)]]
        ratios, sheet_frames = [], []
        for first, last in zip(keyframes[::2], keyframes[1::2], strict=False):
            frames = self._run_edit("morph", first.fit_to_side(1), last.fit_to_side(1), 19)
            distances = [compute_ink_distance(after, before) for before, after in pairwise(frames)]
            ratios.append(max(distances) / np.mean(distances))
            sheet_frames += frames[::2]
        yield CheckResult("A morph's largest step between frames, against its mean step", ratios, [], sheet_frames)

    def check_non_doodles(self) -> Iterator[CheckResult]:
        inputs = self.handwriting + self.diagrams
        inputs += self._simulate_touch(inputs) + self._simulate_touch(inputs, _STRONG_TREMOR / 2)
        is_recognized = [predictions[0][1] > 0.5 for predictions in self.pipe.recognize(inputs, 1)]
        yield CheckResult("Non-doodles that are given a category at over 0.5", is_recognized, [], inputs)


def _get_added_lines(before: Sketch, after: Sketch) -> shapely.MultiLineString:
    return shapely.multilinestrings(to_linestrings(after)[len(before.strokes) :])


def _sum_turning_angles(sketch: Sketch) -> float:
    """Return the total absolute turning angle of the strokes, in radians."""
    offsets = [np.diff(stroke @ (1, 1j)) for stroke in sketch.strokes]
    return sum(np.abs(np.angle(offset[1:] * offset[:-1].conj())).sum() for offset in offsets)
