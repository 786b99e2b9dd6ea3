import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from stream_al import limits
from stream_al.config import StreamSettings, WebSettings
from stream_al.errors import StreamALError
from stream_al.health import Health
from stream_al.messages import moment
from stream_al.report.history import Database
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app, console_parts
from stream_al.web.console.settings import ConsoleSettings
from stream_al.web.server import serving
from tests.tools import stream_al
from tests.web.messages import START, request, status, verdict

ANSWER = {"stream": "line", "id": "c1", "label": "wash"}
MODELS_VIEW = {"place": "pal", "baseline": "pal", "probabilities": {"pal": 0.77}, "codes": {"pal": "E1"}}
TOKEN = "correct-horse-battery"


class ConsoleBackend:
    def __init__(self):
        self.sent, self.broken = [], False
        self.held = [
            verdict(1, request="open", chain=[("pal", "failure")], **MODELS_VIEW),
            verdict(2, label="x", suggestion="x", confidence=0.5),
        ]

    def send(self, *labels):
        if self.broken:
            raise StreamALError("no broker")
        self.sent += labels


@pytest.fixture
def console():
    with ExitStack() as stack:

        def serve(**settings):
            settings, backend, health = ConsoleSettings(**settings), ConsoleBackend(), Health()
            hide, health.waiting_for = settings.hide_suggestions, None
            console_state, history, feed = console_parts(
                Database(), lambda _: StreamSettings(), hide_suggestions=hide
            )
            feed.recall()
            for message in (*backend.held, request(1), status()):
                feed.publish(message, START)
            app = console_app(console_state, history, backend, Access(settings, "127.0.0.1"), health)
            url = stack.enter_context(serving(app, WebSettings(port=0)))
            http = stack.enter_context(httpx.Client(base_url=url, trust_env=False))
            http.backend, http.feed, http.health = backend, feed, health
            return http

        yield serve


def test_a_label_succeeds_only_if_the_backend_took_it(console):
    http = console()
    assert http.post("/api/labels", json=ANSWER | {"label": " wash ", "labeller": "b"}).status_code == 200
    assert [(label.label, label.labeller, label.source) for label in http.backend.sent] == [
        ("wash", "b", "human")
    ]
    http.backend.broken = True
    failure = http.post("/api/labels", json=ANSWER)
    assert (failure.status_code, failure.json()) == (
        503,
        {"detail": "no broker", "code": "fault", "facts": {}},
    )


def test_of_answers_that_come_at_once_one_is_sent_and_the_others_get_409(console):
    http = console()

    def send(label):
        time.sleep(0.05)
        http.backend.sent.append(label)
        http.feed.take_label(replace(label, timestamp=moment(START + 1)), (0, len(http.backend.sent)))

    def post(name):
        return http.post("/api/labels", json=ANSWER | {"label": name, "replaces": None})

    http.backend.send = send
    with ThreadPoolExecutor() as pool:
        replies = sorted(pool.map(post, ["wash", "fill", "pal"]), key=lambda reply: reply.status_code)
    assert [reply.status_code for reply in replies] == [200, 409, 409]
    assert replies[1].json()["reason"] == "conflict"
    assert "repeated" not in replies[0].json()
    assert post(replies[0].json()["label"]).json()["repeated"]
    assert len(http.backend.sent) == 1
    assert http.post("/api/labels", json=ANSWER).json() == ANSWER | {"labeller": None}


def test_many_labels_are_saved_whole_or_not_at_all(console):
    def post(labels):
        return http.post("/api/bulk/labels", json={"labels": labels})

    http, most = console(), limits.BULK_CASES
    http.feed.apply(lambda: [http.feed.take(verdict(number), START) for number in range(3, most + 2)])
    http.feed.publish(verdict(0, source="human", labeller="bob"), START)
    labels = [ANSWER | {"id": f"c{number}", "replaces": None, "batch": "b"} for number in range(most + 1)]
    for wrong, code, hint in [
        (labels, 422, f"at most {most}"),
        (labels[most - 1 :: -1], 409, "bob has answered"),
        ([ANSWER, ANSWER], 422, "different cases"),
        ([ANSWER, ANSWER | {"stream": "other", "id": "c2"}], 422, "one stream"),
        ([ANSWER, ANSWER | {"id": "none"}], 404, "no case 'none'"),
    ]:
        reply = post(wrong)
        assert (reply.status_code, hint in reply.json()["detail"]) == (code, True), reply.text
    assert not http.backend.sent
    assert post(labels[1:]).json() == {"saved": most}
    assert [label.id for label in http.backend.sent] == [label["id"] for label in labels[1:]]
    cases = http.post("/api/bulk/cases", json={"stream": "line", "ids": ["c0", "none", "c1"]}).json()
    assert [(case["id"], case["label"]) for case in cases] == [("c0", "pal"), ("c1", None)]  # It is hidden.


