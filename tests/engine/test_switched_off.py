"""Without a schedule, which long halts are a line that is switched off."""

from random import Random

import pytest

from tests.engine.test_periods import in_order, played, report

HOUR = 3600


def log(machine, states):
    return [report(round(hour * HOUR), state, machine) for hour, state in states.items()]


def hours(events, **options):
    """Those that are lost, and those that are set aside."""
    stops, periods = played(events, **options)
    lost = sum(end - start for stop in stops for start, end in stop)
    return lost / HOUR, sum(end - start for state, start, end in periods if state == "off") / HOUR


@pytest.mark.parametrize("waits", ["lack", "tailback"])
@pytest.mark.parametrize(
    ("wash", "pack", "expected"),
    [
        ({7.9: "off", 71.9: "productive"}, {}, (0, 64)),
        ({7.9: "off", 9: "offline", 71.9: "productive"}, {}, (0, 64)),
        ({7.9: "failure", 71.9: "productive"}, {}, (64, 0)),
        ({7.9: "failure", 71.9: "productive"}, {8: "off"}, (64, 0)),
        ({7.9: "failure", 9: "off", 71.9: "productive"}, {}, (1, 63)),
        ({7.9: "off", 11: "productive"}, {}, (64, 0)),
        ({}, {1: "off"}, (64, 0)),
    ],
)
def test_a_lead_that_waits_for_a_machine_that_is_switched_off_loses_nothing(waits, wash, pack, expected):
    lead = log("fill", {0: "productive", 8: waits, 72: "productive", 73: "productive"})
    others = log("wash", {0: "productive"} | wash), log("pack", {0: "productive"} | pack)
    assert hours(in_order(lead, *others)) == expected


@pytest.mark.parametrize("seed", range(6))
def test_a_shutdown_is_the_same_in_any_order_and_after_the_histories_are_trimmed(seed):
    random = Random(seed)
    lead = log("fill", {0: "productive", 8: "lack", 20: "productive", 30: "productive"})
    wash = log("wash", {0: "productive", 7.9: "failure", 9: "off", 19.9: "productive"})
    busy = log("wash", {21 + n / 50: ("tailback", "productive")[n % 2] for n in range(200)})
    clock = [report(n * HOUR, "productive", name) for n in range(31) for name in ("pack", "label")]
    events = in_order(clock, lead, wash, busy)
    late = random.sample(wash[1:], 2) if seed % 2 else []
    events = [each for each in events if each not in late]
    place = events.index(busy[0])
    events[place:place] = late
    if seed > 1:
        events.append(events.pop(events.index(lead[1])))
    assert hours(events, cuts=[random.randrange(len(events)), len(events) - 1]) == (1, 11)


@pytest.mark.parametrize(("more", "expected"), [({}, (3, 7)), ({14: "failure"}, (1, 10))])
def test_a_run_signal_is_switched_off_only_after_six_hours(more, expected):
    states = {0: "productive", 2: "off", 5: "productive", 6: "off", 13: "productive"}
    events = log("fill", states | more | {15: "productive", 16: "productive"})
    assert hours(events) == hours(events, cuts=range(len(events))) == expected
