"""The playground in Chromium, against the real server. SCREENSHOTS=FOLDER keeps pictures of it."""

import os
import shutil

import pytest
from pages import DESKTOP
from playwright.sync_api import sync_playwright
from support.tools import need


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, request):
    """Opens a server's page. The test fails if a script does, or if the page reaches for another origin."""
    pages, faults = [], []

    def open_page(server, **device):
        page = browser.new_page(**(device or DESKTOP))
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(server.url) or faults.append(sent.url))
        page.goto(server.url)
        return page

    yield open_page
    for page in pages:
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        page.close()
    assert faults == []