def test_a_rename_is_under_way_until_the_status_has_it_or_the_service_has_passed_it_by(console, monkeypatch):
    def underway():
        return http.get("/api/streams").json()["streams"][0]["renaming"]

    http, rename = console(), {"stream": "line", "rename": "pal", "to": "Pal"}
    http.feed.publish(status(classes=["pal"]), START)
    http.backend.broken = True
    assert (http.post("/api/renames", json=rename).status_code, underway()) == (503, None)
    http.backend.broken = False
    assert http.post("/api/renames", json=rename).json() == underway() == rename
    assert http.post("/api/renames", json=rename | {"undo": True}).json()["code"] == "renaming"
    http.feed.publish(renamed := status(classes=["Pal"], renames=[("pal", "Pal")]), START)
    assert underway() is None
    monkeypatch.setattr("stream_al.web.console.stream_state.RENAME_SECONDS", 0)
    assert http.post("/api/renames", json=rename | {"undo": True}).json() == underway()
    http.feed.publish(renamed, START)
    assert underway() is None


@pytest.mark.parametrize(("old", "code"), [("pack", 200), ("pack / film", 200), ("roof", 422)])
def test_a_place_or_listed_cause_that_no_answer_has_named_can_be_renamed(console, old, code):
    http = console()
    http.feed.publish(status(classes=["wash / jam"], places={"wash": ["jam"], "pack": ["film"]}), START)
    reply = http.post("/api/renames", json={"stream": "line", "rename": old, "to": "Packer"})
    assert (reply.status_code, len(http.backend.sent)) == (code, code == 200)


def test_consoles_on_one_host_keep_their_sign_ins_apart(console):
    one, two = console(console_token=TOKEN), console(console_token="another")
    cookies = one.post("/api/session", json={"token": TOKEN}).cookies
    cookies.update(two.post("/api/session", json={"token": "another"}).cookies)
    one.cookies = two.cookies = cookies
    assert one.get("/api/streams").status_code == two.get("/api/streams").status_code == 200


def test_bad_labels_are_refused_with_their_reason(console):
    http = console()
    http.feed.publish(status(classes=["wash", "pal"], classes_fixed=True), START)
    for body, code, hint in [
        ('{"stream": "line", "id": "c1"}', 422, "body.label"),
        ('{"stream": "line", "id": "c1", "label": " "}', 422, "body.label"),
        ('{"stream": "line", "id": "c1", "label": "\\ud800"}', 422, "body.label"),
        ('{"stream": "line", "id": "c1", "label": "wash", "source": "rule"}', 422, "body.source"),
        ('{"stream": "line", "id": "c1", "label": "wsh"}', 422, "not among the classes: wash, pal"),
        ('{"stream": "line", "id": "c9", "label": "wash"}', 404, "no case 'c9'"),
        ('{"stream": "lime", "id": "c1", "label": "wash"}', 404, "no stream 'lime'"),
        ("{", 422, "JSON"),
        ("[" * 10_000, 400, "body"),
        (" " * 20_000, 413, "larger than"),
        (iter([b"{}"]), 411, "Content-Length"),
    ]:
        reply = http.post("/api/labels", content=body, headers={"Content-Type": "application/json"})
        assert (reply.status_code, hint in reply.json()["detail"]) == (code, True), reply.text
    assert not http.backend.sent


def test_nothing_is_listed_from_half_read_topics(console):
    http = console()
    http.health.wait("reading the topics: 40%", "reading", percent=40)
    assert http.get("/api/requests").json()["facts"] == {"percent": 40}
    assert http.get("/api/requests").status_code == http.get("/readyz").status_code == 503
    assert http.get("/api/streams").json()["waiting_for"] == "reading the topics: 40%"


