"""A report in Chromium, with no network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1280, "height": 800}


@contextmanager
def opened(path):
    """The page. Its `trouble` gets each script error and each request."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        # The page's own policy is set aside, so that it is the escaping that is tested.
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True, bypass_csp=True, viewport=DESKTOP).new_page()
        page.trouble = []
        page.on("pageerror", lambda error: page.trouble.append(error))
        page.on(
            "request",
            lambda request: request.url.partition("#")[0] == path.as_uri() or page.trouble.append(request.url),
        )
        page.goto(path.as_uri())
        yield page
