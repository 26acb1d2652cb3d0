"""Removal of marks that are not drawn lines: the sheet's edges, folds, margin lines, and objects in the image.

Lengths are in pixels of the decoded image.
"""

import cv2
import numpy as np
import scipy
import shapely

from sketchknitter.formats._photo.ink import Contrast, find_bounds, measure_background_steps

_MIN_LINE_LENGTH = 260
_MIN_EDGE_LENGTH = 380  # a shorter line with unequal sides may be ink along a shadow
_MAX_LINE_COUNT = 200
_MAX_EDGE_CONTRAST = 0.4
_MIN_ASYMMETRY = 0.2  # the difference between a line's two sides, over its depth
_PROFILE_RADIUS = 12
_MAX_LINE_RESIDUAL = 1.4
_SAMPLE_COUNT = 64
_MIN_OBJECT_FRACTION = 0.1  # of the image's longer side
_MIN_PEN_FRACTION = 0.2  # the same, for a pen that is wholly in view
_MIN_OBJECT_ELONGATION = 4
_MAX_OBJECT_INK = 0.9  # the fraction of all ink; a larger component is the drawing
_MAX_OUTLINE_CONTRAST = 0.25
_MIN_OUTLINE_FRACTION = 0.28
_MAX_OUTLINE_ERROR = 4
_MAX_DETAIL_DISTANCE = 2  # from a component's centre to the extent of the main one, over the former's length
_MAX_ARTIFACT_CONTRAST = 0.55  # over that of the main component, which has the most ink


