"""Tracing photos, scans and screenshots."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps
from scipy.spatial import KDTree

from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.geometry import densify_sketch
from sketchknitter_train.evaluation.editing import compute_ink_distance
from sketchknitter_train.evaluation.own_drawings import ICONS, parse_svg_path
from sketchknitter_train.evaluation.photo_scenes import render_photo
from sketchknitter_train.evaluation.photos import trace_photo

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("skimage"), reason="scikit-image has no build for this Python"),
]

SIZE = 1200, 900


def fit_to_page(sketch):
    fitted = sketch.fit_to_side(0.75 * min(SIZE))
    return fitted.with_points(fitted.points + np.divide(SIZE, 2))


def make_photo(sketch, rng, ruling=0):
    """Return a dim, unevenly lit and noisy close-up. `ruling` is the contrast of the paper's squares."""
    page = Image.new("L", (2 * SIZE[0], 2 * SIZE[1]), 255)
    draw = ImageDraw.Draw(page)
    for offset in range(36, page.width, 72) if ruling else ():
        for line in ((0, offset, page.width, offset + 9), (offset, 0, offset - 7, page.height)):
            draw.line(line, round(255 * (1 - ruling)), 5)
    for stroke in sketch.strokes:
        draw.line((2 * stroke - 0.5).ravel().tolist(), 50, 10, joint="curve")
        draw.circle((2 * stroke[0] - 0.5).tolist(), 5, 50)
    gray = np.asarray(page.reduce(2).filter(ImageFilter.GaussianBlur(1.2))) * np.linspace(0.45, 0.7, SIZE[0])
    return Image.fromarray(rng.normal(gray, 6).clip(0, 255).astype(np.uint8)).convert("RGB")


HOUSE = fit_to_page(parse_svg_path(ICONS["house"]))


def save_and_trace(image, name="photo.png", **options):
    image.save(name, **options)
    return read_sketches(name)[0]


@pytest.mark.parametrize(("name", "ruling"), [("a.jpg", 0), ("a.JPEG", 0.25), ("a.webp", 0.4), ("a.png", 0.1)])
def test_dim_photo_on_ruled_paper_is_traced_in_pixel_coordinates(rng, name, ruling):
    assert compute_ink_distance(save_and_trace(make_photo(HOUSE, rng, ruling=ruling), name), HOUSE) < 0.004


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_tracing_continues_through_crossings_keeps_dots_and_removes_speckles(seed):
    rng = np.random.default_rng(seed)
    turns = np.exp(1j * (rng.uniform(0, 3) + np.array([0, rng.uniform(0.9, 2.2)])))
    lines = [[(-angles.real, -angles.imag), (angles.real, angles.imag)] for angles in turns]
    sketch = fit_to_page(Sketch([*lines, [(1.3, 0)]]))
    image = make_photo(sketch, rng)
    ImageDraw.Draw(image).point([(40, 40), (41, 40), (1100, 70)], 0)
    actual = save_and_trace(image)
    assert sorted(len(stroke) == 1 for stroke in actual.strokes) == [False, False, True]
    assert compute_ink_distance(actual, sketch) < 0.003


@pytest.mark.slow
def test_tracing_is_invariant_to_inversion_alpha_bit_depth_and_exif_rotation(rng):
    gray = make_photo(HOUSE, rng).convert("L")
    alpha = Image.new("L", gray.size)
    for stroke in HOUSE.strokes:
        ImageDraw.Draw(alpha).line(stroke.ravel().tolist(), 255, 5)
    exif = Image.Exif()
    exif[0x0112] = 6
    actual = [
        save_and_trace(ImageOps.invert(gray.point(lambda value: value + 70))),
        *(save_and_trace(Image.merge("LA", (Image.new("L", gray.size, gray_level), alpha))) for gray_level in (0, 255)),
        save_and_trace(Image.fromarray(np.asarray(gray, dtype=np.uint16) * 257)),
        save_and_trace(gray.transpose(Image.Transpose.ROTATE_90), "turned.jpg", exif=exif),
    ]
    assert max(compute_ink_distance(sketch, HOUSE) for sketch in actual) < 0.004


def test_background_outside_the_paper_is_ignored(rng):
    table = Image.new("RGB", (1500, 1100), (50, 35, 25))
    table.paste(make_photo(HOUSE, rng), (150, 100))
    assert compute_ink_distance(save_and_trace(table), HOUSE.with_points(HOUSE.points + np.array([150, 100]))) < 0.004


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_photo_with_a_table_tilt_shadows_and_any_pen_is_traced(seed):
    trace = trace_photo(render_photo(parse_svg_path(list(ICONS.values())[seed]), np.random.default_rng(seed)))
    assert trace.is_correct, trace


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_blank_sheet_on_a_table_is_rejected(seed):
    with pytest.raises(ValueError, match="no line drawing was found"):
        save_and_trace(render_photo(Sketch([]), np.random.default_rng(seed)).image, "blank.jpg")


@pytest.mark.slow
def test_heic_is_detected_by_content(rng):
    pytest.importorskip("pillow_heif").from_pillow(make_photo(HOUSE, rng)).save("phone.heic", quality=40)
    Path("phone.jpg").write_bytes(Path("phone.heic").read_bytes())
    for name in ("phone.heic", "phone.jpg"):
        assert compute_ink_distance(read_sketches(name)[0], HOUSE) < 0.004


