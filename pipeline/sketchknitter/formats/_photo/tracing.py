"""Conversion of an ink mask to centre lines that continue straight through crossings. Sizes are in pen widths."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import scipy

from sketchknitter.geometry import compute_arc_lengths, compute_stroke_length, interpolate_points

_MIN_DOT_AREA = 0.25  # a component with less than this fraction of a dot's area is noise
_MAX_DOT_LENGTH = 1.2  # the longest skeleton of a dot
_MAX_SPUR_LENGTH = 1.1  # a shorter branch with a free end is a bump in the line's edge
_MAX_CROSSING_LENGTH = 1.6  # junctions that are nearer than this are one
_HEADING_RANGE = 1.0, 4.0  # the arc lengths between which a branch's direction is measured
_MAX_TURN = np.radians(55)  # of a line at a junction


class _Branch(NamedTuple):
    """The skeleton between two nodes, each of which is a junction or a free end."""

    points: np.ndarray
    nodes: tuple[int, int]


def estimate_pen_width(mask: np.ndarray, skeleton: np.ndarray) -> float:
    return float(mask.sum() / max(1, skeleton.sum()) / 1.1)  # a slanted line has fewer pixels than length


def trace_centre_lines(mask: np.ndarray, skeleton: np.ndarray) -> list[np.ndarray]:
    """Return the strokes, each (n, 2) in pixels of `mask`, sorted from the top down. A dot is one point."""
    width = estimate_pen_width(mask, skeleton)
    labels, count = scipy.ndimage.label(mask, np.ones((3, 3)))
    rows, columns = mask.nonzero()
    pixel_labels = labels[rows, columns]
    areas, lengths = np.bincount(pixel_labels, minlength=count + 1), np.bincount(labels[skeleton], minlength=count + 1)
    is_line = lengths > _MAX_DOT_LENGTH * width + 1
    is_dot = ~is_line & (areas > _MIN_DOT_AREA * np.pi * width**2 / 4)
    centres = np.column_stack([np.bincount(pixel_labels, axis, count + 1) for axis in (columns, rows)])
    dots = list((centres[is_dot] / areas[is_dot, None])[:, None])

    branches = _remove_spurs(_find_branches(skeleton & is_line[labels]), width)
    lines = [smooth_line(line, width) for line in _join_branches(_merge_crossings(branches, width), width)]
    return sorted([line + 0.5 for line in lines + dots], key=lambda line: line[:, 1].min())


def _build_pixel_graph(skeleton: np.ndarray) -> tuple[np.ndarray, list[list[int]]]:
    """Return (positions (n, 2), adjacency lists). A diagonal is an edge only if no two straight steps replace it."""
    padded = np.pad(skeleton, 1)
    rows, columns = padded.nonzero()
    index = np.full(padded.shape, -1, dtype=np.int32)
    index[rows, columns] = np.arange(len(rows))
    neighbours: list[list[int]] = [[] for _ in rows]
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
        others = index[rows + dy, columns + dx]
        linked = others >= 0
        if dy and dx:
            linked &= ~padded[rows + dy, columns] & ~padded[rows, columns + dx]
        for pixel, other in zip(np.flatnonzero(linked).tolist(), others[linked].tolist(), strict=True):
            neighbours[pixel].append(other)
            neighbours[other].append(pixel)
    return np.column_stack([columns, rows]) - 1.0, neighbours


def _find_branches(skeleton: np.ndarray) -> list[_Branch]:
    """Return the branches of `skeleton`. Nodes are pixel indices. A ring with no junction starts at any pixel."""
    positions, neighbours = _build_pixel_graph(skeleton)
    is_node = [len(others) != 2 for others in neighbours]
    branches = []
    visited: set[tuple[int, int]] = set()
    for start in sorted(range(len(positions)), key=lambda pixel: not is_node[pixel]):
        for step in neighbours[start]:
            if (start, step) in visited:
                continue
            path = [start, step]
            while not is_node[path[-1]] and path[-1] != start:
                first, second = neighbours[path[-1]]
                path.append(second if first == path[-2] else first)
            visited.update(pairwise(path), pairwise(reversed(path)))
            branches.append(_Branch(positions[path], (start, path[-1])))
    return branches


def _compute_degrees(branches: list[_Branch]) -> np.ndarray:
    return np.bincount([node for branch in branches for node in branch.nodes])


def _remove_spurs(branches: list[_Branch], width: float) -> list[_Branch]:
    degrees = _compute_degrees(branches)

    def is_spur(branch: _Branch) -> bool:
        min_degree, max_degree = sorted(degrees[list(branch.nodes)])
        return min_degree == 1 and max_degree > 2 and compute_stroke_length(branch.points) < _MAX_SPUR_LENGTH * width

    return [branch for branch in branches if not is_spur(branch)]


def _merge_crossings(branches: list[_Branch], width: float) -> list[_Branch]:
    """Return `branches` with each crossing as one node. Thinning splits it into two junctions and a short branch."""
    degrees = _compute_degrees(branches)
    kept: list[_Branch] = []
    links: list[_Branch] = []
    for branch in branches:
        joins_junctions = degrees[list(branch.nodes)].min() > 2
        is_link = joins_junctions and compute_stroke_length(branch.points) < _MAX_CROSSING_LENGTH * width
        (links if is_link else kept).append(branch)
    if not links:
        return kept
    nodes = scipy.cluster.hierarchy.DisjointSet(node for branch in branches for node in branch.nodes)
    for link in links:
        nodes.merge(*link.nodes)
    return [_Branch(branch.points, (nodes[branch.nodes[0]], nodes[branch.nodes[1]])) for branch in kept]


def _join_branches(branches: list[_Branch], width: float) -> list[np.ndarray]:
    """Return the polylines made by joining `branches`. Branch `i` has the ends `2 * i` and `2 * i + 1`."""
    points_from_end = [points for branch in branches for points in (branch.points, branch.points[::-1])]
    ends_by_node: dict[int, list[int]] = {}
    for end, node in enumerate(node for branch in branches for node in branch.nodes):
        ends_by_node.setdefault(node, []).append(end)

    partners = {}
    for ends in ends_by_node.values():
        headings = {end: _compute_heading(points_from_end[end], width) if len(ends) > 2 else 0j for end in ends}
        turns = [(abs(np.angle(-headings[a] * headings[b].conjugate())), a, b) for a, b in combinations(ends, 2)]
        for turn, first, second in sorted(turns):
            if (len(ends) == 2 or turn < _MAX_TURN) and first not in partners and second not in partners:
                partners[first], partners[second] = second, first

    lines, used = [], set()
    for end in sorted(range(len(points_from_end)), key=partners.__contains__):  # free ends first, and then rings
        pieces = []
        while end >= 0 and end // 2 not in used:
            used.add(end // 2)
            pieces.append(points_from_end[end])
            end = partners.get(end ^ 1, -1)
        if pieces:
            lines.append(np.concatenate(pieces))
    return lines


def _compute_heading(points: np.ndarray, width: float) -> complex:
    positions = compute_arc_lengths(points)
    queries = np.minimum(np.multiply(_HEADING_RANGE, width), positions[-1] * np.array([0.3, 1]))
    near, far = interpolate_points(queries, positions, points)
    return complex(*(far - near))


def smooth_line(line: np.ndarray, width: float) -> np.ndarray:
    """Return `line` (n, 2) with its pixel steps smoothed by a Gaussian filter. The endpoints do not move."""
    sigma = max(1, width / 3)
    margin = int(4 * sigma) + 1
    mirrored = np.pad(line, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(mirrored, sigma, axis=0)[margin:-margin]
