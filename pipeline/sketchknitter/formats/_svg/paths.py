"""Parsing of path data and basic shapes into subpaths. Points are complex numbers."""

import cmath
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

import numpy as np
import svgelements

from sketchknitter.formats._svg.css import NUMBER

SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"}

_MAX_PIECES = 256  # of one curve
_ARGUMENT_COUNTS = {"m": 2, "l": 2, "h": 1, "v": 1, "c": 6, "s": 4, "q": 4, "t": 2, "a": 7, "z": 0}
_COMMAND = re.compile(r"([mlhvcsqtaz])([-+\d.e,\s]*)|\S", re.IGNORECASE)
_NUMBERS = re.compile(NUMBER)
_ARC = re.compile(
    rf"[\s,]*({NUMBER})[\s,]*({NUMBER})[\s,]*({NUMBER})[\s,]*([01])[\s,]*([01])[\s,]*({NUMBER})[\s,]*({NUMBER})"
)

# A straight line has only its end. A cubic Bézier has two handles first, and an arc its radii, rotation and two flags.
type Segment = tuple[complex, ...]


@dataclass
class Subpath:
    start: complex
    segments: list[Segment] = field(default_factory=list)
    closed: bool = False

    def to_polyline(self, tolerance: float, max_points: int) -> list[complex]:
        """Return a polyline that is within `tolerance` of the curves. Raise `ValueError` beyond `max_points`."""
        points = [self.start]
        for segment in self.segments:
            if len(points) > max_points:
                raise ValueError("the curves exceed the limit on points for a file of this size")
            if len(segment) == 1:
                points.append(segment[0])
            elif len(segment) == 3:
                points += _sample_bezier(points[-1], segment, tolerance)
            else:
                points += _sample_arc(points[-1], segment, tolerance)
        if self.closed and (points[-1] != self.start or len(points) == 1):
            points.append(self.start)
        return points

    def to_path_data(self) -> str:
        """Return this subpath as path data with absolute coordinates."""
        parts = [f"M{_format_point(self.start)}"]
        for *before, end in self.segments:
            if len(before) == 4:
                radii, rotation, large, sweep = before
                flags = f"{large.real:g} {sweep.real:g}"
                parts.append(f"A{_format_point(radii)} {rotation.real:.12g} {flags} {_format_point(end)}")
            else:
                parts.append(("C" if before else "L") + " ".join(map(_format_point, [*before, end])))
        return " ".join(parts) + " Z" * self.closed


def _format_point(point: complex) -> str:
    return f"{point.real:.12g},{point.imag:.12g}"


def _count_pieces(bend: float, tolerance: float) -> int:
    return max(1, math.ceil(min(_MAX_PIECES, math.sqrt(bend / tolerance))))


def _sample_bezier(start: complex, segment: Segment, tolerance: float) -> list[complex]:
    first, second, end = segment
    count = _count_pieces(0.75 * max(abs(start - 2 * first + second), abs(first - 2 * second + end)), tolerance)
    linear, square, cube = 3 * (first - start), 3 * (start - 2 * first + second), end - start + 3 * (first - second)
    parameters = (step / count for step in range(1, count))
    return [*(start + t * (linear + t * (square + t * cube)) for t in parameters), end]


def _sample_arc(start: complex, segment: Segment, tolerance: float) -> list[complex]:
    radii, rotation, large, sweep, end = segment
    if start == end or not (radii.real and radii.imag and cmath.isfinite(start + end + radii + rotation)):
        return [end]
    arc = svgelements.Arc(start, abs(radii.real), abs(radii.imag), rotation.real, bool(large), bool(sweep), end)
    count = _count_pieces(max(arc.rx, arc.ry) * arc.sweep**2 / 8, tolerance)
    return [*(complex(x, y) for x, y in arc.npoint(np.linspace(0, 1, count + 1))[1:-1]), end]


def _iter_commands(data: str) -> Iterator[tuple[str, list[float]]]:
    """Yield (letter, arguments) for each command in `data`. Stop at the first syntax error, as a browser does."""
    for match in _COMMAND.finditer(data):
        letter, text = match.groups()
        if letter is None:
            return
        count = _ARGUMENT_COUNTS[letter.lower()]
        numbers: list[float] = []
        if count == 7:  # an arc's flags need no separator
            offset = 0
            while arc := _ARC.match(text, offset):
                numbers += map(float, arc.groups())
                offset = arc.end()
            is_invalid = bool(text[offset:].strip(", \t\r\n"))
        else:
            numbers = list(map(float, _NUMBERS.findall(text)))
            is_invalid = bool(len(numbers) % count if count else numbers)
        if not count:
            yield letter, []
        for start in range(0, len(numbers) - count + 1, count) if count else ():
            yield letter, numbers[start : start + count]
            letter = {"M": "L", "m": "l"}.get(letter, letter)
        if is_invalid or (count and not numbers):
            return