@pytest.mark.parametrize("asked", [{"request": "open"}, {"undecided": True}])
@pytest.mark.parametrize("hide", [False, True])
def test_hidden_suggestions_leave_no_trace_on_any_route(console, hide, asked):
    http = console() if hide else console(hide_suggestions=False)
    http.feed.publish(verdict(1, chain=[("pal", "failure")], **MODELS_VIEW, **asked), START)
    question = http.get("/api/case?stream=line&id=c1").json()
    assert question.pop("choices") == [machine["name"] for machine in question["context"].pop("machines")]
    routes = ["verdicts", "cases", "overview?stream=line", "export.csv", "report?stream=line"]
    routes += ["requests"] * ("request" in asked)
    for text in [
        str(question),
        *(http.get(f"/api/{route}").text.partition('"choices"')[0] for route in routes),
    ]:
        assert bool(re.search(r"pal|0\.77|0\.23", text)) is not hide, text
    assert http.get("/api/verdicts").json()[0]["label"] == "x"  # Nobody is asked about this one.


def test_other_sites_cannot_post(console):
    http = console()
    for headers in [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        assert http.post("/api/labels", json=ANSWER, headers=headers).status_code == 403
    assert http.post("/api/labels", json=ANSWER, headers={"Content-Type": "text/plain"}).status_code == 415
    assert not http.backend.sent
    assert http.post("/api/labels", json=ANSWER, headers={"Origin": str(http.base_url)}).status_code == 200
    assert "frame-ancestors 'none'" in http.get("/").headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("settings", "admitted"),
    [
        ({}, []),
        ({"allowed_hosts": "Plant.example"}, ["plant.example:443"]),
        ({"behind_proxy": True}, ["plant.example:443", "rebound.example"]),
        ({"behind_proxy": True, "allowed_hosts": "plant.example"}, ["plant.example:443"]),
    ],
)
def test_host_names(console, settings, admitted):
    http, local = console(**settings), ["localhost:1", "[::1]:1", "127.0.0.1"]
    hosts = [*local, "plant.example:443", "rebound.example"]
    assert [
        host for host in hosts if http.get("/api/requests", headers={"Host": host}).is_success
    ] == local + admitted
    assert http.get("/healthz", headers={"Host": "rebound.example"}).is_success


def test_a_token_guards_all_but_the_probes(console, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    http, bearer = console(console_token_file=tmp_path / "token"), {"Authorization": f"Bearer {TOKEN}"}
    routes = [*http.get("/api/openapi.json", headers=bearer).json()["paths"], "/", "/api/openapi.json"]
    routes.remove("/api/session")
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": f"stream-al-console={TOKEN}"}):
        assert {http.get(route, headers=headers).status_code for route in routes} == {401}
    assert http.post("/api/labels", json=ANSWER).status_code == 401
    assert http.get("/healthz").status_code == http.get("/readyz").status_code == 200
    assert http.post("/api/session", json={"token": "wröng"}).status_code == 401

    cookie = http.post("/api/session", json={"token": TOKEN}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    assert http.post("/api/labels", json=ANSWER).status_code == 200


def test_any_address_but_loopback_needs_a_token_or_a_proxy(tmp_path):
    assert "STREAM_AL_CONSOLE_TOKEN" in stream_al("console", "--host", "0.0.0.0", status=2).stderr
    for address in ("", "::", "192.0.2.1", "plant.example"):
        with pytest.raises(StreamALError, match="--behind-proxy"):
            Access(ConsoleSettings(), address)
    with pytest.raises(StreamALError, match="empty"):
        Access(ConsoleSettings(console_token=" "), "127.0.0.1")
    Access(ConsoleSettings(behind_proxy=True), "0.0.0.0")
    Access(ConsoleSettings(console_token=TOKEN), "0.0.0.0")


def test_every_route_is_documented(console):
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()
    paths = console().get("/api/openapi.json").json()["paths"]
    assert set(re.findall(r"^\| `((?:GET|POST|DELETE) /api/[\w./]+)", manual, re.MULTILINE)) == {
        f"{method.upper()} {path}" for path, methods in paths.items() for method in methods
    }
