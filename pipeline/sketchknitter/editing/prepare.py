"""The first stage of every edit: convert an input sketch to the U-Net's input."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from sketchknitter.codec import ENCODED_SIDE, SketchCodec
from sketchknitter.editing.line_style import is_drafted, is_polyline
from sketchknitter.editing.lines import normalize_lines
from sketchknitter.editing.obstacles import Obstacles
from sketchknitter.geometry import (
    QUICKDRAW_TOLERANCE,
    compute_stroke_length,
    compute_stroke_lengths,
    simplify_like_quickdraw,
    simplify_to_limit,
)
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.tasks import Task
from sketchknitter.sketch import Sketch

Samples = Sequence[np.ndarray]  # the U-Net's output rows (length, 3) for each candidate


@dataclass(frozen=True, eq=False)
class Edit(ABC):
    """One editing task applied to one object. Subclasses implement `guide` and `result`.

    An edit is immutable. Each stage returns a copy with its findings, made by `evolve`.

    Attributes:
        obstacles: the page's other ink, if there is any.
        is_doodle: False if the input is none of the categories, such as a diagram. It is then edited conservatively.
        is_unlearned: whether the input is named as something that the model has not learned, such as a heart.
        category_prob: the probability of the category: 1 if it was given, and 0 if there is none.
        ordered: the strokes of `seen` in a natural order, if they appeared shuffled.
    """

    original: Sketch
    codec: SketchCodec
    _: KW_ONLY
    obstacles: Obstacles | None = None
    is_doodle: bool = True
    is_unlearned: bool = False
    category_prob: float = 0.0
    ordered: Sketch | None = None

    task: ClassVar[Task]
    defaults: ClassVar[dict[str, Any]] = {}  # of the sampling settings
    temperature = 1.0  # of the initial noise
    neatness = 0.0
    strength = 0.0  # how far the result may deviate, if `redraws_points`
    redraws_points = False  # whether the task moves the input points, and adds none
    candidate_count = 1  # samples per result, passed to `propose_results`
    tolerance = QUICKDRAW_TOLERANCE  # of line simplification
    max_strokes = 40
    needs_order = False  # whether shuffled strokes are put in order first
    last_object_only = False  # whether a page's other objects are left alone
    classifies_mean = True  # whether the U-Net's mean prediction is a useful input to the classifier
    varies_category = False  # whether several results may be of different categories, if the category is inferred

    def evolve(self, **fields: Any) -> Self:
        """Return a copy with other `fields`. It shares the cached geometry of `original`, which must not be one."""
        edit = copy.copy(self)
        vars(edit).update(fields)
        return edit

    @cached_property
    def centre(self) -> np.ndarray:
        return self.original.compute_bounds()[0]

    @cached_property
    def scale(self) -> float:
        return self.original.compute_bounds()[1] / ENCODED_SIDE

    @cached_property
    def normalized(self) -> Sketch:
        """`original`, centred and scaled like the U-Net's training data."""
        # Rounding makes the result independent of floating-point error from translation and scaling.
        return self.original.with_points(((self.original.points - self.centre) / self.scale).round(5))

    @cached_property
    def lines(self) -> Sketch:
        """`normalized`, with exactly one stroke for each drawn line."""
        return normalize_lines(self.normalized)

    @cached_property
    def input_indices(self) -> np.ndarray:
        """The sorted indices of the lines in `seen`: the longest ones, if there are too many."""
        longest_first = np.argsort(-compute_stroke_lengths(self.input_lines).round(9), kind="stable")
        return np.sort(longest_first[: min(self.max_strokes, self.codec.max_length // 3)])

    @property
    def is_seen_whole(self) -> bool:
        return len(self.input_indices) == self.lines.lifts.sum()

    @property
    def seen(self) -> Sketch:
        """The U-Net's input sketch."""
        return self.ordered or self._simplified

    @cached_property
    def _simplified(self) -> Sketch:
        return self.simplify_input()

    def simplify_input(self) -> Sketch:
        """Return the lines at `input_indices`, simplified to the point density of the training data."""
        strokes = self.input_lines.strokes
        selected = Sketch(strokes[index] for index in self.input_indices)
        return simplify_to_limit(simplify_like_quickdraw(selected, self.tolerance), self.get_max_points())

    @property
    def input_lines(self) -> Sketch:
        """`lines`, after any preprocessing that the task applies for the networks."""
        return self.lines

    @cached_property
    def is_drafted(self) -> bool:
        """Whether the drawing was made with an editor's tools, and not by hand."""
        return is_drafted(self.lines)

    @cached_property
    def is_polyline(self) -> bool:
        """Whether the lines are straight between their corners, like the training data."""
        return is_polyline(self.lines)

    def get_max_points(self) -> int:
        return self.codec.max_length

    def get_inference_edit(self) -> "Edit":
        """Return the edit whose guide is used to infer the category."""
        return self

    def classify_input(self, classifier: SketchClassifier | None, category: str | None, is_requested: bool) -> "Edit":
        """Classify the input, and return the edit to run. Unless `is_requested`, `category` is the sketch's own."""
        return self

    @abstractmethod
    def guide(self, length_counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the guide (length, 4). `length_counts` is the category's histogram over `codec.lengths`."""

    @abstractmethod
    def result(self, rows: np.ndarray, category: str | None) -> Sketch:
        """Return the edited sketch, from the U-Net's output `rows` (length, 3) of x, y and pen."""

    def needs_denoising(self, result_index: int) -> bool:
        """Return whether the result at `result_index` uses the U-Net. If not, its `samples` are empty."""
        return True

    def propose_results(
        self, samples: Samples, category: str | None, classifier: SketchClassifier | None
    ) -> Iterable[Sketch]:
        """Return results from the `candidate_count` entries in `samples`: the preferred one, then gentler ones."""
        return [self.result(rows, category) for rows in samples]

    def keeps_guarantee(self, result: Sketch) -> bool:
        """Return whether a proposal keeps this task's own guarantee."""
        return True

    def explain_no_change(self) -> str:
        """Return the reason why a result equals the input."""
        return "no result stayed clear of the other ink"

    def denormalize_points(self, points: np.ndarray) -> np.ndarray:
        return points * self.scale + self.centre

    def extended(self, strokes: list[np.ndarray], category: str | None) -> Sketch:
        """Return `original` and then `strokes`, which are in the normalized frame, clipped and without tiny ones."""
        added = [self.denormalize_points(stroke) for stroke in strokes]
        if self.obstacles:
            added = self.obstacles.clip_strokes(added)
        min_length = QUICKDRAW_TOLERANCE * ENCODED_SIDE * self.scale
        added = [stroke for stroke in added if compute_stroke_length(stroke) > min_length]
        return Sketch([*self.original.strokes, *added], category)
