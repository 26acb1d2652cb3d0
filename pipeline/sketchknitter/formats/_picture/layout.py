"""The layout of a picture: one sketch, a grid or a scene, with its fills, captions and title."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from sketchknitter.formats._picture.accents import compute_accents
from sketchknitter.formats._picture.colors import validate_color
from sketchknitter.formats._picture.fills import Fill, compute_fill_area, darken_for_pen, select_fill_color
from sketchknitter.formats._picture.lettering import Label, fit_label
from sketchknitter.formats.style import Style
from sketchknitter.geometry import to_linestrings
from sketchknitter.sketch import Sketch, find_scene_size
from sketchknitter.utils.svg_markup import CELL_SIZE, Viewport

_UNFILLED_NAMES = ("ocean", "snowflake", "spider web")  # in a scene, a halo would blur their lines
_SCENE_CELLS = 4  # the longest side of a scene
# In pixels.
_CAPTION_BOX = (240, 36)
_CAPTION_CAP_HEIGHT = 16
_MIN_TITLE_HEIGHT = 52
_TITLE_HEIGHT = 0.11  # a fraction of the picture's width


@dataclass(frozen=True)
class Figure:
    """A sketch in the picture's coordinates. `side` is the drawing's longest side, which scales its curves."""

    sketch: Sketch
    side: float
    fill: Fill | None = None
    caption: Label | None = None
    from_template: bool = False
    accents: Sequence[Fill] = ()  # drawn over `fill`


@dataclass(frozen=True)
class Picture:
    """What an image shows. `figures` are back to front, and `page` is (width, height) in millimetres."""

    viewport: Viewport
    figures: list[Figure]
    page: np.ndarray | None
    cell_size: float
    scene_size: tuple[float, float] | None = None
    title: Label | None = None
    backdrop: Sequence[Figure] = ()

    def compute_pixel_size(self) -> np.ndarray:
        return np.array([self.viewport.columns, self.viewport.rows]) * self.cell_size


def build_picture(sketches: Sequence[Sketch], style: Style, frame: Sketch | None = None) -> Picture:
    """Return a scene or one sketch in its own coordinates, or else the sketches fitted to the cells of a grid.

    For a single sketch, the bounding box of `frame`, if given, sets the viewport.
    """
    page = style.parse_page_size() if style.page else None
    if scene_size := find_scene_size(sketches):
        picture = _lay_out_scene(sketches, style, scene_size)
    elif len(sketches) != 1 or not len(sketches[0].points) or style.captions or style.columns:
        viewport = Viewport(*style.compute_grid_shape(len(sketches)))
        picture = Picture(viewport, _lay_out_grid(sketches, style), page, style.size or CELL_SIZE)
    else:
        centre, side = (frame or sketches[0]).compute_bounds()
        figure = _build_figure(sketches[0], sketches[0], sketches[0], side, style)
        picture = Picture(Viewport.from_bounds(centre, side), [figure], page, style.size or CELL_SIZE)
    return _add_title(picture, style.title)


def _build_figure(original: Sketch, lines: Sketch, outline: Sketch, side: float, style: Style) -> Figure:
    """Return a figure that draws `lines` and fills `outline`, with the colour and provenance of `original`."""
    color = select_fill_color(original, style)
    fill = Fill(compute_fill_area(outline, style.smooth), color) if color and len(outline.points) else None
    return Figure(lines, side, fill, from_template=original.from_template)


def _lay_out_grid(sketches: Sequence[Sketch], style: Style) -> list[Figure]:
    column_count, _ = style.compute_grid_shape(len(sketches))
    figures = []
    for index, (original, arranged) in enumerate(zip(sketches, style.arrange_on_grid(sketches), strict=True)):
        row, column = divmod(index, column_count)
        centre = (column + 0.5) * CELL_SIZE, (row + 1) * CELL_SIZE - _CAPTION_BOX[1] / 2 - 2
        caption = fit_label(original.category, centre, _CAPTION_BOX, _CAPTION_CAP_HEIGHT) if style.captions else None
        figures.append(replace(_build_figure(original, arranged, arranged, style.side, style), caption=caption))
    return figures


def _lay_out_scene(sketches: Sequence[Sketch], style: Style, size: tuple[float, float]) -> Picture:
    if style.columns:
        raise ValueError(f"a scene is one picture and has no columns, got columns={style.columns}")
    scale = max(size) / (_SCENE_CELLS * CELL_SIZE)
    viewport = Viewport(size[0] / scale / CELL_SIZE, size[1] / scale / CELL_SIZE, scale=scale)
    figures = [_build_scene_figure(sketch, sketch.scene.unclipped, style) for sketch in sketches if sketch.scene]
    if style.captions:
        figures = _add_scene_captions(figures, np.array(size), scale)
    page = style.parse_page_size(is_landscape=size[0] > size[1]) if style.page else None
    cell_size = style.size / _SCENE_CELLS if style.size else CELL_SIZE
    lines = sketches[0].scene.backdrop if sketches[0].scene else ()
    backdrop = [_build_backdrop_figure(line, size, style) for line in lines]
    return Picture(viewport, figures, page, cell_size, scene_size=size, backdrop=backdrop)


def _build_scene_figure(sketch: Sketch, outline: Sketch, style: Style) -> Figure:
    """Return a figure of a scene's thing. If its fill is its category's colour, its parts have their own."""
    figure = _build_figure(sketch, sketch, outline, outline.compute_bounds()[1], style)
    if sketch.category in _UNFILLED_NAMES:
        return replace(figure, fill=None)
    if figure.fill is None or style.fill != "auto" or sketch.color:
        return figure
    accents = compute_accents(outline, figure.fill.area)
    return replace(figure, accents=[Fill(area, darken_for_pen(color, style)) for area, color in accents])


def _build_backdrop_figure(line: Sketch, size: tuple[float, float], style: Style) -> Figure:
    """Return a figure of `line`. With the fill "auto", the page below it has the line's colour."""
    if style.fill != "auto" or not (line.scene and line.color):
        return Figure(line, max(size))
    validate_color("a sketch's color", line.color)
    area = shapely.Polygon([*line.scene.unclipped.points, size, (0, size[1])])
    return Figure(line, max(size), Fill(area, darken_for_pen(line.color, style)))


