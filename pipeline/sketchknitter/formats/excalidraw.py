"""Excalidraw's scenes and libraries. Lines, freehand strokes and outlines are ink; text, images and frames are not."""

import copy
import json
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchknitter.formats._excalidraw_shapes import CURVE_PIECES, LINE_TYPES, OUTLINES, is_curved, to_strokes
from sketchknitter.formats.base import Format
from sketchknitter.formats.document import Document, find_nearest_strokes
from sketchknitter.formats.jsontext import load_json
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch, find_scene_size

_DEFAULTS = {"angle": 0, "strokeColor": "#1e1e1e", "backgroundColor": "transparent", "strokeWidth": 2, "roughness": 0}
_PEN_KEYS = "strokeColor", "strokeWidth", "strokeStyle", "roughness", "opacity", "groupIds", "frameId", "strokeOptions"

type Element = dict[str, Any]


class _Stroke(NamedTuple):
    points: np.ndarray
    element: int  # its index in the scene
    is_arrowhead: bool


def read_excalidraw(path: Path, category: str) -> Iterator[Sketch]:
    return parse_scene(load_json(path), category)


def read_library(path: Path, category: str) -> Iterator[Sketch]:
    """Yield a sketch for each library item that has strokes, with the item's name as its category."""
    library = load_json(path)
    items = library.get("libraryItems", library.get("library")) if isinstance(library, dict) else None
    if not isinstance(items, list):
        raise ValueError('the file is not an Excalidraw library, which has a list of "libraryItems"')
    for item in items:
        item = item if isinstance(item, dict) else {"elements": item}  # as in the first version
        strokes = [stroke for sketch in parse_scene(item, category) for stroke in sketch.strokes]
        if strokes:
            yield Sketch(strokes, str(item["name"]) if item.get("name") else category)


def parse_scene(scene: Any, category: str) -> Iterator[Sketch]:
    """Yield the sketch in `scene`, or each sketch if `to_excalidraw` wrote several into it."""
    return SceneDocument(scene, category).iter_sketches()


def _is_ink(element: Element) -> bool:
    is_drawn = element["type"] in (*OUTLINES, *LINE_TYPES) and element.get("points") != []
    is_transparent = element.get("strokeColor") == element.get("backgroundColor", "transparent") == "transparent"
    return is_drawn and not is_transparent and not element.get("isDeleted") and element.get("opacity") != 0


def _get_sketch_tag(element: Element) -> Element:
    """Return the `customData` entries that `to_excalidraw` wrote, or none: other programs use that field too."""
    data = element.get("customData")
    if isinstance(data, dict) and type(data.get("sketch")) is int and isinstance(data.get("category", 0), str | None):
        return {name: data[name] for name in ("sketch", "category")}
    return {}


def _copy_pen(element: Element) -> Element:
    """Return the fields that give a new element the appearance, group and sketch of `element`."""
    pen = {name: element[name] for name in _PEN_KEYS if name in element}
    custom_data = _get_sketch_tag(element)
    if isinstance(data := element.get("customData"), dict) and "strokeOptions" in data:  # Obsidian's custom pens
        custom_data["strokeOptions"] = data["strokeOptions"]
    if custom_data:
        pen["customData"] = custom_data
    is_freehand = element["type"] == "freedraw"
    return pen | ({"type": "freedraw", "pressures": [], "simulatePressure": True} if is_freehand else {"type": "line"})


