"""A feed that sends only changes, and is silent for hours."""

from random import Random

import pytest

from tests.engine.test_periods import played, report

MACHINES = ("wash", "fill", "pack")
HOURS = 8 * 3600


def stops(start, count, seed=0):
    """The reports of a line with a stop every few minutes, and the time of the last."""
    random, time, events = Random(seed), start, []
    for _ in range(count):
        time += random.randint(60, 400)
        order, waits = random.choice([(MACHINES, "lack"), (MACHINES[::-1], "tailback")])
        for number, name in enumerate(order):
            state, code = (waits, None) if number else ("failure", f"E{random.randrange(9)}")
            events.append(report(time + 10 * number, state, name, code=code))
        time += random.randint(40, 100)
        events += (report(time + 5 * number, "productive", name) for number, name in enumerate(order))
        time += 10
    return events, time


def states(time, *names, step=0):
    return [report(time + step * n, state, MACHINES[n]) for n, state in enumerate(names) if state]


RUNS, STANDS = (None, None, None), ("failure", "lack", "lack")
ALL_PRODUCE = ("productive",) * 3


def around_a_silence(before, after, count=30, seconds=HOURS):
    """The reports, and the start and end of the silence."""
    events, time = stops(0, count)
    events = [*states(0, *ALL_PRODUCE), *events, *(last := states(time + 100, *before, step=10))]
    start = time + 90 + 10 * len(last) if last else time
    events += states(end := start + seconds, *after)
    events += states(end + 60, *(state and state != "productive" and "productive" for state in after))
    return [*events, *stops(end + 60, 5, seed=1)[0]], start, end


def no_data(events, **options):
    return [(start, end) for state, start, end in played(events, **options)[1] if state == "no_data"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (RUNS, ALL_PRODUCE),  # The gateway is back, and sends all states.
        (RUNS, ("productive", "tailback", "failure")),
        (RUNS, ("productive", "productive", None)),  # It just goes on, in a stop whose start is missing.
        (("failure", "lack", None), ALL_PRODUCE),
        (STANDS, ("tailback", "tailback", "failure")),
        (STANDS, ("failure", "lack", None)),
    ],
)
def test_a_silence_after_which_the_states_do_not_follow_on_has_no_data(before, after):
    events, start, end = around_a_silence(before, after)
    assert no_data(events) == no_data(events, cuts=range(180, 200), idle=[186]) == [(start, end)]
    assert all(until - since < 200 for stop in played(events)[0] for since, until in stop)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (RUNS, STANDS),
        (STANDS, ALL_PRODUCE),
        (STANDS, ("other", "productive", "productive")),
        (STANDS, STANDS),  # The gateway was away, but finds the line as it left it.
        (("off",) * 3, ALL_PRODUCE),
        (("planned",) * 3, ("planned",) * 3),
    ],
)
def test_a_long_stop_or_a_quiet_run_is_kept(before, after):
    assert no_data(around_a_silence(before, after)[0]) == []


@pytest.mark.parametrize("line", [{"count": 2}, {"seconds": 3000}])
def test_a_snapshot_is_no_outage_unless_the_silence_is_known_to_be_unusual(line):
    assert no_data(around_a_silence(RUNS, ALL_PRODUCE, **line)[0]) == []


def test_stored_reports_fill_an_outage_that_was_found():
    events, start, _ = around_a_silence(RUNS, ALL_PRODUCE)
    stored = stops(start + 3600, 10)[0]
    for event in stored:
        event.historical = True
    found, periods = played([*events, *stored])
    assert (len(found), {state for state, *_ in periods}) == (45, {"productive", "halted"})
