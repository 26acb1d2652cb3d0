"""`Sketch`, the geometry type that every part of the project takes and returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sketchknitter.utils.svg_markup import Viewport, format_group

MAX_COORDINATE = 1e100
_OPTIONAL_SLOTS = ("source", "color", "from_template", "scene", "is_frame")


class InferredCategory(str):
    """A category that was inferred, by a model or from a file name, and not supplied. Edits do not rely on it."""

    __slots__ = ()


class Source(NamedTuple):
    """The document that a sketch was read from, its index among that document's sketches, and whether it was edited."""

    document: object
    index_in_document: int
    edited: bool = False


class ScenePlacement(NamedTuple):
    """A scene's (width, height), whose origin is its top left, and one of its objects before hidden lines were cut.

    `backdrop` holds the lines across the page at which the ground or water begins. Each has a `scene` of its own.
    """

    page_size: tuple[float, float]
    unclipped: Sketch
    backdrop: tuple[Sketch, ...] = ()

    def is_on_page(self) -> bool:
        return bool(((self.unclipped.points >= 0) & (self.unclipped.points <= self.page_size)).all())


class Sketch:
    """A drawing: strokes of (x, y) points, with x to the right and y down.

    Attributes:
        points: every point in drawing order, shape (n, 2), read-only.
        lifts: whether the pen lifts after each point, shape (n,), read-only.
        category: what the drawing shows, if that is known.
        source: where it was read from, if an edit of it can be written back into that file.
        color: the colour that the prompt requested for it, such as "red", which image formats fill it with.
        from_template: whether it is a variation of a template, and not the model's own invention.
        scene: set if it is an object in a scene, in whose coordinates it is. Such sketches are listed back to front.
        is_frame: whether it is a frame of a morph. A GIF of sketches that include one shows each as a single frame.
    """

    __slots__ = ("category", "color", "from_template", "is_frame", "lifts", "points", "scene", "source")

    points: NDArray[np.float64]
    lifts: NDArray[np.bool_]
    category: str | None
    source: Source | None
    color: str | None
    from_template: bool
    is_frame: bool
    scene: ScenePlacement | None

    def __init__(self, strokes: Iterable[ArrayLike], category: str | None = None) -> None:
        arrays = [_parse_stroke(stroke, index) for index, stroke in enumerate(strokes)]
        arrays = [array for array in arrays if len(array)]
        points = np.concatenate([np.empty((0, 2)), *arrays])
        lasts = np.cumsum([len(array) for array in arrays], dtype=int) - 1
        lifts = np.zeros(len(points), dtype=bool)
        lifts[lasts] = True
        self._set_fields(points, lifts, category)

    @classmethod
    def from_points(cls, points: NDArray[np.float64], lifts: NDArray[np.bool_], category: str | None = None) -> Sketch:
        """Return a sketch that wraps `points` (n, 2) and `lifts` (n,) without copying. `lifts[-1]` must be true."""
        sketch = cls.__new__(cls)
        sketch._set_fields(points, lifts, category)
        return sketch

    def _set_fields(self, points: NDArray[np.float64], lifts: NDArray[np.bool_], category: str | None) -> None:
        points.setflags(write=False)
        lifts.setflags(write=False)
        self.points, self.lifts, self.category = points, lifts, category
        self.source = self.color = self.scene = None
        self.from_template = self.is_frame = False

    @property
    def strokes(self) -> list[NDArray[np.float64]]:
        """One (n, 2) array for each stroke."""
        firsts, lasts = self.get_stroke_ends()
        return [self.points[first : last + 1] for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)]

    def fit_to_side(self, side: float) -> Sketch:
        """Return a copy that is centred on the origin, and scaled to a longest side of `side`."""
        if not len(self.points):
            return self
        centre, longest_side = self.compute_bounds()
        return self.with_points((self.points - centre) * (side / longest_side))

    def compute_bounds(self) -> tuple[NDArray[np.float64], float]:
        """Return (centre, longest_side) of the bounding box. The side of a dot is 1."""
        columns = self.points.T.copy()  # numpy is many times faster along the last axis
        low, high = columns.min(1), columns.max(1)
        longest_side = max((high - low).tolist())
        return (low + high) / 2, longest_side or 1.0

    def with_points(self, points: NDArray[np.float64]) -> Sketch:
        """Return a sketch with the same lifts and category, and new `points` (n, 2)."""
        return Sketch.from_points(points, self.lifts, self.category)

    def extract_from_scene(self) -> Sketch:
        """Return a scene's object as a drawing of its own, with its hidden lines. Other sketches are unchanged."""
        if self.scene is None:
            return self
        whole = Sketch.from_points(self.scene.unclipped.points, self.scene.unclipped.lifts, self.category)
        whole.color, whole.from_template = self.color, self.from_template
        return whole

    def take_prefix(self, point_count: int) -> Sketch:
        """Return a sketch of the first `point_count` points, which must be at least 1."""
        lifts = self.lifts[:point_count].copy()
        lifts[-1] = True
        return Sketch.from_points(self.points[:point_count], lifts, self.category)

    def get_stroke_ends(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return (first_indices, last_indices), each (strokes,), of the strokes' points."""
        lasts = self.lifts.nonzero()[0]
        firsts = np.concatenate([[0], lasts + 1])[:-1]
        return firsts, lasts

    def get_end_indices(self) -> NDArray[np.intp]:
        """Return the first and last point index of each stroke, as one array (strokes, 2)."""
        return np.column_stack(self.get_stroke_ends())

    def to_stroke3(self) -> NDArray[np.float64]:
        """Return rows (n, 3) of (dx, dy, pen lifts after this point). The first offset is from the origin."""
        offsets = np.diff(self.points, axis=0, prepend=0.0)
        return np.column_stack([offsets, self.lifts])

    def to_svg(self) -> str:
        """Return an SVG document with one unfilled centreline path for each stroke."""
        viewport = Viewport.from_bounds(*self.compute_bounds()) if len(self.points) else Viewport()
        paths = [viewport.format_path(stroke) for stroke in self.strokes]
        return viewport.format_document(format_group(self.category, paths, self.from_template))

    def __reduce__(self) -> tuple[object, ...]:
        slots = {name: value for name in _OPTIONAL_SLOTS if (value := getattr(self, name))}
        return Sketch.from_points, (self.points, self.lifts, self.category), (None, slots) if slots else None

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sketch) or self.category != other.category:
            return False
        return np.array_equal(self.points, other.points) and np.array_equal(self.lifts, other.lifts)

    def __repr__(self) -> str:
        return f"Sketch(category={self.category!r}, strokes={self.lifts.sum()}, points={len(self.points)})"


def find_scene_size(sketches: Sequence[Sketch]) -> tuple[float, float] | None:
    """Return the page's (width, height) if all `sketches` are objects of a scene of that size."""
    sizes = {(*sketch.scene.page_size,) if sketch.scene else None for sketch in sketches}
    return sizes.pop() if len(sizes) == 1 else None


def _parse_stroke(stroke: ArrayLike, index: int) -> NDArray[np.float64]:
    try:
        array = np.asarray(stroke, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"stroke {index} is not an (n, 2) array of numbers") from None
    if array.shape != (0,) and (array.ndim != 2 or array.shape[1] != 2):
        raise ValueError(f"stroke {index} must have shape (n, 2), got {array.shape}")
    return array


def validate_coordinates(sketch: Sketch, index: int) -> None:
    """Raise `ValueError` unless the coordinates are finite, and of a magnitude that float64 can square."""
    magnitude = np.abs(sketch.points).max(initial=0)
    if not np.isfinite(magnitude):
        raise ValueError(f"sketch {index} has coordinates that are not finite")
    if magnitude and not 1 / MAX_COORDINATE <= magnitude <= MAX_COORDINATE:
        raise ValueError(
            f"the largest coordinate of sketch {index} must be from {1 / MAX_COORDINATE:g} to {MAX_COORDINATE:g} "
            f"in magnitude, got {magnitude:g}"
        )


def validate_sketches(sketches: Sequence[Sketch]) -> None:
    """Raise `TypeError` or `ValueError` unless each item is a non-empty `Sketch` with valid coordinates."""
    for index, sketch in enumerate(sketches):
        if not isinstance(sketch, Sketch):
            raise TypeError(f"sketch {index} must be a Sketch, got {type(sketch).__name__}")
        if not len(sketch.points):
            raise ValueError(f"sketch {index} is empty")
        validate_coordinates(sketch, index)
