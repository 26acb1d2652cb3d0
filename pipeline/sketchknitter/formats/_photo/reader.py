"""Tracing of an image file to a sketch. An image that is not a line drawing raises `NoDrawingError`."""

from pathlib import Path

import cv2
import numpy as np
from skimage.morphology import skeletonize

from sketchknitter.errors import NoDrawingError
from sketchknitter.formats._photo.clutter import remove_objects, remove_step_artifacts, remove_straight_edges
from sketchknitter.formats._photo.decoding import decode_image
from sketchknitter.formats._photo.ink import (
    compute_contrast,
    find_bounds,
    find_marks,
    is_confounded_with_ruling,
    select_ink,
)
from sketchknitter.formats._photo.sheet import find_search_area, find_sheet, get_paper_mask, segment_regions
from sketchknitter.formats._photo.solids import outline_solid_areas, trace_residual_ink
from sketchknitter.formats._photo.tracing import estimate_pen_width, trace_centre_lines
from sketchknitter.geometry import compute_stroke_length, simplify_to_tolerance
from sketchknitter.sketch import Sketch

_NO_DRAWING = "no line drawing was found in the image"
_MIN_INK_LENGTH, _MAX_INK_LENGTH = 0.05, 80  # in lengths of the image's longer side
_MIN_CONTRAST = 0.07
_MAX_FRAGMENT_LENGTH = 6  # in pen widths
_MAX_CLUTTER = 0.45  # the fragments' fraction of the ink, plus the shaded fraction of the sheet
_MAX_RULING_COUNT = 4  # such as a margin; more mean that the ruling was traced
_RELIEF_SIDE = 160


def trace_image(path: Path, category: str) -> Sketch:
    """Return the drawing in the image at `path`, in the upright image's pixels."""
    pixels, size = decode_image(path)
    regions = segment_regions(pixels)
    if regions is None:
        raise NoDrawingError(f"{_NO_DRAWING}: it shows no plain paper")
    pixels = 255 - pixels if regions.has_light_ink else pixels
    contrast = compute_contrast(pixels, get_paper_mask(regions, pixels.shape), max(pixels.shape) / size.max())
    marks = find_marks(contrast, find_search_area(regions, pixels.shape))
    sheet = find_sheet(regions, marks)
    marks = remove_straight_edges(marks & sheet.area, contrast, pixels, sheet.area)
    ink = select_ink(marks, contrast, sheet.interior)
    skeleton = _compute_skeleton(ink)
    ink = remove_step_artifacts(remove_objects(ink, contrast, skeleton), contrast, pixels)
    skeleton &= ink

    ink_length = skeleton.sum() / max(ink.shape)
    if not _MIN_INK_LENGTH < ink_length < _MAX_INK_LENGTH or np.median(contrast.values[skeleton]) < _MIN_CONTRAST:
        raise NoDrawingError(f"{_NO_DRAWING}: it needs clear lines on plain paper")
    lines = trace_centre_lines(ink, skeleton)
    lengths = np.array([compute_stroke_length(line) for line in lines])
    line_length = lengths[lengths > _MAX_FRAGMENT_LENGTH * estimate_pen_width(ink, skeleton)].sum()
    if not line_length or 1 - line_length / lengths.sum() + _measure_relief(pixels, sheet.interior) > _MAX_CLUTTER:
        raise NoDrawingError(f"{_NO_DRAWING}, only fragments and shading: photograph the sheet close up, in even light")
    lines = _retrace_solid_areas(lines, ink, skeleton)  # after the check, since a cloth's outlines are long lines
    ink_contrast = np.quantile(contrast.values[skeleton], 0.9)
    drawn = [line for line in lines if not _is_ruling(line, contrast.values, sheet.interior, ink_contrast)]
    if not drawn or len(lines) - len(drawn) > _MAX_RULING_COUNT or is_confounded_with_ruling(contrast, skeleton):
        raise NoDrawingError(f"{_NO_DRAWING} that is darker than the paper's ruling: use a darker pen or plain paper")
    sketch = simplify_to_tolerance(Sketch(drawn, category), 0.35)
    return sketch.with_points(sketch.points * size / ink.shape[::-1])


def _compute_skeleton(ink: np.ndarray) -> np.ndarray:
    skeleton, bounds = np.zeros_like(ink), find_bounds(ink)
    skeleton[bounds] = skeletonize(ink[bounds])
    return skeleton


def _retrace_solid_areas(lines: list[np.ndarray], ink: np.ndarray, skeleton: np.ndarray) -> list[np.ndarray]:
    """Return the centre `lines` of the mask `ink`, with outlines instead of the medial axes of its solid areas."""
    outlined = outline_solid_areas(ink, skeleton)
    if not np.array_equal(outlined, ink):
        lines = trace_centre_lines(outlined, _compute_skeleton(outlined))
    return lines + trace_residual_ink(ink, skeleton, lines)


def _measure_relief(pixels: np.ndarray, sheet: np.ndarray) -> float:
    """Return the fraction of `sheet` that has edges once its lines are removed, as a photo of objects has."""
    size = [max(1, round(side * _RELIEF_SIDE / max(sheet.shape))) for side in sheet.shape[::-1]]
    gray = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    background, window = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)), np.ones((5, 5), np.uint8)
    is_edge = cv2.morphologyEx(background, cv2.MORPH_GRADIENT, window) > 0.08 * np.maximum(background, 25)
    is_inside = cv2.erode(cv2.resize(sheet.astype(np.uint8), size), window) > 0
    return float(is_edge[is_inside].mean()) if is_inside.any() else 1


def _is_ruling(line: np.ndarray, contrast: np.ndarray, interior: np.ndarray, ink_contrast: float) -> bool:
    """Return whether `line` is faint and straight, with both ends at an edge, or one if the ink is much darker."""
    span = np.hypot(*(line[-1] - line[0]))
    if span < max(contrast.shape) / 4 or compute_stroke_length(line) > 1.02 * span:
        return False
    size = np.array(contrast.shape[::-1])
    columns, rows = line.clip(0, size - 1).astype(int).T
    is_at_edge = ~interior[rows, columns] | ((line < 10) | (line > size - 10)).any(1)
    max_contrasts = 0, min(0.3, ink_contrast / 2), 0.3  # by the number of ends at an edge
    return bool(np.median(contrast[rows, columns]) < max_contrasts[is_at_edge[[0, -1]].sum()])
