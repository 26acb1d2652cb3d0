"""Traversal of an SVG document into marks: its shapes in paint order, with their geometry, paint and clipping."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from sketchknitter.formats._svg.css import INITIAL, Cascade, parse_length
from sketchknitter.formats._svg.gradients import GRADIENT_TAGS, Gradient, parse_gradient
from sketchknitter.formats._svg.marks import MIN_OPAQUE_ALPHA, Context, Mark, compute_enclosed_area, resolve_paint
from sketchknitter.formats._svg.masks import MaskArea, compute_mask_area
from sketchknitter.formats._svg.paths import SHAPES, parse_shape
from sketchknitter.formats._svg.transforms import (
    build_matrix,
    compute_scale,
    compute_visible_bounds,
    fit_view_box,
    parse_transform,
    parse_view_box,
    transform_points,
    transform_rectangle,
)
from sketchknitter.formats._svg.xml import MAX_DEPTH
from sketchknitter.geometry import to_pairs
from sketchknitter.utils.svg_markup import BACKDROP_CLASS, FILL_CLASS, LABEL_CLASS

MAX_REPEATED_ELEMENTS = 200_000
MAX_REPEATED_CHARACTERS = 4 * 2**20  # characters that `use` and clipping may add
MAX_POINTS, POINTS_PER_BYTE = 1_000_000, 2  # the point limit grows with the file's size
_TOLERANCE = 1.5e-4  # of a curve's points, as a fraction of the page
_MAX_PAGE_RATIO = 8  # a small shape is sampled as if the page were at most this multiple of its size
_GROUPS = {"svg", "g", "a", "switch"}
_LINK = re.compile(r"""url\(\s*["']?(#[^"')\s]+)""")
_MASK_REGION = {"x": "-10%", "y": "-10%", "width": "120%", "height": "120%"}
_ORIGINS = {"left": "0%", "top": "0%", "center": "50%", "right": "100%", "bottom": "100%"}


class Scene:
    """The `marks` of a document, in the units of its `viewBox`, which is `page`: left, top, width and height."""

    def __init__(self, root: Element, file_size: int) -> None:
        size = [parse_length(root.get(name), 0) or default for name, default in (("width", 300), ("height", 150))]
        self.page = parse_view_box(root) or [0, 0, *size]
        self.visible_bounds = compute_visible_bounds(root)
        self.cascade = Cascade(root, parse_length(root.get("width"), 0) or 1280)
        elements = reversed(list(root.iter()))  # the first element with an ID takes precedence
        self.elements_by_id = {f"#{name}": element for element in elements if (name := element.get("id"))}
        self.repeated: set[Element] = set()  # the shapes that `use` draws
        self._ancestors: set[Element] = set()  # of the element being visited; a reference to one is circular
        self._last_context: Context | None = None
        self._gradients: dict[Element, Gradient | None] = {}
        self._elements_left, self._characters_left = MAX_REPEATED_ELEMENTS, MAX_REPEATED_CHARACTERS
        self._points_left = MAX_POINTS + POINTS_PER_BYTE * file_size
        self.root_properties = self.cascade.compute_properties(root, INITIAL)
        self.marks = list(self._walk_element(root, Context(np.eye(3), (self.page[2], self.page[3]), INITIAL)))

    def _walk_element(self, element: Element, parent: Context, use: Element | None = None) -> Iterator[Mark]:
        """Yield the marks of `element`. `use` is the element that references it, if any."""
        tag = element.tag
        if not (tag in SHAPES or tag in _GROUPS or tag == "use" or (tag == "symbol" and use is not None)):
            return
        if use is not None and element in self._ancestors:
            return
        self._enforce_limits(element, parent)
        if not {BACKDROP_CLASS, FILL_CLASS, LABEL_CLASS}.isdisjoint(element.get("class", "").split()):
            return
        context = self._build_context(element, parent)
        if context is not None:
            yield from self._walk_content(element, context, parent, use)

    def _walk_content(self, element: Element, context: Context, parent: Context, use: Element | None) -> Iterator[Mark]:
        """Yield the marks of a shape or a group whose own `context` is already built."""
        if element.tag in SHAPES:
            yield from self._build_marks(element, context, parent)
        else:
            self._ancestors.add(element)
            yield from self._walk_group(element, context, parent, use)
            self._ancestors.discard(element)

    def _walk_group(self, element: Element, context: Context, parent: Context, use: Element | None) -> Iterator[Mark]:
        """Yield the marks inside a group, a `use`, a `switch` or a nested viewport."""
        tag = element.tag
        if tag in ("use", "switch") and context.copied_by is None:
            context = replace(context, copied_by=(element, parent.matrix))
        if tag in ("svg", "symbol") and parent.depth:
            context = self._enter_viewport(element, use, context)
        if context.cell is None and "sketch" in element.get("class", "").split():
            context = replace(context, cell=element)

        if tag == "use":
            x, y = (_parse_attribute(element, context, name, name, 0) for name in "xy")
            moved = replace(context, matrix=context.matrix @ build_matrix(x, y), is_repeated=True)
            target = self._find_href_target(element)
            for mark in () if target is None else self._walk_element(target, moved, element):
                self.repeated.add(mark.element)
                yield mark
        elif tag == "switch":
            drawable = SHAPES | _GROUPS | {"use", "text", "image", "foreignObject"}
            for child in [child for child in element if child.tag in drawable and _passes_conditions(child)][:1]:
                yield from self._walk_element(child, context)
        else:
            for child in element:
                yield from self._walk_element(child, context)

    def _find_href_target(self, element: Element) -> Element | None:
        return self.elements_by_id.get(element.get("href") or element.get("http://www.w3.org/1999/xlink}href", ""))

    def _find_url_target(self, value: str | None, tags: set[str]) -> Element | None:
        """Return the element that a CSS `url(#id)` names, if it has one of `tags` and the reference is not circular."""
        link = value and _LINK.match(value)
        target = self.elements_by_id.get(link[1]) if link else None
        return target if target is not None and target.tag in tags and target not in self._ancestors else None

    def _find_gradient(self, paint_value: str) -> Gradient | None:
        element = self._find_url_target(paint_value, GRADIENT_TAGS)
        if element is None:
            return None
        if element not in self._gradients:
            chain = [element]
            while len(chain) < MAX_DEPTH and (target := self._find_href_target(chain[-1])) is not None:
                chain.append(target)
            self._gradients[element] = parse_gradient(chain, self.cascade)
        return self._gradients[element]

    def _enforce_limits(self, element: Element, context: Context) -> None:
        if context.is_repeated:
            self._elements_left -= 1 + len(element)
            self._characters_left -= sum(map(len, element.attrib.values()))
        if context.depth > MAX_DEPTH or self._elements_left < 0:
            raise ValueError(f"the SVG may repeat {MAX_REPEATED_ELEMENTS:,} elements, nested at most {MAX_DEPTH} deep")
        if self._characters_left < 0:
            raise ValueError(f"repeated content exceeds the limit of {MAX_REPEATED_CHARACTERS // 2**20} MB")

    def _build_context(self, element: Element, parent: Context) -> Context | None:
        """Return the context of `element`, or `None` if it is not rendered."""
        properties = self.cascade.compute_properties(element, parent.properties)
        if properties is parent.properties and element.tag in SHAPES and len(element.attrib) == 1:
            return parent
        own_opacity = parse_length(properties.get("opacity"), 1, default=1)
        opacity = parent.opacity * own_opacity
        if properties.get("display") == "none" or opacity <= 0 or not _passes_conditions(element):
            return None
        context = replace(parent, properties=properties, opacity=opacity, depth=parent.depth + 1)
        if "transform" in properties and parent.depth:
            x, y = self._compute_origin(element, context)
            matrix = build_matrix(x, y) @ parse_transform(properties["transform"]) @ build_matrix(-x, -y)
            context = replace(context, matrix=parent.matrix @ matrix)
        if not compute_scale(context.matrix):
            return None
        clip_path = self._find_url_target(properties.get("clip-path"), {"clipPath"})
        if clip_path is not None:
            context = _add_clip(context, self._compute_clip_area(clip_path, element, context))
        mask = self._find_url_target(properties.get("mask") or properties.get("mask-image"), {"mask"})
        is_translucent = own_opacity <= MIN_OPAQUE_ALPHA
        if mask is not None:
            mask_area = self._compute_mask_area(mask, element, context)
            context, is_translucent = _add_clip(context, mask_area.area), is_translucent or mask_area.is_translucent
        is_blended = properties.get("mix-blend-mode", "normal") != "normal" or "url" in properties.get("filter", "")
        if is_translucent or is_blended:
            context = replace(context, layers=(*context.layers, object()))
        return context

    def _compute_bounding_box(self, element: Element, context: Context) -> np.ndarray:
        """Return (left, top, width, height) of `element` in its own units. A group's box encloses its shapes' boxes."""
        local = replace(context, matrix=np.eye(3), clip=None, cell=element, is_repeated=True)
        marks = list(self._walk_content(element, local, local, None))
        points = np.concatenate([mark.compute_box_corners() for mark in marks] or [np.zeros((1, 2))])
        return np.concatenate([points.min(0), np.ptp(points, axis=0)])

    def _compute_origin(self, element: Element, context: Context) -> tuple[float, float]:
        properties = context.properties
        uses_own_box = properties.get("transform-box", "view-box") != "view-box"
        box = self._compute_bounding_box(element, context) if uses_own_box else (0, 0, *context.viewport)
        left, top, width, height = box
        words = [*(properties.get("transform-origin") or "0 0").lower().split(), "center"][:2]
        if words[0] in ("top", "bottom") or words[1] in ("left", "right"):
            words.reverse()
        x, y = (_ORIGINS.get(word, word) for word in words)
        font_size = float(properties["font-size"])
        return left + parse_length(x, width, font_size), top + parse_length(y, height, font_size)

    def _compute_clip_area(self, clip_path: Element, element: Element, context: Context) -> shapely.Geometry:
        matrix = context.matrix @ parse_transform(clip_path.get("transform", ""))
        if clip_path.get("clipPathUnits") == "objectBoundingBox":
            matrix = matrix @ build_matrix(*self._compute_bounding_box(element, context))
        marks = self._list_referenced_marks(clip_path, matrix, context)
        areas = [compute_enclosed_area(mark.lines, mark.context.properties["clip-rule"]) for mark in marks]
        return shapely.union_all(areas)

    def _compute_mask_area(self, mask: Element, element: Element, context: Context) -> MaskArea:
        """Return the part of the page where `mask` leaves `element` visible."""
        box_matrix = context.matrix @ build_matrix(*self._compute_bounding_box(element, context))
        uses_box = mask.get("maskUnits") != "userSpaceOnUse"
        extents = (1, 1) * 2 if uses_box else context.viewport * 2
        x, y, width, height = (
            parse_length(mask.get(name, default), extent)
            for (name, default), extent in zip(_MASK_REGION.items(), extents, strict=True)
        )
        region = transform_rectangle(x, y, width, height, box_matrix if uses_box else context.matrix)
        if not region.area:
            return MaskArea(shapely.Polygon(), False)
        if any(child.tag in ("image", "text") for child in mask.iter()):  # their pixels are unknown, so they may reveal
            return MaskArea(region, True)
        matrix = box_matrix if mask.get("maskContentUnits") == "objectBoundingBox" else context.matrix
        uses_alpha = self.cascade.compute_properties(mask, INITIAL).get("mask-type") == "alpha"
        return compute_mask_area(self._list_referenced_marks(mask, matrix, context), region, uses_alpha)

    def _list_referenced_marks(self, container: Element, matrix: np.ndarray, context: Context) -> list[Mark]:
        """Return the marks inside a `clipPath` or `mask`, whose content `matrix` maps to the page."""
        properties = self.cascade.compute_tree_properties(container)
        depth = context.depth + 1
        inside = Context(matrix, context.viewport, properties, cell=container, is_repeated=True, depth=depth)
        self._ancestors.add(container)
        marks = [mark for child in container for mark in self._walk_element(child, inside)]
        self._ancestors.discard(container)
        return marks

    def _enter_viewport(self, element: Element, use: Element | None, context: Context) -> Context:
        """Return the context inside a nested `svg` or a `symbol`, whose size `use` may override."""
        x, y = (_parse_attribute(element, context, name, name, 0) for name in "xy")
        size = []
        for name, axis, extent in zip(("width", "height"), "xy", context.viewport, strict=True):
            own_size = _parse_attribute(element, context, name, axis, extent)
            size.append(own_size if use is None else _parse_attribute(use, context, name, axis, own_size))
        if context.properties.get("overflow", "hidden") not in ("visible", "auto"):
            context = _add_clip(context, transform_rectangle(x, y, size[0], size[1], context.matrix))

        box = np.array(parse_view_box(element) or [0, 0, *np.maximum(size, 1e-9)])
        offset, scales = fit_view_box(element, box, np.array(size))
        left, top = offset + np.array([x, y])
        return replace(context, matrix=context.matrix @ build_matrix(left, top, *scales), viewport=(box[2], box[3]))

    def _build_marks(self, element: Element, context: Context, parent: Context) -> Iterator[Mark]:
        subpaths = parse_shape(element, lambda name, axis: _parse_attribute(element, context, name, axis, math.nan))
        if not subpaths:
            return
        ends = (segment[-1] for path in subpaths for segment in path.segments or [(path.start,)])
        size = max(abs(end - subpaths[0].start) for end in ends)
        page = max(self.page[2:]) / (compute_scale(context.matrix) or 1)
        tolerance = _TOLERANCE * min(page, _MAX_PAGE_RATIO * size or page)
        lines = []
        for subpath in subpaths:
            points = subpath.to_polyline(tolerance, self._points_left)
            self._points_left -= len(points)
            lines.append(transform_points(to_pairs(np.array(points)), context.matrix))
        if not all(np.isfinite(line).all() for line in lines):
            raise ValueError("the SVG has coordinates that are not finite")
        if context is not self._last_context:  # which unstyled siblings share
            gradients = {paint: self._find_gradient(context.properties[paint]) for paint in ("fill", "stroke")}
            self._last_context, self._paints = context, [resolve_paint(context, *item) for item in gradients.items()]
        fill, stroke = self._paints
        yield Mark(element, subpaths, lines, context, parent.matrix, fill, stroke)


def _parse_attribute(element: Element, context: Context, name: str, axis: str, default: float) -> float:
    width, height = context.viewport
    extent = {"x": width, "y": height, "r": math.hypot(width, height) / math.sqrt(2)}[axis]
    return parse_length(element.get(name), extent, float(context.properties["font-size"]), default)


def _passes_conditions(element: Element) -> bool:
    """Return whether the conditional attributes of `element` are satisfied in an English-language browser."""
    languages = element.get("systemLanguage", "en").replace(" ", "").split(",")
    extension = element.get("requiredExtensions")
    return any(language.partition("-")[0] == "en" for language in languages) and extension is None


def _add_clip(context: Context, area: shapely.Geometry) -> Context:
    return replace(context, clip=area if context.clip is None else context.clip.intersection(area))