class SceneDocument(Document):
    """A parsed Excalidraw scene. Strokes with no category of their own get `category`."""

    suffix = ".excalidraw"

    def __init__(self, scene: Any, category: str) -> None:
        if not isinstance(scene, dict) or not isinstance(scene.get("elements"), list):
            raise ValueError('the file is not an Excalidraw scene, which has a list of "elements"')
        # The key is the sketch's index, which is `None` for user-drawn elements, and its category.
        groups: dict[tuple[Any, Any], list[_Stroke]] = defaultdict(list)
        for index, element in enumerate(scene["elements"]):
            try:
                if _is_ink(element):
                    tag = _get_sketch_tag(element)
                    strokes = [_Stroke(points, index, part > 0) for part, points in enumerate(to_strokes(element))]
                    groups[tag.get("sketch"), tag.get("category", category)] += strokes
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                raise ValueError(f"element {index + 1} has an invalid position, size or points") from None
        if len(groups) == 2 and (None, category) in groups:  # one tagged sketch, and the elements that a user added
            first_key, second_key = groups
            groups = {first_key: groups[first_key] + groups[second_key]}
        self.scene, self.strokes = scene, list(groups.values())
        self.sketches = [Sketch([stroke.points for stroke in strokes], name) for (_, name), strokes in groups.items()]

    def get_content(self) -> object:
        return self.scene

    def validate_data(self, data: bytes) -> None:
        SceneDocument(json.loads(data), "")

    def encode_edits(self, sketches: Sequence[Sketch], style: Style) -> bytes:
        return json.dumps(self.build_edited_scene(sketches, style), indent=2).encode()

    def build_edited_scene(self, sketches: Sequence[Sketch], style: Style) -> dict[str, Any]:
        """Return a copy of the scene with the moved and the new strokes of `sketches`."""
        elements = [[element] for element in copy.deepcopy(self.scene["elements"])]  # new ones follow their anchor
        for sketch, original, strokes in zip(sketches, self.sketches, self.strokes, strict=True):
            moved, added = self.diff_strokes(original, sketch)
            for index, points in moved.items():
                if not strokes[index].is_arrowhead:  # an arrowhead follows its shaft
                    _set_points(elements[strokes[index].element][0], points)
            for points, nearest in zip(added, find_nearest_strokes(original, added), strict=True):
                siblings = elements[strokes[nearest].element]
                pen = _copy_pen(siblings[0]) | _build_pen_fields(style)
                siblings.append({"id": secrets.token_urlsafe(15), **_DEFAULTS, **_build_geometry(points), **pen})
        return self.scene | {"elements": [element for group in elements for element in group]}


def _set_points(element: Element, points: np.ndarray) -> None:
    if element["type"] in OUTLINES:
        element |= {"type": "line", "roundness": None}
    elif is_curved(element):
        points = points[::CURVE_PIECES]
    element |= {"angle": 0, **_build_geometry(points)}


def _build_geometry(stroke: np.ndarray) -> Element:
    x, y = stroke[0].tolist()
    width, height = np.ptp(stroke, axis=0).tolist()
    points = (stroke - stroke[0]).tolist()
    points = points * 2 if len(points) == 1 else points  # Excalidraw drops a single point
    return {"x": x, "y": y, "width": width, "height": height, "points": points}


def _build_pen_fields(style: Style) -> Element:
    return {name: value for name, value in (("strokeColor", style.color), ("strokeWidth", style.pen_width)) if value}


def to_excalidraw(sketches: Sequence[Sketch], style: Style) -> bytes:
    """Return a scene with one group per sketch. Several are fitted to a grid, unless they are a scene's objects."""
    if len(sketches) > 1 and not find_scene_size(sketches):
        sketches = style.arrange_on_grid(sketches)
    elements = [
        {
            "id": f"sketch-{index}-{stroke_index}",
            "type": "line",
            **_build_geometry(stroke),
            "groupIds": [f"sketch-{index}"],
            "customData": {"sketch": index, "category": sketch.category},
            **_DEFAULTS,
            **_build_pen_fields(style),
        }
        for index, sketch in enumerate(sketches)
        for stroke_index, stroke in enumerate(sketch.strokes)
    ]
    return json.dumps({"type": "excalidraw", "version": 2, "source": "sketchknitter", "elements": elements}).encode()


FORMATS = [
    Format(".excalidraw", read_excalidraw, to_excalidraw, options=("columns", "color", "pen_width")),
    Format(".excalidrawlib", read_library),
]
