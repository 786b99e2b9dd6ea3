"""Reports over several lines, comparisons, and what is getting worse."""

import io
from random import Random

import pytest
from openpyxl import load_workbook
from rich.console import Console

from stream_al.errors import RefusedError
from stream_al.messages import stop_id
from stream_al.report.formats import FORMATS, for_terminal
from tests.report.stops import Plant, answered, at, period, stop
from tests.web.messages import status, verdict

DAY = 1440
REPAIR = "2026-03-16T08:00"  # Day 14.


def line(name, days, causes, make=answered):
    """`causes` gives each cause's stops a day, for the number of the day. A stop takes 1 to 3 minutes."""
    random, free = Random(name), 0
    for day in range(days):
        labels = [label for label, count in causes(day).items() for _ in range(count)]
        for slot, label in zip(
            sorted(random.sample(range(1, 280), len(labels))), random.sample(labels, len(labels)), strict=True
        ):
            start, minutes = day * DAY + 5 * slot, random.randint(1, 3)
            periods = [period("productive", free, start), period("halted", start, start + minutes)]
            yield make(
                start, minutes, label, stream=name, id=stop_id(name, "fill", at(start)), periods=periods
            )
            free = start + minutes


@pytest.fixture(scope="module")
def plant():
    return Plant(
        *line("a", 28, lambda day: {"wash / jam": 8 if day < 14 else 2, "pal / film": 4}),
        *line("b", 28, lambda day: {"Wash / Jam": 12, "fill / foam": 9 * (day == 27), "pal / film": 2}),
        verdict(1, stream="oven"),
    )


def by_name(rows, *names):
    return {" / ".join(str(row[name]) for name in names).lower(): row for row in rows}


def terminal(report):
    Console(file=(text := io.StringIO()), width=200).print(for_terminal(report))
    return text.getvalue()


@pytest.mark.parametrize("by", ["place,reason", "shift", "week,place", "line", "line,day"])
def test_a_report_of_all_lines_is_the_sum_of_theirs(plant, by):
    whole, each = plant.report(by), [plant.report(by, history=plant.history(name)) for name in "ab"]
    assert (whole.stream, [row["line"] for row in whole.lines]) == (None, ["b", "a"])
    for name in ("stops", "minutes", "producing_minutes", "labelled"):
        assert getattr(whole, name) == pytest.approx(sum(getattr(part, name) for part in each))
    assert whole.availability == pytest.approx(
        1 - whole.minutes / (whole.minutes + whole.producing_minutes), abs=1e-4
    )
    parts = [by_name(part.rows, *by.split(",")) for part in each]
    assert len(whole.rows) == len(parts[0] | parts[1])
    for key, row in by_name(whole.rows, *by.split(",")).items():
        assert row["minutes"] == sum(part[key]["minutes"] for part in parts if key in part)
        assert list(row) == whole.columns
    assert sum(bar["minutes"] for bar in whole.trend) == whole.minutes
    assert whole.places[0]["minutes_between"] == pytest.approx(
        whole.producing_minutes / whole.places[0]["stops"], abs=1e-3
    )


def test_lines_share_one_period_and_one_step_of_the_trend():
    plant = Plant(*line("old", 1, lambda _: {"a": 3}), *line("new", 9, lambda _: {"a": 3}))
    assert {len(bar["start"]) for bar in plant.report().trend} == {len("2026-03-02")}
    report = plant.report("line", period="yesterday")
    assert [(row["line"], bool(row["stops"]), row["no_data_minutes"]) for row in report.rows] == [
        ("new", True, 0),
        ("old", False, DAY),
    ]
    assert not report.same_period


def test_each_line_has_its_top_causes_open_questions_and_feed():
    now = {"timestamp": at(30)}
    plant = Plant(
        *(stop(5 * n, n, f"m{n}", request="open" if n < 3 else None) for n in range(1, 5)),
        status(**now),
        *(stop(0, 1, stream=name) for name in ("dead", "deaf")),
        status(stream="dead", feed_silent=True, **now),
        status(stream="deaf", silent_machines={"wash": at(3)}, **now),
    )

    def summary(name, later=60):
        return plant.report(history=plant.history(name, wall=at(30).timestamp() + later)).lines[0]

    assert [row["place"] for row in summary("line")["causes"]] == ["m4", "m3", "m2"]
    assert summary("line")["open_requests"] == 2
    assert [summary(name)["feed"] for name in ("line", "dead", "deaf")] == ["live", "silent", "partial"]
    assert summary("line", later=7200)["feed"] == "quiet"


