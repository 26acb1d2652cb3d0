"""The cascade: each element's properties, from its attributes, the style sheets and its parents."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2
from tinycss2.color4 import parse_color as parse_css_color

MAX_CHARACTERS = 8 * 2**20  # of all the style sheets, apart from the fonts and images in them
MAX_MATCHES = 20_000_000  # elements times the rules that have to be tried on every one
_MAX_NESTING = 20
_MAX_VALUE_LENGTH = 10_000  # characters, after variable substitution

type Properties = dict[str, str]
type Color = tuple[float, float, float, float]  # red, green, blue and alpha, from 0 to 1

INITIAL: Properties = {
    "fill": "black",
    "fill-opacity": "1",
    "fill-rule": "nonzero",
    "clip-rule": "nonzero",
    "stroke": "none",
    "stroke-width": "1",
    "stroke-opacity": "1",
    "stroke-linecap": "butt",
    "stroke-linejoin": "miter",
    "stroke-dasharray": "none",
    "color": "black",
    "visibility": "visible",
    "font-size": "16",
}
_NOT_INHERITED = {
    *("display", "opacity", "overflow", "clip-path", "vector-effect", "background", "background-color"),
    *("transform", "transform-origin", "transform-box"),
    *("mask", "mask-image", "mask-type", "mix-blend-mode", "filter", "stop-color", "stop-opacity"),
}
_SUPPORTED = INITIAL.keys() | _NOT_INHERITED
_PIXELS_PER_UNIT = {
    "": 1,
    "px": 1,
    "pt": 96 / 72,
    "pc": 16,
    "in": 96,
    "cm": 96 / 2.54,
    "mm": 96 / 25.4,
    "q": 96 / 101.6,
}
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LENGTH = re.compile(rf"\s*({NUMBER})([a-zA-Z%]*)\s*")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_EMBEDDED = re.compile(r"base64,[\w+/=]+")


def parse_length(text: str | None, reference_length: float, font_size: float = 16, default: float = 0) -> float:
    """Return the CSS length `text` in user units, or `default` if it is invalid. 100% equals `reference_length`."""
    match = _LENGTH.fullmatch(text or "")
    if not match:
        return default
    units = _PIXELS_PER_UNIT | {"%": reference_length / 100, "em": font_size, "ex": font_size / 2, "rem": 16}
    unit = units.get(match[2].lower())
    return default if unit is None else float(match[1]) * unit


@lru_cache(maxsize=1024)
def parse_color(paint: str) -> Color | None:
    """Return the RGBA of `paint`, or `None` for "none". A gradient, a pattern or an invalid colour is black."""
    if paint == "none":
        return None
    parsed = parse_css_color(paint)
    if parsed is None or isinstance(parsed, str) or parsed.space not in ("srgb", "hsl", "hwb"):
        return 0, 0, 0, getattr(parsed, "alpha", 1)
    red, green, blue = (value or 0 for value in parsed.to("srgb").coordinates)
    return red, green, blue, parsed.alpha


class Cascade:
    """The style sheets of the document `root`. `width` is the page width for media queries."""

    def __init__(self, root: Element, width: float) -> None:
        styles = [style for style in root.iter("style") if _matches_screen(style.get("media") or "all", width)]
        sheets = [_EMBEDDED.sub("", "".join(style.itertext())) for style in styles]
        if sum(map(len, sheets)) > MAX_CHARACTERS:
            raise ValueError(f"the style sheets exceed the limit of {MAX_CHARACTERS // 2**20} MB")
        matcher, has_rules = cssselect2.Matcher(), False
        for sheet in sheets:
            for selector, declarations in _iter_rules(tinycss2.parse_stylesheet(sheet, True, True), width, 0):
                matcher.add_selector(selector, declarations)
                has_rules = True
        self._root = root
        self.matched: dict[Element, list[_Declaration]] = {}
        if not has_rules:
            return
        selector_maps = matcher.id_selectors, matcher.class_selectors, matcher.lower_local_name_selectors
        max_bucket_size = max((len(bucket) for by_name in selector_maps for bucket in by_name.values()), default=0)
        if (len(matcher.other_selectors) + max_bucket_size) * sum(1 for _ in root.iter()) > MAX_MATCHES:
            raise ValueError(f"element count times style rule count exceeds the limit of {MAX_MATCHES:,}")
        for wrapper in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
            matches = [declarations for *_, pseudo, declarations in matcher.match(wrapper) if not pseudo]
            self.matched[wrapper.etree_element] = list(chain.from_iterable(matches))

    @cached_property
    def _parents(self) -> dict[Element, Element]:
        return {child: parent for parent in self._root.iter() for child in parent}

    def compute_tree_properties(self, element: Element) -> Properties:
        """Return the properties that `element` has at its own position in the document, as a referenced mask does."""
        parent = self._parents.get(element)
        return self.compute_properties(element, INITIAL if parent is None else self.compute_tree_properties(parent))

    def compute_properties(self, element: Element, parent: Properties) -> Properties:
        """Return the computed properties of `element`. If they equal `parent`, that same dictionary may be returned."""
        specified = {name: value.strip() for name, value in element.attrib.items() if name in _SUPPORTED}
        declarations = [*self.matched.get(element, ()), *_parse_inline_style(element.get("style", ""))]
        specified |= {name: value for name, value, _ in sorted(declarations, key=lambda declaration: declaration[2])}
        if not specified and parent.keys().isdisjoint(_NOT_INHERITED):
            return parent

        inherited = {name: value for name, value in parent.items() if name not in _NOT_INHERITED}
        result = dict(inherited)
        for name, value in sorted(specified.items(), key=lambda item: not item[0].startswith("--")):
            value = _VARIABLE.sub(lambda match: result.get(match[1], match[2] or ""), value[:_MAX_VALUE_LENGTH])
            value = value[:_MAX_VALUE_LENGTH].strip()
            if value.lower() in ("none", "hidden", "collapse", "visible", "currentcolor", "inherit", "unset"):
                value = value.lower()
            if value not in ("", "inherit", "unset"):
                result[name] = INITIAL.get(name, "") if value == "initial" else value
        parent_size = float(parent["font-size"])
        result["font-size"] = str(parse_length(result["font-size"], parent_size, parent_size, parent_size))
        return result


type _Declaration = tuple[str, str, bool]  # the name, the value and whether it is important


def _parse_declarations(content: Any) -> list[_Declaration]:
    return [
        (node.name if node.name.startswith("--") else node.lower_name, tinycss2.serialize(node.value), node.important)
        for node in tinycss2.parse_blocks_contents(content, True, True)
        if node.type == "declaration" and (node.lower_name in _SUPPORTED or node.name.startswith("--"))
    ]


@lru_cache(maxsize=1024)
def _parse_inline_style(style: str) -> list[_Declaration]:
    return _parse_declarations(style) if style else []


def _iter_rules(rules: Iterable[Any], width: float, depth: int) -> Iterator[tuple[Any, list[_Declaration]]]:
    """Yield (selector, declarations) for each valid rule. `@import` is not followed."""
    for rule in rules:
        if rule.type == "qualified-rule" and (declarations := _parse_declarations(rule.content)):
            try:
                selectors = cssselect2.compile_selector_list(rule.prelude)
            except cssselect2.SelectorError:
                continue
            yield from ((selector, declarations) for selector in selectors)
        elif rule.type == "at-rule" and rule.content and depth < _MAX_NESTING:
            keyword, condition = rule.lower_at_keyword, tinycss2.serialize(rule.prelude)
            if keyword in ("supports", "layer") or (keyword == "media" and _matches_screen(condition, width)):
                yield from _iter_rules(tinycss2.parse_rule_list(rule.content, True, True), width, depth + 1)


def _matches_screen(queries: str, width: float) -> bool:
    """Return whether any of the media `queries` matches a screen of `width` with a light colour scheme."""

    def is_satisfied(condition: str) -> bool:
        name, _, value = (part.strip() for part in condition.strip("() ").partition(":"))
        if name in ("min-width", "max-width"):
            return width >= parse_length(value, 0) if name == "min-width" else width <= parse_length(value, 0)
        return name in ("all", "screen", "color") or value in ("light", "no-preference")

    for query in queries.lower().split(","):
        query = query.strip().removeprefix("only ")
        if all(map(is_satisfied, query.removeprefix("not ").split(" and "))) != query.startswith("not "):
            return True
    return False
