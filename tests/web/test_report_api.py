import csv
import io
import re
from collections import Counter
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stream_al.config import WebSettings
from stream_al.health import Health
from stream_al.report.history import Database
from stream_al.report.search import CaseFilters
from stream_al.web.console import export as export_module
from stream_al.web.console.access import Access
from stream_al.web.console.app import console_app, console_parts
from stream_al.web.console.export import export
from stream_al.web.console.history_views import HistoryViews
from stream_al.web.console.settings import ConsoleSettings
from stream_al.web.server import serving
from tests.report.stops import SETTINGS, Plant, answered, at, parts, stop
from tests.web.messages import status, verdict

STOPS = [
    *(stop(30 * n, 1 + n % 3, product="pils" if n < 200 else "ale") for n in range(250)),
    answered(7600, 45, "Etikettierer 2 / Leim", "E77", labeller="Anna"),
    stop(7700, None, "pal", request="open"),
    status(timestamp=at(7880)),
]


@contextmanager
def served(*messages, hide=False):
    """A console whose labels the service never reads."""
    state, views, feed = console_parts(Database(), lambda _: SETTINGS, hide_suggestions=hide)
    plant, health = Plant(*messages, feed=feed), Health()
    health.waiting_for = None
    plant.send = lambda label: plant.label(label, label.label, replaces=label.replaces)
    app = console_app(state, views, plant, Access(ConsoleSettings(), "127.0.0.1"), health)
    with serving(app, WebSettings(port=0)) as plant.url:
        yield plant


@pytest.fixture
def console():
    with ExitStack() as stack:

        def serve(*messages, **options):
            plant = stack.enter_context(served(*messages, **options))
            return stack.enter_context(httpx.Client(base_url=f"{plant.url}/api", trust_env=False)), plant

        yield serve


def rows(reply):
    return list(csv.DictReader(reply.content.decode("utf-8-sig").splitlines()))


