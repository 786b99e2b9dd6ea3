from collections import Counter
from dataclasses import replace
from itertools import accumulate, pairwise
from random import Random

import hypothesis
import pytest
from hypothesis import strategies as st

from stream_al.config import StreamSettings
from stream_al.lines.booking import Key
from stream_al.messages import Status, Verdict, moment
from stream_al.report.wording import Wording
from tests.engine.driving import Driver
from tests.engine.test_periods import START
from tests.engine.test_periods import report as event
from tests.report.stops import Plant, answered, at, period, stop
from tests.web.messages import status

KEYS = {
    "productive": "producing",
    "failure": "lost",
    "lack": "lost",
    "planned": "planned",
    "unknown": "no_data",
}


def settings(**given):
    return StreamSettings(timezone="Europe/Berlin", **given)


def split(report):
    """The keys that have minutes, after a check that they fill the report's time."""
    minutes = {key.name.lower(): getattr(report, key.column) for key in Key}
    assert sum(minutes.values()) == pytest.approx((report.end.timestamp() - report.start.timestamp()) / 60)
    return {name: each for name, each in minutes.items() if each}


def night(**more):
    """It produces from 08:00, fails from 15:40 to 07:30 the next day, and produces until 08:00."""
    periods = [period("halted", 460, 1410), period("productive", 1410)]
    return Plant(
        stop(460, 950, periods=[period("productive", 0, 460)]),
        status(timestamp=at(1440), periods=periods, **more),
    )


def test_a_schedule_corrects_the_past():
    assert split(night().report(settings=settings())) == {"producing": 490, "lost": 950}
    given = {"schedule": ["mon-fri 07:00-16:00"], "breaks": ["07:10-07:20", "12:00-12:30"]}
    report = night().report(settings=settings(**given))
    assert split(report) == {"producing": 490, "lost": 40, "planned": 10, "unscheduled": 900}
    assert (report.stops, report.availability) == (1, round(490 / 530, 4))
    assert night(**given).report(settings=settings()).minutes == 40  # As the service runs.
    assert night(**given).report(settings=settings(schedule=["06:00-16:00"], breaks=[])).minutes == 110


def test_a_stop_is_counted_where_its_loss_begins():
    late = settings(schedule=["07:00-15:00"])
    assert [(row["stops"], row["minutes"]) for row in night().report("day", late).rows] == [(0, 0), (1, 30)]
    assert night().report(settings=late, start="2026-03-03T07:10").stops == 0
    assert night().report(settings=settings(schedule=["08:00-15:00"])).stops == 0


def test_a_planned_reason_leaves_the_losses_if_it_is_answered_or_likely():
    plant = Plant(
        answered(0, 1, "fill / Cleaning"),
        stop(1, 10, "fill / cleaning", probabilities={"fill / cleaning": 0.7, "wash / jam": 0.3}),
        stop(11, 100, probabilities={"wash / jam": 0.6, "fill / cleaning": 0.4}),
    )
    cleaning = settings(planned_reasons="cleaning")
    assert split(report := plant.report(settings=cleaning)) == {"lost": 100, "planned": 11}
    assert plant.minutes(settings=cleaning) == {"wash / jam": 60, "None / None": 40}
    assert (report.stops, report.labelled, report.low) == (1, 0, None)


def test_a_line_that_is_off_is_set_aside_unless_it_should_work():
    periods = [period("productive", 0, 60), period("off", 60, 660), period("productive", 660)]
    plant = Plant(status(timestamp=at(720), periods=periods))
    assert split(report := plant.report(settings=settings())) == {"producing": 120, "unscheduled": 600}
    assert "off for 600 minutes in all" in Wording(report).remarks()[0]
    report = plant.report(settings=settings(schedule=["08:00-10:00"]))
    assert split(report) == {"producing": 120, "lost": 60, "unscheduled": 540}
    assert [(row["place"], row["stops"]) for row in report.rows] == [(None, 0)]
    assert "off for 60 minutes of its working time" in Wording(report).remarks()[0]


def test_a_stop_goes_on_after_a_pause_and_no_data_is_no_loss():
    pauses = [period("planned", 10, 40), period("no_data", 50, 55)]
    periods = [period("halted", 0, 10), pauses[0], period("halted", 40, 50), pauses[1], period("halted", 55)]
    plant = Plant(running := stop(0, None, pauses=pauses), status(timestamp=at(60), periods=periods))
    assert split(report := plant.report()) == {"lost": 25, "planned": 30, "no_data": 5}
    assert (report.stops, report.running.minutes) == (1, 25)
    plant.take(replace(running, duration_seconds=23 * 60))
    assert split(plant.report()) == {"lost": 23, "other": 2, "planned": 30, "no_data": 5}


@pytest.mark.parametrize(
    ("known_dead", "wall", "minutes"),
    [
        (False, 30, {"lost": 1}),
        (True, 30, {"lost": 1, "no_data": 29}),
        (False, 1200, {"lost": 1, "no_data": 1199}),
    ],
)
def test_a_dead_feed_does_not_lengthen_a_running_stop(known_dead, wall, minutes):
    plant = Plant(stop(0, None))
    latest = status(timestamp=at(1), periods=[period("halted", 0)], feed_silent=known_dead)
    plant.feed.publish(latest, at(1).timestamp())
    assert split(plant.report(history=plant.history(wall=at(wall).timestamp()))) == minutes


