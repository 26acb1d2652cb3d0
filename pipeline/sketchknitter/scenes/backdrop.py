"""The lines across a page at which the ground, a floor or the water begins."""

import numpy as np

from sketchknitter.scenes.catalog import Feature
from sketchknitter.sketch import Sketch

# Fractions of the page's longer side.
_HILL_HEIGHT = 0.022
_WAVE_HEIGHT, _WAVE_LENGTH = 0.011, 0.075
_POINTS_PER_WAVE = 8

_GROUND_COLORS = {Feature.SNOW: "#edf4fa", Feature.SAND: "#fbf1d3"}
_GRASS_COLOR, _FLOOR_COLOR, _WATER_COLOR = "#e4f3d3", "#f8efe0", "#ddf0fb"


def build_ground(y: float, page_size: tuple[float, float], features: set[Feature], rng: np.random.Generator) -> Sketch:
    """Return low hills that are nowhere below `y`, in the color that the `features` of the scene's things imply."""
    color = next((color for feature, color in _GROUND_COLORS.items() if feature in features), _GRASS_COLOR)
    fractions = np.linspace(0, 1, 41)
    heights = 0.5 + 0.5 * np.sin(2 * np.pi * (rng.uniform(0.7, 1.3) * fractions + rng.random()))
    return _build_line(fractions * page_size[0], y - _HILL_HEIGHT * max(page_size) * heights, "ground", color)


def build_floor(y: float, page_size: tuple[float, float]) -> Sketch:
    return _build_line(np.array([0, page_size[0]]), np.full(2, y), "floor", _FLOOR_COLOR)


def build_water(y: float, page_size: tuple[float, float]) -> Sketch:
    """Return waves whose troughs are at `y`."""
    wave_count = max(1, round(page_size[0] / (_WAVE_LENGTH * max(page_size))))
    fractions = np.linspace(0, 1, wave_count * _POINTS_PER_WAVE + 1)
    heights = 1 - np.abs(np.sin(np.pi * wave_count * fractions))
    return _build_line(fractions * page_size[0], y - _WAVE_HEIGHT * max(page_size) * heights, "water", _WATER_COLOR)


def _build_line(xs: np.ndarray, ys: np.ndarray, category: str, color: str) -> Sketch:
    line = Sketch([np.column_stack([xs, ys.clip(0)])], category)
    line.color = color
    return line
