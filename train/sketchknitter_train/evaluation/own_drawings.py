"""Test drawings from outside the data set, as SVG paths, and simulations of input devices."""

import numpy as np
import svgelements

from sketchknitter import Sketch
from sketchknitter.geometry import compute_arc_lengths, compute_stroke_length, densify_sketch, resample_stroke
from sketchknitter_train.data import corruptions


def _make_circle(x: float, y: float, radius: float) -> str:
    return f"M{x - radius} {y}a{radius} {radius} 0 1 1 {2 * radius} 0a{radius} {radius} 0 1 1 {-2 * radius} 0"


# Finished drawings, in a 100 by 100 view box.
ICONS = {
    "heart": "M50 28C40 4 4 12 8 42C11 62 38 78 50 92C62 78 89 62 92 42C96 12 60 4 50 28",
    "star": "M50 5L61 38H95L68 58L78 92L50 71L22 92L32 58L5 38H39Z",
    "house": "M15 45V92H85V45M5 52L50 8L95 52M42 92V62H60V92M22 55h13v13h-13z",
    "smiley face": f"{_make_circle(50, 50, 45)}{_make_circle(35, 38, 5)}{_make_circle(65, 38, 5)}M28 62Q50 86 72 62",
    "envelope": "M5 22H95V78H5ZM5 22L50 56L95 22",
    "sun": f"{_make_circle(50, 50, 20)}M50 4V20M50 80V96M4 50H20M80 50H96"
    "M17 17L28 28M72 72L83 83M17 83L28 72M72 28L83 17",
    "cloud": "M26 74A18 18 0 0 1 24 38A25 25 0 0 1 70 34A20 20 0 1 1 74 74Z",
    "umbrella": "M6 50A44 42 0 0 1 94 50ZM50 50V84A9 9 0 0 1 32 84",
    "clock": f"{_make_circle(50, 50, 45)}M50 20V50L70 62",
    "mug": "M14 22H68V74Q68 86 56 86H26Q14 86 14 74ZM68 34H78A14 14 0 0 1 78 62H68",
    "key": f"{_make_circle(22, 50, 16)}M38 50H95V66M80 50V62",
    "lightning": "M58 4L18 56H46L40 96L82 42H54Z",
    "camera": f"M6 30H28L35 18H65L72 30H94V84H6Z{_make_circle(50, 55, 17)}",
    "moon": "M62 6A45 45 0 1 0 94 64A36 36 0 0 1 62 6",
    "fish": f"M6 50Q36 10 74 50L95 68V32L74 50Q36 90 6 50{_make_circle(24, 46, 2)}",
    "padlock": "M18 44H82V94H18ZM30 44V28A20 20 0 0 1 70 28V44M50 62V76",
    "magnifier": f"{_make_circle(40, 40, 32)}M63 63L94 94",
    "flag": "M18 95V6M18 10H86L70 30L86 50H18",
    "music note": f"{_make_circle(22, 80, 12)}{_make_circle(72, 70, 12)}M34 80V18L84 8V70",
    "wireless": "M6 38Q50 0 94 38M20 54Q50 28 80 54M34 70Q50 56 66 70M50 86h0.1",
}

