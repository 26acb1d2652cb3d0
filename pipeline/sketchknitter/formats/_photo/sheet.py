"""Finding the sheet of paper in a photo. Lengths are in pixels of a copy whose longer side is `_SIDE`."""

from typing import NamedTuple

import cv2
import numpy as np

_SIDE = 800
_MEDIAN_WINDOW = 31  # which removes any line from the background
_MIN_STEP = 0.025  # in log brightness, across a sharp edge
_MIN_SHARPNESS = 1.9  # the gradient at a fine scale over that at a coarse one. A shadow's penumbra gives less
_MIN_COLOR_STEP = 0.1  # in log chromaticity, across an edge of any sharpness
_MAX_TEXTURE = 0.035  # the local median deviation from the background, relative to its brightness
_MIN_PASSAGE = 15  # a narrower gap in an edge does not connect two regions
_EDGE_MARGIN = 3
_BORDER_WIDTH = 20
_MAX_PATCH = 61
_MIN_REGION_FRACTION = 0.01
_MAX_SHADOW_TINT = 0.22  # in log chromaticity
_MIN_SHADOW_BRIGHTNESS = 0.25  # relative to the lit paper


class Regions(NamedTuple):
    """The image's plain areas, numbered from 1 in `labels`, with the mean log RGB of each in `log_colors`."""

    labels: np.ndarray
    log_colors: np.ndarray
    paper_label: int
    has_light_ink: bool


class Sheet(NamedTuple):
    """Masks of the whole sheet, and of the sheet without the border in which the table may show."""

    area: np.ndarray
    interior: np.ndarray


def segment_regions(pixels: np.ndarray) -> Regions | None:
    """Return the plain regions of an RGB image and which one is the paper, or `None` if it has none."""
    scale = _SIDE / max(pixels.shape)
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    background = cv2.medianBlur(small, _MEDIAN_WINDOW)
    log_background = cv2.log(background.astype(np.float32) + 24)  # the offset limits the noise in dark areas
    gray, gray_background = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (small, background))
    deviation = cv2.GaussianBlur(gray.astype(np.float32) - gray_background, (0, 0), 1)
    deviation /= np.maximum(gray_background, 100)
    texture = cv2.medianBlur(cv2.convertScaleAbs(deviation, alpha=1000), _MEDIAN_WINDOW) / 1000

    is_plain = (~_find_edges(log_background) & (texture < _MAX_TEXTURE)).astype(np.uint8)
    is_plain = cv2.morphologyEx(is_plain, cv2.MORPH_OPEN, np.ones((_MIN_PASSAGE, _MIN_PASSAGE), np.uint8))
    count, labels = cv2.connectedComponents(is_plain, connectivity=4)

    def sum_by_label(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[::2, ::2].ravel(), values[::2, ::2].ravel(), count)

    areas = np.maximum(1, sum_by_label(np.ones_like(is_plain)))
    log_colors = np.column_stack([sum_by_label(log_background[..., channel]) for channel in range(3)]) / areas[:, None]
    rows, columns = (np.exp(-3 * np.linspace(-1, 1, side) ** 2) for side in labels.shape)
    centrality = sum_by_label(np.outer(rows, columns))
    scores = centrality * np.exp(3 * log_colors.min(1)) * (4 * areas > _MIN_REGION_FRACTION * labels.size)
    scores[0] = 0
    if not scores.any():
        return None
    paper_label = int(scores.argmax())
    is_paper = labels == paper_label
    inner_deviation = np.where(_fill_hull(is_paper), deviation, 0)[::2, ::2]
    # Gaps in dense dark ink deviate upwards too, but they are no brighter than the paper.
    weights = np.maximum(inner_deviation, 0) ** 3
    is_brighter = (weights * gray[::2, ::2]).sum() > weights.sum() * (np.quantile(gray_background[is_paper], 0.9) + 10)
    return Regions(labels, log_colors, paper_label, bool(is_brighter and (inner_deviation**3).sum() > 0))


def get_paper_mask(regions: Regions, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask, of `shape`, of the convex hull of the paper's region."""
    return _resize_mask(_fill_hull(regions.labels == regions.paper_label), shape)


def find_search_area(regions: Regions, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask, of `shape`, of all the regions that `find_sheet` may include."""
    return _resize_mask(_match_paper_color(regions)[regions.labels], shape)


def find_sheet(regions: Regions, ink: np.ndarray) -> Sheet:
    """Return the sheet, given the mask `ink` of all marks in the image.

    A hard shadow or a thick line can divide the sheet. A region is part of it if it could be the same paper, and the
    drawing extends into it.
    """
    labels, log_colors, paper_label, _ = regions
    small_ink = cv2.resize(ink.astype(np.float32), labels.shape[::-1], interpolation=cv2.INTER_AREA) > 0
    _, components = cv2.connectedComponents(small_ink.astype(np.uint8))
    is_inner = _fill_hull(_remove_patches(labels == paper_label), _MIN_PASSAGE)
    inner_counts = np.bincount(components[small_ink & is_inner], minlength=1)
    drawing = _fill_hull(np.isin(components, np.flatnonzero(inner_counts > 2 * _MIN_PASSAGE)))

    is_paper = _match_paper_color(regions) & (np.bincount(labels[drawing], minlength=len(log_colors)) > _MIN_PASSAGE)
    is_paper[paper_label] = True
    plain_paper = is_paper[labels]
    sheet = _remove_patches(plain_paper | (drawing & _fill_hull(plain_paper)))
    outline, interior = (_resize_mask(_fill_hull(sheet, margin), ink.shape) for margin in (_EDGE_MARGIN, _BORDER_WIDTH))
    return Sheet(outline, interior)


def _match_paper_color(regions: Regions) -> np.ndarray:
    """Return, for each label, whether its region has the colour of the paper, lit or in shadow."""
    differences = regions.log_colors - regions.log_colors[regions.paper_label]
    is_match = (np.ptp(differences, axis=1) < _MAX_SHADOW_TINT) & (differences[:, 1] > np.log(_MIN_SHADOW_BRIGHTNESS))
    is_match[0] = False
    return is_match


def _find_edges(log_background: np.ndarray) -> np.ndarray:
    """Return a mask of the sharp steps in brightness and of the steps in colour."""
    red, green, blue = cv2.split(log_background)
    fine, coarse = (_compute_gradient(green, sigma) for sigma in (0.8, 3))
    is_sharp = (fine > _MIN_SHARPNESS * coarse) & (coarse * 7.5 > _MIN_STEP)  # 7.5 is the blurred step's width
    color_gradient = np.maximum(_compute_gradient(red - blue, 2), 2 * _compute_gradient(green - (red + blue) / 2, 2))
    return is_sharp | (color_gradient * 5 > _MIN_COLOR_STEP)


def _compute_gradient(image: np.ndarray, sigma: float) -> np.ndarray:
    blurred = cv2.GaussianBlur(image, (0, 0), sigma)
    return cv2.magnitude(*(cv2.Sobel(blurred, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (0, 1)))


def _remove_patches(mask: np.ndarray) -> np.ndarray:
    """Return `mask` with its holes filled, and without the patches of table that have its colour and adjoin it."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, cv2.FILLED)
    return cv2.morphologyEx(filled, cv2.MORPH_OPEN, np.ones((_MAX_PATCH, _MAX_PATCH), np.uint8))


def _fill_hull(mask: np.ndarray, margin: int = 0) -> np.ndarray:
    """Return the convex hull of `mask`, eroded by `margin` pixels except at the image's border."""
    hull = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(contours)), 1)
    return cv2.erode(hull, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0


def _resize_mask(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.astype(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
