"""Reading back the page and ground lines of a scene that this package wrote, so that it stays one picture."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from sketchknitter.formats._svg.paths import parse_path
from sketchknitter.geometry import to_pairs
from sketchknitter.sketch import ScenePlacement, Sketch
from sketchknitter.utils.svg_markup import BACKDROP_CLASS, SCENE_ATTRIBUTE

_SIZE = re.compile(r"([1-9]\d{0,8}(?:\.\d+)?) ([1-9]\d{0,8}(?:\.\d+)?)")


def restore_scene(root: Element, sketches: Sequence[Sketch]) -> None:
    """Set `scene` on each of `sketches` if `root` is marked as a scene. Its hidden lines are not in the file."""
    groups = list(root.iter("g"))
    size = next(filter(None, (_SIZE.fullmatch(group.get(SCENE_ATTRIBUTE, "")) for group in groups)), None)
    if size is None:
        return
    backdrop = tuple(_read_lines(group) for group in groups if group.get("class") == BACKDROP_CLASS)
    for sketch in sketches:
        scene = ScenePlacement((float(size[1]), float(size[2])), sketch.with_points(sketch.points), backdrop)
        sketch.scene = scene if scene.is_on_page() else None


def _read_lines(group: Element) -> Sketch:
    """Return the polylines through the segment ends of the paths in `group`, other than its fill."""
    subpaths = [subpath for path in group if not path.get("class") for subpath in parse_path(path.get("d", ""))]
    return Sketch(to_pairs(np.array([one.start, *(segment[-1] for segment in one.segments)])) for one in subpaths)
