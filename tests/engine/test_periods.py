"""The lead's time, as verdicts and the status tell it."""

from collections import Counter
from itertools import accumulate, chain, pairwise
from math import inf
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al.config import StreamSettings
from stream_al.engine.storage.state_file import merged
from stream_al.engines import Streams
from stream_al.lines.periods import MOST_PERIODS
from stream_al.messages import LabelRequest, Notice, Prediction, StateEvent, Verdict, moment, stretches
from tests.engine.driving import Driver

START = 1_772_431_200
KINDS = {
    "productive": "productive",
    "planned": "planned",
    "failure": "halted",
    "lack": "halted",
    "unknown": "no_data",
}


def report(seconds, state, machine="fill", **more):
    return StateEvent(stream="s", timestamp=moment(START + seconds), machine=machine, state=state, **more)


def streams(**more):
    return Streams(lambda _: StreamSettings(lead="fill", **more))


def observe(engine, events):
    return [output for outputs in engine.observe(events) for output in outputs]


def ledger(outputs, status):
    """The stops as (start, seconds, pauses) and the periods, after checking that each second is told once."""
    verdicts = {output.id: output for output in outputs if isinstance(output, Verdict)}.values()
    carried = [*(verdict.periods or [] for verdict in verdicts), status.periods]
    assert max(map(len, carried)) <= MOST_PERIODS
    periods = []
    for period in sorted(chain(*carried), key=lambda period: period.start):
        start, end = period.start.timestamp() - START, period.end.timestamp() - START if period.end else inf
        assert not periods or periods[-1][2] == start
        periods.append(
            (period.state, periods.pop()[1] if periods and periods[-1][0] == period.state else start, end)
        )
    stops = sorted(
        [
            (start - START, inf if seconds is None else start + seconds - START)
            for start, seconds in stretches(verdict, 0, verdict.duration_seconds)
        ]
        for verdict in verdicts
        if not verdict.withdrawn
    )
    pieces = list(chain(*stops))
    assert all(one[1] <= other[0] for one, other in pairwise(pieces))
    for start, end in pieces:
        assert start == end or any(state == "halted" and a <= start and end <= b for state, a, b in periods)
    return stops, periods


def totals(outputs, status):
    seconds = Counter()
    for state, start, end in ledger(outputs, status)[1]:
        seconds[state] += min(end, status.timestamp.timestamp() - START) - start
    return +seconds


def played(events, cuts=(), idle=(), **options):
    """The ledger, with a restore before each event in `cuts` and a silence before each in `idle`."""
    driver = Driver(lead="fill", budget="0%", warm_up=0, **options)
    for number, event in enumerate(events):
        if number in cuts:
            driver.restart()
        if number in idle:
            driver.outputs += driver.engine.on_idle(60)
        driver.feed([event])
    return ledger([*driver.outputs, *driver.engine.on_idle()], driver.engine.status())


@pytest.mark.parametrize("min_stop", [0, 60, 10_000])
def test_the_periods_of_a_long_run_add_up_to_the_leads_time_across_a_restore(min_stop):
    events, expected, time, random = [], Counter(), 0, Random(min_stop)
    for _ in range(700):
        state, seconds = random.choice([*KINDS, "productive", "planned"]), random.randint(1, 100)
        events += [report(time, state), report(time + seconds, "productive", "wash")]
        expected[KINDS[state]] += seconds
        time += seconds
    one, other, cut = streams(min_stop=min_stop), streams(min_stop=min_stop), 1200
    outputs = observe(one.engine("s"), events[:cut])
    other.restore("s", merged({}, one.save("s")))
    outputs += observe(other.engine("s"), events[cut:])
    assert totals(outputs, other.engine("s").status()) == pytest.approx(expected, abs=0.01)


