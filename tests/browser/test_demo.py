"""The page, in a real browser."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from helpers import assert_close, compute_ink_distance, make_generator
from page_driver import CIRCLE, LINE, ONE_CAT, PHONE, QUEUE_JOIN_URL, PageDriver
from sketchknitter import Sketch, read_sketches, write_sketches
from sketchknitter.geometry import compute_bezier_points
from sketchknitter_space.app import build_demo, get_server_options
from sketchknitter_space.validation import LIMITS

A4 = """<svg xmlns="http://www.w3.org/2000/svg" width="210mm" height="297mm" viewBox="0 0 210 297" onload="ran = 1">
<script>ran = 1</script><text x="20" y="20">Plan</text><g id="theirs" fill="none" stroke="#c00" stroke-width="0.7">
<path d="M65.5 150H120.123456V210H60V150"/><path d="M60 150L90 120L103 133"/><path d="M109 139L120.123456 150"/>
<rect x="82" y="185" width="16" height="25"/></g></svg>"""


def test_seed_link_and_back_navigation_reproduce_the_gallery(open_page):
    driver = open_page()
    initial_paths, seed = driver.get_paths("#gallery"), driver.page.locator("#seed").inner_text().removeprefix("Seed ")
    assert driver.get_url_parameters()["seed"] == seed
    example_paths = driver.get_paths("#showcase")
    driver.page.locator("#showcase").click()
    driver.wait_until_idle()
    assert example_paths and driver.get_paths("#picture") == example_paths
    driver.go_back()
    driver.page.get_by_text("Advanced").click()
    driver.get_field("Seed").fill(seed)
    driver.click_button("Generate")
    assert driver.get_requests("gallery")[-1]["detect_scene"] and driver.get_paths("#gallery") == initial_paths

    driver.get_field("Seed").fill("")
    driver.generate_sketches("two kitties and a plane")
    assert driver.get_captions() == ["cat", "cat", "airplane"]
    first, link = driver.get_paths("#gallery"), driver.page.url
    driver.generate_sketches("owl")
    driver.go_back()
    assert (driver.page.url, driver.get_paths("#gallery")) == (link, first)
    driver.reload_page()
    assert driver.get_paths("#gallery") == first
    expect(driver.get_field("What to draw")).to_have_value("two kitties and a plane")


def test_drawing_and_undo_history_persist_across_navigation_and_reload(open_page):
    driver = open_page("#tab=draw")
    driver.click_button("Heal")
    expect(driver.alert).to_contain_text("canvas is empty")
    driver.drag_mouse(CIRCLE)
    whole = driver.get_paths()
    driver.click_button("Eraser")
    driver.drag_mouse([(0.5, 0.05), (0.5, 0.95)])
    erased = driver.get_paths()
    assert (len(whole), len(erased)) == (1, 3)
    driver.get_field("It is a").fill("moon")
    driver.click_button("Clear")
    driver.click_button("Undo")

    driver.open_tab("How it works")
    driver.go_back()
    expect(driver.page.locator("#canvas")).to_be_visible()
    driver.reload_page()
    assert driver.get_paths() == erased
    expect(driver.get_field("It is a")).to_have_value("moon")
    for button, expected in [("Redo", []), ("Undo", erased), ("Undo", whole), ("Undo", [])]:
        driver.click_button(button)
        assert driver.get_paths() == expected
    driver.page.keyboard.press("Control+y")
    assert driver.get_paths() == whole


def test_each_browser_tab_keeps_its_own_drawing(open_page, demo_url):
    def open_tab(session_storage=None):
        page = first.page.context.new_page()
        if session_storage:  # which is what duplicating a tab copies
            page.add_init_script(f"if (!sessionStorage.length) Object.assign(sessionStorage, {session_storage})")
        driver = PageDriver(page)
        driver.open_url(f"{demo_url}#tab=draw")
        return driver

    first = open_page("#tab=draw")
    untouched = open_tab()
    first.page.bring_to_front()
    first.drag_mouse(CIRCLE)
    duplicate = open_tab(first.page.evaluate("JSON.stringify(sessionStorage)"))
    assert duplicate.get_paths() == first.get_paths()
    duplicate.drag_mouse([(0.5, 0.05), (0.5, 0.95)])

    # Records without `seen`, as earlier releases stored them: two that have expired, and seven later tabs.
    store_records_script = """async (ages) => {
        const resultOf = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
        const database = await resultOf(indexedDB.open("sketchknitter"));
        const store = database.transaction("sketchbooks", "readwrite").objectStore("sketchbooks");
        for (const [index, days] of ages.entries()) {
            store.put({ id: `tab ${index}`, time: Date.now() - days * 864e5 + index, value: null });
        }
        return resultOf(store.getAllKeys());
    }"""
    first.page.evaluate(store_records_script, [50, 40, 0, 0, 0, 0, 0, 0, 0])
    for driver, stroke_count in ((untouched, 0), (duplicate, 2), (first, 1)):
        driver.page.bring_to_front()
        driver.reload_page()
        assert len(driver.get_paths()) == stroke_count
    ids = first.page.evaluate(store_records_script, [])
    assert len(ids) == 10 and not {"tab 0", "tab 1"} & set(ids)


def test_gallery_downloads_match_the_python_api(open_page, bundled):
    driver = open_page("#words=bike&count=3&seed=7")
    expected = bundled("bicycle", 3, generator=make_generator(7)).sketches
    assert driver.page.locator("#gallery .fill:visible").count() == 3
    driver.get_field("Transparent PNG").check()
    sticker = np.asarray(Image.open(driver.download_file("PNG")).convert("RGBA"))
    assert sticker[0, 0, 3] == 0 and np.ptp(sticker[..., :3][sticker[..., 3] == 255], axis=1).max() > 30
    driver.get_field("Colour").uncheck()
    assert driver.page.locator("#gallery .fill:visible").count() == 0 and driver.get_url_parameters()["color"] == "off"
    write_sketches(expected, "all.svg", smooth=True)
    write_sketches(expected[0], "first.svg", smooth=True)
    assert_close(read_sketches(driver.download_file("Save all as SVG")), read_sketches("all.svg"))
    assert_close(read_sketches(driver.download_file("SVG")), read_sketches("first.svg"))
    assert sticker.shape == (1024, 1024, 4)
    assert Image.open(driver.download_file("Save all as PNG")).size == (2048, 2048)

    driver.click_button("Edit")
    strength = driver.get_field("How much Refine changes")
    expect(strength).to_have_accessible_description("Only steadies it Redraws it freely")
    driver.click_button("Refine")
    driver.click_button("Candidate 1")
    (request_arguments,) = driver.get_requests("refine")
    assert (request_arguments["category"], request_arguments["strength"]) == ("bicycle", 0.5)
    assert driver.download_file("Save SVG").name == "bicycle.svg"


def test_page_curves_match_bezier_points(open_page, bundled):
    degenerate_strokes = [[[5, 5]], [[9, 9]] * 3, [[0, 0], [40, 9]], [[0, 0], [9, 0], [9, 0], [0, 0]]]
    generated = bundled(["cat", "bus", "flower"], generator=make_generator()).sketches
    strokes = [*degenerate_strokes, *(stroke.tolist() for sketch in generated for stroke in sketch.strokes)]
    driver = open_page(ONE_CAT)
    driver.page.evaluate(
        """async (strokes) => {
            const { renderSketch } = await import(new URL("page/render.js", document.baseURI));
            document.querySelector("#gallery").replaceChildren(renderSketch({ strokes, kept: 0 }));
        }""",
        strokes,
    )
    side = 0.82 * 256
    for displayed, stroke in zip(driver.get_points("#gallery"), Sketch(strokes).fit_to_side(side).strokes, strict=True):
        curve = compute_bezier_points(stroke + 128, side)
        np.testing.assert_allclose(displayed, curve.repeat(2, 0) if len(curve) == 1 else curve, atol=0.01)


def test_suggestions_and_sliders_regenerate_on_mobile(open_page, bundled):
    driver = open_page(ONE_CAT, **PHONE)
    page = driver.page
    driver.generate_sketches("a bike, a dinosaur and two hyenas")
    notice = page.locator("#generate .notice")
    expect(notice).to_contain_text("Could not draw “hyenas”. Drew “bike” as bicycle.")
    assert driver.get_captions() == ["bicycle", "dinosaur"]
    assert page.locator("#gallery figure:has(.badge) figcaption").all_inner_texts() == ["dinosaur"]
    suggestion = notice.locator(".chips button").first.inner_text()
    driver.click_button(suggestion, within=notice)
    assert driver.get_captions() == ["bicycle", "dinosaur", suggestion, suggestion]

    driver.get_field("What to draw").fill("umb")
    driver.click_button("umbrella", within=page.locator("#suggestions"))
    assert driver.get_captions() == ["umbrella"] * 2
    driver.click_button("Browse")
    names = page.locator("#choices button").all_inner_texts()
    assert sorted(names) == sorted(bundled.categories + bundled.template_categories)
    driver.get_field("Search").fill("zeb")
    driver.click_button("zebra")
    assert driver.get_captions() == ["zebra"] * 2

    seed = int(driver.get_url_parameters()["seed"])
    for name, fraction, neatness, detail in [
        ("Neatness", 0.01, 0, None),
        ("Detail", 0.99, 0, 1),
        ("A mix", 0.5, 0, None),
    ]:
        box = driver.get_field(name).bounding_box()
        with page.expect_request(QUEUE_JOIN_URL):
            driver.get_field(name).tap(position={"x": box["width"] * fraction, "y": box["height"] / 2})
        driver.wait_until_idle()
        request_arguments = driver.get_requests("gallery")[-1]
        assert (request_arguments["seed"], request_arguments["neatness"], request_arguments["detail"]) == (
            seed,
            neatness,
            detail,
        )
    assert page.locator("#knitter").evaluate("page => page.scrollWidth <= page.clientWidth")


def test_uploaded_svg_is_preserved_and_gains_the_edit(open_page):
    driver = open_page("#tab=draw")
    driver.drop_file("my plan.svg", A4)
    assert driver.page.evaluate("window.ran") is None and driver.page.locator("#theirs").count() == 0
    driver.click_button("Heal")
    driver.click_button("Candidate 1")
    driver.page.evaluate("sessionStorage.clear()")  # as when the browser's tab is closed
    driver.reload_page()
    saved = driver.download_file("Save SVG")
    added = re.findall(r'<path d="[^"]*" style="[^"]*stroke:#c00;stroke-width:0.7[^"]*"/>', saved.read_text())
    assert added and re.sub("|".join(map(re.escape, added)), "", saved.read_text()) == A4
    assert saved.name == "my-plan.svg"
    assert (
        compute_ink_distance(read_sketches(saved)[0].fit_to_side(100), Sketch(driver.get_points()).fit_to_side(100))
        < 0.1
    )

    expect(driver.page.locator("#status")).to_contain_text("Other types get black lines only")
    driver.download_file("Save PNG")
    expect(driver.page.locator("#draw .notice")).to_contain_text("without the page and colours of my plan.svg")

    driver.click_button("Damage")
    expect(driver.page.locator("#status")).to_contain_text("saving gives a new picture")
    assert len(read_sketches(driver.download_file("Save SVG"))[0].strokes) == len(driver.get_paths())


def test_upload_handles_multi_sketch_files_photos_and_invalid_files(open_page, rng):
    driver = open_page("#tab=draw")
    write_sketches([Sketch([[(0, row), (9, row)] for row in range(count + 1)], "line") for count in range(26)], "a.svg")
    driver.upload_file("a.svg")
    assert driver.get_paths() == []
    driver.click_button("Show more")
    driver.click_button("26. line")
    assert len(driver.get_paths()) == 26
    assert driver.download_file("Save SVG").read_text() == Path("a.svg").read_text()

    photo = Image.fromarray(rng.integers(190, 220, (1500, 2000), dtype=np.uint8))
    ImageDraw.Draw(photo).ellipse((300, 500, 1700, 1000), outline=30, width=14)
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation tag of a portrait photo
    photo.save("photo.jpg", quality=98, exif=exif)
    assert Path("photo.jpg").stat().st_size > LIMITS["upload"]
    driver.upload_file("photo.jpg")
    width, height = np.ptp(np.concatenate(driver.get_points()), axis=0)
    assert height / width == pytest.approx(1400 / 500, rel=0.05)

    traced = driver.get_paths()
    for name, content, expected_message in [
        ("cut.svg", b"<svg><path", "Export it again as plain SVG"),
        ("cut.jpg", b"JFIF", "Save it again as a PNG or JPEG"),
        ("large.svg", bytes(2**21), "over 1 MB"),
    ]:
        Path(name).write_bytes(content)
        driver.upload_file(name)
        expect(driver.alert).to_contain_text(expected_message)
        assert driver.get_paths() == traced


def test_candidates_keep_every_stroke_and_are_cleared_when_the_drawing_changes(open_page):
    driver = open_page("#tab=draw")
    candidates = driver.page.locator("#candidates button")
    driver.drag_mouse(CIRCLE)
    expect(driver.page.locator("#guesses")).to_contain_text("circle")
    circle = driver.get_points()[0]
    driver.get_field("Heal only joins loose ends").check()
    driver.click_button("Heal")
    assert driver.get_requests("heal")[0]["gaps_only"]
    expect(driver.page.locator("#verdict")).to_contain_text("Nothing changed: ")
    driver.click_button("Complete")
    assert len(driver.get_requests("recognize")) == 1 and driver.get_requests("complete")[0]["guesses"][0] == "circle"

    driver.get_field("It is a").fill("cat")
    for change in (lambda: driver.drag_mouse(LINE), lambda: driver.click_button("Clear")):
        driver.click_button("Complete")
        for number in (1, 2):
            driver.click_button(f"Candidate {number}")
            assert len(driver.get_paths()) == candidates.nth(number - 1).locator("path").count() > 1
            assert len(driver.get_points()[0]) == len(circle)
        change()
        assert candidates.count() == 0

    # A response that arrives after the drawing has changed is discarded.
    driver.click_button("Undo")
    pending_routes = []
    driver.page.route(QUEUE_JOIN_URL, lambda route: pending_routes.append(route), times=1)
    with driver.page.expect_request(QUEUE_JOIN_URL):
        driver.get_button("Heal").click()
    driver.drag_mouse(LINE)
    with driver.page.expect_request_finished(lambda request: request == pending_routes[0].request):
        pending_routes[0].continue_()
    driver.wait_until_idle()
    assert candidates.count() == 0


def test_morph_loops_downloads_and_labels_its_endpoints(open_page):
    driver = open_page("#words=owl&count=1", reduced_motion="no-preference")
    page, owl = driver.page, driver.get_paths("#gallery")
    page.clock.install()
    driver.click_button("Morph")
    driver.click_button("To this")
    assert driver.get_paths("#to") == owl
    start = page.get_by_role("form", name="From")
    start.get_by_label("Category").fill("planes")
    driver.click_button("New", within=start)
    assert page.locator(".end figcaption").all_inner_texts() == ["From: airplane", "To: owl"]
    expect(start.get_by_label("Category")).to_have_value("airplane")

    position = driver.get_field("Position in the morph")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    for value, end in (("0", "#from"), ("19", "#to")):
        position.fill(value)
        assert driver.get_paths("#frame") == driver.get_paths(end)
    driver.get_button("Play").click()
    page.clock.run_for(3500)  # forward, a pause, and part of the reverse
    assert 0 < int(position.input_value()) < 19
    driver.get_button("Pause").click()
    driver.get_field("Loop").uncheck()
    position.fill("17")
    driver.get_button("Play").click()
    page.clock.run_for(1500)
    expect(driver.get_button("Play")).to_be_visible()
    expect(position).to_have_value("19")

    page.clock.resume()
    path = driver.download_file("Save GIF")
    gif = Image.open(path)
    assert (path.name, gif.n_frames, "loop" in gif.info) == ("airplane-to-owl.gif", 20, False)
    ends = driver.get_paths(".end")
    driver.reload_page()
    assert driver.get_paths(".end") == ends

    start.get_by_label("Category").fill("")
    page.get_by_role("form", name="To").get_by_label("Category").fill("bus")
    page.keyboard.press("Enter")
    for load_morph in (driver.wait_until_idle, driver.reload_page):
        load_morph()
        assert page.locator(".end figcaption").all_inner_texts() == ["From: anything", "To: bus"]


def test_timed_out_or_failed_request_shows_its_cause_and_a_retry_button(open_page):
    driver = open_page(ONE_CAT, locale="en-GB")  # in a context of its own, because the clock is the context's
    page, gallery = driver.page, driver.page.locator("#gallery")
    page.clock.install()
    pending_routes = []
    page.route(QUEUE_JOIN_URL, lambda route: pending_routes.append(route), times=1)
    with page.expect_request(QUEUE_JOIN_URL):
        driver.get_button("Surprise").click()
    expect(gallery).to_have_attribute("aria-busy", "true")
    page.clock.fast_forward(31_000)
    expect(driver.alert).to_contain_text("no answer in 30 seconds")
    pending_routes[0].abort()

    full_queue = json.dumps({"detail": "Queue is full."})
    for url_pattern, route_handler, reason in [
        (QUEUE_JOIN_URL, lambda route: route.fulfill(status=503, body=full_queue), "busy"),
        (QUEUE_JOIN_URL, lambda route: route.fulfill(status=502, body="<h1>A proxy's page</h1>"), "error 502"),
        (QUEUE_JOIN_URL, lambda route: route.abort(), "could not be reached"),
        ("**/queue/data*", lambda route: route.abort(), "could not be reached"),
    ]:
        page.route(url_pattern, route_handler, times=1)
        driver.click_button("Try again")
        expect(driver.alert).to_contain_text(reason)
        expect(gallery).to_contain_class("stale")
    driver.click_button("Try again")
    assert driver.get_captions() == [driver.get_field("What to draw").input_value()]
    expect(gallery).not_to_contain_class("stale")
    expect(driver.alert).to_be_hidden()


def test_arrow_keys_switch_tabs_and_text_meets_wcag_contrast(open_page):
    driver = open_page(ONE_CAT)
    page = driver.page
    page.get_by_role("tab", name="Generate").focus()
    keys = {"How it works": "ArrowLeft", "Morph": "ArrowLeft", "Generate": "Home"}
    keys |= {"Scene": "ArrowRight", "Draw and fix": "ArrowRight"}
    for name, key in keys.items():
        page.keyboard.press(key)
        driver.wait_until_idle()
        expect(page.get_by_role("tab", name=name, selected=True)).to_be_focused()
        expect(page.get_by_role("tabpanel")).to_have_accessible_name(name)
        for _ in ("light", "dark"):
            page.evaluate("document.body.classList.toggle('dark')")
            contrasts = driver.get_contrasts()
            assert len(contrasts) > 10 and [text for text, contrast in contrasts if contrast < 4.5] == []


def test_explanation_tab_reports_the_steps_saved_by_the_shortcut(open_page):
    page = open_page("#tab=explain&words=cat&seed=0").page
    steps = page.locator("#plot circle").count()
    expect(page.locator("#saving")).to_contain_text(f"took {steps} steps. Without its skips it takes 55")
    expect(page.locator("#saving")).to_contain_text(f"saved {1 - steps / 55:.0%}")
    threshold = float(page.locator("#plot line.threshold").get_attribute("y1"))
    starts = page.locator("#plot .skip").evaluate_all("lines => lines.map(line => line.y1.baseVal.value)")
    assert len(starts) > 3 and min(starts) > threshold  # the y axis points down


def test_custom_model_is_served_with_escaped_category_names(open_page, tiny):
    name = '<img src=x onerror="window.ran = 1">${1}{{value}}/../a'
    tiny.unet.register_to_config(categories=[name, "b", "c"])
    demo = build_demo(tiny)
    driver = open_page(base_url=demo.launch(prevent_thread_lock=True, quiet=True, **get_server_options())[1])
    assert driver.get_captions()[0] == name
    assert re.fullmatch(r"[\w-]+\.svg", driver.download_file("SVG").name)
    driver.click_button("Browse")
    driver.click_button(name, within=driver.page.get_by_role("dialog"))
    driver.open_tab("How it works")
    expect(driver.page.locator("#where")).to_contain_text("of 24")
    assert driver.page.evaluate("window.ran") is None
    driver.page.close()
    demo.close()
