"""A feed that sends only changes, and is silent for hours."""

from random import Random

import pytest

from stream_al.messages import LabelRequest
from tests.engine.driving import Driver
from tests.engine.test_periods import START, played, report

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


def breakdown(hours, meanwhile, after="productive", lead="failure"):
    """The reports, and the start and end of a time in which only `meanwhile` comes."""
    events, time = stops(0, 30)
    start, end = time + 100, time + 100 + hours * 3600
    events += states(start, *(("tailback", lead, "productive") if lead == "failure" else RUNS))
    events += (report(start + seconds, state, machine) for seconds, machine, state in meanwhile)
    events += [*states(end, after, after), *states(end + 60, *[after != "productive" and "productive"] * 2)]
    return [*states(0, *ALL_PRODUCE), *events, *stops(end + 60, 5, seed=1)[0]], start, end


def repeats(hours, every, machine="wash", state="tailback"):
    return [(seconds, machine, state) for seconds in range(every, hours * 3600, every)]


@pytest.mark.parametrize(
    ("hours", "meanwhile"),
    [
        (26, repeats(26, 300)),
        (80, repeats(80, 300)),
        (80, repeats(80, 850)),
        (80, repeats(80, 1800)),
        (26, repeats(26, 7200)),
        (26, repeats(26, 300, "pack", "productive")),
        (26, repeats(26, 7200, "pack", "productive")),
        (26, repeats(26, 7200, "fill", "failure")),
        (80, repeats(80, 300)[60:]),  # The repeats begin after five hours.
        (26, [(5 * 3600, "wash", "failure"), (5 * 3600 + 600, "wash", "tailback")]),
    ],
)
def test_a_breakdown_stays_whole_whatever_one_machine_reports_meanwhile(hours, meanwhile):
    events, start, end = breakdown(hours, meanwhile)
    found, periods = played(events)
    assert [(start, end)] in found
    assert "no_data" not in {state for state, *_ in periods}
    assert played(events, cuts=range(190, len(events), 70)) == (found, periods)


@pytest.mark.parametrize("every", [300, 7200])
def test_a_quiet_run_stays_production_while_another_machine_repeats_its_state(every):
    assert no_data(breakdown(26, repeats(26, every, state="productive"), "lack", "productive")[0]) == []


def test_a_standing_lead_had_no_data_if_its_next_report_does_not_follow_on():
    short_stop = [(HOURS, "wash", "failure"), (HOURS + 20, "wash", "productive")]
    events, start, end = breakdown(9, short_stop, "tailback")
    assert no_data(events) == no_data(events, cuts=range(180, 200)) == [(start, end)]


def test_a_lead_that_ceases_to_repeat_its_state_has_no_data_while_another_machine_goes_on():
    meanwhile = sorted(repeats(26, 300) + repeats(2, 60, "fill", "failure"))
    events, start, end = breakdown(26, meanwhile)
    assert no_data(events) == [(start + 7200, end)]


@pytest.mark.parametrize("meanwhile", [[], repeats(1, 300)])
def test_a_long_stop_is_asked_about_while_it_goes_on(meanwhile):
    events, start, end = breakdown(26, meanwhile)
    driver = Driver(lead="fill", budget="0%", warm_up=0, ask_above="30m")
    driver.feed([each for each in events if each.timestamp.timestamp() < START + end])
    for _ in range(0 if meanwhile else 2):  # As the service does: first the stop's wait, then the question's.
        assert driver.engine.idle_timeout < 2000
        driver.outputs += driver.engine.on_idle(driver.engine.idle_timeout)
    assert [each.timestamp.timestamp() - START for each in driver.sent(LabelRequest)] == [start]