def _add_scene_captions(figures: list[Figure], size: np.ndarray, scale: float) -> list[Figure]:
    """Return `figures`, each with a caption on the side where it overlaps the least ink and other captions."""
    obstacles = [line for figure in figures if len(figure.sketch.points) for line in to_linestrings(figure.sketch)]
    box = min(_CAPTION_BOX[0] * scale, size[0]), min(_CAPTION_BOX[1] * scale, size[1])
    captioned = []
    for figure in figures:
        points = figure.sketch.points
        label = fit_label(figure.sketch.category, (0, 0), box, _CAPTION_CAP_HEIGHT * scale) if len(points) else None
        if label:
            half_size = label.compute_size() / 2
            offsets = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]) * (
                np.ptp(points, axis=0) / 2 + half_size + 4 * scale
            )
            centres = (figure.sketch.compute_bounds()[0] + offsets).clip(half_size, size - half_size)
            boxes = shapely.box(*(centres - half_size).T, *(centres + half_size).T)
            best = shapely.length(shapely.intersection(boxes[:, None], obstacles)).sum(1).argmin()
            obstacles.append(boxes[best])
            label = replace(label, centre=tuple(centres[best]))
        captioned.append(replace(figure, caption=label))
    return captioned


def _add_title(picture: Picture, text: str | None) -> Picture:
    """Return `picture` extended upward by a band that holds `text`."""
    viewport = picture.viewport
    pixel_height = max(_MIN_TITLE_HEIGHT, round(_TITLE_HEIGHT * viewport.columns * CELL_SIZE))
    width, height = viewport.columns * CELL_SIZE * viewport.scale, pixel_height * viewport.scale
    left, top = viewport.corner
    title = fit_label(text, (left + width / 2, top - 0.47 * height), (0.92 * width, 0.88 * height), 0.42 * height)
    if title is None:
        return picture
    viewport = replace(viewport, rows=viewport.rows + pixel_height / CELL_SIZE, corner=(left, top - height))
    return replace(picture, viewport=viewport, title=title)
