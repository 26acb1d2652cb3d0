"""The area that an SVG mask leaves visible."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
import shapely

from sketchknitter.formats._svg.gradients import Gradient
from sketchknitter.formats._svg.marks import MIN_OPAQUE_ALPHA, MIN_VISIBLE_ALPHA, Mark
from sketchknitter.formats._svg.transforms import parse_transform, transform_points

_LUMINANCE = np.array([0.2125, 0.7154, 0.0721])
_SAMPLED_OFFSETS = np.linspace(0, 1, 201)


class MaskArea(NamedTuple):
    """Where a mask is not zero, and whether it has values between zero and one."""

    area: shapely.Geometry
    is_translucent: bool


def compute_mask_area(marks: Iterable[Mark], region: shapely.Geometry, uses_alpha: bool) -> MaskArea:
    """Return the part of `region` where the content `marks` is not black or, with `uses_alpha`, not transparent."""
    is_translucent = False
    operations: list[tuple[bool, shapely.Geometry]] = []  # whether each area reveals or hides, in paint order
    for mark in marks:
        for name, paint in (("fill", mark.fill), ("stroke", mark.stroke)):
            if paint is None:
                continue
            colors, area = np.array(paint.colors), mark.compute_painted_area(name)
            is_pattern = mark.context.properties[name].startswith("url") and not paint.gradient
            values = colors[:, 3] * (1 if uses_alpha or is_pattern else colors[:, :3] @ _LUMINANCE)
            if paint.gradient:
                values = np.interp(_SAMPLED_OFFSETS, paint.gradient.offsets, values)
            is_visible = values > MIN_VISIBLE_ALPHA
            is_translucent |= is_pattern or bool(mark.context.layers) or any(values[is_visible] < MIN_OPAQUE_ALPHA)
            if paint.is_opaque and not mark.context.layers and not is_visible.all():
                operations.append((False, area))
            if is_visible.any():
                operations.append((True, _clip_to_gradient(area, mark, paint.gradient, is_visible)))

    visible_area = shapely.Polygon()
    for reveals, run in groupby(operations, key=lambda operation: operation[0]):
        area = shapely.union_all([area for _, area in run])
        visible_area = visible_area | area if reveals else visible_area - area
    return MaskArea(region & visible_area, is_translucent)


def _clip_to_gradient(
    area: shapely.Geometry, mark: Mark, gradient: Gradient | None, is_visible: np.ndarray
) -> shapely.Geometry:
    """Return the part of `area` where `gradient` paints the sampled offsets that are flagged `is_visible`."""
    if gradient is None or gradient.attributes.get("spreadMethod", "pad") != "pad":
        return area
    runs = np.flatnonzero(np.diff(is_visible, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
    viewport = mark.context.viewport
    bands = shapely.union_all([gradient.compute_band(start, stop, viewport) for start, stop in _SAMPLED_OFFSETS[runs]])
    matrix = mark.context.matrix
    if gradient.uses_bounding_box:
        origin, right, _, bottom = mark.compute_box_corners()
        matrix = np.vstack([np.column_stack([right - origin, bottom - origin, origin]), (0, 0, 1)])
    matrix = matrix @ parse_transform(gradient.attributes.get("gradientTransform", ""))
    return area & shapely.transform(bands, lambda points: transform_points(points, matrix)).buffer(0)
