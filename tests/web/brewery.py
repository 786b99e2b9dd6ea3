"""A console in this process, on a made-up line with long names. Nothing happens unless the test does it."""

import time
from contextlib import contextmanager
from dataclasses import replace

from stream_al.config import StreamSettings, WebSettings
from stream_al.health import Health
from stream_al.messages import Label, moment
from stream_al.report.history import Database
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app, console_parts
from stream_al.web.console.settings import ConsoleSettings
from stream_al.web.server import serving
from tests.web.messages import START, request, status, verdict

WASHER, BELT, FILLER, CAPPER = "Flaschenreinigungsmaschine", "Transportband 1", "Füller", "Verschließer"
TWINS = ["Etikettierer 1", "Etikettierer 2"]
PLACES = ["Auspacker", WASHER, BELT, FILLER, CAPPER, *TWINS, "Kastenwascher", "Einpacker"]
LINKS = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (4, 6), (5, 8), (6, 8), (0, 7), (7, 8)]
REASONS = {WASHER: ["Laugentemperatur zu niedrig", "Stau im Auslauf"], TWINS[1]: ["Magazin leer"]}
KNOWN = {place: REASONS.get(place, []) for place in PLACES}
SUGGESTION = f"{WASHER} / Laugentemperatur zu niedrig"
# Each halt's state, seconds before the stop, and code.
HALTS = {
    "Auspacker": ("tailback", 90, None),
    WASHER: ("failure", 200, "E311"),
    FILLER: ("lack", 0, None),
    TWINS[0]: ("other", 20, "T17"),
}


def stop_id(number, stream="line"):
    return f"{stream}:füller:{number}"


def context(number, places=PLACES):
    def iso(before):
        return moment(START + 60 * number - before).isoformat()

    def states(name):
        state, before, code = HALTS.get(name, ("productive", 100, None))
        halt = {"state": state, "start": iso(before), "end": iso(-10)} | ({"code": code} if code else {})
        return [{"state": "productive", "start": iso(600), "end": iso(before)}, halt]

    def place(name):
        return {
            "name": name,
            "silent": name == BELT,
            "twins": list({*TWINS} - {name}) if name in TWINS else [],
        }

    return {
        "lead": FILLER,
        "ordered": True,
        "start": iso(600),
        "end": iso(-10),
        "product": "Pils 0,5 l",
        "speed": 420,
        "machines": [{"name": name, "states": states(name)} for name in places if name != BELT],
        "layout": {
            "given": True,
            "places": list(map(place, places)),
            "links": [[PLACES[one], PLACES[other]] for one, other in LINKS],
        },
        "places": {WASHER: 0.81, BELT: 0.12},
        "reasons": {WASHER: {REASONS[WASHER][0]: 0.7}},
        "codes": {WASHER: "E311"},
        "why": {"kind": "unsure", "between": [SUGGESTION, BELT]},
        "because": {
            "label": SUGGESTION,
            "facts": [{"kind": "code", "place": WASHER, "value": "E311"}, {"kind": "weekday", "value": 1}],
            "like": 4,
        },
        "similar": [{"id": stop_id(0), "timestamp": iso(60 * number), "label": SUGGESTION}],
    }


class Brewery:
    """Stop 0 has an answer, 1 to 3 are open, and nobody was asked about 4. No service reads the labels."""

    def __init__(self, *, hide):
        self.state, self.history, self.feed = console_parts(
            Database(), lambda _: StreamSettings(), hide_suggestions=hide
        )
        self.feed.recall()
        self.health, self.sent = Health(), []
        self.health.waiting_for = None
        self.publish(status(places=KNOWN, cases=5))
        for number in range(4):
            self.ask(number)
        self.stop(0, request="answered", source="human", labeller="carla")
        self.stop(4)

    def publish(self, message):
        self.feed.publish(message, time.time())

    def stop(self, number, stream="line", **changes):
        fields = {"label": SUGGESTION, "suggestion": SUGGESTION, "place": WASHER} | changes
        self.publish(verdict(number, stream=stream, id=stop_id(number, stream), **fields))

    def ask(self, number, stream="line", **changes):
        fields = {"suggestion": SUGGESTION, "probabilities": {SUGGESTION: 0.77}, "context": context(number)}
        self.publish(request(number, stream=stream, id=stop_id(number, stream), **fields | changes))
        self.stop(number, stream, request="open")

    def answer(self, number, label, labeller, **more):
        self.send(Label(stream="line", id=stop_id(number), label=label, labeller=labeller, **more))

    def human(self, number):
        case = self.state.question("line", stop_id(number)).case
        return (case.label, case.labeller) if case.source == "human" else None

    # The console's backend.

    def send(self, *labels):
        for label in labels:
            self.sent.append(label)
            if isinstance(label, Label):
                self.feed.take_label(replace(label, timestamp=moment(time.time())), (0, len(self.sent)))


@contextmanager
def serving_brewery(*, hide=False, **settings):
    brewery = Brewery(hide=hide)
    access = Access(ConsoleSettings(**settings), "127.0.0.1")
    app = console_app(brewery.state, brewery.history, brewery, access, brewery.health)
    with serving(app, WebSettings(port=0)) as brewery.url:
        yield brewery
