"""Downloading and caching Quick, Draw! categories."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import httpx
from tqdm import tqdm

from sketchknitter.categories import find_category_indices
from sketchknitter.utils.atomic import stage_file
from sketchknitter.utils.cache import get_cache_directory
from sketchknitter_train.data.categories import CATEGORIES

OFFICIAL_URL = "https://storage.googleapis.com/quickdraw_dataset/full/binary"


def download_categories(categories: Sequence[str]) -> Path:
    """Download the `.bin` file of each of `categories` unless it is cached, and return the cache directory."""
    directory = get_cache_directory("quickdraw")
    base_url = os.environ.get("SKETCHKNITTER_DATA_URL", OFFICIAL_URL).rstrip("/")
    for index in find_category_indices(categories, CATEGORIES):
        target = directory / f"{CATEGORIES[index]}.bin"
        if not target.exists():
            _download_file(f"{base_url}/{quote(target.name)}", target)
    return directory


def _download_file(url: str, target: Path) -> None:
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=30) as response, stage_file(target) as temp_path:
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0)) or None
            with temp_path.open("wb") as file, tqdm(desc=target.stem, total=size, unit="B", unit_scale=True) as bar:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    bar.update(len(chunk))
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise OSError(f"could not download {url} ({cause}); pass --data to train on local files") from None
