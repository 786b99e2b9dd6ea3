import csv
import io
import re
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import httpx
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from stream_al.config import WebSettings
from stream_al.health import Health
from stream_al.lines.classes import classes_for
from stream_al.messages import Because, Fact
from stream_al.names import split_cause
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
from tests.web.messages import request, status, verdict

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


def test_the_overview_shows_the_minutes_of_the_report(console):
    http, _ = console(
        stop(0, 60, "pal", probabilities={"pal": 0.5, "fill / valve": 0.25}), status(timestamp=at(90))
    )
    causes = http.get("overview?stream=line").json()["pareto"]["causes"]
    assert {cause["label"]: cause["minutes"] for cause in causes} == {"pal": 30, "fill / valve": 15, None: 15}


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
    guessed = stop(7690, 1, "pal", undecided=True, probabilities={"pal": 0.6, "roof / leak": 0.3})
    http, plant = console(*STOPS, guessed, hide=True)
    for route in ("cases", "export.csv", "report", "report?format=html"):
        text = http.get(f"{route}{'&' if '?' in route else '?'}stream=line").text
        assert "wash" in text
        assert not re.search(r"\b(pal|roof|leak)\b", text)
    assert http.get("cases?stream=line&search=pal").json()["cases"] == []
    assert http.get("cases?place=roof").status_code == 422
    plant.take(replace(guessed, undecided=False))
    assert "roof" in http.get("cases?place=roof").json()["choices"]["place"]


def test_comments_are_searched_as_soon_as_they_are_saved(console):
    def found(text):
        return {case["id"] for case in http.get("cases", params={"search": text}).json()["cases"]}

    one, two, jam = stop(0, 1, "pal", comment="Öl an der Führung"), stop(5, 1, "pal"), stop(9, 1)
    http, plant = console(one, two, jam)
    plant.label(two, None, keep_answer=True, comment='Not a "wash jam": ÖL fehlt')
    assert found("öl") == found("pal ÖL") == {one.id, two.id}
    assert found("führ") == {one.id}
    assert found("wash jam") == {two.id, jam.id}
    plant.label(one, None, keep_answer=True, comment="")
    assert found("öl") == {two.id}


@pytest.mark.parametrize(("old", "new"), [("Wash", "Rinser"), ("Wash", "wash"), ("Wash / Jam", "pal / film")])
def test_after_a_rename_the_old_spelling_is_nowhere(console, old, new):
    classes = classes_for(is_line=True)((), ["Wash", "Wash / Jam", "pal / film"]).check_rename(old, new)
    cause = classes.names[classes.find("Wash / Jam")]
    facts = [Fact(kind="code", place="Wash")]
    because = Because(text="E1 at Wash", label="Wash / Jam", facts=facts, like=1, similar=[])
    guess = stop(0, 5, "Wash / Jam", "E1", chain=[("Wash", "failure")], because=because, request="open")
    layout = {"places": [{"name": "Wash", "twins": ["Wash"]}], "links": [["Wash", "pal"]]}
    context = {"lead": "Wash", "machines": [{"name": "Wash"}], "layout": layout, "places": {"Wash": 1}}
    http, plant = console(
        guess,
        request(0, id=guess.id, probabilities={"Wash / Jam": 1}, context=context),
        answered(9, 5, "Wash / Jam", parts=parts(("pal / film", 1), ("Wash / Jam", 4))),
    )
    plant.label(guess, "Wash / Jam", refused="limit")
    places = {split_cause(cause)[0]: [split_cause(cause)[1]]}
    names = [classes.names[number] for number in classes.in_use()]
    plant.take(status(classes=names, places=places, renamed=classes.renamed, renames=[(old, new)]))
    routes = ["cases", "verdicts", "requests", "refusals", "export.csv", "export.csv?rows=causes", "report"]
    for route in (*routes, "report?format=html", f"case?stream=line&id={guess.id}"):
        text = http.get(route).raise_for_status().text
        assert old.split(" / ")[-1] not in text, route
        assert split_cause(cause)[0] in text, route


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


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("belt 3", "belt 3 / jam"),
        ("Pack / gripper", "pack / gripper"),
        ("pack/gripper", "pack / gripper"),
        ("gripper pack", "pack / gripper"),
        ("unpa", "unpack / gripper"),
    ],
)
def test_a_search_for_a_cause_finds_that_cause(console, words, cause):
    causes = ["belt 3 / jam", "pack / gripper", "belt 1 / jam", "belt 31 / jam", "unpack / gripper"]
    http, _ = console(*(stop(10 * n, 1, label, "E3", product="pils-033") for n, label in enumerate(causes)))
    assert [case["label"] for case in http.get("cases", params={"search": words}).json()["cases"]] == [cause]


def two_lines():
    """Doubtful stops, one with parts, and some that cross the end of a shift, a day and a week."""
    doubt = {"wash / jam": 0.6, "pal / film": 0.25}
    return [
        *(stop(470 * n, 7 + 9 * n, probabilities=doubt, product=("pils", "ale")[n % 2]) for n in range(24)),
        stop("2026-03-15T05:20", 100, parts=parts(("wash / jam", 30), ("pal / film", 70))),
        answered("2026-03-09T05:45", 40, "pal / film", stream="other", id="other:1"),
        stop("2026-03-03T13:30", 50, "Wash / Jam", stream="other", id="other:2"),
    ]


