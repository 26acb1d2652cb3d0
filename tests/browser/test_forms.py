"""Prompts, dialogs, notices and navigation, in a real browser."""

from playwright.sync_api import Route, expect

from page_driver import ONE_CAT, PHONE, QUEUE_JOIN_URL


def test_prompt_count_sliders_and_chips(open_page):
    driver = open_page(ONE_CAT)
    page, prompt, count = driver.page, driver.get_field("What to draw"), driver.get_field("How many")
    driver.generate_sketches("3 puppies", count=1)
    assert (driver.get_captions(), count.input_value()) == (["dog"] * 3, "3")
    count.fill("2")
    driver.click_button("Generate")
    assert (driver.get_captions(), prompt.input_value()) == (["dog"] * 2, "puppies")

    prompt.fill("umbre")
    with page.expect_request(lambda request: "puppies" in (request.post_data or "")):
        driver.get_field("Neatness").fill("0.3")
    driver.wait_until_idle()
    assert (driver.get_captions(), prompt.input_value()) == (["dog"] * 2, "umbre")
    driver.click_button("umbrella")
    assert driver.get_captions() == ["umbrella"] * 2
    expect(driver.get_button("umbrella")).to_be_focused()


def test_browse_finds_everyday_names_and_back_closes_it(open_page):
    driver = open_page(ONE_CAT)
    page, dialog = driver.page, driver.page.get_by_role("dialog")
    driver.generate_sketches("owl", count=1)
    owl_url, owl_paths = page.url, driver.get_paths("#gallery")
    driver.click_button("Browse")
    expect(driver.get_field("Search")).to_be_focused()
    for text, expected in [("cats", "cat"), ("bike", "bicycle"), ("kitten", "cat")]:
        driver.get_field("Search").fill(text)
        driver.wait_until_idle()
        assert expected in page.locator("#choices button").all_inner_texts()[:3]
    driver.go_back()
    expect(dialog).to_be_hidden()
    assert (page.url, driver.get_paths("#gallery")) == (owl_url, owl_paths)

    # However a dialog is closed, it leaves no history entry.
    driver.click_button("Browse")
    driver.click_button("zebra", within=dialog)
    page.wait_for_url("**words=zebra*")
    driver.go_back()
    assert (page.url, driver.get_paths("#gallery")) == (owl_url, owl_paths)

    driver.click_button("Edit")
    driver.reload_page()
    driver.open_tab("Generate")
    assert (page.url, driver.get_paths("#gallery")) == (owl_url, owl_paths)


def test_error_appears_below_its_cause_on_its_own_tab(open_page):
    driver = open_page(ONE_CAT, **PHONE)
    page = driver.page

    def assert_notice_is_below(cause):
        cause_box, notice_box = cause.bounding_box(), page.locator(".notice:visible").bounding_box()
        assert 0 <= notice_box["y"] - cause_box["y"] - cause_box["height"] < 100

    driver.generate_sketches("xqzzy")
    assert_notice_is_below(driver.get_field("What to draw"))
    page.keyboard.press("Escape")
    expect(driver.alert).to_be_hidden()

    pending_routes = []
    driver.get_field("What to draw").fill("cat")
    driver.wait_until_idle()
    page.route(QUEUE_JOIN_URL, lambda route: pending_routes.append(route), times=1)
    with page.expect_request(QUEUE_JOIN_URL):
        driver.get_button("Generate").click()
    driver.open_tab("Draw and fix")
    driver.click_button("Heal")
    pending_routes[0].abort()
    expect(page.locator("#generate .notice")).to_have_count(1)
    expect(driver.alert).to_contain_text("canvas is empty")
    assert_notice_is_below(driver.get_button("Heal"))
    driver.open_tab("Generate")
    expect(driver.alert).to_contain_text("could not be reached")


def test_first_sketches_appear_before_the_last_and_variations_have_a_link(open_page):
    driver = open_page(ONE_CAT)
    page, pending_routes = driver.page, []
    driver.get_field("How many").fill("6")

    def delay_later_batches(route):
        *_, start, _, _ = route.request.post_data_json["data"]
        (pending_routes.append if start else Route.continue_)(route)

    page.route(QUEUE_JOIN_URL, delay_later_batches)
    driver.get_button("Generate").click()
    expect(page.locator("#gallery .placeholder")).to_have_count(2)
    assert driver.get_captions() == ["cat"] * 4
    pending_routes[0].continue_()
    page.unroute(QUEUE_JOIN_URL)
    driver.wait_until_idle()
    assert driver.get_captions() == ["cat"] * 6

    gallery_paths, original = driver.get_paths("#gallery"), driver.get_paths("#gallery figure:nth-of-type(2)")
    driver.click_button("More like this", within=page.locator("#gallery figure").nth(1))
    variation_paths = driver.get_paths("#gallery")
    assert driver.get_captions() == ["cat"] * 6 and variation_paths[: len(original)] == original
    assert len(set(variation_paths) - set(gallery_paths)) > 5
    driver.go_back()
    assert driver.get_paths("#gallery") == gallery_paths
    page.go_forward()
    driver.wait_until_idle()
    assert driver.get_paths("#gallery") == variation_paths
