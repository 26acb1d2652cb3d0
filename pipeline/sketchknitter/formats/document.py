"""Source documents, into which edits are written back with all other content unchanged."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from sketchknitter.formats.style import Style
from sketchknitter.geometry import to_linestrings
from sketchknitter.ruling import find_ruling
from sketchknitter.sketch import Sketch, Source

_MOVE_TOLERANCE = 1e-5  # a fraction of the longest side; a smaller displacement is ignored


class Document(ABC):
    """An immutable parsed file, compared by content. `sketches` holds its unedited sketches."""

    suffix: str
    sketches: list[Sketch]

    def iter_sketches(self) -> Iterator[Sketch]:
        """Yield a copy of each sketch, with this document as its source."""
        for index, original in enumerate(self.sketches):
            sketch = original.with_points(original.points)
            sketch.source, sketch.scene = Source(self, index), original.scene
            yield sketch

    @abstractmethod
    def get_content(self) -> object:
        """Return what was read from the file."""

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Document) and self.get_content() == other.get_content())

    def __deepcopy__(self, memo: dict[int, object]) -> "Document":
        return self

    @abstractmethod
    def validate_data(self, data: bytes) -> None:
        """Parse `data` in this document's format, and raise `ValueError` if that fails."""

    def apply_edits(self, sketches: Sequence[Sketch], style: Style) -> bytes:
        """Return the file's bytes with the edited `sketches`, after validating that they can be read back."""
        data = self.encode_edits(sketches, style)
        try:
            self.validate_data(data)
        except ValueError as error:
            raise ValueError(f"nothing was written, because the edited document does not read back: {error}") from None
        return data

    @abstractmethod
    def encode_edits(self, sketches: Sequence[Sketch], style: Style) -> bytes:
        """Return the file's bytes with `sketches` in place of its own. `style` may set the pen of new strokes."""

    @staticmethod
    def diff_strokes(before: Sketch, after: Sketch) -> tuple[dict[int, np.ndarray], list[np.ndarray]]:
        """Return ({stroke index: points} for the moved strokes, the list of added strokes)."""
        tolerance = _MOVE_TOLERANCE * before.compute_bounds()[1]
        pairs = enumerate(zip(before.strokes, after.strokes, strict=False))
        moved = {i: new for i, (old, new) in pairs if new.shape != old.shape or np.abs(new - old).max() > tolerance}
        return moved, after.strokes[len(before.strokes) :]


def find_nearest_strokes(sketch: Sketch, new_strokes: Sequence[np.ndarray]) -> list[int]:
    """Return, for each of `new_strokes`, the index of the stroke nearest to its first point, other than ruling."""
    if not new_strokes:
        return []
    is_ruling = find_ruling(sketch)
    indices = np.flatnonzero(~is_ruling | is_ruling.all())
    starts = shapely.points([stroke[0] for stroke in new_strokes])
    return indices[shapely.STRtree(to_linestrings(sketch)[indices]).nearest(starts)].tolist()


def find_edited_document(sketches: Sequence[Sketch], path: Path, style: Style) -> Document | None:
    """Return the source document if `sketches` are one edit of each of its sketches and `path` has its format."""
    document = sketches[0].source.document if sketches[0].source else None
    if not isinstance(document, Document) or not path.name.lower().endswith(document.suffix):
        return None
    expected = [Source(document, index, edited=True) for index in range(len(document.sketches))]
    has_layout_options = replace(style, color=None, pen_width=None, smooth=False) != Style()
    return document if [sketch.source for sketch in sketches] == expected and not has_layout_options else None
