import os
import shutil

import pytest
from playwright.sync_api import Locator, expect, sync_playwright

from tests.kafka.conftest import make_plant, plant  # noqa: F401
from tests.tools import need
from tests.web.brewery import serving_brewery
from tests.web.site import DESKTOP, TABLET, Site

expect.set_options(timeout=30_000)


@pytest.fixture
def start(tmp_path):
    """Starts `stream-al console` or `demo` on a free port, and kills it in the end."""
    sites = []

    def start(*arguments, **environment):
        sites.append(Site(arguments, tmp_path / f"site-{len(sites)}.log", os.environ | environment))
        return sites[-1]

    yield start
    for site in sites:
        site.kill()


@pytest.fixture
def brewery():
    with serving_brewery() as console:
        yield console


@pytest.fixture
def blind():
    """The brewery with hidden suggestions, as a console has them by default."""
    with serving_brewery(hide=True) as console:
        yield console


def chromium(playwright):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(None if path else "the browser tests need Chromium on PATH: apt-get install chromium")
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


def firefox(playwright):
    """The system's own build, driven over WebDriver BiDi."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    need(None if path else "TEST_BROWSER=firefox needs Firefox on PATH: apt-get install firefox-esr")
    Locator.tap = Locator.click  # Playwright's taps do nothing there.
    return playwright.firefox.launch(executable_path=path, channel="moz-firefox")


@pytest.fixture(scope="module")
def browser():
    launch = {"chromium": chromium, "firefox": firefox}[os.environ.get("TEST_BROWSER", "chromium")]
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser):
    """Opens a page. A script error, a breach of policy or a call to another site fails the test."""
    contexts, problems = [], []

    def visit(site, size=TABLET, path="", locale="en-GB"):
        contexts.append(browser.new_context(viewport=size, has_touch=size != DESKTOP, locale=locale))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda entry: "Policy" in entry.text and problems.append(entry.text))
        page.on("request", lambda request: request.url.startswith(site.url) or problems.append(request.url))
        page.goto(site.url + path)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems
