import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import served

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]

expect.set_options(timeout=20_000)


@pytest.fixture
def server():
    """Quick to start, as it runs no agents."""
    with served(worker=False) as server:
        yield server


# Playwright keeps an event loop running in this thread, so it must stop before other modules' tests start.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=QUIET) as browser,
    ):
        yield browser


@pytest.fixture
def complaints():
    """What the browser logged as errors. A test that expects one takes it out."""
    logged = []
    yield logged
    assert logged == []


def is_complaint(line):
    """Not a lost connection to a test's own server, which may stop while its page is still open."""
    lost_server = "net::ERR_" in line.text and line.location["url"].startswith("http://127.0.0.1:")
    return line.type == "error" and not lost_server


@pytest.fixture
def page(browser, complaints):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("console", lambda line: is_complaint(line) and complaints.append(line.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
