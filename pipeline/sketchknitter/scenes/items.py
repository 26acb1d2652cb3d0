"""The geometry that layout moves: an `Item` for each thing, and a `Group` of items that move together."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.geometry import compute_stroke_lengths, densify_sketch, resample_strokes
from sketchknitter.scenes.catalog import Feature, Place, Profile
from sketchknitter.sketch import Sketch

_OUTLINE_SPACING = 0.01  # as a fraction of the longest side
_SAMPLE_COUNT = 80
_HORIZON_HEIGHT, _FLAT_HORIZON_HEIGHT = 0.2, 1.08  # as fractions of the height of an item in front of the horizon


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def side(self) -> float:
        return max(self.width, self.height)

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.left + self.right, self.top + self.bottom]) / 2


class Item:
    """A sketch, normalized to a longest side of 1, and the `scale` and `offset` that map it into the scene."""

    def __init__(self, sketch: Sketch, profile: Profile) -> None:
        self.sketch, self.profile = sketch.fit_to_side(1), profile
        self.scale, self.offset = profile.size, np.zeros(2)
        self.is_elevated = profile.place.is_floating  # whether it is off the ground
        self._outline = densify_sketch(self.sketch, _OUTLINE_SPACING)[0].points
        lengths = compute_stroke_lengths(self.sketch)
        counts = np.ceil(_SAMPLE_COUNT * lengths / (lengths.sum() or 1)).astype(int).clip(1)
        self._samples = resample_strokes(self.sketch, counts)
        self._extent = np.maximum(self.sketch.points.max(0), _OUTLINE_SPACING)  # nonzero for a dot or a straight line
        self._hull = shapely.multipoints(self.sketch.points).convex_hull.buffer(_OUTLINE_SPACING, quad_segs=1)
        self._silhouette = compute_silhouette(self.sketch)
        shapely.prepare([self._hull, self._silhouette])

    def has_feature(self, feature: Feature) -> bool:
        return feature in self.profile.features

    @property
    def box(self) -> Box:
        return Box(*(self.offset - self.scale * self._extent), *(self.offset + self.scale * self._extent))

    @property
    def outline(self) -> np.ndarray:
        """Dense points (n, 2) along the ink."""
        return self.to_scene(self._outline)

    @property
    def samples(self) -> np.ndarray:
        """About `_SAMPLE_COUNT` evenly spaced points (n, 2) along the ink."""
        return self.to_scene(self._samples)

    @property
    def solidity(self) -> float:
        """The fraction of the convex hull that the silhouette covers."""
        return self._silhouette.area / self._hull.area

    def to_scene(self, points: np.ndarray) -> np.ndarray:
        return points * self.scale + self.offset

    def contains_points(self, points: np.ndarray, use_hull: bool = False) -> np.ndarray:
        """Return a mask (...) of the `points` (..., 2) that are inside the silhouette, or the convex hull."""
        local = (points - self.offset) / self.scale
        return shapely.contains_xy(self._hull if use_hull else self._silhouette, local[..., 0], local[..., 1])


class Group:
    """Items, back to front, with fixed relative positions. `place` is where the group goes on the page."""

    def __init__(self, items: Iterable[Item], place: Place) -> None:
        self.items, self.place = list(items), place

    @property
    def boxes(self) -> np.ndarray:
        return np.array([item.box for item in self.items])

    @property
    def box(self) -> Box:
        return compute_box(self.items)

    def compute_ground_line(self) -> float:
        """Return a y that passes behind the lower part of every item that stands, and above every flat one."""
        standing = [item for item in self.items if not item.is_elevated] or self.items[:1]
        heights = [_FLAT_HORIZON_HEIGHT if item.has_feature(Feature.FLAT) else _HORIZON_HEIGHT for item in standing]
        return min(item.box.bottom - height * item.box.height for item, height in zip(standing, heights, strict=True))

    def translate(self, offset: np.ndarray | tuple[float, float]) -> None:
        for item in self.items:
            item.offset = item.offset + offset

    def mark_elevated(self) -> None:
        for item in self.items:
            item.is_elevated = True

    def rescale(self, factor: float) -> None:
        """Scale the group about the origin."""
        for item in self.items:
            item.scale, item.offset = item.scale * factor, item.offset * factor

    def move_base_to(self, x: float, y: float) -> None:
        """Translate the group so that the bottom centre of its box is (x, y)."""
        box = self.box
        self.translate((x - box.centre[0], y - box.bottom))


def compute_box(items: Iterable[Item]) -> Box:
    boxes = np.array([item.box for item in items])
    return Box(*boxes[:, :2].min(0), *boxes[:, 2:].max(0))


def compute_clearances(boxes: np.ndarray, offsets: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
    """Return the smallest gap (k,) from `boxes` (n, 4) to `obstacles` (m, 4), for each of the `offsets` (k, 2).

    A gap is negative where two boxes overlap, and infinite without obstacles.
    """
    obstacles = obstacles.reshape(-1, 4)
    lows = (obstacles[None, :, :2] - boxes[:, None, 2:]).reshape(-1, 1, 2)  # the offsets at which a pair overlaps
    highs = (obstacles[None, :, 2:] - boxes[:, None, :2]).reshape(-1, 1, 2)
    gaps = np.maximum(lows - offsets, offsets - highs)  # (pairs, k, 2)
    return np.maximum(gaps[..., 0], gaps[..., 1]).min(0, initial=np.inf)


def build_grid(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return every (x, y) pair, as an array (len(xs) * len(ys), 2)."""
    return np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