def parse_path(data: str) -> list[Subpath]:
    """Return the non-empty subpaths of the path `data`."""
    subpaths: list[Subpath] = []
    current = handle = 0j  # the current point, and the last handle of the previous curve
    previous = ""
    for letter, numbers in _iter_commands(data):
        command, origin = letter.lower(), current if letter.islower() else 0j
        if command == "m":
            current = origin + complex(*numbers)
            subpaths.append(Subpath(current))
        elif not subpaths:
            break
        elif command == "z":
            subpaths[-1].closed, current = True, subpaths[-1].start
        else:
            if subpaths[-1].closed:
                subpaths.append(Subpath(current))
            is_smooth = previous in {"s": "cs", "t": "qt"}.get(command, "-")
            mirror = 2 * current - handle if is_smooth else current
            segment, handle = _build_segment(command, numbers, current, origin, mirror)
            subpaths[-1].segments.append(segment)
            current = segment[-1]
        previous = command
    return [subpath for subpath in subpaths if subpath.segments or subpath.closed]


def _build_segment(
    command: str, numbers: list[float], current: complex, origin: complex, mirror: complex
) -> tuple[Segment, complex]:
    """Return (segment, last handle) for one command. `mirror` is the implicit first handle of a smooth curve."""
    if command == "l":
        return (origin + complex(*numbers),), current
    if command == "h":
        return (complex(origin.real + numbers[0], current.imag),), current
    if command == "v":
        return (complex(current.real, origin.imag + numbers[0]),), current
    if command == "a":
        return (complex(*numbers[:2]), *numbers[2:5], origin + complex(*numbers[5:])), current
    points = [origin + complex(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
    if command in "st":
        points.insert(0, mirror)
    if command in "cs":
        return tuple(points), points[1]
    handle, end = points
    return (current + (handle - current) * 2 / 3, end + (handle - end) * 2 / 3, end), handle


def parse_shape(shape: Element, get_length: Callable[[str, str], float]) -> list[Subpath]:
    """Return the subpaths of `shape`. `get_length(name, axis)` returns a length along "x", "y" or "r", or NaN."""
    if shape.tag == "path":
        return parse_path(shape.get("d", ""))
    if shape.tag in ("polyline", "polygon"):
        numbers = _NUMBERS.findall(shape.get("points", ""))
        return parse_path(f"M{' '.join(numbers[: len(numbers) // 2 * 2])}{'Z' * (shape.tag == 'polygon')}")

    def parse_point(x: str, y: str) -> complex:
        return complex(*np.nan_to_num([get_length(x, "x"), get_length(y, "y")]))

    if shape.tag == "line":
        return [Subpath(parse_point("x1", "y1"), [(parse_point("x2", "y2"),)])]
    rx, ry = (get_length("r", "r"),) * 2 if shape.tag == "circle" else (get_length("rx", "x"), get_length("ry", "y"))
    rx, ry = (ry if math.isnan(rx) else rx), (rx if math.isnan(ry) else ry)
    if shape.tag == "rect":
        return _build_rectangle(parse_point("x", "y"), parse_point("width", "height"), rx, ry)
    if not (rx > 0 and ry > 0):
        return []
    centre = parse_point("cx", "cy")
    ends = [centre + ry * 1j, centre - rx, centre - ry * 1j, centre + rx]
    return [Subpath(ends[-1], [(complex(rx, ry), 0, 0, 1, end) for end in ends], closed=True)]


def _build_rectangle(corner: complex, size: complex, rx: float, ry: float) -> list[Subpath]:
    width, height = size.real, size.imag
    if not (width > 0 and height > 0):
        return []
    if not (rx > 0 and ry > 0):
        return [Subpath(corner, [(corner + width,), (corner + size,), (corner + height * 1j,)], closed=True)]
    rx, ry = min(rx, width / 2), min(ry, height / 2)
    inner_width, inner_height, arc = width - 2 * rx, height - 2 * ry, f"a{rx} {ry} 0 0 1"
    return parse_path(
        f"M{corner.real + rx} {corner.imag}h{inner_width}{arc} {rx} {ry}v{inner_height}{arc} {-rx} {ry}"
        f"h{-inner_width}{arc} {-rx} {-ry}v{-inner_height}{arc} {rx} {-ry}z"
    )
