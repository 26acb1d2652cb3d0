"""Decoding an image to an RGB array of the size that is traced."""

import warnings
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from sketchknitter.formats.photo import open_image

MAX_PIXELS = 120_000_000
_MAX_WORKING_SIDE = 1600
_MIN_WORKING_SIDE = 800


class DecodedImage(NamedTuple):
    """`pixels` is (height, width, 3) uint8, and `size` is the upright original's width and height."""

    pixels: np.ndarray
    size: np.ndarray


def decode_image(path: Path) -> DecodedImage:
    """Return the image at `path`, rotated as its EXIF says. Its content determines the format."""
    size_error = ValueError(f"the image exceeds the limit of {MAX_PIXELS // 10**6} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"), open_image(path) as file:
            size = np.array(file.size)
            if size.prod() > MAX_PIXELS:
                raise size_error
            scale = np.clip(size.max(), _MIN_WORKING_SIDE, _MAX_WORKING_SIDE) / size.max()
            file.draft("RGB", tuple(np.maximum(1, size * scale).astype(int).tolist()))  # a JPEG decodes faster
            image = ImageOps.exif_transpose(file)
            if image.size != file.size:
                size = size[::-1]
    except Image.DecompressionBombError:
        raise size_error from None
    except (OSError, SyntaxError, EOFError, RuntimeError):
        raise ValueError("the file is truncated, or is not a PNG, JPEG, WebP or HEIC image") from None

    working_size = np.maximum(1, size * scale).round().astype(int).tolist()
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return DecodedImage(cv2.resize(np.asarray(_convert_to_rgb(image)), working_size, interpolation=interpolation), size)


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    """Return `image` on a white background, or on a black one if it is mostly transparent and otherwise light."""
    if image.mode.startswith("I"):  # 16 bits
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    darkest_channel = Image.fromarray(np.asarray(image)[..., :3].min(2))
    is_light = not any(darkest_channel.histogram(alpha)[:128]) and np.median(np.asarray(alpha.reduce(4))) == 0
    return Image.composite(image.convert("RGB"), Image.new("RGB", image.size, "black" if is_light else "white"), alpha)
