"""Selecting the candidate of an animal that has the best quality score and one connected body."""

from collections.abc import Sequence

import numpy as np
import shapely

from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.geometry import densify_sketch
from sketchknitter.models.classifier import SketchClassifier
from sketchknitter.models.quality import MAX_SCORE
from sketchknitter.sketch import Sketch

_INK_SPACING, _BODY_MARGIN = 0.02, 0.015  # as fractions of the longest side
_DETACHED_PENALTY = 2.0  # in quality points, if all the ink is detached


def select_animal(classifier: SketchClassifier, candidates: Sequence[Sketch]) -> int:
    """Return the index of the best of `candidates`. Any with a body beats a head, and detached ink lowers a score."""
    quality, body = classifier.predict_quality(candidates, [classifier.find_column(one.category) for one in candidates])
    scores: np.ndarray = (quality - MAX_SCORE * (body < 0.5)).numpy()
    penalized: dict[int, float] = {}
    for index in np.argsort(-scores).tolist():
        if scores[index] > max(penalized.values(), default=-np.inf):  # otherwise its silhouette is not needed
            penalized[index] = scores[index] - _DETACHED_PENALTY * compute_detached_fraction(candidates[index])
    return max(penalized, key=penalized.__getitem__, default=0)


def compute_detached_fraction(sketch: Sketch) -> float:
    """Return the fraction of the ink of `sketch` that is outside the largest connected part of its silhouette."""
    unit = sketch.fit_to_side(1)
    parts = shapely.get_parts(compute_silhouette(unit).buffer(_BODY_MARGIN, quad_segs=2))
    body = max(parts, key=shapely.area, default=shapely.Polygon())
    points = densify_sketch(unit, _INK_SPACING)[0].points
    return 1 - float(shapely.contains_xy(body, points[:, 0], points[:, 1]).mean())