def test_pages_hold_every_case_once_while_new_ones_come(console):
    http, plant = console(*STOPS, verdict(1, stream="oven"))
    seen, query = [], {}
    for older in (153, 53, 0):
        page = http.get("cases", params=query).json()
        seen += [case["id"] for case in page["cases"]]
        assert (page["older"], page["next"] is None) == (older, not older)
        query = {"before": page["next"]}
        plant.take(stop(9000 + older, 1))
    assert len(set(seen)) == len(seen) == 253


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({"search": "leim ANNA e77"}, 1),
        ({"search": "ale"}, 50),
        ({"search": "2026-03-02T07:30"}, 1),
        ({"search": "2026-03-03T"}, 48),
        ({"search": "%' OR 1=1 --"}, 0),
        ({"place": "Wash", "product": "ale", "longer_than": 2}, 17),
        ({"reason": "-"}, 1),
        ({"source": "human"}, 1),
        ({"longer_than": 100}, 1),
        ({"shift": "night", "to": "2026-03-03T00:00"}, 4),
        ({"from": "2026-03-02T08:30:30", "to": "2026-03-02T09:30"}, 2),
    ],
)
def test_the_list_and_its_export_follow_the_same_filters(console, monkeypatch, query, count):
    monkeypatch.setattr(export_module, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr("stream_al.report.search.FEW_IDS", 5)
    http, _ = console(*STOPS)
    listed = [case["id"] for case in http.get("cases", params=query | {"stream": "line"}).json()["cases"]]
    assert len(listed) == count
    assert [row["id"] for row in rows(http.get("export.csv", params=query))] == listed[::-1]


def test_exports_hold_an_unread_correction_and_are_named_after_line_and_dates(console):
    http, _ = console(*STOPS)
    assert http.post("labels", json={"stream": "line", "id": STOPS[0].id, "label": "pack / film"}).is_success
    query = {"stream": "line", "from": "2026-03-01", "to": "2026-04-01", "place": "pack"}
    cases, report = http.get("export.csv", params=query), http.get("report", params=query | {"format": "csv"})
    assert [(row["label"], row["source"], row["timestamp"]) for row in rows(cases)] == [
        ("pack / film", "human", "2026-03-02T07:00:00.000+00:00")
    ]
    assert [(row["reason"], row["minutes"]) for row in rows(report)] == [("film", "1.0")]
    assert [reply.headers["Content-Disposition"] for reply in (cases, report)] == [
        f'attachment; filename="{kind}-line-2026-03-01-to-2026-03-31.csv"'
        for kind in ("verdicts", "downtime")
    ]


@pytest.mark.parametrize(
    "query",
    [
        {},
        {"place": "fill"},
        {"shift": "night"},
        {"from": "2026-03-02T21:55", "to": "2026-03-03T00:30"},
        {"reason": "valve", "shift": "late"},
    ],
)
def test_the_export_by_cause_adds_up_to_the_report(console, query):
    split = parts(("lab", 5), ("fill / valve", 60), ("pal / jam", 200))
    http, _ = console(
        answered(0, 3, "fill / valve", "E1"),
        stop("2026-03-02T21:50", 265, "lab", parts=split, codes={"fill": "E1"}),
        stop("2026-03-03T05:30", None, "fill"),
        status(timestamp=at("2026-03-03T07:00")),
    )
    query, exported = query | {"stream": "line"}, Counter()
    for row in rows(http.get("export.csv", params=query | {"rows": "causes"})):
        exported[row["place"], row["reason"] or None] += float(row["minutes"])
    report = http.get("report", params=query).json()
    assert exported == {(row["place"], row["reason"]): row["minutes"] for row in report["rows"]}
    assert "lab: 300 | fill / valve: 3600 | pal / jam: 12000" in http.get("export.csv", params=query).text


def test_the_overview_counts_cases_and_minutes_over_a_span(console, monkeypatch):
    http, _ = console(*STOPS)
    pareto = http.get("overview?stream=line&hours=2").json()["pareto"]
    assert [tuple(cause.values()) for cause in pareto["causes"]] == [
        ("Etikettierer 2 / Leim", 1, 45, 1),
        ("pal", 1, 180, 0),
    ]
    monkeypatch.setattr("stream_al.web.console.pareto.MOST_CASES", 100)
    latest = http.get("overview?stream=line").json()["pareto"]
    assert (pareto["complete"], latest["complete"], latest["causes"][0]["cases"]) == (True, False, 98)


def test_a_hidden_suggestion_shows_nowhere(console):
    http, _ = console(*STOPS, hide=True)
    for route in ("cases", "export.csv", "report", "report?format=html"):
        text = http.get(f"{route}{'&' if '?' in route else '?'}stream=line").text
        assert "wash" in text
        assert not re.search(r"\bpal\b", text.partition('"choices"')[0])
    assert http.get("cases?stream=line&search=pal").json()["cases"] == []


@pytest.mark.parametrize(
    ("route", "code", "hint"),
    [
        ("report?stream=line&from=yesterday", 422, "from: 'yesterday' is not a date"),
        ("report?stream=line&form=2026-03-01", 422, "form"),
        ("report?stream=line&format=pdf", 422, "format"),
        ("report?stream=lime", 404, "no stream 'lime'"),
        ("cases?before=nan_1", 422, "before"),
        ("cases?longer_than=nan", 422, "longer_than"),
        ("export.csv?place=nowhere", 422, "no place 'nowhere'"),
    ],
)
def test_bad_filters_get_a_clear_error(console, route, code, hint):
    reply = console(STOPS[0])[0].get(route)
    assert (reply.status_code, hint in reply.json()["detail"]) == (code, True), reply.text


def exported(*verdicts, **dialect):
    views = HistoryViews(Plant(*verdicts).database, lambda _: SETTINGS, hide_suggestions=False)
    export(views, None, CaseFilters(), file := io.BytesIO())
    return list(csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""), **dialect))


def test_the_export_holds_each_cases_last_verdict_in_order_of_time():
    _, *cells = exported(*map(verdict, range(50, 0, -1)), verdict(7, label='Wäsche, "B"', source="human"))
    assert [row[1] for row in cells] == [f"c{n}" for n in range(1, 51)]
    assert cells[6][3:5] == ['Wäsche, "B"', "human"]


@given(st.text('=+-@;,"\t\r\n a1', min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_no_cell_of_the_export_is_a_formula(text, delimiter):
    assume(not re.fullmatch(r" *([+-][1,]*1,?|-) *", text))  # A plain number, or a dash.
    case = verdict(1, stream=text, id=text, label=text, labeller=text, suggestion=text)
    cells = [cell for row in exported(case, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip(" ").startswith(("=", "+", "-", "@"))]
    assert exported(case)[1][3].replace("'", "") == text


def test_the_export_leaves_signed_classes_as_they_are():
    row = dict(zip(*exported(verdict(1, label="-1", suggestion="+1")), strict=True))
    assert (row["label"], row["suggestion"]) == ("-1", "+1")
