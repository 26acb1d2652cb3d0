"""sketch-rnn's `.npz` files. Their pickles are read without executing any code that they reference."""

import io
import pickle
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from sketchknitter.formats.base import Format
from sketchknitter.formats.style import Style
from sketchknitter.sketch import Sketch

MAX_BYTES = 2**30  # of one split, unpacked
_SPLITS = "train", "valid", "test"
_SKETCH_RNN_BATCH_SIZE = 100
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    pickle.UnpicklingError,
    EOFError,
    TypeError,
    AttributeError,
    LookupError,
    MemoryError,
    RuntimeError,
)


class _PickleStub:
    """A stub for NumPy's array and dtype that only records the pickled arguments and state."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype"):
            return _PickleStub
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return lambda text, _: text
        raise ValueError(f"the pickle references {module}.{name}, and only arrays are allowed")


def read_npz(path: Path, category: str, split: str = "train") -> Iterator[Sketch]:
    """Yield the sketches of `split`, stored as stroke-3 or stroke-5. Each first offset is from the origin."""
    try:
        drawings = _load_npy(io.BytesIO(_read_member(path, split)))
        names = _read_categories(path, split) or [category] * len(drawings)
    except _CORRUPTION_ERRORS:
        raise ValueError("the file is truncated or is not a sketch-rnn file") from None
    if len(names) != len(drawings):
        raise ValueError(f"the file has {len(names):,} categories for {len(drawings):,} drawings")
    for number, (rows, name) in enumerate(zip(drawings, names, strict=True), 1):
        is_table = isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] in (3, 5)
        if not is_table or not np.isfinite(rows).all():
            raise ValueError(f"record {number} is not rows of 3 or 5 finite numbers")
        yield _to_sketch(rows, name or None)


def _read_categories(path: Path, split: str) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        if f"{split}_categories.npy" not in archive.namelist():
            return []
    return list(map(str, np.load(io.BytesIO(_read_member(path, f"{split}_categories")), allow_pickle=False)))


def _to_sketch(rows: np.ndarray, category: str | None) -> Sketch:
    if rows.shape[1] == 5:  # (dx, dy, pen stays down, pen lifts, the drawing has ended)
        is_before_end = rows[:, 4].cumsum() == 0
        rows = rows[is_before_end][:, [0, 1, 3]]
    lifts = rows[:, 2] > 0
    lifts[-1:] = True
    return Sketch.from_points(rows[:, :2].cumsum(0, dtype=np.float64), lifts, category)


def _read_member(path: Path, split: str) -> bytes:
    member = f"{split}.npy"
    with zipfile.ZipFile(path) as archive:
        if member not in archive.namelist():
            splits = [name.removesuffix(".npy") for name in archive.namelist()[:9]]
            raise ValueError(f"the file has no split {split!r}, only {splits}")
        if archive.getinfo(member).file_size > MAX_BYTES:
            raise ValueError(f"unpacked, {member} is larger than the limit of {MAX_BYTES // 2**30} GB")
        return archive.read(member)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return shape, dtype


def _load_npy(file: IO[bytes]) -> list[Any]:
    _, dtype = _read_header(file)
    if not dtype.hasobject:
        file.seek(0)
        return list(np.load(file, allow_pickle=False))

    drawings = []
    value_count = 0
    for item in _rebuild_array(_Unpickler(file, encoding="latin1").load()):
        drawing = item if isinstance(item, np.ndarray) else _rebuild_array(item)
        drawings.append(drawing)
        value_count += getattr(drawing, "size", 0)
        if value_count > MAX_BYTES // 8:  # a pickle can repeat an array at no cost
            raise ValueError(f"the split holds more than the limit of {MAX_BYTES // 8:,} numbers")
    return drawings


def _rebuild_array(value: Any) -> Any:
    """Return a float array from a `_PickleStub` or nested lists, or the items of a 1-D object array."""
    if not isinstance(value, _PickleStub):
        return np.array([list(map(float, row[:6])) for row in value])  # six are enough to show that a row is too long
    _, shape, recorded_dtype, is_fortran, data = value.state
    if isinstance(data, list):
        return np.array(list(map(float, data))).reshape(shape) if len(shape) > 1 else data
    byte_order, type_code = recorded_dtype.state[1], recorded_dtype.arguments[0]
    buffer = data.encode("latin1") if isinstance(data, str) else data
    numbers = np.frombuffer(buffer, np.dtype(byte_order + type_code))  # raises for object dtypes
    return numbers.astype(np.float64).reshape(shape, order="F" if is_fortran else "C")


def to_npz(sketches: Sequence[Sketch], style: Style) -> bytes:
    splits = _split_indices(len(sketches), style.holdout)
    return encode_splits({split: [sketches[index] for index in indices] for split, indices in splits.items()})


def list_splits(path: Path) -> list[str]:
    """Return those of sketch-rnn's splits that hold any drawings, from the arrays' headers alone."""
    splits = []
    with suppress(*_CORRUPTION_ERRORS, ValueError), zipfile.ZipFile(path) as archive:  # `read_npz` reports errors
        for split in _SPLITS:
            if f"{split}.npy" in archive.namelist():
                with archive.open(f"{split}.npy") as file:
                    shape, _ = _read_header(file)
                splits += [split] * bool(shape[0])
    return splits


def encode_splits(splits: Mapping[str, Sequence[Sketch]]) -> bytes:
    """Return a stroke-3 file. Each split has an array of its categories beside it, which sketch-rnn ignores."""
    arrays: dict[str, Any] = {}
    for split, sketches in (dict.fromkeys(_SPLITS, ()) | dict(splits)).items():
        arrays[split] = np.fromiter(map(_to_rows, sketches), dtype=object, count=len(sketches))
        if any(sketch.category for sketch in sketches):
            arrays[f"{split}_categories"] = np.array([sketch.category or "" for sketch in sketches], dtype=str)
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=True, **arrays)
    return file.getvalue()


def _to_rows(sketch: Sketch) -> np.ndarray:
    """Return stroke-3 rows (n, 3), as int16 if they are integers in its range, as in sketch-rnn's own files."""
    rows = sketch.to_stroke3()
    fits_int16 = (rows % 1 == 0).all() and (np.abs(rows) < 2**15).all()
    return rows.astype(np.int16) if fits_int16 else rows


def _split_indices(sketch_count: int, holdout: float | None) -> dict[str, np.ndarray]:
    """Return {split: sorted indices}. The held-out indices are selected at random, with a fixed seed."""
    size = int(holdout if holdout >= 1 else max(1, holdout * sketch_count)) if holdout else 0
    if 2 * size >= sketch_count:
        raise ValueError(f"{sketch_count:,} sketches are too few to hold out {size:,} each for valid and test")
    if 0 < size < _SKETCH_RNN_BATCH_SIZE:
        warnings.warn(f"sketch-rnn's batch_size must not exceed {size}, the size of valid and test", stacklevel=1)
    valid, test, train = np.split(np.random.default_rng(0).permutation(sketch_count), [size, 2 * size])
    return {"train": np.sort(train), "valid": np.sort(valid), "test": np.sort(test)}


FORMATS = [Format(".npz", read_npz, to_npz, options=("holdout",), has_splits=True, named_by_category=True)]