STEPS = st.tuples(
    st.sampled_from([1, 4, 20, 90, 600, 3 * 3600]),
    st.sampled_from([*KINDS, "productive", "failure", "other", "off", "offline"]),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "min_stop": st.just(30),
        "merge_gap": st.just(25),
        "schedule": st.just(["06:05-13:00"]),
        "breaks": st.just(["06:10-06:20"]),
    },
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(STEPS, min_size=8, max_size=25), OPTIONS, st.integers())
def test_lateness_repeats_order_and_restores_change_no_second(steps, options, seed):
    random, times = Random(seed), list(accumulate(step for step, _ in steps))
    lead = [report(time, state) for time, (_, state) in zip(times, steps, strict=True)]
    # Two other machines keep the line's time, so that the lead's reports are late and never ahead.
    others = [
        report(time, "productive", name) for time in [*times, times[-1] + 99] for name in ("wash", "pack")
    ]
    arrivals = [(event.timestamp.timestamp(), event) for event in others]
    in_order = [*arrivals, *((event.timestamp.timestamp(), event) for event in lead)]
    for event in [*lead, *random.choices(lead, k=4)]:
        arrivals.append((event.timestamp.timestamp() + random.choice([0, 0, 5, 100, 10_000, 1e6]), event))
    expected, actual = (
        [event for _, event in sorted(each, key=lambda pair: pair[0])] for each in (in_order, arrivals)
    )
    cuts, idle = (random.sample(range(len(actual)), 3) for _ in range(2))
    assert played(actual, cuts, idle, **options) == played(expected, **options)


def test_a_late_planned_report_withdraws_the_stop_and_its_question():
    driver = Driver(lead="fill")
    driver.feed([report(0, "productive"), report(3600, "failure"), report(9000, "productive")])
    driver.outputs += driver.engine.on_idle(10)
    assert driver.engine.status().open_requests == 1
    driver.feed([report(3601, "planned")])
    driver.outputs += driver.engine.on_idle(10)
    assert ledger(driver.outputs, status := driver.engine.status()) == (
        [],
        [("productive", 0, 3600), ("halted", 3600, 3601), ("planned", 3601, 9000), ("productive", 9000, inf)],
    )
    assert status.open_requests == 0


@pytest.mark.parametrize("pause", ["planned", "offline", "unknown"])
@pytest.mark.parametrize(("code", "stops"), [("E7", 1), (None, 1), ("E9", 2)])
def test_a_fault_that_goes_on_after_a_pause_is_one_stop(pause, code, stops):
    events = [report(0, "productive"), report(60, "failure", code="E7"), report(600, pause)]
    found, _ = played([*events, report(2400, "failure", code=code), report(3000, "productive")], idle=[3])
    assert (len(found), list(chain(*found))) == (stops, [(60, 600), (2400, 3000)])


def test_nobody_is_asked_about_time_outside_the_schedule():
    driver = Driver(lead="fill", budget="100%", schedule=["07:00-08:00"], breaks=["07:30-07:40"])
    states = [
        (0, "productive"),
        (600, "failure"),
        (900, "productive"),
        (3000, "failure"),
        (3900, "productive"),
    ]
    states += [(5500, "lack"), (5600, "productive"), (7500, "failure"), (9000, "productive")]
    driver.feed([report(time, state, name) for time, state in states for name in ("wash", "fill")])
    assert [request.timestamp for request in driver.sent(LabelRequest)] == [moment(START + 3600)]
    assert ledger(driver.outputs, driver.engine.status())[0] == [[(3600, 3900)]]


def beats(start, end, state="productive", machine="fill"):
    return [report(time, state, machine) for time in range(start, end, 60)]


def in_order(*events):
    return sorted(chain(*events), key=lambda event: event.timestamp)


def test_a_machine_that_reported_regularly_falls_silent_and_ends_its_stop():
    lead = [*beats(0, 1800), *beats(1800, 2000, "failure"), *beats(9000, 9600)]
    events = in_order(lead, beats(0, 9600, machine="wash"))
    expected = (
        [[(1800, 2040)]],
        [("productive", 0, 1800), ("halted", 1800, 2040), ("no_data", 2040, 9000), ("productive", 9000, inf)],
    )
    assert played(events, cuts=[80]) == played(lead) == expected
    driver = Driver(lead="fill")
    driver.feed(events[:110])
    status = driver.engine.status()
    assert (status.silent_machines, status.feed_silent) == ({"fill": moment(START + 2040)}, False)
    # What was missing comes after all.
    assert played([*events, *beats(2040, 9000, "failure")])[0] == [[(1800, 9000)]]


