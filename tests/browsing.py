"""A real browser for the tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def watched_page(browser, address, refusals=0):
    """A page that may log no error, open no dialog and ask nothing of another host.

    refusals: how many answers of status 400 the test provokes; the browser logs each.
    """
    page = browser.new_page()
    errors, requests = [], []
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert ["status of 400" in error for error in errors] == [True] * refusals, errors
    home = address.partition("?")[0]
    assert [url for url in requests if not url.startswith((home, "data:", "blob:"))] == []


@contextmanager
def held_back(page, addresses):
    """The page's next request for one of these addresses waits until the block ends."""
    held = []
    page.route(addresses, lambda route: held.append(route), times=1)
    yield
    while not held:
        page.evaluate("0")  # lets the browser's news in
    held[0].continue_()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text(encoding="utf-8")
