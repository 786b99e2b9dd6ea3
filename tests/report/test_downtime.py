from dataclasses import replace
from datetime import date, timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.config import Roster, StreamSettings
from stream_al.errors import RefusedError
from stream_al.messages import Verdict
from stream_al.report.downtime import DIMENSIONS
from stream_al.report.ledger import Ledger
from tests.report.stops import SETTINGS, Plant, answered, at, parts, period, stop
from tests.web.messages import status, verdict


def test_rows_come_largest_first_and_say_how_often_and_how_long():
    periods = [period("productive", -100, -40), period("planned", -40, -30), period("productive", -30, 0)]
    report = Plant(
        stop(0, 10, "pal", periods=periods),
        stop(20, 4, periods=[period("halted", 0, 10), period("productive", 10, 20)]),
        answered(40, 16, "Wash / JAM", periods=[period("halted", 20, 24), period("productive", 24, 40)]),
        status(timestamp=at(60), periods=[period("halted", 40, 56), period("productive", 56)]),
    ).report()
    assert (report.stops, report.minutes, report.planned_minutes, report.availability) == (3, 30, 10, 0.8)
    keys = "place", "reason", "stops", "minutes", "labelled", "mean_minutes", "minutes_between"
    assert [tuple(row[key] for key in keys) for row in report.rows] == [
        ("wash", "jam", 2, 20, 1, 10, 60),
        ("pal", None, 1, 10, 0, 10, 120),
    ]


def test_a_stop_is_split_at_midnight_and_counted_once():
    plant, settings = Plant(stop("2026-03-01T21:30", 180)), StreamSettings(timezone="Europe/Berlin")
    weeks = plant.report("week", settings).rows
    assert [(row["week"], row["stops"], row["minutes"]) for row in weeks] == [
        ("2026-W09", 1, 150),
        ("2026-W10", 0, 30),
    ]
    later = plant.report(settings=settings, start="2026-03-02")
    assert (later.stops, later.minutes, later.day_starts) == (0, 30, "00:00")


def test_with_a_roster_days_and_weeks_begin_with_the_first_shift():
    plant = Plant(stop("2026-03-01T21:30", 540))
    assert plant.minutes("day,shift") == {
        "2026-03-01 / late": 30,
        "2026-03-01 / night": 480,
        "2026-03-02 / early": 30,
    }
    assert plant.minutes("week") == {"2026-W09": 510, "2026-W10": 30}
    assert [plant.report(start=day).minutes for day in ("2026-03-02", "2026-03-02T00:00")] == [30, 390]
    assert plant.report(shift="Night", end="2026-03-02").minutes == 480


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_a_day_on_which_the_clock_changes(day, hours):
    plant = Plant(stop(f"{day}T00:00", 3 * 1440))
    assert plant.minutes("day", settings=StreamSettings(timezone="Europe/Berlin"))[day] == 60 * hours
    assert plant.minutes("shift", end=f"{day}T14:00") == {"early": 480, "night": 60 * (hours - 18)}
    trend = plant.report(end=f"{day}T06:00").trend
    assert [bar["minutes"] for bar in trend] == [60] * (hours - 18)


@settings(max_examples=25)
@given(
    st.integers(0, 1000), st.lists(st.sampled_from(DIMENSIONS), min_size=1, unique=True), st.integers(1, 28)
)
def test_any_grouping_and_any_two_spans_add_up(seed, by, day):
    random, time, stops = Random(seed), 0, []
    for _ in range(40):
        minutes, make = random.choice([0, 1, 30, 700]), random.choice([stop, stop, answered])
        label, product = random.choice(["a / x", "a / y", "b / x", "b"]), random.choice(["p", "q", None])
        guesses = {"b / y": 0.25, label: 0.5}
        stops.append(make(time, minutes, label, product=product, probabilities=guesses))
        time += minutes + random.choice([1, 960, 2000])
    plant, border = Plant(*stops), f"2026-03-{day:02}"
    rows = plant.report(",".join(by), end=border).rows + plant.report(",".join(by), start=border).rows
    assert sum(row["stops"] for row in rows) == 40
    assert sum(row["minutes"] for row in rows) == pytest.approx(
        sum(s.duration_seconds for s in stops) / 60, abs=0.1
    )
    assert all(row["low"] is None or 0 <= row["low"] <= row["minutes"] <= row["high"] for row in rows)


