"""A process that serves the console, and what an operator does with its page."""

import re
import signal
import subprocess

import httpx
from playwright.sync_api import expect

from tests.tools import STREAM_AL, eventually

TABLET = {"width": 1024, "height": 768}
UPRIGHT = {"width": 768, "height": 1024}
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1600, "height": 900}
# Playwright's own waits look ever less often, and would add half a second to each question.
AWAIT_CARD = """async (selector) => {
    for (const end = performance.now() + 30_000; performance.now() < end; ) {
        const card = document.querySelector(selector);
        if (card?.checkVisibility()) return card.dataset.id;
        await new Promise((resolve) => setTimeout(resolve, 20));
    }
    throw new Error(`not on the screen: ${selector}`);
}"""


class Site:
    def __init__(self, arguments, log_file, environment=None):
        self.log_file = log_file
        with log_file.open("w") as log:
            command = [*STREAM_AL, arguments[0], "--port", "0", *map(str, arguments[1:])]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        self.url = eventually(self._address)[0]
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def _address(self):
        assert self.process.poll() is None, self.log_file.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+", self.log_file.read_text())

    def ready(self):
        eventually(lambda: self.http.get("/readyz").status_code == 200)
        return self

    def get(self, route, **query):
        return self.http.get(f"/api/{route}", params=query).raise_for_status().json()

    def case(self, item):
        return self.get("case", stream=item["stream"], id=item["id"])["case"]

    def label(self, item, label, **more):
        return self.http.post(
            "/api/labels", json={"stream": item["stream"], "id": item["id"], "label": label} | more
        )

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0, self.log_file.read_text()
        assert "Traceback" not in self.log_file.read_text()
        return self.log_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


def new_cause(page):
    """A key that could begin a text counts only after a pause."""
    page.keyboard.press("n")
    expect(page.locator("#naming")).to_be_visible()


def on_screen(page, other_than=None):
    """The id of the question that the page shows, once it takes answers."""
    card = f'body:not(.settling) #current:not([inert]) .card:not([data-id="{other_than}"])'
    return page.evaluate(AWAIT_CARD, card)
