"""`Format`, which a module of this package lists in `FORMATS` to register a file format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch


@dataclass(frozen=True)
class Format:
    """A file format and its capabilities.

    Attributes:
        suffix: in lower case, with its dot.
        read: yields the sketches of a path. Its second argument is the default category.
            It raises `ValueError` for an invalid file. The caller adds the path to the message.
        write: returns the bytes of a file.
        options: the fields of a `Style` that `write` supports. The others raise `ValueError`.
        streams: whether a file is the concatenation of single-sketch files, so that it can be written as a stream.
        has_splits: whether `read` takes a third argument, the name of a split.
        named_by_category: whether a file's name is its category, as in a data set, in any directory.
        is_bitmap: whether such a file is skipped as a preview when it is beside a vector file of the same name.
    """

    suffix: str
    read: Callable[..., Iterator[Sketch]] | None = None
    write: Callable[[Sequence[Sketch], Style], bytes] | None = None
    options: tuple[str, ...] = ()
    streams: bool = False
    has_splits: bool = False
    named_by_category: bool = False
    is_bitmap: bool = False

    def get_stem(self, path: Path) -> str:
        """Return the name of `path`, a file of this format, without the suffix and surrounding spaces."""
        return path.name[: len(path.name) - len(self.suffix)].strip()
