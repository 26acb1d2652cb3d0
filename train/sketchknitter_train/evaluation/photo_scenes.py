"""Synthetic phone photos of a drawing on a sheet: tables, perspective, shadows, ruling, pencil and coloured pens."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from sketchknitter import Sketch
from sketchknitter.geometry import densify_sketch

TABLES = ("plain", "white", "wood", "cloth", "granite")
PENS = ("ballpoint", "felt", "pencil", "coloured")
_COLORS = ((30, 30, 35), (40, 60, 170), (210, 50, 50), (40, 170, 110), (245, 150, 40), (150, 70, 180), (90, 170, 230))
_SHEET_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (0.5, 0.5 / np.sqrt(2))  # in sheet widths
_SUPERSAMPLING = 2

type Size = tuple[int, int]


class Photo(NamedTuple):
    """An RGB image, the drawing's true centre lines in its pixels, and the names of its conditions."""

    image: Image.Image
    sketch: Sketch
    conditions: tuple[str, ...]


def render_photo(sketch: Sketch, rng: np.random.Generator, size: Size = (1600, 1200)) -> Photo:
    """Return a photo of `sketch` under random conditions. `size` is landscape, and all of the drawing is in view."""
    table, pen = str(rng.choice(TABLES)), str(rng.choice(PENS))
    is_close_up, has_shadow, is_ruled = (rng.random(3) < (0.35, 0.5, 0.15)).tolist()
    zoom = rng.uniform(1.0, 1.4) if is_close_up else rng.uniform(0.6, 0.8)
    homography = _sample_homography(rng, size, zoom)
    drawing = sketch.fit_to_side(rng.uniform(0.25, 0.5) / max(zoom, 1))
    drawing = drawing.with_points(_project_points(drawing.points, homography))

    paper = np.array([245, 243, rng.uniform(215, 245)], np.float32) * (1 + 0.01 * _make_noise(rng, size, 3))
    if is_ruled:
        paper *= _draw_ruling(rng, size, homography)
    paper *= _draw_ink(drawing, rng, size, pen)
    corners = _project_points(_SHEET_CORNERS, homography)
    contact_shadow = 1 - rng.uniform(0, 0.35) * _fill_polygon(corners + rng.normal(0, size[0] / 500, 2), size, 0.002)
    coverage = _fill_polygon(corners, size, 0.0004)
    scene = coverage * paper + (1 - coverage) * contact_shadow * _make_table(rng, size, table)
    scene *= _make_lighting(rng, size, has_shadow)

    image = Image.fromarray(scene.clip(0, 255).astype(np.uint8))
    blurred = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.0003, 0.0008) * size[0])))
    noisy = blurred + rng.uniform(1.5, 4.5) * rng.standard_normal(blurred.shape, dtype=np.float32)
    flags = {"close-up": is_close_up, "shadow": has_shadow, "ruled": is_ruled}
    conditions = (f"{table} table", pen, *(name for name, is_set in flags.items() if is_set))
    return Photo(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), drawing, conditions)


def _sample_homography(rng: np.random.Generator, size: Size, zoom: float) -> np.ndarray:
    """Return the (3, 3) map from the sheet's units to pixels. `zoom` is the sheet's width over the image's."""
    angle, (tilt_x, tilt_y) = rng.uniform(-0.25, 0.25), rng.uniform(-0.25, 0.25, 2)
    view = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [tilt_x, tilt_y, 1]])
    x, y = np.multiply(size, rng.uniform(0.46, 0.54, 2))
    return np.array([[zoom * size[0], 0, x], [0, zoom * size[0], y], [0, 0, 1]]) @ view


def _project_points(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def _make_noise(rng: np.random.Generator, size: Size, width: float, height: float | None = None) -> np.ndarray:
    """Return (height, width, 1) smooth noise of about unit variance, with features of `width` by `height` pixels."""
    shape = int(size[1] / (height or width)) + 2, int(size[0] / width) + 2
    coarse = Image.fromarray(rng.standard_normal(shape, dtype=np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))[..., None]


def _fill_polygon(corners: np.ndarray, size: Size, blur: float) -> np.ndarray:
    """Return the polygon's (height, width, 1) coverage, blurred by the fraction `blur` of the image's width."""
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), 255)
    return np.asarray(mask.filter(ImageFilter.GaussianBlur(blur * size[0])), np.float32)[..., None] / 255


def _make_table(rng: np.random.Generator, size: Size, table: str) -> np.ndarray:
    unit = size[0] / 1600
    if table == "wood":
        fine_grain = _make_noise(rng, size, 400 * unit, 5 * unit)
        grain = 0.13 * fine_grain + 0.1 * _make_noise(rng, size, 900 * unit, 40 * unit)
        return np.array([170, 120, 75], np.float32) * rng.uniform(0.5, 1.25) * (1 + grain)
    if table == "cloth":
        period = rng.uniform(20, 140) * unit
        rows, columns = (np.arange(side) / period % 1 < 0.4 for side in size[::-1])
        stripes = (rows[:, None, None] * 0.5 + columns[None, :, None] * 0.5).astype(np.float32)
        return (225 - stripes * rng.uniform(30, 190, 3).astype(np.float32)) * (1 + 0.04 * _make_noise(rng, size, 3))
    if table == "granite":
        return rng.uniform(70, 180) * (1 + 0.3 * _make_noise(rng, size, rng.uniform(4, 14) * unit)).clip(0.1)
    color = np.full(3, rng.uniform(195, 230)) if table == "white" else rng.uniform(25, 170, 3)
    return color.astype(np.float32) * (1 + 0.015 * _make_noise(rng, size, 200 * unit))


def _make_lighting(rng: np.random.Generator, size: Size, has_shadow: bool) -> np.ndarray:
    tint = np.float32(rng.uniform(-0.07, 0.07)) * np.array([1, 0, -1], np.float32)
    light = rng.uniform(0.6, 0.9) * (1 + tint) * (1 + 0.06 * _make_noise(rng, size, size[0]))
    if not has_shadow:
        return light
    # A phone's shadow enters from outside the image, and has a corner near the drawing.
    direction = np.exp(1j * rng.uniform(0, 2 * np.pi))
    origin = complex(*np.multiply(size, rng.uniform(0.35, 0.65, 2)))
    corners = origin + direction * size[0] * np.array([0, 2, 2 + 1j, 1j * rng.uniform(0.15, 0.6)])
    shadow = _fill_polygon(np.column_stack([corners.real, corners.imag]), size, 0.002 * 10 ** rng.random())
    return light * (1 - shadow * rng.uniform(0.25, 0.55) * np.array([1.04, 1, 0.94], np.float32))


def _create_canvas(size: Size) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    canvas = Image.new("RGB", (size[0] * _SUPERSAMPLING, size[1] * _SUPERSAMPLING), "white")
    return canvas, ImageDraw.Draw(canvas)


def _draw_ruling(rng: np.random.Generator, size: Size, homography: np.ndarray) -> np.ndarray:
    """Return the (height, width, 3) transmittance of light blue lines or squares."""
    canvas, draw = _create_canvas(size)
    lines = [np.array([(-0.5, offset), (0.5, offset)]) for offset in np.arange(-0.5, 0.5, rng.uniform(0.018, 0.03))]
    color = tuple(round(255 - rng.uniform(0.6, 1) * depth) for depth in (70, 45, 15))
    for line in lines + [line[:, ::-1] for line in lines] * int(rng.integers(2)):
        draw.line((_project_points(line, homography) * _SUPERSAMPLING).ravel().tolist(), color, round(size[0] / 500))
    return np.asarray(canvas.reduce(_SUPERSAMPLING), np.float32) / 255


def _draw_ink(sketch: Sketch, rng: np.random.Generator, size: Size, pen: str) -> np.ndarray:
    """Return the (height, width, 3) transmittance of the strokes. A pencil's pressure varies along each."""
    canvas, draw = _create_canvas(size)
    width = size[0] * {"ballpoint": 0.0016, "felt": 0.005, "pencil": 0.002, "coloured": 0.003}[pen]
    width *= rng.uniform(0.8, 1.4) * _SUPERSAMPLING
    color = _COLORS[rng.integers(2) if pen != "pencil" else 0]
    for stroke in densify_sketch(sketch, size[0] / 100)[0].strokes:
        color = _COLORS[rng.integers(len(_COLORS))] if pen == "coloured" else color
        points = (stroke * _SUPERSAMPLING - 0.5).tolist()
        for start, stop in zip(points, points[1:] or points, strict=False):
            draw.line([*start, *stop], color, round(width))
            for point in (start, stop):
                draw.circle(point, width / 2 - 0.5, color)
    absorption = 1 - np.asarray(canvas.reduce(_SUPERSAMPLING), np.float32) / 255
    if pen == "pencil":
        pressure = (0.42 + 0.14 * _make_noise(rng, size, size[0] / 12)).clip(0.17, 0.7)
        absorption *= (pressure * (1 + 0.25 * _make_noise(rng, size, 2))).clip(0, 1)
    return 1 - absorption