def remove_straight_edges(marks: np.ndarray, contrast: Contrast, pixels: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """Return `marks` without the faint straight lines that divide two surfaces, or that span the whole sheet.

    A drawn line has the same paper on both sides, and ends inside the sheet.
    """
    is_faint = (marks & (contrast.values < _MAX_EDGE_CONTRAST))[::2, ::2].astype(np.uint8)
    min_length = _MIN_LINE_LENGTH / 2
    segments = cv2.HoughLinesP(is_faint, 1, np.pi / 720, int(min_length / 2), None, min_length, 20)
    if segments is None:
        return marks
    gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    thresholds = np.zeros(marks.shape, np.float32)
    for start, stop in 2.0 * segments.reshape(-1, 2, 2)[:_MAX_LINE_COUNT]:
        strengths = _sample_profiles(contrast.values, start, stop)
        peak = float(np.median(strengths.max(1)))
        if peak > _MAX_EDGE_CONTRAST or _measure_straightness(strengths) < 0.7:
            continue
        chord = _find_chord(sheet, start, stop)
        spans_sheet = _measure_straightness(_sample_profiles(contrast.values, *chord)) > 0.85
        is_long = np.hypot(*(stop - start)) > _MIN_EDGE_LENGTH
        is_edge = is_long and _measure_asymmetry(_sample_profiles(gray, start, stop), strengths) > _MIN_ASYMMETRY
        if spans_sheet or is_edge:
            cv2.line(thresholds, *chord.astype(int), 2 * peak, _PROFILE_RADIUS + 3)
    return marks & (contrast.values > thresholds)  # darker ink that crosses such a line stays


def remove_objects(ink: np.ndarray, contrast: Contrast, skeleton: np.ndarray) -> np.ndarray:
    """Return `ink` without objects such as a pen, the outline of a white sheet on a white table, and border specks."""
    labels, boxes = _label_components(ink)
    extents = boxes[:, 2:4].max(1) / max(ink.shape)
    is_at_border = ((boxes[:, :2] == 0) | (boxes[:, :2] + boxes[:, 2:4] == ink.shape[::-1])).any(1)
    is_object = is_at_border & (extents < _MIN_OBJECT_FRACTION)

    points, point_labels = np.argwhere(skeleton).astype(np.int32), labels[skeleton]
    is_shaded, strengths = contrast.is_shaded[skeleton], contrast.values[skeleton]
    for label in np.flatnonzero(extents[1:] >= _MIN_OBJECT_FRACTION) + 1:
        in_component = point_labels == label
        if in_component.mean() > _MAX_OBJECT_INK or not in_component.any():
            continue
        if is_shaded[in_component].mean() > 0.5 > is_shaded[~in_component].mean():
            width, length = sorted(cv2.minAreaRect(points[in_component])[1])
            is_long = is_at_border[label] or length > _MIN_PEN_FRACTION * max(ink.shape)
            is_object[label] = is_long and length > _MIN_OBJECT_ELONGATION * width
        elif extents[label] > _MIN_OUTLINE_FRACTION:
            max_contrast = min(_MAX_OUTLINE_CONTRAST, 0.8 * np.median(strengths[~in_component]))
            is_faint = np.median(strengths[in_component]) < max_contrast
            is_object[label] = is_faint and _is_quadrilateral(points[in_component])
    return ink & ~is_object[labels]


def remove_step_artifacts(ink: np.ndarray, contrast: Contrast, pixels: np.ndarray) -> np.ndarray:
    """Return `ink` without the faint or remote components that do not have the same paper on both sides.

    They lie on a step in brightness, such as the edge of a sheet that was not located, or the corner of a shadow.
    """
    if not ink.any():
        return ink
    cropped = ink[find_bounds(ink)]
    labels, boxes = _label_components(cropped)
    points, indices = ink.nonzero(), np.arange(len(boxes))
    labels, strengths = labels[cropped], contrast.values[points]
    median_strengths = scipy.ndimage.median(strengths, labels, indices)
    main_label = np.bincount(labels, strengths).argmax()
    relative_strengths = median_strengths / median_strengths[main_label]
    centres, lengths = boxes[:, :2] + boxes[:, 2:4] / 2, boxes[:, 2:4].max(1)
    distances = np.abs(centres - centres[main_label]).max(1) - lengths[main_label] / 2
    is_remote = distances > _MAX_DETAIL_DISTANCE * lengths
    is_candidate = is_remote | (relative_strengths < _MAX_ARTIFACT_CONTRAST)
    if not is_candidate[labels].any():
        return ink
    median_steps = scipy.ndimage.median(measure_background_steps(pixels, points), labels, indices)
    max_steps = median_strengths * np.minimum(relative_strengths / _MAX_ARTIFACT_CONTRAST, 1)  # less if fainter
    is_artifact = is_candidate & (median_steps > max_steps)
    kept = np.zeros_like(ink)
    kept[points] = ~is_artifact[labels]
    return kept


def _label_components(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels of the components of `ink`, joined across small gaps, and their OpenCV statistics."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(ink.astype(np.uint8), None, iterations=4))
    return labels, boxes


def _is_quadrilateral(points: np.ndarray) -> bool:
    """Return whether nearly all `points` lie on the sides of one convex polygon with at most four corners."""
    corners = cv2.approxPolyDP(cv2.convexHull(points), 3 * _MAX_OUTLINE_ERROR, True)[:, 0]
    outline = shapely.LineString([*corners, corners[0]])
    return len(corners) <= 4 and shapely.dwithin(shapely.points(points), outline, _MAX_OUTLINE_ERROR).mean() > 0.9


def _find_chord(sheet: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Return the (2, 2) points where the line through `start` and `stop` leaves the mask `sheet`."""
    diagonal = np.hypot(*sheet.shape)
    points = start + np.arange(-diagonal, diagonal, 4)[:, None] * (stop - start) / np.hypot(*(stop - start))
    is_inside = cv2.remap(sheet.view(np.uint8), points[None].astype(np.float32), None, cv2.INTER_NEAREST)[0] > 0
    return points[is_inside][[0, -1]] if is_inside.sum() > 1 else np.array([start, stop])


def _sample_profiles(image: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Return (samples, 2 * radius + 1) cross-sections of `image` along the segment from `start` to `stop`."""
    normal = (stop - start)[::-1] * (1, -1) / np.hypot(*(stop - start))
    offsets = np.arange(-_PROFILE_RADIUS, _PROFILE_RADIUS + 1)[:, None] * normal
    points = (np.linspace(start, stop, _SAMPLE_COUNT)[:, None] + offsets).astype(np.float32)
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _measure_straightness(strengths: np.ndarray) -> float:
    """Return the fraction of cross-sections whose peak lies on one line, more exactly than a hand draws it."""
    peaks = strengths.max(1, keepdims=True)
    weights = np.maximum(strengths - peaks / 2, 1e-9)
    centres = weights @ np.arange(strengths.shape[1]) / weights.sum(1)
    half = len(centres) // 2
    residuals = centres - np.arange(len(centres)) * np.median(centres[half:] - centres[:half]) / half
    return float(((np.abs(residuals - np.median(residuals)) < _MAX_LINE_RESIDUAL) & (peaks[:, 0] > 0.01)).mean())


def _measure_asymmetry(profiles: np.ndarray, strengths: np.ndarray) -> float:
    """Return the difference in brightness between the two sides of a line, over its depth below the darker one."""
    half = _PROFILE_RADIUS // 2
    centres = half + strengths[:, half:-half].argmax(1)
    aligned = np.take_along_axis(profiles, centres[:, None] + np.arange(-half, half + 1), 1).astype(float)
    left, right, centre = aligned[:, :2].mean(1), aligned[:, -2:].mean(1), aligned[:, half]
    depth = np.median(cv2.min(left, right).ravel() - centre)
    return float(abs(np.median(left - right)) / max(depth, 1))
