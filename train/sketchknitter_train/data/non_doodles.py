"""Synthetic drawings outside all categories: writing, diagrams, charts, and pages with several objects."""

from collections.abc import Sequence

import numpy as np

from sketchknitter import Sketch
from sketchknitter.geometry import densify_sketch, rotate_points
from sketchknitter_train.data import corruptions

type Strokes = list[np.ndarray]

# A rough alphabet, with a word for each stroke and two digits for each point: x from 0 to 4, and y from 0 to 9.
# Capitals stand between y = 0 and 6, and lowercase letters between 3 and 6.
_GLYPHS = (
    *("062046 1434", "0006 003041320343453606", "41301002041636 45", "0006 002042442606", "40000646 0333"),
    *("400006 0333", "41301002041636444323", "0006 4046 0343", "2026 1030 1636", "3035261605", "0006 400346"),
    *("000646", "0600234046", "06004640", "200103052645434120", "06003041423303", "06003041320346"),
    *("41301001123445361605", "0040 2026", "000516364540", "002640", "0016233640", "0046 4006", "0023 402326"),
    *("00400646", "33130405162634 3336", "0006 041333352606", "3313040516 36", "3313040516 35 3036"),
    *("05342313040516 36", "3020111116 0323", "3313040516 35 33382908", "0006 04233436", "1316 11", "0006 330536"),
    *("1016", "0306 04132426 24334446", "0306 04233436", "130405162635342313", "0309 041333352606", "0306 041333"),
    *("331304353606", "11152636 0333", "03051635 3336", "032643", "0316243643", "0336 3306", "0326 4319", "03330636"),
    *("112026", "011030410646", "003041234536 06", "300444 3036", "400003334536 06", "30120516364533 04", "004016"),
    *("0343 2125", "0242 0444", "20121426", "10323416", "0110304123 24 26"),
)


def _round_corners(stroke: np.ndarray) -> np.ndarray:
    cuts = np.stack([0.75 * stroke[:-1] + 0.25 * stroke[1:], 0.25 * stroke[:-1] + 0.75 * stroke[1:]], 1)
    return np.concatenate([stroke[:1], cuts.reshape(-1, 2)[1:-1], stroke[-1:]]) if len(stroke) > 3 else stroke


def _generate_printed_word(letter_count: int, rng: np.random.Generator) -> Strokes:
    """Return the strokes of `letter_count` separate letters, about 1 unit high."""
    first, last = ((0, 25), (25, 49), (0, len(_GLYPHS)))[rng.integers(3)]
    strokes, left, gap = [], 0.0, rng.uniform(0.4, 2)
    is_round = rng.random() < 0.6
    for code in rng.choice(_GLYPHS[first:last], letter_count):
        glyph = [np.array([int(digit) for digit in word], dtype=float).reshape(-1, 2) for word in code.split()]
        glyph = [_round_corners(stroke) if is_round else stroke for stroke in glyph]
        offset = np.array([left, rng.normal(0, 0.25)])
        strokes += [(stroke + offset) / 6 for stroke in glyph]
        left += max(stroke[:, 0].max() for stroke in glyph) + gap
    return strokes


def _generate_cursive_word(letter_count: int, rng: np.random.Generator) -> Strokes:
    """Return one oscillating stroke of loops, cusps and arches, about 1 unit high, and random dots."""
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    cycles, left = [], 0.0
    for _ in range(round(1.5 * letter_count)):
        height = rng.choice([0.45, 1.0, -0.55], p=[0.68, 0.22, 0.1]) * rng.uniform(0.8, 1.15)
        advance, loop = rng.uniform(0.22, 0.5), rng.uniform(-0.08, 0.22)
        x = left + advance * angles / (2 * np.pi) + loop * np.sin(angles)
        cycles.append(np.column_stack([x, 1 - height * (1 - np.cos(angles)) / 2]))
        left += advance
    if rng.random() < 0.3:  # a large first letter, as in a signature
        cycles[:2] = [(cycle - (0, 1)) * (1, rng.uniform(2, 3.5)) + (0, 1) for cycle in cycles[:2]]
    dots = [np.array([[rng.uniform(0, left), 0.25]]) for _ in range(rng.poisson(0.5))]
    return [np.concatenate(cycles), *dots]


