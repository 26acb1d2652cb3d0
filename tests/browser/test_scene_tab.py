"""The scene editor, in a real browser."""

import re

import numpy as np
import shapely
from PIL import Image
from playwright.sync_api import expect

from page_driver import ONE_CAT, PHONE
from sketchknitter import read_sketches
from sketchknitter.formats.silhouette import compute_silhouette
from sketchknitter.geometry import to_linestrings

# Returns {name: [left, top, width, height]} of each thing's ink, in fractions of the picture's width.
_BOXES_SCRIPT = """(svg) => Object.fromEntries([...svg.querySelectorAll(".thing")].map((group) => {
    const { x, y, width, height } = group.querySelector(".hit-area").getBBox();
    const { a: scale, e, f } = group.transform.baseVal.consolidate().matrix;
    const box = [x * scale + e, y * scale + f, width * scale, height * scale];
    return [group.sketch.category, box.map((value) => value / svg.viewBox.baseVal.width)];
}))"""


def get_boxes(driver):
    return {name: np.array(box) for name, box in driver.page.locator("#picture").evaluate(_BOXES_SCRIPT).items()}


def get_centre(box):
    return box[:2] + box[2:] / 2


def test_sentence_opens_a_scene_that_is_edited_linked_and_saved(open_page):
    driver = open_page(ONE_CAT)
    page = driver.page
    page.get_by_text("Advanced").click()
    driver.get_field("Seed").fill("1")
    driver.generate_sketches("an apple beside a house, a heart and a xqzzy")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Scene")
    expect(page.locator("#scene .notice")).to_contain_text("Could not draw “xqzzy”")
    expect(page.locator("#things button:has(.badge)")).to_have_text("heart template")

    before, paths = get_boxes(driver), driver.get_paths("#picture")
    driver.click_button("heart template")
    page.keyboard.press("Delete")
    driver.click_button("apple")
    for key in ("Shift+ArrowUp", "+", "+", "f"):
        page.keyboard.press(key)
    after = get_boxes(driver)
    assert list(after) == ["house", "apple"]
    np.testing.assert_allclose(get_centre(after["apple"]), get_centre(before["apple"]) - (0, 0.05), atol=1e-3)
    np.testing.assert_allclose(after["apple"][2:], 1.32 * before["apple"][2:], rtol=0.01)
    driver.click_button("Draw again")
    assert not set(driver.get_paths("#picture .thing:last-child")) & set(paths)
    expect(page.locator("#scene .notice")).to_be_visible()

    inner_side = float(get_centre(after["house"])[0] < 0.5)
    wall = after["house"][:2] + after["house"][2:] * (inner_side, 0.6)
    driver.drag_mouse(np.linspace(get_centre(get_boxes(driver)["apple"]), wall, 3))
    boxes, paths = get_boxes(driver), driver.get_paths("#picture")
    np.testing.assert_allclose(get_centre(boxes["apple"]), wall, atol=0.01)
    assert Image.open(driver.download_file("Save PNG")).convert("RGB").convert("HSV").getextrema()[1][1] > 50
    assert "backdrop" in driver.download_file("Save SVG").read_text()
    expect(page.locator("#picture .backdrop")).to_be_visible()
    driver.get_field("Colour").uncheck()
    driver.get_field("Ground").uncheck()
    driver.reload_page()
    assert driver.get_paths("#picture") == paths
    np.testing.assert_allclose(list(get_boxes(driver).values()), list(boxes.values()))

    expect(page.locator("#picture .backdrop")).to_be_hidden()
    house, apple = read_sketches(saved := driver.download_file("Save SVG"))
    assert "backdrop" not in saved.read_text()
    house_ink, apple_area = shapely.multilinestrings(to_linestrings(house)), compute_silhouette(apple)
    assert house_ink.distance(apple_area) < 5 and not house_ink.intersects(apple_area.buffer(-1))
    assert Image.open(driver.download_file("Save PNG")).convert("RGB").convert("HSV").getextrema()[1][1] == 0
    assert driver.download_file("Save A4 PDF").read_bytes().startswith(b"%PDF")

    driver.click_button("apple")
    driver.click_button("To canvas")
    expect(driver.get_field("It is a")).to_have_value("apple")
    assert len(driver.get_paths()) == len(apple.strokes)


def test_touch_moves_and_resizes_a_thing(open_page):
    driver = open_page("#tab=scene&words=two+apples&seed=0&edits=0_0_0_100_0_1_*9_1_1_1_1_0_*junk", **PHONE)
    (before,) = get_boxes(driver).values()
    driver.perform_touch(np.linspace(get_centre(before), (0.01, 0.37), 4))
    (moved,) = get_boxes(driver).values()
    np.testing.assert_allclose([moved[0], get_centre(moved)[1]], (0, 0.37), atol=0.01)  # stopped by the page's edge

    handle = driver.page.locator(".handle")
    start = np.array([float(handle.get_attribute(name)) for name in ("cx", "cy")]) / 800
    driver.perform_touch(np.linspace(start, (start + get_centre(moved)) / 2, 4))
    np.testing.assert_allclose(get_boxes(driver)["apple"][2:], before[2:] / 2, rtol=0.05)
    driver.click_button("Undo")
    np.testing.assert_allclose(get_boxes(driver)["apple"], moved)
    assert re.search(r"\*1_-?\d+_-?\d+_100_", driver.get_url_parameters()["edits"])
    assert Image.open(driver.download_file("Save animation")).n_frames > 10
    assert driver.page.locator("#knitter").evaluate("page => page.scrollWidth <= page.clientWidth")
