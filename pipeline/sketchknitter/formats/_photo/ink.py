"""Segmenting ink by its contrast with the paper around it. Lengths are in pixels of the decoded image."""

from typing import NamedTuple

import cv2
import numpy as np

_BLUR_SIGMA = 1.1
_THIN_WINDOW = 17  # wider than a pen's line, and narrower than a finger's shadow
_THICK_WINDOW_FRACTION = 0.06  # of the longer side; wider than a marker's line
_MIN_THICK_CONTRAST = 0.3
_MAX_THICK_EDGE = 7  # a wide dark mark with a softer edge is a shadow
_MIN_EDGE_DROP = 0.6
_TILE_COUNT = 14  # along the longer side. A tile is larger than the pitch of any ruling
_RULING_MARGIN = 1.4
_MIN_RULING, _MAX_RULING = 0.04, 0.45  # its contrast
_MAX_RULING_UNEVENNESS = 2.3  # the ratio of a dense tile's coverage to a sparse one's
_MAX_FAINT_FRACTION = 0.05  # of the lines on ruled paper
_MIN_CONTRAST = 0.025
_LOW_SNR, _HIGH_SNR = 3.5, 8  # the hysteresis thresholds, in standard deviations of the noise
_MIN_RELATIVE_PEAK = 0.22  # of a mark, to the drawing's contrast
_MIN_SHORT_PEAK = 0.5  # the same for a mark shorter than `_MAX_SHORT_LENGTH`
_MAX_SHORT_LENGTH = 24
_MAX_GAP = 7


class Contrast(NamedTuple):
    """Maps of shape (height, width).

    Attributes:
        values: how much darker each pixel is than its paper, from 0 to 1.
        noise: the standard deviation of `values` on blank paper.
        is_thick: near a sharp mark that is wider than a pen's line.
        is_shaded: near any dark area of that width, such as an object or its shadow.
        is_ruled: a scalar; whether a ruling was removed, in which case its contrast determines `noise`.
    """

    values: np.ndarray
    noise: np.ndarray
    is_thick: np.ndarray
    is_shaded: np.ndarray
    is_ruled: bool


class _Ruling(NamedTuple):
    """The contrast of the paper's printed lines in each channel, and the combined contrast of its crossings or dots."""

    line_levels: np.ndarray
    crossing_level: float


def compute_contrast(pixels: np.ndarray, paper: np.ndarray, enlargement: float) -> Contrast:
    """Return the contrast of RGB `pixels`, without the paper's ruling. The mask `paper` gives the noise statistics."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), _BLUR_SIGMA)
    background = _apply_closing(smooth, _THIN_WINDOW)
    wide_background = _apply_closing(smooth, _compute_thick_window(paper.shape))
    is_wide = (_compute_depth(background, wide_background) > 255 * _MIN_THICK_CONTRAST).astype(np.uint8)
    is_thick = _find_thick_marks(is_wide, _compute_depth(smooth, wide_background), enlargement)
    is_shaded = _dilate_image(is_wide, 2 * _THIN_WINDOW) > 0
    background = cv2.copyTo(wide_background, is_thick.astype(np.uint8), background)

    brightness = np.maximum(background, 32).astype(np.float32)
    channels = list(cv2.split(cv2.subtract(background, smooth).astype(np.float32) / brightness))
    values = _combine_channels(channels)
    if ruling := _measure_ruling(values, channels, paper):
        is_ink = [channel > _RULING_MARGIN * level for channel, level in zip(channels, ruling.line_levels, strict=True)]
        noise = np.full_like(values, _RULING_MARGIN * ruling.crossing_level / _HIGH_SNR)
        return Contrast(values * np.logical_or.reduce(is_ink), noise, is_thick, is_shaded, is_ruled=True)

    # Closing follows the noise's peaks, so that blank paper has a contrast in proportion to its noise.
    coarse = cv2.convertScaleAbs(values[::6, ::6], alpha=2000)
    offset = cv2.medianBlur(coarse, 21).astype(np.float32) / 2000
    offset = np.minimum(offset, 2.5 * np.median(offset[paper[::6, ::6]]))
    offset = cv2.resize(offset, paper.shape[::-1])
    return Contrast(values - offset, 0.42 * offset, is_thick, is_shaded, is_ruled=False)


def measure_background_steps(pixels: np.ndarray, points: tuple[np.ndarray, ...]) -> np.ndarray:
    """Return the relative range of the background's brightness around `points`, which are rows and columns.

    A step must be both adjacent and extensive, so that an area that is coloured in has none.
    """
    gray = cv2.GaussianBlur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (0, 0), _BLUR_SIGMA)
    steps = []
    for window in (_THIN_WINDOW, _compute_thick_window(gray.shape)):
        background = _apply_closing(gray, window)
        darkest = cv2.erode(background, np.ones((window, window), np.uint8))
        steps.append(1 - darkest[points] / np.maximum(_dilate_image(background, window)[points], 1))
    return np.minimum(*steps)


def _compute_thick_window(shape: tuple[int, ...]) -> int:
    return round(_THICK_WINDOW_FRACTION * max(shape)) | 1


def _apply_closing(image: np.ndarray, window: int) -> np.ndarray:
    """Return `image` without the dark marks that are narrower than `window`. Steps in brightness stay."""
    return cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((window, window), np.uint8))


def _dilate_image(image: np.ndarray, window: int) -> np.ndarray:
    return cv2.dilate(image, np.ones((window, window), np.uint8))


def _combine_channels(channels: list[np.ndarray]) -> np.ndarray:
    """Return the luma contrast, or part of one channel's if that is more, as it is for a yellow pen."""
    red, green, blue = channels
    return cv2.max(0.3 * red + 0.55 * green + 0.15 * blue, 0.6 * cv2.max(cv2.max(red, green), blue))


def _find_thick_marks(is_wide: np.ndarray, depth: np.ndarray, enlargement: float) -> np.ndarray:
    """Return a mask around the components of `is_wide` at whose rim `depth` drops sharply."""
    count, labels = cv2.connectedComponents(is_wide)
    if count == 1:
        return is_wide > 0
    # The rim is where a mark borders on paper, and not on thinner ink.
    rim = (is_wide > cv2.erode((depth > 255 * _MIN_THICK_CONTRAST).astype(np.uint8), None)).nonzero()
    window = round(_MAX_THICK_EDGE * max(1, enlargement)) | 1
    drop = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))[rim]
    is_sharp = drop > _MIN_EDGE_DROP * _dilate_image(depth, 3 * window)[rim]
    is_mark = np.bincount(labels[rim], is_sharp, count) > 0.75 * np.bincount(labels[rim], minlength=count)
    return _dilate_image(is_mark.astype(np.uint8)[labels], _THIN_WINDOW) > 0


def _compute_depth(image: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Return how much darker `image` is than `background` in any channel, from 0 to 255."""
    red, green, blue = cv2.split(cv2.divide(cv2.subtract(background, image), np.maximum(background, 32), scale=255))
    return cv2.max(cv2.max(red, green), blue)


def _split_tiles(image: np.ndarray) -> np.ndarray:
    """Return a (rows, columns, side, side) view of `image`."""
    side = max(image.shape) // _TILE_COUNT
    rows, columns = (length // side for length in image.shape)
    return image[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)


def _measure_ruling(values: np.ndarray, channels: list[np.ndarray], paper: np.ndarray) -> _Ruling | None:
    """Return the ruling in the contrast `values` and its `channels`, or `None` if the mask `paper` is not ruled."""
    is_paper = _split_tiles(paper).all((2, 3))
    tiles = _split_tiles(values)[is_paper]
    if len(tiles) < _TILE_COUNT:
        return None
    levels = _compute_line_levels(tiles)
    is_lined = np.ones(len(tiles), bool)
    if not _is_ruled(tiles, levels):
        # Where the paper could not be told from the table, only the middle of the image may be evenly ruled.
        middle = np.zeros_like(paper)
        middle[tuple(slice(side // 4, side - side // 4) for side in paper.shape)] = True
        is_middle = _split_tiles(middle).all((2, 3))[is_paper]
        if is_middle.sum() < _TILE_COUNT or not _is_ruled(tiles[is_middle], levels[is_middle]):
            return None
        is_lined = levels > 0.6 * np.quantile(levels[is_middle], 0.15)
        if is_lined.sum() < 2 * is_middle.sum():  # lines that do not extend far past the middle are the drawing's
            return None
    channel_levels = [_compute_line_levels(_split_tiles(channel)[is_paper][is_lined]) for channel in channels]
    return _Ruling(np.quantile(channel_levels, 0.3, axis=1), float(np.quantile(tiles[is_lined].max((1, 2)), 0.1)))


def _is_ruled(tiles: np.ndarray, levels: np.ndarray) -> bool:
    """Return whether nearly all `tiles` have about as many lines, whose contrast `levels` is less than the ink's."""
    lowest = np.quantile(levels, 0.15)
    if not max(_MIN_RULING, 3 * np.median(tiles[:, ::4, ::4])) < lowest < _MAX_RULING * min(1, 1.4 * tiles.max()):
        return False
    sparse, dense = np.quantile((tiles > 0.6 * lowest).mean((1, 2)), (0.15, 0.7))
    is_very_faint = lowest < 0.25 * tiles.max()  # which is evidence enough for a ruling of few lines to a tile
    return bool(dense < _MAX_RULING_UNEVENNESS * (1.5 if is_very_faint else 1) * sparse)


def _compute_line_levels(tiles: np.ndarray) -> np.ndarray:
    """Return, for each tile, the contrast that most of its rows or most of its columns reach."""
    return np.maximum(*(np.quantile(tiles.max(axis), 0.6, axis=1) for axis in (1, 2)))


def is_confounded_with_ruling(contrast: Contrast, skeleton: np.ndarray) -> bool:
    """Return whether so much of `skeleton` is as faint as the paper's ruling that fainter parts must be missing."""
    is_faint = contrast.values[skeleton] < _HIGH_SNR * contrast.noise[skeleton]
    return contrast.is_ruled and bool(is_faint.mean() > _MAX_FAINT_FRACTION)


def find_bounds(mask: np.ndarray, margin: int = _THIN_WINDOW) -> tuple[slice, slice]:
    """Return the row and column slices of the bounding box of `mask`, extended by `margin` pixels."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(max(0, y - margin), y + height + margin), slice(max(0, x - margin), x + width + margin)


def find_marks(contrast: Contrast, area: np.ndarray) -> np.ndarray:
    """Return a mask of the pixels above the noise that have over half the contrast of their line's centre.

    Only the bounding box of the mask `area` is searched.
    """
    bounds = find_bounds(area)
    values, noise, is_thick = contrast.values[bounds], contrast.noise[bounds], contrast.is_thick[bounds]
    nearby_peak = _dilate_image(values, 7)
    wide_peak = _dilate_image(values, _THIN_WINDOW)
    min_fractions: np.ndarray = np.where(is_thick, np.float32(0.45), np.float32(0.15))
    threshold = cv2.max(_LOW_SNR * noise, wide_peak * min_fractions)
    marks = np.zeros_like(area)
    marks[bounds] = (values > 0.5 * nearby_peak) & (values > threshold) & (nearby_peak > _MIN_CONTRAST)
    return marks


def select_ink(marks: np.ndarray, contrast: Contrast, interior: np.ndarray) -> np.ndarray:
    """Return the marks that are dark somewhere, with all their faint parts. The rest is dirt or the paper's grain."""
    ink, bounds = np.zeros(marks.shape, np.uint8), find_bounds(marks)
    marks, values, noise, interior = (array[bounds] for array in (marks, contrast.values, contrast.noise, interior))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(marks.astype(np.uint8))
    is_significant = np.bincount(labels[values > _HIGH_SNR * noise], minlength=count) > 0
    marks = marks & (is_significant | (boxes[:, 2:4].max(1) > _MAX_SHORT_LENGTH / 2))[labels]

    count, labels, boxes, _ = cv2.connectedComponentsWithStats(_dilate_image(marks.astype(np.uint8), _MAX_GAP))
    indices = marks.nonzero()
    pixel_labels, values = labels[indices], values[indices]
    is_inner = interior[indices]
    if not is_inner.any():
        return ink > 0
    drawing_contrast = np.sort(values[is_inner])[-max(ink.shape) // 2 :].mean()  # even one line has so many pixels
    is_short = boxes[:, 2:4].max(1) < _MAX_SHORT_LENGTH + _MAX_GAP
    min_peaks = drawing_contrast * np.where(is_short, _MIN_SHORT_PEAK, _MIN_RELATIVE_PEAK)
    min_values = np.maximum(min_peaks[pixel_labels], 2 * _MIN_CONTRAST)
    is_seed = values > np.maximum(min_values, _HIGH_SNR * noise[indices])
    is_kept = np.bincount(pixel_labels, is_seed & is_inner, count) > 0.03 * np.bincount(pixel_labels, minlength=count)
    ink[bounds][indices] = is_kept[pixel_labels]
    ink[bounds] = cv2.medianBlur(_apply_closing(ink[bounds], 3), 3)
    return ink > 0
