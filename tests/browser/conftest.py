import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import PATIENCE, Tab, serve

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    """Chromium from PATH, or else the one that `playwright install chromium` fetches."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="session")
def server():
    with serve() as url:
        yield url


@pytest.fixture
def open_tab(browser):
    """Whatever a test does, nothing may leave the machine, and nothing may throw."""
    tabs = []

    def open_tab(url):
        tabs.append(Tab(browser, url))
        return tabs[-1]

    yield open_tab
    problems = [problem for tab in tabs for problem in tab.problems()]
    for tab in tabs:
        tab.page.context.close()
    assert not problems


@pytest.fixture
def tab(open_tab, server):
    return open_tab(server)
