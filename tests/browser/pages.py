"""What the tests of the playground share."""

import json
import shlex

from playwright.sync_api import expect
from support import PATIENCE_S

DESKTOP = {"viewport": {"width": 1120, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=1000 * PATIENCE_S)


def answer(page):
    """The answer on show, once the page has caught up with its controls."""
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")
    expect(page.get_by_role("alert")).to_be_hidden()
    return json.loads(page.locator("#raw").text_content())


def curl(page):
    answer(page)
    return page.locator("#curl").text_content()


def sent_input(page):
    return json.loads(shlex.split(curl(page))[-1])["input"]
