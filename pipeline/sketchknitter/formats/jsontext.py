"""Size-limited file reading, and JSON parsing with descriptive errors."""

import json
from pathlib import Path
from typing import Any

MAX_BYTES = 2**29


def parse_json(text: str, location: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"{location} is truncated or is not JSON ({error.msg}, character {error.pos + 1})") from None
    except RecursionError:
        raise ValueError(f"{location} is nested too deeply") from None


def read_limited_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    if (size := path.stat().st_size) > max_bytes:
        raise ValueError(f"file size {size:,} bytes exceeds the limit of {max_bytes // 2**20} MB")
    return path.read_bytes()


def load_json(path: Path) -> Any:
    return parse_json(read_limited_bytes(path).decode("utf-8-sig"), "the file")
