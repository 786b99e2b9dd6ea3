"""Missing data, from the plant's reports to the page."""

from playwright.sync_api import expect

from stream_al.messages import moment
from tests.engine.driving import START


def test_the_page_shows_a_silent_machine_and_then_a_dead_feed(plant, start, visit):
    def send(times, machines, state="productive"):
        line = {"stream": "line", "state": state}
        plant.send(
            "events",
            [
                line | {"timestamp": moment(START + time).isoformat(), "machine": name}
                for time in times
                for name in machines
            ],
        )

    plant.start("--lead", "fill").ready()
    send(range(0, 900, 60), ["wash", "fill"])
    send(range(900, 1800, 60), ["fill"])
    page = visit(start("console", *plant.flags).ready())
    expect(page.locator("#warnings")).to_contain_text("Silent machine: wash")
    send([1800], ["fill"], "offline")
    expect(page.locator("#warnings")).not_to_contain_text("Silent machine")
    expect(page.locator("#warnings")).to_contain_text("No data arrives from line")
