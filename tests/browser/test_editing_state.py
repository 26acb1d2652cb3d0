"""The canvas's selection, history, zoom and saving, in a real browser."""

import re

import numpy as np
from playwright.sync_api import expect

from page_driver import CIRCLE, PHONE
from sketchknitter import read_sketches
from sketchknitter_space.validation import LIMITS

# Opens a zigzag on the canvas, and returns it simplified to 2,000 points.
_OPEN_DRAWING_SCRIPT = """async (pointCount) => {
    const { store } = await import(new URL("page/store.js", document.baseURI));
    const getPoint = (_, index) => [Math.abs((index % 200) - 100), index / 50];
    const strokes = [Array.from({ length: pointCount }, getPoint)];
    store.openDrawing(strokes, "square");
    const { simplifyToLimit } = await import(new URL("page/simplify.js", document.baseURI));
    return simplifyToLimit(strokes, 2000)[0];
}"""


def test_edits_damage_and_undo_keep_to_the_selection(open_page, rng):
    driver = open_page("#tab=draw")
    page, status, candidates = driver.page, driver.page.locator("#status"), driver.page.locator("#candidates button")
    for centre in (0.25, 0.75):
        driver.drag_mouse((CIRCLE - 0.5) / 2 + (centre, 0.5) + rng.normal(0, 0.01, CIRCLE.shape))
    original = driver.get_paths()
    left, _ = driver.get_points()
    driver.click_button("Select")
    driver.drag_mouse([(0.01, 0.2), (0.99, 0.2), (0.99, 0.8), (0.01, 0.8)])
    expect(status).to_contain_text("2 selected strokes")
    driver.drag_mouse(left[:1] / 512)
    driver.get_field("It is a").fill("circle")

    driver.click_button("Refine")
    for number in (1, 2, 3):
        driver.click_button(f"Candidate {number}")
    np.testing.assert_allclose(driver.get_points()[0], left, atol=0.01)
    assert driver.get_paths()[1] != original[1]
    driver.click_button("Refine")
    assert [request["selection"] for request in driver.get_requests("refine")] == [[1], [1]]
    expect(driver.get_field("It is a")).to_have_value("circle")
    driver.click_button("Undo")
    assert driver.get_paths() == original

    driver.click_button("Damage")
    assert driver.get_paths()[0] == original[0] and driver.get_paths()[1:] != original[1:]
    assert page.locator("#canvas .selected").count() == len(driver.get_paths()) - 1
    driver.click_button("Undo")

    driver.click_button("Refine")
    assert candidates.count() == 4
    driver.drag_mouse(left[:1] / 512)
    assert candidates.count() == 0
    expect(driver.get_field("It is a")).to_have_value("")

    guess = page.locator("#guesses button").first
    guess.click()
    expect(guess).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#guesses :focus")).to_have_count(1)


def test_pinch_zooms_without_drawing_and_clear_resets_it(open_page):
    driver = open_page("#tab=draw", **PHONE)
    driver.page.set_viewport_size({"width": 740, "height": 360})
    for whole in (driver.page.locator("#canvas"), driver.get_button("Complete"), driver.get_button("Clear")):
        expect(whole).to_be_in_viewport(ratio=1)
    driver.perform_touch(CIRCLE)
    (circle,) = driver.get_points()
    assert len(circle) > 10

    offsets = np.linspace([0.1, 0], [0.2, 0], 5)
    driver.perform_touch(0.5 - offsets, 0.5 + offsets)
    (zoomed,) = driver.get_points()
    np.testing.assert_allclose(np.ptp(zoomed, axis=0), 2 * np.ptp(circle, axis=0), rtol=0.05)
    driver.click_button("Clear")
    driver.perform_touch(CIRCLE)
    (saved,) = read_sketches(driver.download_file("Save SVG"))
    np.testing.assert_allclose(np.ptp(saved.points, axis=0), np.ptp(circle, axis=0), rtol=0.01)


def test_drawing_beyond_the_point_limits_can_be_saved(open_page):
    driver = open_page("#tab=draw")
    point_count = LIMITS["points"] + 100
    simplified = driver.page.evaluate(_OPEN_DRAWING_SCRIPT, point_count)
    assert len(simplified) <= 2000
    np.testing.assert_allclose(np.ptp(simplified, axis=0), (100, point_count / 50), atol=2)
    assert len(re.findall(r"\d,", driver.download_file("Save SVG").read_text())) >= point_count
