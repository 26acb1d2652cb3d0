"""Reading an SVG file's sketches, and writing edits back into its bytes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from sketchknitter.errors import EmbeddedBitmapError, NoDrawingError
from sketchknitter.formats._svg.css import NUMBER
from sketchknitter.formats._svg.ink import find_visible_strokes
from sketchknitter.formats._svg.inserting import NewStroke, build_insertion, find_hidden_strokes
from sketchknitter.formats._svg.moving import build_moves
from sketchknitter.formats._svg.occlusion import Stroke
from sketchknitter.formats._svg.placement import restore_scene
from sketchknitter.formats._svg.scene import Scene
from sketchknitter.formats._svg.splicing import Change, format_attributes, remove_attributes
from sketchknitter.formats._svg.xml import XmlFile
from sketchknitter.formats.document import Document, find_nearest_strokes
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch

_MAX_CELL_DISTANCE = 0.1  # from an added stroke to a grid's sketch, as a fraction of that sketch's side


def _group_by_cell(scene: Scene, strokes: list[Stroke]) -> dict[Element | None, list[Stroke]]:
    """Return {cell: strokes}. A stroke outside all cell groups joins the nearby cell, or else the key `None`."""
    cells: dict[Element | None, list[Stroke]] = defaultdict(list)
    for stroke in strokes:
        cells[stroke.mark.context.cell].append(stroke)
    added = cells.pop(None, [])
    if len(cells) == 1:
        next(iter(cells.values())).extend(added)
    elif added:
        keys = list(cells)
        boxes = [shapely.MultiPoint(np.concatenate([stroke.points for stroke in cells[key]])).envelope for key in keys]
        tree = shapely.STRtree(boxes)
        for stroke in added:
            centre = shapely.Point(stroke.points.mean(0))
            nearest = int(tree.nearest(centre)) if keys else -1
            is_near = nearest >= 0 and centre.distance(boxes[nearest]) < _MAX_CELL_DISTANCE * boxes[nearest].length / 2
            cells[keys[nearest] if is_near else None].append(stroke)
    return cells


class SvgDocument(Document):
    """An SVG file. Edits are spliced into its original bytes, so that all other content is unchanged."""

    suffix = ".svg"

    def __init__(self, data: bytes, category: str = "") -> None:
        self.file = XmlFile(data)
        try:
            with np.errstate(all="ignore"):  # `Scene` rejects non-finite coordinates itself
                self.scene = Scene(self.file.root, len(self.file.data))
                strokes = find_visible_strokes(self.scene)
        except (RecursionError, ArithmeticError, shapely.errors.GEOSException):
            raise ValueError("the SVG has an invalid style or shape") from None
        if not strokes:
            if next(self.file.root.iter("image"), None) is not None:
                raise EmbeddedBitmapError("the SVG holds only a bitmap: pass the image file itself to trace it")
            raise NoDrawingError("the SVG has no visible lines on its page")
        cells = _group_by_cell(self.scene, strokes)
        self.strokes = list(cells.values())
        self.sketches = [
            Sketch([stroke.points for stroke in cell_strokes], category if cell is None else cell.findtext("title"))
            for cell, cell_strokes in cells.items()
        ]
        restore_scene(self.file.root, self.sketches)

    def __reduce__(self) -> tuple[object, ...]:
        return SvgDocument, (self.file.apply_changes([]),)

    def get_content(self) -> object:
        return self.file.data

    def validate_data(self, data: bytes) -> None:
        SvgDocument(data)

    def encode_edits(self, sketches: Sequence[Sketch], style: Style) -> bytes:
        """Insert each new stroke in its neighbour's layer or, if it would be hidden there, on top."""
        changes, new_strokes = self._build_page_growth(sketches), []
        for sketch, original, strokes in zip(sketches, self.sketches, self.strokes, strict=True):
            moved, added = self.diff_strokes(original, sketch)
            size = original.compute_bounds()[1]
            changes += build_moves(self.file, self.scene, [(strokes[index], moved[index]) for index in moved], size)
            neighbours = find_nearest_strokes(original, added)
            new_strokes += [NewStroke(new, strokes[index], size) for new, index in zip(added, neighbours, strict=True)]

        def splice_changes(on_top: Iterable[bool]) -> bytes:
            pairs = zip(new_strokes, on_top, strict=False)
            return self.file.apply_changes(
                changes + [build_insertion(self.file, new, style, top) for new, top in pairs]
            )

        data = splice_changes(repeat(False))
        if new_strokes:
            with suppress(ValueError):  # `apply_edits` reports a document that does not read back
                return splice_changes(find_hidden_strokes(new_strokes, SvgDocument(data).sketches))
        return data

    def _build_page_growth(self, sketches: Sequence[Sketch]) -> list[Change]:
        """Return the change, if any, that extends the page around the edited ink at the same scale."""
        bounds, root = self.scene.visible_bounds, self.file.root
        points, original = (np.concatenate([sketch.points for sketch in group]) for group in (sketches, self.sketches))
        margin = max(stroke.mark.pen_width for strokes in self.strokes for stroke in strokes)
        low, high = np.minimum(bounds[0], original.min(0)), np.maximum(bounds[1], original.max(0))
        if ((points >= low) & (points <= high)).all():
            return []
        high = np.where(np.isfinite(high), high, points.max(0) + margin)
        new_low = np.where(points.min(0) < low, points.min(0) - margin, low)
        new_size = np.where(points.max(0) > high, points.max(0) + margin, high) - new_low
        values = {"viewBox": " ".join(f"{value:.10g}" for value in (*new_low, *new_size))}
        for name, factor in zip(("width", "height"), new_size / (high - low), strict=True):
            if match := re.fullmatch(rf"\s*({NUMBER})([a-zA-Z]*)\s*", root.get(name, "")):
                values[name] = f"{float(match[1]) * factor:.10g}{match[2]}"
        tag = self.file.get_span(root).tag
        return [(tag.start(2), tag.end(2), remove_attributes(tag[2], values) + format_attributes(values))]