def test_a_machine_that_reports_only_while_it_runs_is_not_silent_in_its_stops():
    lead = [
        *beats(0, 1800),
        report(1800, "failure"),
        *beats(2400, 3000),
        report(3000, "lack"),
        report(30_000, "productive"),
    ]
    assert played(in_order(lead, beats(0, 9600, machine="wash")))[0] == [[(1800, 2400)], [(3000, 30_000)]]


def test_a_feed_is_silent_when_its_beats_are_overdue_and_until_the_next_report():
    driver = Driver(lead="fill", budget="0%", warm_up=0)
    driver.feed(in_order(beats(0, 1800), beats(0, 1800, machine="wash")))
    assert driver.engine.idle_timeout == 600
    driver.engine.on_idle(600)
    driver.restart()
    assert (driver.engine.status().feed_silent, driver.engine.idle_timeout) == (True, inf)
    driver.feed([report(1800, "productive")])
    status = driver.engine.status()
    assert (status.feed_silent, list(status.silent_machines)) == (False, ["wash"])
    assert [period.state for period in status.periods] == ["productive"]


@pytest.mark.parametrize("births_first", [True, False])
def test_stored_reports_give_the_same_stops_and_causes_in_any_order(births_first):
    def outcome(order):
        driver = Driver(lead="fill", machines="wash,fill,pack", budget="0%", warm_up=0)
        driver.feed(
            [
                report(time, state, name)
                for time, state in ((0, "productive"), (9, "offline"))
                for name in order
            ]
        )
        driver.feed([report(40_000, "productive", name) for name in order] * births_first)
        for name in order:
            driver.feed([event for event in stored if event.machine == name])
            driver.feed([report(40_000, "productive", name)])
            driver.restart()
        driver.outputs += driver.engine.on_idle(driver.engine.idle_timeout)
        causes = [prediction.label for prediction in driver.sent(Prediction)]
        return causes, ledger(driver.outputs, driver.engine.status())

    stored, causes = [], ["wash", "pack", "wash"] * 10
    for number, cause in enumerate(causes, 1):
        waits = "lack" if cause == "wash" else "tailback"
        steps = [
            (0, "failure", cause),
            (20, waits, "fill"),
            (60, "productive", cause),
            (70, "productive", "fill"),
        ]
        stored += (report(1200 * number + after, *rest, historical=True) for after, *rest in steps)
    # So many changes that only a backlog has room for them.
    stored += (
        report(37_500 + n, ("tailback", "productive")[n % 2], "wash", historical=True) for n in range(600)
    )
    found, (stops, periods) = outcome(["wash", "fill", "pack"])
    assert (found, len(stops), {state for state, *_ in periods}) == (causes, 30, {"productive", "halted"})
    assert outcome(["fill", "pack", "wash"]) == (found, (stops, periods))


@pytest.mark.parametrize("historical", [True, False])
def test_stops_are_judged_again_when_a_machine_forwards_its_reports_much_later(historical):
    driver = Driver(lead="fill", machines="wash,fill,pack", budget="0%", warm_up=0)
    driver.feed(
        [*(report(0, "productive", name) for name in ("wash", "fill", "pack")), report(9, "offline", "wash")]
    )
    starts = range(1000, 21_000, 1000)
    live = [
        report(start + after, state, name)
        for start in starts
        for after, state in ((0, "lack"), (60, "productive"))
        for name in ("fill", "pack")
    ]
    driver.feed(live)
    driver.outputs += driver.engine.on_idle(10)
    driver.restart()
    before = len(driver.outputs)
    steps = (-30, "failure"), (50, "productive")
    driver.feed(
        [
            report(start + after, state, "wash", historical=historical, code="E1" * (after < 0))
            for start in starts
            for after, state in steps
        ]
    )
    driver.outputs += driver.engine.on_idle(driver.engine.idle_timeout)
    assert [(each.label, each.chain[-1]) for each in driver.outputs[before:]] == [
        ("wash", ("wash", "failure"))
    ] * 20


def test_a_failure_that_was_held_up_becomes_the_cause():
    driver = Driver(lead="fill", machines="wash,fill,pack", budget="0%", warm_up=0)
    driver.feed([report(0, "productive", name) for name in ("wash", "fill", "pack")])
    driver.feed([report(60, "lack"), report(100, "lack", "pack"), report(40, "failure", "wash")])
    assert [verdict.chain[-1] for verdict in driver.sent(Verdict)] == [
        ("wash", "productive"),
        ("wash", "failure"),
    ]