HANDWRITING = {
    "hello": "M0 58C14 46 24 14 17 12C8 12 9 44 8 62C12 38 28 36 27 50C26 68 44 58 48 46C48 34 34 42 38 56"
    "C44 72 66 36 66 16C62 0 50 50 60 61C72 66 86 30 85 15C80 2 70 50 80 61C88 64 92 44 102 42C90 46 92 64 102 62"
    "C112 58 110 42 102 42C108 48 116 46 120 42",
    "minimum": "M0 60Q8 34 10 44L9 60Q16 34 20 44L19 60Q27 34 30 45Q28 70 41 42Q37 72 51 44L50 60Q58 34 61 45"
    "Q59 70 72 42Q68 72 82 44L81 60Q88 34 92 44L91 60Q99 34 102 45Q100 70 113 42Q108 74 124 42Q120 72 134 44"
    "L133 60Q140 34 144 44L143 60Q151 34 154 45Q152 66 162 54M42 32h0.3M73 31h0.3",
    "signature": "M10 70C24 40 34 0 26 6C14 20 34 96 16 98C0 92 40 50 56 44C42 48 44 68 58 48Q56 70 70 46L69 62"
    "Q80 36 82 50Q84 70 98 46C92 58 112 66 126 50M30 78Q80 66 134 72",
    "THANKS": "M0 21L22 19M11 20L10 52M29 19L28 52M46 20L45 51M28 36L46 35M52 52L63 19L72 53M56 41L69 40"
    "M79 52L80 20L96 51L98 19M106 19L105 52M121 20L106 37L123 53M144 23C128 12 124 33 136 36C150 41 142 58 127 49",
    "buy eggs": "M2 4L1 34C20 40 20 12 2 22M22 17C18 40 34 38 35 17L36 34M43 17Q44 36 56 30M57 16C58 52 50 54 42 46"
    "M2 72C22 72 14 54 4 64C-4 76 8 86 17 78M36 63C18 58 20 84 36 74M37 62C40 100 28 100 22 91"
    "M57 63C39 58 41 84 57 74M58 62C61 100 49 100 43 91M77 63C62 58 62 70 71 71C82 74 74 85 64 79",
    "sum": "M2 26C8 10 28 18 18 32L3 50L24 49M32 30L48 49M48 29L31 50M56 38L74 37M65 29L65 47"
    "M83 20C104 12 104 32 90 33C108 36 100 58 82 48M112 33L130 32M112 42L131 42M139 19L160 18L146 52",
}

DIAGRAMS = {
    "three boxes": "M0 0h30v18h-30zM30 9H46M42 6L46 9L42 12M46 0h30v18h-30zM76 9H92M88 6L92 9L88 12M92 0h30v18h-30z",
    "decision": "M35 0h30a7 7 0 0 1 0 14h-30a7 7 0 0 1 0 -14M50 14V28M47 24L50 28L53 24M50 28L72 42L50 56L28 42Z"
    "M28 42H12V70M9 66L12 70L15 66M72 42H88V70M85 66L88 70L91 66M-4 70h32v18h-32zM72 70h32v18h-32z",
    "tree of boxes": "M38 0h24v14h-24zM50 14V40M12 40V27H88V40M0 40h24v14h-24zM38 40h24v14h-24zM76 40h24v14h-24z",
    "graph": f"{_make_circle(10, 40, 9)}{_make_circle(50, 10, 9)}{_make_circle(90, 40, 9)}{_make_circle(50, 70, 9)}"
    "M17 34L43 16M57 16L83 34M17 46L43 64M57 64L83 46M50 19V61",
    "plot": "M8 0V80H110M4 6L8 0L12 6M104 76L110 80L104 84M12 72C40 70 44 20 62 18S88 52 104 56",
    "loop": "M20 0h40v16h-40zM40 16V34M37 30L40 34L43 30M20 34h40v16h-40zM40 50V68M37 64L40 68L43 64"
    "M20 68h40v16h-40zM60 76H80V8H60M64 5L60 8L64 11",
}

# (path, corners to erase). Each line is a separate stroke.
SEPARATE_STROKE_SHAPES = {
    "house": ("M15 45V95M15 95H85M85 95V45M15 45H85M15 45L50 8M50 8L85 45", [(15, 95), (85, 95)]),
    "cottage": ("M10 50L50 15M50 15L90 50M10 50H90M18 50V90M82 50V90M18 90H82M44 90V66H58V90", [(18, 90), (82, 90)]),
    "gable": ("M15 45V95M85 45V95M15 95H85M15 45L50 8M85 45L50 8", [(50, 8), (15, 95)]),
    "square": ("M10 10H90M10 90H90M10 10V90M90 10V90", [(10, 10), (90, 10), (90, 90), (10, 90)]),
    "triangle": ("M50 10L8 85M50 10L92 85M8 85H92", [(50, 10), (92, 85)]),
    "television": ("M8 30H92M8 30V90M92 30V90M8 90H92M50 30L32 6M50 30L68 6", [(8, 90), (92, 30)]),
}

