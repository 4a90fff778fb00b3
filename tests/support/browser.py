"""A real Chromium, driven by Playwright. Import the fixtures into a test module:

    from support.browser import browser, page  # noqa: F401

For other settings, such as a dark scheme, use `with new_page(browser, color_scheme="dark")`.
"""

from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from support.tools import program

# Only loopback is reached: no other name resolves, and there is no proxy.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    how = "put it on PATH, for example with `apt-get install chromium`"
    path = program("chromium", "chromium-browser", "google-chrome", how=how)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield launched
        launched.close()


# By module, as Playwright's event loop can't be started twice in one thread.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def new_page(browser, **settings):
    """Open a page with no cookies or storage. An uncaught exception in it fails the test."""
    with browser.new_context(**settings) as context:
        opened, crashes = context.new_page(), []
        opened.on("pageerror", lambda error: crashes.append(error))
        yield opened
    assert crashes == []


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened
