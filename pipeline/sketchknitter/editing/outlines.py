"""Pens that are saved as filled outlines: their width, and the chords across them."""

from typing import NamedTuple

import numpy as np
import scipy
import shapely

from sketchknitter.editing.config import LINES
from sketchknitter.geometry import compute_arc_lengths, compute_stroke_indices, interpolate_points, to_complex
from sketchknitter.sketch import Sketch

_MAX_SAMPLES = 40_000


class PenChords(NamedTuple):
    """Chords across outlined pens. Their ends are `positions` (chords, 2) along `arc`, the sketch's arc lengths."""

    arc: np.ndarray
    positions: np.ndarray
    vectors: np.ndarray  # (chords, 2)

    def compute_length_ratios(self, offsets: np.ndarray) -> np.ndarray:
        """Return each chord's length after the sketch's points move by `offsets` (points, 2), over that before."""
        start, stop = (interpolate_points(positions, self.arc, offsets) for positions in self.positions.T)
        return np.hypot(*(self.vectors + stop - start).T) / np.hypot(*self.vectors.T)


def compute_pen_widths(sketch: Sketch) -> np.ndarray:
    """Return (strokes,): the width of the thin area that a ring bounds, alone or with its holes, and otherwise 0."""
    _, side = sketch.compute_bounds()
    firsts, lasts = sketch.get_stroke_ends()
    gaps = np.hypot(*(sketch.points[firsts] - sketch.points[lasts]).T)
    is_ring = (gaps < 1e-5 * side) & (lasts - firsts > 2)
    widths = np.zeros(len(firsts))
    if not is_ring.any():
        return widths
    stroke_indices = compute_stroke_indices(sketch)
    in_ring = is_ring[stroke_indices]
    rings = shapely.linearrings(sketch.points[in_ring], indices=(is_ring.cumsum() - 1)[stroke_indices[in_ring]])
    polygons = shapely.polygons(rings)
    areas, lengths = shapely.area(polygons), shapely.length(rings)

    def measure_width(area: np.ndarray, perimeter: np.ndarray) -> np.ndarray:
        width = 2 * area / perimeter.clip(1e-9 * side)
        is_thin = width < np.minimum(LINES.max_pen_width * side, perimeter / 2 / LINES.min_pen_ratio)
        return np.where(is_thin & (width > 0), width, 0)

    own_widths = measure_width(areas, lengths)
    owners = _find_owners(polygons, areas, own_widths == 0)
    signs = np.where(owners == np.arange(len(owners)), 1, -1)
    widths[is_ring] = measure_width(np.bincount(owners, signs * areas), np.bincount(owners, lengths))[owners]
    return widths


def _find_owners(polygons: np.ndarray, areas: np.ndarray, may_have_holes: np.ndarray) -> np.ndarray:
    """Return for each polygon the index of the one in which it is a hole by the even-odd rule, or else its own."""
    containers = np.flatnonzero(may_have_holes)
    starts = shapely.get_point(shapely.get_exterior_ring(polygons), 0)
    outer, inner = shapely.STRtree(starts).query(polygons[containers], "contains")
    outer = containers[outer]
    order = np.argsort(-areas[outer])
    order = order[areas[outer[order]] > areas[inner[order]]]
    owners = np.arange(len(polygons))
    parents = owners.copy()
    parents[inner[order]] = outer[order]  # the smallest container is assigned last
    return np.where(np.bincount(inner[order], minlength=len(polygons)) % 2, parents, owners)


def find_pen_chords(sketch: Sketch, widths: np.ndarray) -> PenChords:
    """Return chords from samples of the strokes with nonzero `widths` to the opposite edge of their pen."""
    arc = compute_arc_lengths(sketch.points)
    outlined = np.flatnonzero(widths)
    if not len(outlined):
        return PenChords(arc, np.empty((0, 2)), np.empty((0, 2)))
    starts, stops = arc[sketch.get_end_indices()[outlined]].T
    spacing = max(np.median(widths[outlined]) / 3, (stops - starts).sum() / _MAX_SAMPLES)
    positions = np.concatenate([np.arange(start, stop, spacing) for start, stop in zip(starts, stops, strict=True)])
    width = widths[outlined[starts.searchsorted(positions, "right") - 1]]
    points = interpolate_points(positions, arc, sketch.points)
    tangents = to_complex(interpolate_points(positions + spacing / 100, arc, sketch.points) - points)
    normals = 1j * np.exp(1j * np.angle(tangents))

    # The opposite edge is one width away, on either side.
    steps = np.column_stack([normals.real, normals.imag]) * width[:, None]
    distances, nearest = scipy.spatial.KDTree(points).query(np.stack([points + steps, points - steps]))
    opposite = np.where(distances[0] < distances[1], nearest[0], nearest[1])
    is_found = distances.min(0) < width / 3
    return PenChords(
        arc, np.column_stack([positions, positions[opposite]])[is_found], (points[opposite] - points)[is_found]
    )
