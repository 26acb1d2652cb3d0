"""Obsidian's `.excalidraw.md`: a Markdown note with an Excalidraw scene in a code block, plain or compressed."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sketchknitter.formats._lz_string import compress_text, decompress_text
from sketchknitter.formats.base import Format
from sketchknitter.formats.excalidraw import SceneDocument, to_excalidraw
from sketchknitter.formats.jsontext import parse_json, read_limited_bytes
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch

MAX_SCENE_LENGTH = 2**27  # characters, once decompressed
_COMPRESSED_LINE_LENGTH = 256
_BLOCK_START = re.compile(r"^##? Drawing[ \t]*(\r?\n)\s*```(compressed-)?json[ \t]*\r?\n", re.MULTILINE)
_BLOCK_END = re.compile(r"\r?\n```")
_NEW_NOTE = (
    "---\nexcalidraw-plugin: parsed\n---\n# Excalidraw Data\n\n## Text Elements\n%%\n## Drawing\n```json\n{}\n```\n%%"
)


class NoteDocument(SceneDocument):
    """An edit replaces the scene's code block, and keeps the rest of the note byte for byte."""

    suffix = ".excalidraw.md"

    def __init__(self, text: str, category: str) -> None:
        starts = list(_BLOCK_START.finditer(text))
        end = starts and _BLOCK_END.search(text, starts[-1].end())
        if not end:
            raise ValueError('the note is truncated, or has no "## Drawing" block with an Excalidraw scene')
        start = starts[-1]  # the note's own text comes first, and may quote such a block
        self.prefix, self.postfix = text[: start.end()], text[end.start() :]
        self.newline, self.is_compressed = start[1], bool(start[2])
        block = text[start.end() : end.start()]
        scene_text = decompress_text(block, MAX_SCENE_LENGTH) if self.is_compressed else block
        super().__init__(parse_json(scene_text, "the drawing block"), category)

    def get_content(self) -> object:
        return self.prefix, self.scene, self.postfix

    def validate_data(self, data: bytes) -> None:
        NoteDocument(data.decode(), "")

    def encode_edits(self, sketches: Sequence[Sketch], style: Style) -> bytes:
        block = json.dumps(self.build_edited_scene(sketches, style), indent="\t")
        if self.is_compressed:
            block = "\n\n".join(re.findall(f".{{1,{_COMPRESSED_LINE_LENGTH}}}", compress_text(block)))
        return (self.prefix + block.replace("\n", self.newline) + self.postfix).encode()


def read_note(path: Path, category: str) -> Iterator[Sketch]:
    return NoteDocument(read_limited_bytes(path).decode(), category).iter_sketches()


def encode_note(sketches: Sequence[Sketch], style: Style) -> bytes:
    return _NEW_NOTE.format(to_excalidraw(sketches, style).decode()).encode()


FORMATS = [Format(NoteDocument.suffix, read_note, encode_note, options=("columns", "color", "pen_width"))]