def _generate_text(rng: np.random.Generator, row_count: int, max_words: int) -> Sketch:
    generate_word = _generate_cursive_word if rng.random() < 0.45 else _generate_printed_word
    strokes, spacing = [], rng.uniform(1.1, 2)
    for row in range(row_count):
        left = 0.0
        for _ in range(rng.integers(1, max_words + 1)):
            word = generate_word(int(rng.integers(2, 6 if row_count > 1 else 8)), rng)
            strokes += [stroke + np.array([left, row * spacing]) for stroke in word]
            left += max(stroke[:, 0].max() for stroke in word) + rng.uniform(0.5, 1)
    text = Sketch(strokes)
    matrix = np.array([[rng.uniform(0.65, 1.4), 0], [rng.uniform(-0.4, 0.1), 1]])
    return text.with_points(text.points @ matrix)


def generate_writing(rng: np.random.Generator) -> Sketch:
    """Return a word or up to 5 lines of text, sometimes underlined."""
    row_count = int(rng.choice([1, 2, 3, 5], p=[0.5, 0.3, 0.15, 0.05]))
    text = _generate_text(rng, row_count, int(rng.choice([1, 1, 2, 4])))
    if rng.random() < 0.85:
        return text
    (left, _), (right, bottom) = text.points.min(0), text.points.max(0)
    underline = np.column_stack([np.linspace(left, right, 3), np.full(3, bottom)]) + rng.normal(0, 0.15, (3, 2))
    return Sketch([*text.strokes, underline])


def _generate_node(half_size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 21)
    box = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    diamond = np.array([(0, -1), (1, 0), (0, 1), (-1, 0), (0, -1)])
    oval = np.column_stack([np.cos(angles), np.sin(angles)])
    return (box, box, diamond, oval)[rng.integers(4)] * half_size


def _build_arrow(start: np.ndarray, end: np.ndarray, head_size: float) -> Strokes:
    back = (start - end) / np.linalg.norm(start - end) * head_size
    across = back[::-1] * (0.6, -0.6)
    return [np.array([start, end]), np.array([end + back + across, end, end + back - across])]


def generate_flowchart(rng: np.random.Generator) -> Sketch:
    """Return shapes on a grid, each joined to an earlier one by an arrow, optionally with words inside."""
    half_size = np.array([1, rng.uniform(0.35, 0.9)])
    pitch = 2 * half_size + rng.uniform(0.6, 2, 2)
    directions = np.array([(0, 1), (1, 0), (-1, 0)])
    probs, head_size, has_words = rng.dirichlet([1, 1, 0.3]), rng.uniform(0.12, 0.35), rng.random() < 0.5
    cells, strokes = [np.zeros(2, int)], []
    for _ in range(rng.integers(1, 7)):
        parent = cells[-1] if rng.random() < 0.7 else cells[rng.integers(len(cells))]
        direction = directions[rng.choice(3, p=probs)]
        cell = parent + direction
        if not any(np.array_equal(cell, other) for other in cells):
            cells.append(cell)
            edge = direction * half_size * rng.uniform(1, 1.15)
            strokes += _build_arrow(parent * pitch + edge, cell * pitch - edge, head_size)
    for cell in cells:
        strokes.append(_generate_node(half_size, rng) + cell * pitch)
        if has_words:
            strokes += [stroke + cell * pitch for stroke in _generate_text(rng, 1, 1).fit_to_side(1.1).strokes]
    return Sketch(strokes)


def generate_network(rng: np.random.Generator) -> Sketch:
    """Return rows of small shapes, joined by straight lines or by elbow connectors as in a tree diagram."""
    half_size = np.array([1, rng.uniform(0.5, 1)]) * rng.uniform(0.15, 0.4)
    shape, has_elbows, row_spacing = _generate_node(half_size, rng), rng.random() < 0.5, rng.uniform(0.6, 1.3)
    strokes, parents = [], np.empty((0, 2))
    for row in range(rng.integers(2, 5)):
        count = int(rng.integers(1, 5 if row else 3))
        centres = np.column_stack([np.arange(count) - (count - 1) / 2, np.full(count, row * row_spacing)])
        centres += rng.normal(0, 0.12 * (not has_elbows), centres.shape)
        for centre in centres:
            strokes.append(shape + centre)
            for parent in rng.permutation(parents)[: 1 if has_elbows else rng.integers(1, 3)]:
                edge = (centre - parent) / np.linalg.norm((centre - parent) / half_size)
                down, middle = np.array([0, half_size[1]]), (parent[1] + centre[1]) / 2
                elbows = [parent + down, (parent[0], middle), (centre[0], middle), centre - down]
                strokes.append(np.array(elbows if has_elbows else [parent + edge, centre - edge]))
        parents = centres
    sketch = Sketch(strokes)
    return sketch if rng.random() < 0.75 else sketch.with_points(sketch.points[:, ::-1])