def test_a_running_stop_counts_up_to_now_and_is_marked():
    plant = Plant(stop(-50, None, "pal"), stop(0, None), status(timestamp=at(180)))
    report = plant.report()
    assert (report.minutes, report.running.minutes, report.unmeasured) == (180, 180, 1)
    assert [row["running"] for row in report.rows] == [True, False]
    assert plant.report(start="2026-03-02T10:00").minutes == 60
    assert plant.report(place="pal").running is None
    # Only what the line has told counts, in a recording and on a live line.
    later = at(240).timestamp()
    assert plant.report(history=plant.history(wall=later)).minutes == 180
    plant.feed.publish(status(timestamp=at(180)), at(180).timestamp())
    assert plant.report(history=plant.history(wall=later)).minutes == 180


def test_a_stop_whose_cause_changed_is_split():
    plant = Plant(whole := stop(0, 60.5, "lab", parts=parts(("lab", 0.5), ("fill / valve", 60))))
    assert [(row["place"], row["stops"], row["minutes"]) for row in plant.report().rows] == [
        ("fill", 0, 60),
        ("lab", 1, 0.5),
    ]
    plant.label(whole, "pack")
    assert plant.minutes("place") == {"fill": 60, "pack": 0.5}


def test_a_persons_label_holds_for_every_part_at_its_place():
    split = parts(("lab", 1), ("fill / valve", 2), ("pal", 4), ("fill / door", 8))
    plant = Plant(whole := stop(0, 15, "lab", parts=split, codes={"fill": "E1"}))
    plant.label(whole, "fill / motor", refused="unknown-case")
    assert plant.minutes() == {"fill / motor": 10, "pal / None": 4, "lab / None": 1}
    assert plant.history().find(whole.id).verdict.label == "fill / motor"
    assert [plant.report().rows[0][key] for key in ("labelled", "labelled_minutes")] == [1, 10]


def test_minutes_follow_the_probabilities_and_the_rest_is_not_explained():
    guesses = {"a / x": 0.5, "b / y": 0.3}
    plant = Plant(
        stop(0, 10, "a / x", probabilities=guesses),
        answered(20, 100, "b / y", probabilities=guesses),
        replace(stop(200, 1000, probabilities={}), label=None, place=None, reason=None),
    )
    keys = "place", "stops", "minutes", "labelled_minutes", "low", "high"
    assert [tuple(row[key] for key in keys) for row in plant.report().rows] == [
        (None, 1, 1002, 0, None, None),
        ("b", 1, 103, 100, None, None),
        ("a", 1, 5, 0, None, None),
    ]


def test_the_stops_of_each_row_add_up_to_it():
    settings = SETTINGS.model_copy(update={"categories": {"Mechanical": ("x", "c / y")}})
    guesses = {"a / x": 0.5, "b / y": 0.25, "c / y": 0.125}
    plant = Plant(*(stop(500 * n, 10 + 90 * n, "a / x", probabilities=guesses) for n in range(5)))
    assert plant.minutes("category", settings=settings) == {"Mechanical": 593.75, "None": 356.25}
    for by in ("place,shift", "category", "reason"):
        for row in plant.report(by, settings).rows:
            ledger = Ledger(plant.selection(settings, **{name: row[name] or "-" for name in by.split(",")}))
            assert sum(ledger.counted_minutes().values()) == pytest.approx(row["minutes"])
            assert sum(share.minutes for share in ledger.counted_shares()) == pytest.approx(row["minutes"])


def test_a_product_has_its_own_availability():
    periods = [period("productive", -30, 0, "Pils"), period("productive", -90, -30, "ale")]
    latest = status(timestamp=at(10), periods=[period("halted", 0, None, "pils")])
    plant = Plant(stop(0, 10, product="pils", periods=periods), latest)
    assert [(row["product"], row["availability"]) for row in plant.report("product").rows] == [
        ("Pils", 0.75),
        ("ale", 1),
    ]
    assert plant.report(product="ALE").stops == 0


def test_an_answer_moves_no_other_stop_with_its_code():
    plant = Plant(stop(0, 1, "wash / jam", "E311"), answered(50, 32, "wash / caustic", "E311"))
    assert plant.minutes() == {"wash / caustic": 32, "wash / jam": 1}