def links(nodes):
    """Each link of the page to a list of stops, and the first figure in minutes that goes with it."""

    def texts(node):
        return [node] if isinstance(node, str) else [text for child in node[2] for text in texts(child)]

    for node in (each for each in nodes if not isinstance(each, str)):
        for child in (each for each in node[2] if not isinstance(each, str)):
            link = child if child[0] == "a" or not child[2] else child[2][0]
            if not isinstance(link, str) and link[1].get("to", {}).get("view") == "verdicts":
                text = link[1].get("title") or "|".join(texts(node))
                if figure := re.search(r"([\d,.]+) min(?!/)", text):
                    yield link[1]["to"], float(figure[1].replace(",", ""))
        yield from links(node[2])


@pytest.mark.parametrize("by", ["line,place,reason", "shift", "week", "day,shift", "product,place"])
def test_every_figure_leads_to_stops_that_add_up_to_it(console, by):
    http, _ = console(*two_lines())
    query = {"from": "2026-03-02T20:00", "to": "2026-03-15T06:30"}
    found = list(links(http.get("report/page", params=query | {"by": by}).json()["panels"]))
    assert len(found) >= len(http.get("report", params=query | {"by": by}).json()["rows"]) + 13
    for changes, figure in {str(each): each for each in found}.values():
        asked = query | changes | {"stream": changes.get("line"), "shares": True, "view": None, "line": None}
        page = http.get("cases", params={name: value for name, value in asked.items() if value}).json()
        counted = sum(case["counted_minutes"] for case in page["cases"])
        assert counted == pytest.approx(page["total"]["minutes"], abs=0.01)
        assert counted == pytest.approx(figure, abs=0.501 if figure >= 100 else 0.051), changes


def test_a_list_of_one_cause_names_the_minutes_that_other_stops_add(console):
    http, _ = console(*two_lines())
    page, report = (http.get(route, params={"place": "pal"}).json() for route in ("cases", "report"))
    assert (len(page["cases"]), page["total"]["minutes"]) == (2, pytest.approx(110, abs=15))
    assert sum(page["total"].values()) == pytest.approx(report["minutes"], abs=0.01)


@pytest.mark.parametrize(("sort", "key"), [("length", "duration_seconds"), ("minutes", "counted_minutes")])
def test_a_list_is_sorted_across_lines_and_pages(console, sort, key):
    http, _ = console(*two_lines())
    query = {"sort": sort, "place": "pal", "shares": True, "limit": 20}
    first = http.get("cases", params=query).json()
    rest = http.get("cases", params=query | {"before": first["next"]}).json()
    values = [case[key] for case in first["cases"] + rest["cases"]]
    assert (len(values), values) == (26, sorted(values, reverse=True))


def test_a_long_list_is_added_up_only_for_a_period(console, monkeypatch):
    monkeypatch.setattr("stream_al.web.console.history_views.MOST_ADDED", 100)
    http, _ = console(*STOPS)
    assert http.get("cases").json()["total"] is None
    assert (
        http.get("cases?from=2026-03-01").json()["total"]["minutes"] == http.get("report").json()["minutes"]
    )


def test_an_export_adds_up_by_the_lines_own_days_and_shifts(console):
    http, _ = console(*two_lines())
    exported = Counter()
    for row in rows(http.get("export.csv?rows=causes")):
        exported[row["stream"], row["day"], row["shift"]] += float(row["minutes"])
    report = [row for row in http.get("report?by=line,day,shift").json()["rows"] if row["minutes"]]
    assert exported == pytest.approx(
        {(x["line"], x["day"], x["shift"]): x["minutes"] for x in report}, abs=0.01
    )
    *_, last = rows(http.get("export.csv?to=2026-03-09"))
    columns = "timestamp", "local_time", "day", "shift", "counted_minutes"
    assert [last[name] for name in columns] == [
        *("2026-03-09T04:45:00.000+00:00", "2026-03-09 05:45:00", "2026-03-08", "night", "15.0")
    ]


def test_lists_and_exports_follow_the_categories(console):
    http, _ = console(*two_lines(), status(categories={"Mechanical": ["jam"]}, timestamp=at(0)))
    query = {"stream": "line", "category": "mechanical"}
    exported = rows(http.get("export.csv", params=query | {"rows": "causes"}))
    assert {(row["category"], row["reason"]) for row in exported} == {("Mechanical", "jam")}
    minutes = http.get("report", params=query).json()["minutes"]
    assert sum(float(row["minutes"]) for row in exported) == pytest.approx(minutes, abs=0.01)
    assert http.get("cases", params=query).json()["total"]["minutes"] == pytest.approx(minutes, abs=0.01)


def test_the_export_has_comments_as_text(console):
    comments = ['Belt torn, "again"', "=1+1", None]
    http, _ = console(*(stop(30 * n, 1, comment=text) for n, text in enumerate(comments)))
    assert [row["comment"] for row in rows(http.get("export.csv"))] == [comments[0], "'=1+1", ""]


@pytest.mark.parametrize("path", ["report", "cases", "export.csv"])
@pytest.mark.parametrize("to", ["2026-03-02", "2026-03-05"])
def test_a_last_day_before_the_first_is_refused_with_its_code(console, path, to):
    http, _ = console(stop(0, 1))
    reply = http.get(path, params={"from": "2026-03-05", "to": to})
    assert (reply.status_code, reply.json()["code"]) == (422, "dates-reversed")
