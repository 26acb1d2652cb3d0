import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from page_driver import PageFactory

_OFFLINE_ARGUMENT = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    executables = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        executable_path = next(filter(None, map(shutil.which, executables)))
        yield playwright.chromium.launch(executable_path=executable_path, args=[_OFFLINE_ARGUMENT])


@pytest.fixture(scope="module")
def page_factory(browser, demo_url):
    return PageFactory(browser, demo_url)


@pytest.fixture
def open_page(page_factory):
    """A function that opens the demo and returns a PageDriver. Script errors and external requests fail the test."""
    yield page_factory.open_page
    assert page_factory.close_pages() == []