def test_old_stops_follow_a_renamed_cause():
    renamed = status(renamed={"wsh": "wash", "pal / jm": "pal / jam"})
    plant = Plant(stop(0, 1, "wsh / jam"), stop(5, 2), answered(9, 4, "pal / jm"), renamed)
    assert plant.minutes() == {"pal / jam": 4, "wash / jam": 3}


def test_verdicts_of_the_first_release_count():
    keys = "stream", "id", "timestamp", "label", "source", "suggestion", "confidence", "duration_seconds"
    old = [
        Verdict(**{key: getattr(each, key) for key in keys}) for each in (stop(0, 5), stop(10, None, "pal"))
    ]
    report = Plant(*old, status(timestamp=at(30))).report("place")
    assert [(row["place"], row["minutes"]) for row in report.rows] == [("pal", 20), ("wash", 5)]
    assert report.availability is None


def test_named_periods_are_seen_from_the_lines_time():
    plant = Plant(stop("2026-03-01T23:00", 5), stop("2026-02-28T12:00", 7), status(timestamp=at(0)))
    night = plant.report(period="last-shift")
    assert (night.start, night.end, night.minutes) == (at("2026-03-01T22:00"), at("2026-03-02T06:00"), 5)
    names = "today", "yesterday", "last-week", "month", "last-month"
    assert [plant.report(period=name).minutes for name in names] == [0, 5, 12, 5, 7]


def test_the_zone_and_roster_of_the_service_serve_unless_others_are_given():
    plant = Plant(stop("2026-03-02T00:30", 5), status(timezone="Europe/Berlin", roster="a=00:00,b=12:00"))
    assert plant.minutes("day,shift", settings=StreamSettings()) == {"2026-03-02 / a": 5}
    assert plant.minutes("day,shift", settings=StreamSettings(timezone="UTC")) == {"2026-03-01 / b": 5}


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"start": "01.03.2026"}, "from: '01.03.2026' is not a date"),
        ({"end": "2026-02-30"}, "to: '2026-02-30'"),
        ({"end": "9999-12-31"}, "to: "),
        ({"start": "2026-03-02", "end": "2026-03-02"}, "must be later"),
        ({"start": "2026-03-02", "period": "today"}, "either"),
        ({"place": "wsh"}, "known so far: wash"),
        ({"product": "x' OR 1=1 --"}, "no product"),
        ({"shift": "noon"}, "early, late, night"),
        ({"by": "machine"}, "not one of place"),
        ({"by": "shift", "settings": StreamSettings()}, "--roster"),
    ],
)
def test_what_cannot_be_meant_is_refused(arguments, hint):
    with pytest.raises(RefusedError, match=hint):
        Plant(stop(0, 1)).report(**arguments)


def test_feature_rows_have_no_report():
    with pytest.raises(RefusedError, match="feature rows"):
        Plant(verdict(1)).report()


@pytest.mark.parametrize("text", ["early", "early=25:00", "a=06:00,b=06:00", ""])
def test_a_bad_roster_is_refused(text):
    with pytest.raises(ValueError, match="shift"):
        Roster.parse(text)


def test_a_small_cause_that_no_stop_is_listed_under_gets_no_row():
    guesses = {"wash / jam": 0.8, "wash / belt": 0.1, "wash / glue": 0.008, "wash / caps": 0.008}
    guesses |= {"pack / glue": 0.002, "pack / jam": 0.004}
    stops = [stop(1440 * day, 500, probabilities=guesses) for day in range(2)]
    plant = Plant(*stops, answered(3000, 1, "pack / glue"))
    assert plant.minutes() == pytest.approx(
        {"wash / jam": 800, "wash / belt": 100, "None / None": 82, "wash / None": 16, "pack / glue": 3}
    )
    for row in plant.report("day,place,reason").rows:
        filters = {name: row[name] or "-" for name in ("place", "reason")}
        end = date.fromisoformat(row["day"]) + timedelta(days=1)
        ledger = Ledger(plant.selection(start=row["day"], end=str(end), **filters))
        assert sum(ledger.counted_minutes().values()) == pytest.approx(row["minutes"])
        assert {share.cause for share in ledger.counted_shares()} == {(row["place"], row["reason"])}
    assert plant.report(place="wash").choices["reason"] == ["belt", "jam"]
