"""A Playwright page object for the demo."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from playwright.sync_api import expect

expect.set_options(timeout=60_000)

QUEUE_JOIN_URL = "**/queue/join*"  # the URL pattern of API requests
CIRCLE = 0.5 + 0.3 * np.column_stack([np.cos(angles := np.linspace(0, 2 * np.pi, 20)), np.sin(angles)])
LINE = [(0.1, 0.9), (0.3, 0.95)]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
ONE_CAT = "#words=cat&count=1"  # faster than the initial gallery

# Returns [text, WCAG contrast ratio against its background] for each visible text node.
_CONTRAST_SCRIPT = r"""() => {
    const parseColor = (color) => color.match(/[\d.]+/g).map(Number);
    const linearize = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    const getLuminance = ([r, g, b]) => 0.2126 * linearize(r) + 0.7152 * linearize(g) + 0.0722 * linearize(b);
    const getBackground = (node) => {
        const color = parseColor(getComputedStyle(node).backgroundColor);
        return color[3] === 0 ? getBackground(node.parentElement) : color;
    };
    const getOwnText = (node) => [...node.childNodes].find((child) => child.nodeType === 3 && child.data.trim())?.data;
    return [...document.querySelectorAll("#knitter *, footer *")]
        .filter((node) => node.checkVisibility() && !node.disabled && (node.placeholder || getOwnText(node)))
        .map((node) => {
            const style = getComputedStyle(node, node.placeholder ? "::placeholder" : null);
            const foreground = parseColor(node instanceof SVGElement ? style.fill : style.color);
            const [darker, lighter] = [foreground, getBackground(node)].map(getLuminance).sort((a, b) => a - b);
            return [node.placeholder || getOwnText(node), (lighter + 0.05) / (darker + 0.05)];
        });
}"""


class PageFactory:
    """Open pages with empty storage. Those with equal options share a context, whose caches speed up loading."""

    def __init__(self, browser, demo_url):
        self._browser, self._demo_url = browser, demo_url
        self._contexts, self._errors = {}, []

    def open_page(self, fragment="", base_url=None, **options):
        options = {"reduced_motion": "reduce"} | options
        if str(options) not in self._contexts:
            context = self._contexts[str(options)] = self._browser.new_context(**options)
            context.on("weberror", lambda error: self._errors.append(error.error))
            context.on("request", self._record_external_request)
        driver = PageDriver(self._contexts[str(options)].new_page())
        storage = {"origin": self._demo_url.rstrip("/"), "storageTypes": "indexeddb,local_storage"}
        driver.page.context.new_cdp_session(driver.page).send("Storage.clearDataForOrigin", storage)
        driver.open_url((base_url or self._demo_url) + fragment)
        return driver

    def close_pages(self):
        """Close all pages, and return the script errors and external requests since the last call."""
        for context in self._contexts.values():
            for page in context.pages:
                page.close()
        errors, self._errors = self._errors, []
        return errors

    def _record_external_request(self, request):
        if re.match(r"https?://(?!127\.0\.0\.1:)", request.url):
            self._errors.append(request.url)


class PageDriver:
    """Drive one browser tab, and record the API requests that its page sends."""

    def __init__(self, page):
        self.page = page
        self.alert = page.get_by_role("alert")
        self._payloads = []
        page.on(
            "request", lambda request: "/queue/join" in request.url and self._payloads.append(request.post_data_json)
        )

    def open_url(self, url):
        self.page.goto(url)
        self.wait_until_idle()

    def reload_page(self):
        self.page.reload()
        self.wait_until_idle()

    def go_back(self):
        self.page.go_back()
        self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until the page is initialized and no visible element is busy."""
        self.page.wait_for_function(
            """() => document.querySelector("#knitter:not([inert])")
                && [...document.querySelectorAll("#knitter [aria-busy]")].every((node) => node.closest("[hidden]"))""",
            timeout=60_000,
        )

    def get_url_parameters(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))

    def get_captions(self):
        return self.page.locator("#gallery figcaption").all_inner_texts()

    def get_button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True).first

    def click_button(self, name, within=None):
        self.get_button(name, within).click()
        self.wait_until_idle()

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        self.wait_until_idle()

    def get_field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True)

    def generate_sketches(self, prompt, count=2):
        self.get_field("What to draw").fill(prompt)
        self.get_field("How many").fill(str(count))
        self.click_button("Generate")

    def upload_file(self, path):
        self.page.set_input_files("#file", path)
        self.wait_until_idle()

    def drop_file(self, name, text):
        """Drop a file with the given `name` and `text` on the canvas."""
        transfer = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        self.page.dispatch_event("#canvas", "drop", {"dataTransfer": transfer})
        self.wait_until_idle()

    def download_file(self, name):
        with self.page.expect_download() as download:
            self.click_button(name)
        download.value.save_as(path := Path("saved", download.value.suggested_filename))
        return path

    def get_requests(self, endpoint):
        """Return a dict of arguments for each request sent to `endpoint` so far."""
        index, names = self.page.evaluate(
            """(name) => [
                gradio_config.dependencies.find((dependency) => dependency.api_name === name).id,
                gradio_api_info.named_endpoints[`/${name}`].parameters.map((parameter) => parameter.parameter_name),
            ]""",
            endpoint,
        )
        return [
            dict(zip(names, payload["data"], strict=True)) for payload in self._payloads if payload["fn_index"] == index
        ]

    def to_window_coordinates(self, points):
        """Convert `points` (n, 2) from fractions of the width of the visible canvas or scene to window pixels."""
        surface = self.page.get_by_role("application")
        surface.scroll_into_view_if_needed()
        box = surface.bounding_box()
        return (np.array(points) * box["width"] + (box["x"], box["y"])).tolist()

    def drag_mouse(self, points):
        first, *rest = self.to_window_coordinates(points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def perform_touch(self, *fingers):
        """Start one touch per point sequence in `fingers`, move all touches together, and end them."""
        cdp_session = self.page.context.new_cdp_session(self.page)
        frames = list(zip(*map(self.to_window_coordinates, fingers), strict=True))
        start_events = [("touchStart", frames[0][: count + 1]) for count in range(len(fingers))]
        for event_type, positions in [*start_events, *(("touchMove", frame) for frame in frames[1:]), ("touchEnd", [])]:
            touches = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(positions)]
            cdp_session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touches})

    def get_paths(self, selector="#canvas"):
        """Return the `d` attribute of each path under `selector`."""
        return self.page.locator(f"{selector} path").evaluate_all("paths => paths.map(path => path.getAttribute('d'))")

    def get_points(self, selector="#canvas"):
        """Return the anchor and control points (n, 2) of each path under `selector`."""
        return [np.array(re.split("[CL ,]", data[1:]), float).reshape(-1, 2) for data in self.get_paths(selector)]

    def get_contrasts(self):
        return self.page.evaluate(_CONTRAST_SCRIPT)
