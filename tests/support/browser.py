"""A report, or Dagster's UI, in Chromium with no network."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1280, "height": 800}


@contextmanager
def launched():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@contextmanager
def on_loopback(port):
    """A page that can reach this port and nothing else."""
    with launched() as browser:
        page = browser.new_context(base_url=f"http://127.0.0.1:{port}", viewport=DESKTOP).new_page()
        page.route(lambda url: not url.startswith(f"http://127.0.0.1:{port}/"), lambda route: route.abort())
        page.set_default_timeout(120_000)
        yield page


@contextmanager
def opened(path):
    """The page. Its `trouble` gets each script error and each request."""
    with launched() as browser:
        # The page's own policy is set aside, so that it is the escaping that is tested.
        page = browser.new_context(offline=True, bypass_csp=True, viewport=DESKTOP).new_page()
        page.trouble = []
        page.on("pageerror", lambda error: page.trouble.append(error))
        page.on(
            "request",
            lambda request: request.url.partition("#")[0] == path.as_uri() or page.trouble.append(request.url),
        )
        page.goto(path.as_uri())
        yield page