def generate_chart(rng: np.random.Generator) -> Sketch:
    """Return two axes with bars or curves."""
    width, count = rng.uniform(0.9, 1.8), int(rng.integers(3, 8))
    strokes = [stroke for end in ([width, 0], [0, -1]) for stroke in _build_arrow(np.zeros(2), np.array(end), 0.06)]
    if rng.random() < 0.5:
        strokes = strokes[::2]  # without arrowheads
    positions = np.linspace(0.1, 0.85 * width, count)
    if rng.random() < 0.4:
        bar = np.array([(0, 0), (0, -1), (1, -1), (1, 0)]) * (rng.uniform(0.5, 0.9) * (positions[1] - positions[0]), 1)
        strokes += [bar * (1, rng.uniform(0.15, 0.9)) + (x, 0) for x in positions]
    else:
        strokes += [np.column_stack([positions, -rng.uniform(0.1, 0.9, count)]) for _ in range(rng.integers(1, 3))]
    return Sketch(strokes)


def generate_non_doodle(rng: np.random.Generator) -> Sketch:
    """Return random writing or a diagram, either exact or distorted as if hand-drawn."""
    generators = (generate_writing, generate_flowchart, generate_network, generate_chart)
    sketch = generators[rng.choice(4, p=[0.52, 0.23, 0.15, 0.1])](rng)
    if rng.random() < 0.25:
        return sketch
    sketch, _ = densify_sketch(sketch, sketch.compute_bounds()[1] / 12)
    sketch = corruptions.warp_strokes(sketch, rng.uniform(0, 0.012), rng)
    return sketch.with_points(rotate_points(sketch.points, rng.normal(0, 0.06)))


def generate_multi_object_page(doodles: Sequence[Sketch], rng: np.random.Generator) -> Sketch:
    """Return `doodles[0]` with, for each further doodle, that doodle, its first strokes, text or marks beside it."""
    page = doodles[0].fit_to_side(1)
    for other in doodles[1:]:
        variant, size = rng.random(), rng.uniform(0.3, 1.2)
        if variant < 0.12:
            other = _generate_text(rng, 1, 2)
        elif variant < 0.22:
            other, size = _generate_marks(rng), rng.uniform(1.2, 3)
        elif variant < 0.55:
            other = Sketch(other.strokes[: rng.integers(1, 3)])
        axis = int(rng.random() < (0.8 if variant < 0.22 else 0.25))
        gap = rng.choice([-1, 1]) * 0.06 * 25 ** rng.random() ** 2
        page = append_sketch(page, other.fit_to_side(size), axis, gap, rng)
    return page


def _generate_marks(rng: np.random.Generator) -> Sketch:
    """Return a row of short, roughly vertical strokes."""
    count, height = rng.integers(6, 30), rng.uniform(0.02, 0.08)
    bases = np.column_stack([np.linspace(0, 1, count), np.zeros(count)]) + rng.normal(0, 0.008, (count, 2))
    tips = bases + rng.normal((0, -height), height / 4, (count, 2))
    return Sketch(np.stack([bases, tips], 1))


def append_sketch(page: Sketch, other: Sketch, axis: int, gap: float, rng: np.random.Generator) -> Sketch:
    """Return `page` with `other` added `gap` after its end along `axis`, or before its start if `gap` is negative."""
    page_values, other_values = page.points[:, axis], other.points[:, axis]
    shift = page.compute_bounds()[0] - other.compute_bounds()[0] + rng.normal(0, 0.25 * other.compute_bounds()[1], 2)
    shift[axis] = gap + (page_values.max() - other_values.min() if gap > 0 else page_values.min() - other_values.max())
    return Sketch([*page.strokes, *(stroke + shift for stroke in other.strokes)])