@pytest.mark.slow
@pytest.mark.parametrize(("color", "pen_width"), [("gold", 3), ("silver", 2), ("navy", 30), ("black", 1)])
def test_straight_lines_of_any_color_and_width_are_traced(color, pen_width):
    write_sketches(HOUSE, "house.png", color=color, pen_width=pen_width, size=1024)
    assert compute_ink_distance(read_sketches("house.png")[0].fit_to_side(1), HOUSE.fit_to_side(1)) < 0.008


def draw_page(lines, pen_width, color=40):
    page = Image.new("L", (800, 600), 235)
    for line in lines:
        ImageDraw.Draw(page).line(np.ravel(line).tolist(), color, pen_width, joint="curve")
    return page


FRAME = [(200, 150), (600, 150), (600, 450), (200, 450), (200, 150)]


def test_solid_area_is_traced_by_its_outline():
    page = draw_page([FRAME], 4)
    ImageDraw.Draw(page).circle((400, 300), 21, 40)
    radii = np.hypot(*(save_and_trace(page).points - (400, 300)).T)
    assert radii[radii < 100] == pytest.approx(19, abs=2)
    assert (radii < 100).sum() > 6


def test_merged_lines_of_a_wide_pen_are_all_covered():
    lines = [[(300, 300), (500, 290)], [(300, 310), (500, 290)], [(300, 318), (335, 318)]]
    actual = densify_sketch(save_and_trace(draw_page(lines, 11)), 1)[0]
    assert KDTree(actual.points).query(densify_sketch(Sketch(lines), 1)[0].points)[0].max() < 9


def test_corner_of_a_shadow_is_not_traced():
    shadow = Image.new("L", (800, 600), 255)
    ImageDraw.Draw(shadow).polygon([(680, 300), (800, 200), (800, 400)], 140)
    page = ImageChops.multiply(draw_page([FRAME], 3, 150), shadow.filter(ImageFilter.GaussianBlur(2)))
    assert save_and_trace(page).points[:, 0].max() < 610


def test_lines_that_fade_to_the_contrast_of_the_ruling_are_rejected(rng):
    offsets = range(10, 800, 20)
    page = draw_page([line for x in offsets for line in ([(0, x), (800, x)], [(x, 0), (x, 600)])], 3, 190)
    for angle in range(360):
        gray_level = round(135 + 35 * np.cos(np.radians(angle)))
        ImageDraw.Draw(page).arc((250, 150, 550, 450), angle, angle + 2, gray_level, 3)
    with pytest.raises(ValueError, match="darker pen or plain paper"):
        save_and_trace(Image.fromarray(rng.normal(np.asarray(page), 6).clip(0, 255).astype(np.uint8)))


def test_dense_drawing_is_not_mistaken_for_a_ruling():
    page = draw_page([[(232, y), (566, y)] for y in range(180, 400, 28)], 3, 170)
    ImageDraw.Draw(page).line([(380, 278), (420, 278)], 20, 3)
    assert len(save_and_trace(page).strokes) == 9


def test_fragmented_trace_is_rejected(rng):
    starts = rng.uniform(100, 800, (150, 1, 2))
    with pytest.raises(ValueError, match=r"only fragments.*photograph"):
        save_and_trace(make_photo(Sketch(starts + rng.normal(0, 7, (150, 2, 2))), rng))


def test_written_png_is_readable_but_skipped_beside_an_svg_of_the_same_stem():
    write_sketches(HOUSE, "photos/house.png")
    assert compute_ink_distance(read_sketches("photos")[0].fit_to_side(1), HOUSE.fit_to_side(1)) < 0.006
    write_sketches(Sketch([[(0, 0), (1, 1)]]), "photos/line.svg")
    assert [sketch.category for sketch in read_sketches("photos")] == ["house", "line"]
    write_sketches(Sketch([[(0, 0), (1, 1)]]), "photos/house.svg")
    assert [len(sketch.points) for sketch in read_sketches("photos")] == [2, 2]


def test_non_drawing_oversized_and_truncated_images_are_rejected(rng):
    blotches = Image.fromarray(rng.integers(0, 255, (12, 16), dtype=np.uint8)).resize((800, 600), Image.NEAREST)
    noise = Image.fromarray(rng.integers(0, 255, (600, 800), dtype=np.uint8))
    blank = make_photo(Sketch([]), rng), Image.new("L", (9, 9), 255), Image.new("RGBA", (1, 700))
    for image in (*blank, noise, blotches.filter(ImageFilter.GaussianBlur(3))):
        with pytest.raises(ValueError, match="no line drawing was found"):
            save_and_trace(image)
    with pytest.raises(ValueError, match="limit of 120 million pixels"):
        save_and_trace(Image.new("1", (12_000, 11_000)))
    Path("cut.jpg").write_bytes(b"\xff\xd8\xff\xe0 and no more")
    with pytest.raises(ValueError, match="truncated"):
        read_sketches("cut.jpg")


def test_missing_tracing_dependency_error_has_install_instructions(rng, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.morphology", None)
    monkeypatch.delitem(sys.modules, "sketchknitter.formats._photo.reader", raising=False)
    with pytest.raises(ValueError, match=r"pip install.*photos"):
        save_and_trace(make_photo(HOUSE, rng))
