"""GIF output: sketches or a scene being drawn, or the frames of a morph."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from PIL import Image

from sketchknitter.formats._picture.layout import Picture, build_picture
from sketchknitter.formats._picture.markup import format_picture
from sketchknitter.formats._picture.timing import compute_drawing_seconds, iter_stages
from sketchknitter.formats.base import Format
from sketchknitter.formats.png import svg_to_image
from sketchknitter.formats.style import PICTURE_OPTIONS, Style
from sketchknitter.sketch import Sketch, find_scene_size

MAX_FRAMES = 2000
MAX_PIXELS = 500_000_000
_SCENE_SIDE = 640  # pixels
_FRAME_SECONDS = 0.1
_REST_SECONDS = 0.9
_MIN_FRAME_TICKS = 2  # of 10 ms, a GIF's unit. Browsers slow a shorter frame down
_FRAMES_PER_SECOND = 12
_MAX_STAGES_PER_FIGURE = 60
_TRANSPARENT_INDEX = 255
_TRANSPARENT_RGB = b"\xfe\x01\xfd"  # Pillow crops frames by comparing colours, so no pen may have this one


def to_gif(sketches: Sequence[Sketch], style: Style) -> bytes:
    """Return a looping GIF. If any sketch `is_frame`, each is one frame, and otherwise they are drawn in turn."""
    if len(sketches) > MAX_FRAMES:
        raise ValueError(f"GIF frame count {len(sketches):,} exceeds the maximum of {MAX_FRAMES:,}")
    groups = [[sketch.extract_from_scene()] for sketch in sketches]
    if find_scene_size(sketches):
        groups, style = [list(sketches)], replace(style, size=style.size or _SCENE_SIDE)
    pictures = [build_picture(group, style) for group in groups]
    max_frame_count = min(MAX_FRAMES, int(MAX_PIXELS // pictures[0].compute_pixel_size().prod()))
    frames: Iterable[Picture]
    if len(pictures) > 1 and any(sketch.is_frame for sketch in sketches):
        frames, seconds = pictures, _compute_morph_seconds(sketches)
    else:
        seconds = _compute_stage_seconds(pictures, style.duration, max_frame_count)
        frames = chain.from_iterable(iter_stages(one, len(seconds) // len(pictures), style.smooth) for one in pictures)
        style = replace(style, smooth=False)  # the stages are already flattened
    if len(seconds) > max_frame_count:
        raise ValueError(f"size {style.size} exceeds the maximum of {MAX_PIXELS:,} pixels in all GIF frames")
    return _encode_frames(frames, _round_to_milliseconds(seconds, style.duration), replace(style, duration=None))


def _compute_morph_seconds(sketches: Sequence[Sketch]) -> np.ndarray:
    """Return each frame's time. A morph rests on both ends, of which one is in the middle if it also plays back."""
    count = len(sketches)
    plays_back = count > 2 and all(sketches[index] == sketches[-index] for index in range(1, count))
    seconds = np.full(count, _FRAME_SECONDS)
    seconds[[0, count // 2 if plays_back else -1]] = _REST_SECONDS
    return seconds


def _compute_stage_seconds(pictures: list[Picture], duration: float | None, max_frame_count: int) -> np.ndarray:
    """Return each frame's time, for equally many frames of each picture, which rests when it is complete."""
    drawing_seconds = compute_drawing_seconds(pictures[0])
    stretch = duration / len(pictures) / (drawing_seconds + _REST_SECONDS) if duration else 1
    limit = min(_MAX_STAGES_PER_FIGURE * len(pictures[0].figures), max_frame_count // len(pictures))
    min_count = 2 if len(pictures) == 1 else 1
    stage_count = max(min_count, min(limit, math.floor(drawing_seconds * stretch * _FRAMES_PER_SECOND)))
    seconds = np.full(stage_count, drawing_seconds / stage_count)
    seconds[-1] += _REST_SECONDS
    return np.tile(seconds, len(pictures))


def _round_to_milliseconds(seconds: np.ndarray, duration: float | None) -> list[int]:
    """Return whole ticks, in milliseconds, that are about proportional to `seconds` and sum to `duration`."""
    total_ticks = round(100 * (duration or seconds.sum()))
    min_ticks = _MIN_FRAME_TICKS * len(seconds)
    if total_ticks < min_ticks:
        raise ValueError(f"duration must be at least {min_ticks / 100:g} for {len(seconds)} frames, got {duration}")
    excess = np.maximum(seconds / seconds.sum() * total_ticks - _MIN_FRAME_TICKS, 1e-9)
    stops = (excess.cumsum() / excess.sum() * (total_ticks - min_ticks)).round()
    return [10 * (_MIN_FRAME_TICKS + int(ticks)) for ticks in np.diff(stops, prepend=0)]


def _encode_frames(frames: Iterable[Picture], milliseconds: list[int], style: Style) -> bytes:
    is_transparent = style.background == "transparent"
    images = (_quantize_image(svg_to_image(format_picture(frame, style), style), is_transparent) for frame in frames)
    options = {"transparency": _TRANSPARENT_INDEX, "disposal": 2, "optimize": False} if is_transparent else {}
    file = io.BytesIO()
    next(images).save(file, "GIF", save_all=True, append_images=images, duration=milliseconds, loop=0, **options)
    return file.getvalue()


def _quantize_image(image: Image.Image, is_transparent: bool) -> Image.Image:
    """Return `image` with a palette. A GIF's pixels are either opaque or fully transparent."""
    quantized = image.convert("RGB").quantize(_TRANSPARENT_INDEX, Image.Quantize.MAXCOVERAGE)
    if is_transparent:
        quantized.putpalette(bytes(quantized.getpalette() or ()).ljust(765, b"\0")[:765] + _TRANSPARENT_RGB)
        quantized.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(np.asarray(image.convert("RGBA"))[..., 3] < 128))
    return quantized


FORMATS = [Format(".gif", write=to_gif, options=(*PICTURE_OPTIONS, "duration"))]