def test_later_periods_replace_earlier_ones_and_a_withdrawn_stop_is_gone():
    first = stop(60, 5, periods=[period("productive", 0, 20), period("planned", 20, 60)])
    plant = Plant(first, stop(90, 10, periods=[period("halted", 60, 65), period("productive", 65, 90)]))
    late = [period("no_data", 10, 30), period("productive", 30, 63)]
    plant.take(replace(first, withdrawn=True, duration_seconds=None, periods=late))
    assert split(report := plant.report()) == {"producing": 68, "lost": 10, "other": 2, "no_data": 20}
    assert report.stops == 1


def test_stops_that_overlap_share_no_second():
    plant = Plant(stop(0, 60, "a"), stop(10, 5, "b"))
    assert plant.minutes("place") == {"a": 55, "b": 5}


def test_dates_beyond_the_record_have_no_data_but_the_future_is_left_out():
    plant, plain = night(), settings()
    assert split(plant.report(settings=plain, start="2026-03-01", end="2026-03-02")) == {"no_data": 1440}
    assert split(plant.report(settings=plain, period="today")) == {"producing": 30, "lost": 450}
    assert split(plant.report(settings=plain, start="1970-01-01", end="2100-01-01")).get("no_data") is None


@hypothesis.settings(max_examples=30, deadline=None, derandomize=True)
@hypothesis.given(
    st.lists(
        st.tuples(st.sampled_from([60, 300, 1800]), st.sampled_from(list(KEYS))), min_size=5, max_size=20
    ),
    st.sampled_from(["none", "report", "both"]),
    st.integers(),
)
def test_from_events_to_the_report_each_second_has_its_one_key(steps, scheduled, seed):
    """Reports come late, twice and out of order, and the engine is restored in between."""
    hours = {} if scheduled == "none" else {"schedule": ["06:20-08:00"], "breaks": ["06:40-07:00"]}
    random, steps = Random(seed), [(60, "productive"), *steps, (60, "productive")]
    times, expected = list(accumulate((seconds for seconds, _ in steps), initial=0)), Counter()
    for (start, end), (_, state) in zip(pairwise(times), steps, strict=True):
        for minute in range(start // 60, end // 60):
            key = KEYS[state]
            if hours and key in ("lost", "planned"):
                key = "unscheduled" if not 20 <= minute < 120 else "planned" if 40 <= minute < 60 else key
            expected[key] += 1

    lead = [event(time, state) for time, (_, state) in zip(times, steps, strict=False)]
    arrivals = [(time, event(time, "productive", name)) for time in times for name in ("wash", "pack")]
    for each in [*lead, *random.choices(lead, k=4)]:
        arrivals.append((each.timestamp.timestamp() - START + random.choice([0, 0, 5, 400, 1e6]), each))
    driver = Driver(lead="fill", budget="0%", warm_up=0, **(hours if scheduled == "both" else {}))
    restarts = random.sample(range(len(arrivals)), 2)
    for number, (_, each) in enumerate(sorted(arrivals, key=lambda pair: pair[0])):
        if number in restarts:
            driver.restart()
        driver.feed([each])
    outputs = [*driver.outputs, *driver.engine.on_idle(), driver.engine.status()]
    plant = Plant(*(replace(each, stream="line") for each in outputs if isinstance(each, Verdict | Status)))
    assert split(whole := plant.report(settings=StreamSettings(**hours))) == expected
    assert sum(row["minutes"] for row in whole.rows) == pytest.approx(whole.minutes, abs=0.01)
    border = moment(START + random.randrange(60, times[-1], 60)).isoformat()
    halves = [plant.report(settings=StreamSettings(**hours), **{side: border}) for side in ("start", "end")]
    assert Counter(split(halves[0])) + Counter(split(halves[1])) == expected
    assert halves[0].stops + halves[1].stops == whole.stops


BREAK, HOURS = {"breaks": ["06:20-06:30"]}, {"schedule": ["06:00-06:20"]}


@pytest.mark.parametrize(
    ("then", "now", "expected"),
    [
        (BREAK, {}, {"lost": 200, "planned": 10, "unscheduled": 300}),
        (BREAK, {"breaks": []}, {"lost": 210, "unscheduled": 300}),
        (BREAK, {"breaks": ["07:00-07:05"]}, {"lost": 205, "planned": 5, "unscheduled": 300}),
        (HOURS, {}, {"lost": 10, "unscheduled": 500}),
        (HOURS, {"schedule": []}, {"lost": 210, "unscheduled": 300}),
        (HOURS, {"schedule": ["2026-12-24 off"]}, {"lost": 210, "unscheduled": 300}),
        (HOURS, {"schedule": ["06:00-11:00"]}, {"lost": 280, "unscheduled": 230}),
    ],
)
def test_a_halt_in_former_time_off_is_lost_unless_the_line_was_switched_off(then, now, expected):
    states = {0: "productive", 10: "failure", 220: "productive", 230: "off", 530: "productive"}
    driver = Driver(lead="fill", budget="0%", warm_up=0, **then)
    driver.feed([event(60 * minute, state) for minute, state in (states | {540: "productive"}).items()])
    outputs = [*driver.outputs, *driver.engine.on_idle(), driver.engine.status()]
    plant = Plant(*(replace(each, stream="line") for each in outputs if isinstance(each, Verdict | Status)))
    assert split(plant.report(settings=StreamSettings(**now))) == {"producing": 30, **expected}