def test_the_last_day_counts_the_stops_that_the_stream_has_let_go():
    driver = Driver(lead="fill", budget="0%", warm_up=0, recent_cases=50)
    driver.feed(
        [
            report(100 * n + after, state)
            for n in range(70)
            for after, state in ((0, "productive"), (70, "failure"))
        ]
    )
    driver.feed([report(7000, "productive")])
    driver.restart()
    lost, availability = driver.engine.model.last_day()
    assert (sum(lost.values()), availability) == pytest.approx((35, 0.7))
    driver.feed([report(100_000, "productive", name) for name in ("wash", "fill")])
    assert driver.engine.model.last_day() == ({}, 1)


def test_stops_under_a_clock_that_stands_still_are_counted_and_named():
    driver = Driver(lead="fill")
    for number in range(10):
        driver.feed(
            [report(100 * number, "productive", "wash"), report(0, "productive"), report(0, "failure")]
        )
    assert driver.engine.model.take_unused()["clock-stuck"] >= 9
    assert "its timestamp stays 2026-03-02T06:00:00" in driver.sent(Notice)[0].text
    assert driver.engine.status().periods[-1].state == "no_data"


def test_a_period_ends_where_the_product_changes():
    events = [
        report(0, "productive", product="pils"),
        report(5, "productive", "wash", product="stout"),
        report(50, None, product="ale"),
        report(100, "failure"),
        report(150, "failure", "wash"),
    ]
    (verdict,) = (output for output in observe(streams().engine("s"), events) if isinstance(output, Verdict))
    assert [(p.product, (p.end - p.start).seconds) for p in verdict.periods] == [("pils", 50), ("ale", 50)]


def by_product(engine):
    status, seconds = engine.status(), Counter()
    for period in status.periods:
        if period.state == "productive":
            seconds[period.product] += round(
                ((period.end or status.timestamp) - period.start).total_seconds()
            )
    return +seconds


@pytest.mark.parametrize(("products", "pauses"), [(2, 40), (7, 3), (90, 1)])
def test_many_periods_without_a_stop_keep_their_products(products, pauses):
    events = []
    for number in range(products * pauses):
        events += (
            report(100 * number, "productive", product=f"p{number // pauses}"),
            report(100 * number + 60, "planned"),
        )
    engine = streams().engine("s")
    observe(engine, [report(0, "productive", "wash"), *events])
    assert by_product(engine) == {f"p{number}": 60 * pauses for number in range(products)}


def test_if_the_lead_names_no_product_it_is_that_of_most_machines_as_for_a_stop():
    events = [report(0, "productive"), *(report(0, "productive", name, product="pils") for name in "abc")]
    events += [report(30 * (n + 1), "productive", name, product="ale") for n, name in enumerate("abc")]
    engine = streams().engine("s")
    observe(engine, [*events, report(100, "planned")])
    assert by_product(engine) == {"pils": 60, "ale": 40}


def test_the_time_between_an_imported_file_and_the_live_line_has_no_data():
    recorded, live = streams(), streams()
    observe(recorded.engine("s"), [report(0, "productive"), report(60, "productive", "wash")])
    live.replace("s", merged({}, recorded.save("s")))
    later = [report(90_000, "productive", "wash"), report(90_000, "productive"), report(90_030, "planned")]
    outputs = observe(live.engine("s"), later)
    assert totals(outputs, live.engine("s").status()) == {"productive": 90, "no_data": 89_940}


def test_a_stop_that_is_not_asked_about_has_a_timeline_and_loses_minutes_while_it_runs():
    engine = streams(budget="0%", warm_up=0, machines="wash,fill").engine("s")
    events = [report(0, "productive"), report(1, "failure", "wash"), report(60, "lack")]
    events += [report(seconds, "failure", "wash") for seconds in range(120, 661, 60)]
    (prediction,) = (output for output in observe(engine, events) if isinstance(output, Prediction))
    assert [machine["name"] for machine in prediction.context["machines"]] == ["wash", "fill"]
    lost, availability = engine.model.last_day()
    assert (max(lost, key=lost.get), sum(lost.values()), availability) == (
        ("wash", ""),
        pytest.approx(10),
        1 / 11,
    )
