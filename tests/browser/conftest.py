import pytest
from playwright.sync_api import expect

from tests.browser.driver import PATIENCE, Tab, chromium, serve

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    with chromium() as launched:
        yield launched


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
