"""An XML parser that records the byte offsets of each element, for in-place edits."""

import codecs
import re
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_BYTES = 2**28
MAX_ELEMENTS = 4_000_000
MAX_DEPTH = 100

_START_TAG = re.compile(rb"""<([^\s/>]+)((?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>""")
_WIDE_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SVG_NAMESPACE = "http://www.w3.org/2000/svg"


class Span(NamedTuple):
    """An element's start tag, and the offset just past its end."""

    tag: re.Match[bytes]
    stop: int


class XmlFile:
    """A parsed SVG file. `data` is in an ASCII-compatible encoding. Tags in the SVG namespace have no prefix."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.wide_encoding = _WIDE_ENCODINGS.get(self.data[:2])
        if self.wide_encoding:
            self.data = self.data.decode(self.wide_encoding).encode()
        self._starts: dict[Element, int] = {}
        self._ends: dict[Element, int] = {}
        self.root = self._parse_tree()
        if self.root.tag != "svg":
            raise ValueError(f"the file is not SVG: its root element is {self.root.tag!r}")

    def _parse_tree(self) -> Element:
        parser, builder = expat.ParserCreate("utf-8" if self.wide_encoding else None, "}"), TreeBuilder()

        def start_element(name: str, attributes: dict[str, str]) -> None:
            if len(self._starts) - len(self._ends) > MAX_DEPTH or len(self._starts) >= MAX_ELEMENTS:
                raise ValueError(f"the SVG may have {MAX_ELEMENTS:,} elements, nested at most {MAX_DEPTH} deep")
            self._starts[builder.start(name.removeprefix(f"{_SVG_NAMESPACE}}}"), attributes)] = parser.CurrentByteIndex

        def end_element(name: str) -> None:
            self._ends[builder.end(name.removeprefix(f"{_SVG_NAMESPACE}}}"))] = parser.CurrentByteIndex

        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
        parser.CharacterDataHandler = builder.data
        parser.ExternalEntityRefHandler = lambda *_: 0  # an external entity is a parse error
        try:
            parser.Parse(self.data, True)
        except (expat.ExpatError, LookupError) as error:
            raise ValueError(f"the file is truncated or is not SVG ({error})") from None
        return builder.close()

    def get_span(self, element: Element) -> Span:
        tag = _START_TAG.match(self.data, self._starts[element])
        if tag is None:
            raise ValueError("an XML entity holds part of the drawing: save it as plain SVG first")
        return Span(tag, tag.end() if tag[3] else self.data.index(b">", self._ends[element]) + 1)

    def apply_changes(self, changes: list[tuple[int, int, bytes]]) -> bytes:
        """Return the file's bytes with each (start, stop, replacement) in `changes` applied."""
        parts, offset = [], 0
        for start, stop, text in sorted(changes, key=lambda change: change[:2]):
            parts += [self.data[offset:start], text]
            offset = stop
        data = b"".join([*parts, self.data[offset:]])
        return data.decode().encode(self.wide_encoding) if self.wide_encoding else data
