"""The ink around an edited object, which the edit must not draw over."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.editing.config import PAGE
from sketchknitter.geometry import to_linestrings
from sketchknitter.sketch import Sketch


class InkGroups(NamedTuple):
    """Arrays (groups,) of shapely geometries: each group's lines, and their convex hull."""

    lines: np.ndarray
    hulls: np.ndarray

    @classmethod
    def from_lines(cls, groups: Sequence[np.ndarray]) -> "InkGroups":
        lines = np.array([shapely.multilinestrings(group) for group in groups])
        return cls(lines, shapely.convex_hull(lines))


@dataclass(frozen=True, eq=False)
class Obstacles:
    """All of `groups` except the edited one at `own_index`, in page coordinates.

    Another group occupies its convex hull or, if the edited ink is in that hull, only its lines.
    """

    groups: InkGroups
    own_index: int

    @cached_property
    def _areas(self) -> shapely.STRtree:
        own = self.groups.lines[self.own_index]
        left, top, right, bottom = shapely.bounds(own)
        clearance = PAGE.clearance * max(right - left, bottom - top)
        lines, hulls = (np.delete(geometries, self.own_index) for geometries in self.groups)
        shapely.prepare(own)
        is_overlapping = shapely.dwithin(own, hulls, clearance)
        padded_hulls = shapely.buffer(hulls[~is_overlapping], clearance, quad_segs=2)
        return shapely.STRtree(np.concatenate([padded_hulls, shapely.get_parts(lines[is_overlapping])]))

    def find_overlapping(self, sketch: Sketch) -> np.ndarray:
        """Return a mask (strokes,) of the strokes of `sketch` that touch an obstacle."""
        lines = to_linestrings(sketch)
        return np.isin(np.arange(len(lines)), self._areas.query(lines, "intersects")[0])

    def clip_strokes(self, strokes: list[np.ndarray]) -> list[np.ndarray]:
        """Return `strokes`, with each one that meets an obstacle cut down to its longest free part."""
        if not strokes:
            return strokes
        clipped, sketch = [], Sketch(strokes)
        for stroke, line, overlaps in zip(strokes, to_linestrings(sketch), self.find_overlapping(sketch), strict=True):
            if not overlaps:
                clipped.append(stroke)
            elif line.length:
                margin = PAGE.clearance * line.length / 4
                areas = self._areas.geometries[self._areas.query(line, "dwithin", margin)]
                parts = shapely.get_parts(shapely.line_merge(line - shapely.union_all(shapely.buffer(areas, margin))))
                if len(parts):
                    clipped.append(shapely.get_coordinates(parts[shapely.length(parts).argmax()]))
        return clipped