def test_a_repair_is_called_better_and_the_rest_is_not_called_changed(plant):
    report = plant.report("line,place,reason", compare_at=REPAIR, end="2026-03-29T08:00")
    rows = by_name(report.rows, "line", "place")
    assert {name: row["changed"] for name, row in rows.items() if row["changed"]} == {"a / wash": "better"}
    jam, before = rows["a / wash"], plant.report(history=plant.history("a"), place="wash", end=REPAIR)
    assert jam["before"] == pytest.approx(before.minutes / before.producing_minutes * 60, rel=1e-3)
    assert jam["change_low"] < 0.25 < jam["change_high"] < 0.5
    assert [(row["line"], row["changed"]) for row in report.lines] == [("b", None), ("a", "better")]
    assert all(list(row) == report.columns for row in report.rows)

    assert "a: wash / jam" in FORMATS["html"].write(report, "en").decode()
    assert "besser (−" in FORMATS["html"].write(report, "de").decode()
    assert "better (−" in terminal(report)
    assert b",better," in FORMATS["csv"].write(report, "en")
    book = load_workbook(io.BytesIO(FORMATS["xlsx"].write(report, "en")))
    assert ("better" in str(list(book.active.values)), book["Lines"]["A2"].value) == (True, "b")


@pytest.mark.parametrize("by", ["place", "shift", "shift,place", "product"])
def test_each_row_is_held_against_its_own_producing_time(plant, by):
    rows, sides = (
        plant.report(by, compare_at=REPAIR).rows,
        {"before": {"end": REPAIR}, "after": {"start": REPAIR}},
    )
    for side, dates in sides.items():
        alone = plant.report(**dates, **{name: rows[0][name] for name in by.split(",")})
        assert rows[0][side] == pytest.approx(alone.minutes / alone.producing_minutes * 60, rel=1e-3)


def test_soon_after_a_repair_it_says_how_much_longer_it_will_take(plant):
    report = plant.report(history=plant.history("a"), compare_at=REPAIR, end="2026-03-16T14:00")
    jam = by_name(report.rows, "place")["wash"]
    assert (jam["changed"], jam["too_early"], 1 <= jam["days_to_tell"] <= 4) == (None, True, True)
    assert "too early: about" in terminal(report)
    assert "nothing produced since" in terminal(plant.report(compare_at="2027-01-01"))


def test_a_cause_that_the_model_has_only_just_learned_is_not_worse():
    def learning(start, minutes, label, **more):
        if label == "wash / jam" and start < 14 * DAY:
            return stop(start, minutes, "wash", **more)
        return answered(start, minutes, label, **more)

    plant = Plant(*line("line", 28, lambda _: {"wash / jam": 8, "pal / film": 4}, learning))
    assert by_name(plant.report(compare_at=REPAIR).rows, "reason")["jam"]["changed"] is None
    assert plant.report(start=REPAIR).worse == []


def test_what_is_new_is_listed_on_its_day_alone(plant):
    report = plant.report(start="2026-03-29T08:00")
    assert [(row["line"], row["reason"], row["stops"], row["new"]) for row in report.worse] == [
        ("b", "foam", 9, True)
    ]
    assert "b: fill / foam (new)" in terminal(report)
    assert not any(
        plant.report(start=f"2026-03-{day}", end=f"2026-03-{day + 1}").worse for day in range(20, 28)
    )
    assert plant.report().worse is None


def test_a_rise_is_listed_only_if_it_stands_out_among_all_causes():
    def worse(others):
        causes = {f"m{number} / jam": 1 for number in range(others)}
        plant = Plant(*line("line", 15, lambda day: causes | {"pal / film": 2 if day < 14 else 9}))
        return [(row["place"], row["new"]) for row in plant.report(start=REPAIR).worse]

    assert (worse(0), worse(60)) == ([("pal", False)], [])


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"by": "week", "compare_at": REPAIR}, "no before and after"),
        ({"compare_at": REPAIR, "start": "2026-03-20"}, "no time before it"),
        ({"compare_at": "Monday"}, "compare-at: 'Monday' is not a date"),
    ],
)
def test_a_comparison_that_cannot_be_meant_is_refused(plant, arguments, hint):
    with pytest.raises(RefusedError, match=hint):
        plant.report(**arguments)


def test_a_report_of_all_lines_keeps_each_lines_warnings():
    def of_lead(lead, start):
        periods = [period("halted", start, start + 2)]
        return stop(start, 2, stream="a", id=stop_id("a", lead, at(start)), periods=periods)

    plant = Plant(of_lead("fill", 0), of_lead("pack", 60), *line("b", 1, lambda _: {"pal": 3}))
    changes = plant.report("place", history=plant.history("a")).lead_changes
    assert [lead.name for lead in changes["a"]] == ["fill", "pack"]
    assert plant.report("place").lead_changes == changes
    assert b"Die Leitmaschine von a hat gewechselt" in FORMATS["html"].write(plant.report("place"), "de")
    assert "the lead of a changed" in terminal(plant.report("place"))
