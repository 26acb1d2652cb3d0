"""Layout and appearance options for output files."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from sketchknitter.formats._picture.colors import DARK_BACKGROUND, has_contrast, is_dark, validate_color
from sketchknitter.sketch import Sketch
from sketchknitter.utils.arguments import validate_count
from sketchknitter.utils.svg_markup import CELL_SIZE, INK_SIZE

MAX_SIDE = 8192  # pixels; a larger bitmap is scaled down to this
MAX_TITLE_LENGTH = 500
PICTURE_OPTIONS = ("captions", "smooth", "color", "pen_width", "size", "fill", "background", "title")
_CAPTION_HEIGHT = 24  # pixels
_PAGES = {"a6": "105x148", "a5": "148x210", "a4": "210x297", "a3": "297x420", "a2": "420x594", "letter": "215.9x279.4"}


@dataclass(frozen=True)
class Style:
    """The options of `write_sketches`."""

    page: str | None = None
    columns: int | None = None
    captions: bool = False
    smooth: bool = False
    animate: bool = False
    color: str | None = None
    pen_width: float | None = None
    size: int | None = None
    holdout: float | None = None
    fill: str | None = None
    background: str | None = None
    title: str | None = None
    duration: float | None = None

    def __post_init__(self) -> None:
        if self.columns is not None:
            validate_count("columns", self.columns)
        self._validate_colors()
        if self.title is not None and not isinstance(self.title, str):
            raise TypeError(f"title must be a string, got {self.title!r}")
        if self.title and len(self.title) > MAX_TITLE_LENGTH:
            raise ValueError(f"title length {len(self.title)} exceeds the maximum of {MAX_TITLE_LENGTH} characters")
        if self.duration is not None and not (isinstance(self.duration, Real) and 0.1 <= self.duration <= 600):
            raise ValueError(f"duration must be from 0.1 to 600 seconds, got {self.duration!r}")
        if self.pen_width is not None and not 0.05 <= self.pen_width <= 1000:
            raise ValueError(f"pen_width must be from 0.05 to 1000, got {self.pen_width}")
        if self.size is not None and not (isinstance(self.size, Integral) and 16 <= self.size <= MAX_SIDE):
            raise ValueError(f"size must be an integer from 16 to {MAX_SIDE} pixels, got {self.size}")
        if self.size and self.page:
            raise ValueError(f"size and page are mutually exclusive, got size={self.size} and page={self.page!r}")
        if self.holdout is not None and not (0 < self.holdout < 0.5 or (self.holdout >= 1 and self.holdout % 1 == 0)):
            raise ValueError(f"holdout must be a number of sketches, or a fraction below 0.5, got {self.holdout}")

    def _validate_colors(self) -> None:
        validate_color("color", self.color)
        validate_color("fill", self.fill, ("none", "auto"))
        validate_color("background", self.background, ("transparent",))
        is_opaque = self.background and self.background != "transparent"
        if self.color and is_opaque and not has_contrast(self.color, str(self.background)):
            raise ValueError(f"color {self.color!r} is not visible on background {self.background!r}")

    @property
    def pen_color(self) -> str:
        """`color`, or else white on a dark background and black on any other."""
        is_on_dark = self.background and self.background != "transparent" and is_dark(self.background)
        return self.color or ("white" if is_on_dark else "black")

    @property
    def background_color(self) -> str | None:
        """`background`, or else a dark one for a pen that is not visible on white."""
        return self.background or (None if has_contrast(self.pen_color, "white") else DARK_BACKGROUND)

    @property
    def _caption_height(self) -> int:
        return _CAPTION_HEIGHT if self.captions else 0

    @property
    def side(self) -> float:
        """The longest side of a sketch in its cell."""
        return INK_SIZE - self._caption_height

    def parse_page_size(self, is_landscape: bool = False) -> np.ndarray:
        """Return the page's (width, height) in millimetres. `is_landscape` rotates a named paper size."""
        text = str(self.page).lower()
        size = re.fullmatch(r"(\d+\.?\d*) ?x ?(\d+\.?\d*) ?(?:mm)?", _PAGES.get(text, text))
        if not size or not all(10 <= float(side) <= 10_000 for side in size.groups()):
            names = ", ".join(_PAGES)
            raise ValueError(f"page must be {names} or 10 to 10000 mm a side, as in 297x210, got {self.page!r}")
        sides = np.array(size.groups(), dtype=float)
        return sides[::-1] if is_landscape and text in _PAGES else sides

    def compute_grid_shape(self, sketch_count: int) -> tuple[int, int]:
        """Return (columns, rows) for `sketch_count` sketches. By default the grid has the page's aspect ratio."""
        sketch_count = max(1, sketch_count)
        width, height = self.parse_page_size() if self.page else (1, 1)
        fitting_columns = math.ceil(math.sqrt(sketch_count * (width / height)))
        columns = self.columns or min(sketch_count, fitting_columns)
        return columns, math.ceil(sketch_count / columns)

    def arrange_on_grid(self, sketches: Sequence[Sketch]) -> list[Sketch]:
        """Return each sketch fitted to its grid cell, above the space for its caption."""
        columns, _ = self.compute_grid_shape(len(sketches))
        arranged = []
        for index, sketch in enumerate(sketch.extract_from_scene() for sketch in sketches):
            row, column = divmod(index, columns)
            centre = np.array([(column + 0.5) * CELL_SIZE, (row + 0.5) * CELL_SIZE - self._caption_height / 2])
            arranged.append(sketch.with_points(sketch.fit_to_side(self.side).points + centre))
        return arranged