# (target category, path of the unfinished drawing)
PARTIAL_DRAWINGS = (
    *((name, _make_circle(50, 50, 40)) for name in ("cat", "face", "sun", "pig", "clock", "flower")),
    ("house", "M10 30V95H90V30Z"),
    ("house", "M5 50L50 10L95 50Z"),
    ("house", "M50 8L12 45V95H50M12 45H50"),
    ("bus", "M5 30H95V70H5Z"),
    ("television", "M10 20H90V80H10Z"),
    ("bicycle", _make_circle(20, 70, 16) + _make_circle(80, 70, 16)),
    ("fish", "M5 50Q45 10 85 50Q45 90 5 50"),
    ("umbrella", "M5 50A45 40 0 0 1 95 50"),
    ("sailboat", "M5 60H95L78 82H22Z"),
    ("ice cream", "M25 30L50 95L75 30Z"),
    ("tree", "M40 95Q46 70 42 45M62 95Q55 70 58 45"),
    ("butterfly", "M50 15Q40 50 50 85Q60 50 50 15"),
    ("mushroom", "M8 50Q50 -10 92 50Z"),
    ("mug", "M20 15V80Q45 92 70 80V15"),
)


def parse_svg_path(path: str) -> Sketch:
    """Return the sketch of SVG path data, with the endpoints of straight lines and 24 segments per curve."""
    strokes: list[list[tuple[float, float]]] = []
    for segment in svgelements.Path(path):
        if isinstance(segment, svgelements.Move):
            strokes.append([])
        if isinstance(segment, svgelements.Move | svgelements.Linear):
            strokes[-1].append((segment.end.x, segment.end.y))
        else:
            strokes[-1] += [(x, y) for x, y in segment.npoint(np.linspace(0, 1, 25)[1:])]
    return Sketch(strokes)


def simulate_touch_input(sketch: Sketch, rng: np.random.Generator, tremor: float = 0.002) -> Sketch:
    """Return `sketch` densely sampled, slightly warped, and perturbed by the fraction `tremor` of its longest side."""
    _, side = sketch.compute_bounds()
    dense, _ = densify_sketch(sketch, side / 100)
    strokes = []
    for stroke in corruptions.warp_strokes(dense, 0.006, rng).strokes:
        frequencies, offsets = rng.uniform(30, 110, (2, 4)), rng.uniform(0, 7, (2, 4))
        phases = compute_arc_lengths(stroke)[:, None, None] / side * frequencies + offsets
        strokes.append(stroke + np.sin(phases).sum(-1) * tremor * side / 2**0.5)
    return Sketch(strokes)


def fragment_strokes(sketch: Sketch, rng: np.random.Generator) -> Sketch:
    """Return `sketch` with each stroke split into touching fragments of a few points, as some tablets export it."""
    fragments = []
    for stroke in sketch.strokes:
        size = int(rng.integers(1, 5))
        fragments += [stroke[start : start + size + 1] for start in range(0, max(1, len(stroke) - 1), size)]
    return Sketch(fragments)


def erase_corners(sketch: Sketch, corners: list[tuple[int, int]], radius: float) -> Sketch:
    """Return `sketch` without the points within `radius` of any of `corners`."""
    strokes = []
    for stroke in sketch.strokes:
        dense = resample_stroke(stroke, 2 + int(compute_stroke_length(stroke))) if len(stroke) == 2 else stroke
        strokes.append(dense[np.linalg.norm(dense[:, None] - corners, axis=-1).min(1) > radius])
    return Sketch(strokes)
