"""Which reports make a case, and when."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_al import limits
from stream_al.config import StreamSettings
from stream_al.engine.storage.records import decode, encode
from stream_al.errors import Reason, RefusedError
from stream_al.lines.new_stop import NewStop, StopEnd
from stream_al.lines.source import LineSource
from stream_al.messages import StateEvent, stop_id

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
EPOCH = -START.timestamp()
RUNNING = [(0, "wash", "productive"), (0, "fill", "productive"), (0, "pack", "productive")]


def event(seconds, machine, state, flags=None):
    timestamp = START + timedelta(seconds=seconds)
    return StateEvent(timestamp=timestamp, machine=machine, state=state, **(flags or {}))


def new_line(**options):
    return LineSource("line", StreamSettings(lead="fill", **options))


def feed(line, reports):
    return [item for report in reports for item in line.observe(event(*report))]


def running_line(**options):
    line = new_line(**options)
    feed(line, RUNNING)
    return line


def durations(news):
    """Each stop's last duration by its last start. No stop may come twice."""
    stops = [item for item in news if isinstance(item, NewStop)]
    known = {stop.id: (stop.time, stop.duration) for stop in stops}
    assert len(known) == len(stops)
    for end in (item for item in news if isinstance(item, StopEnd)):
        known[end.id] = end.start or known[end.id][0], "withdrawn" if end.withdrawn else end.duration
    return {
        round(time - START.timestamp(), 3): seconds
        for time, seconds in known.values()
        if seconds != "withdrawn"
    }


def stops_of(reports, **options):
    line = running_line(**options)
    return durations([*feed(line, reports), *line.flush()])


def lead(*reports):
    return [(seconds, "fill", *rest) for seconds, *rest in reports]


def saved(line):
    return encode(line.snapshot())


def test_a_stop_closes_when_the_wait_is_over_and_ends_later():
    line = running_line()
    assert not feed(line, [(20, "fill", "lack"), (29.9, "wash", "failure")])
    assert line.waiting
    [stop] = feed(line, [(30, "pack", "lack")])
    assert stop.id == stop_id("line", "fill", START + timedelta(seconds=20))
    assert stop.duration is None
    assert not line.waiting
    assert feed(line, [(65, "fill", "productive")]) == [StopEnd(id=stop.id, duration=45)]


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        pytest.param(
            lead((5, "lack"), (5.2, "productive"), (6, "other"), (8, "productive")),
            {5: 0.2, 6: 2},
            id="short",
        ),
        pytest.param(
            lead((5, "lack"), (30, "lack"), (40, "failure"), (50, "productive")), {5: 45}, id="repeats"
        ),
        pytest.param(lead((9, "productive"), (5, "lack")), {5: 4}, id="restart comes first"),
        pytest.param(
            lead((5, "lack"), (8, "lack"), (7, "productive")), {5: 2, 8: None}, id="restart comes last"
        ),
        pytest.param(
            lead((20, "lack"), (60, "lack"), (18, "failure")), {18: None}, id="known stop began earlier"
        ),
        pytest.param(lead((5, "lack"), (5, "productive")), {5: 0}, id="tie"),
        pytest.param(
            lead((5, "lack"), (5, "productive"), (5, "lack"), (9, "productive")),
            {5: 4},
            id="two in one second",
        ),
        pytest.param(lead((5, "unknown"), (9, "productive")), {}, id="unknown is no stop"),
        pytest.param(lead((5, "unknown"), (9, "lack")), {9: None}, id="unknown hides no stop"),
        pytest.param(
            lead((5, "lack"), (20, "unknown"), (30, "lack"), (40, "productive")), {5: 25}, id="nor lost time"
        ),
        pytest.param(lead((5, "planned"), (50, "other"), (60, "productive")), {}, id="planned"),
        pytest.param(lead((5, "planned"), (50, "failure"), (99, "productive")), {50: 49}, id="after planned"),
        pytest.param(lead((5, "off"), (3000, "productive")), {5: 2995}, id="off for a while"),
        pytest.param(lead((5, "off"), (3 * HOUR, "productive")), {5: 3 * HOUR - 5}, id="a run signal"),
        pytest.param(
            lead((1, "failure"), (2, "productive"), (5, "off"), (3 * HOUR, "productive")),
            {1: 1},
            id="off for hours",
        ),
        pytest.param(
            lead((5, "lack"), (65, "off"), (9 * HOUR, "productive")), {5: 60}, id="emptied, then off"
        ),
        pytest.param(
            lead((5, "off"), (HOUR, "other"), (HOUR + 9, "off"), (2.5 * HOUR, "productive")),
            {},
            id="stopped, then idle",
        ),
        pytest.param(lead((5, "other"), (9 * HOUR, "productive")), {}, id="a night without a word"),
        pytest.param(lead((5, "suspended"), (9 * HOUR + 5, "productive")), {5: 9 * HOUR}, id="a long wait"),
        pytest.param(lead((5, "other"), (9, None, {"planned": True})), {}, id="planned flag follows"),
        pytest.param(lead((3, None, {"planned": True}), (5, "other")), {}, id="planned flag leads"),
        pytest.param(lead((5, "other"), (50, None, {"planned": True})), {5: 45}, id="planned much later"),
        pytest.param(lead((5, None, {"starved": True})), {}, id="a flag alone"),
        pytest.param([(5, " FILL", "lack"), (9, "Fill", "productive")], {5: 4}, id="spellings"),
    ],
)
def test_stops_and_their_durations(reports, expected):
    assert stops_of(reports) == expected


def test_a_lead_that_is_stopped_in_its_first_report_has_a_stop():
    line = new_line()
    news = feed(line, [(0, "fill", "lack"), (0, "wash", "failure"), (60, "fill", "productive")])
    assert durations(news) == {0: 60}


def test_short_stops_are_dropped_and_close_ones_merged():
    reports = lead(
        (10, "lack"), (14, "productive"), (16, "lack"), (40, "productive"), (60, "lack"), (62, "productive")
    )
    assert stops_of(reports, min_stop=20) == {16: 24}
    assert stops_of(reports, merge_gap=5) == {10: 30, 60: 2}
    assert stops_of(reports, min_stop=25, merge_gap=5) == {10: 30}


def test_flags_say_what_suspended_means_in_any_order():
    reports = [(20, "wash", None, {"blocked": True}), (19, "wash", "suspended"), (25, "pack", "suspended")]
    line = running_line()
    feed(line, [*reports, (26, "fill", "suspended", {"starved": True})])
    [stop] = line.flush()
    states = {
        each["name"]: [span["state"] for span in each["states"]]
        for each in stop.context.context()["machines"]
    }
    assert states == {
        "wash": ["productive", "other", "tailback"],
        "fill": ["productive", "lack"],
        "pack": ["productive", "other"],
    }


def test_a_late_burst_is_judged_as_a_whole():
    others = [(seconds, "wash", "productive") for seconds in range(60, 600, 60)]
    burst = lead((100, "lack"), (130, "productive"), (200, "other"), (202, "planned"), (300, "productive"))
    assert stops_of([*others, *burst, (560, "wash", "productive"), *burst]) == {100: 30}


@pytest.mark.parametrize("wrong", [EPOCH, -5 * HOUR, 2 * HOUR, 10 * YEAR])
@pytest.mark.parametrize("machine", ["fill", "wash", "clock"])
@pytest.mark.parametrize("place", [0, 1, 4])
def test_one_bad_time_moves_nothing(wrong, machine, place):
    reports = [*RUNNING, (20, "fill", "lack"), (22, "wash", "failure"), (25, "fill", "productive")]
    # Hours before its first report, the lead's failure would be a stop like any other.
    reports.insert(
        place, (wrong, machine, "planned" if (wrong, machine) == (-5 * HOUR, "fill") else "failure")
    )
    line = new_line()
    for report in reports:
        if report[0] == EPOCH and line.time is not None:
            with pytest.raises(RefusedError):
                feed(line, [report])
        else:
            assert not feed(line, [report])
        assert line.time is None or 0 <= line.time + EPOCH <= 25
    assert durations([*feed(line, [(30, "pack", "lack")]), *line.flush()]) == {20: 5}


def test_a_clock_that_stays_ahead_never_closes_a_case():
    line = new_line()
    for report in [*RUNNING, (500, "wash", "failure"), (520, "fill", "lack"), (525, "pack", "lack")]:
        assert not feed(line, [(report[0] + YEAR, "clock", "productive")] * 10 + [report])
    assert line.time + EPOCH == 525


def test_a_stop_right_after_a_weekend_is_a_case():
    line = running_line()
    news = feed(line, [(3 * DAY, "fill", "failure"), (3 * DAY + 12, "pack", "lack")])
    assert durations(news) == {3 * DAY: None}
    assert line.silences() == {"wash": 3 * DAY + 12, "fill": 12, "pack": 0}
    assert stops_of(lead((3 * DAY, "failure"))) == {3 * DAY: None}


def test_a_lead_that_reports_alone_keeps_the_time():
    line = new_line()
    news = feed(line, lead(*((HOUR * n, "lack" if n % 2 else "productive") for n in range(24))))
    assert len(durations(news)) == 11


def test_the_line_comes_back_after_all_its_clocks_leapt():
    leap = [(YEAR, "wash", "productive"), (YEAR, "fill", "productive")]
    line = running_line()
    feed(line, [*leap, (40, "wash", "failure"), (50, "fill", "lack")])
    assert line.time + EPOCH == 50
    assert durations(line.flush()) == {50: None}


def test_a_refusal_changes_nothing():
    line = running_line()
    feed(line, [(1, f"machine {number}", "productive") for number in range(limits.MACHINES - 3)])
    before = saved(line)
    for report, reason in [
        ((2, "one more", "lack"), Reason.LIMIT),
        ((EPOCH, "fill", "lack"), Reason.BAD_TIME),
        ((7900 * YEAR, "fill", "lack"), Reason.BAD_TIME),
    ]:
        with pytest.raises(RefusedError) as refusal:
            feed(line, [report])
        assert refusal.value.reason is reason
    assert saved(line) == before


def test_a_flood_loses_no_stop_and_fills_no_memory():
    line = running_line()
    flood = [
        (1 + n / 1000, machine, "productive" if n % 2 else "lack")
        for n in range(3000)
        for machine in ("fill", "wash")
    ]
    news = feed(line, flood)
    assert len(saved(line)) < 45_000
    assert len(durations([*news, *line.flush()])) == 1500


def test_heartbeats_do_not_push_out_a_long_stop():
    beats = [(seconds, machine, "lack") for seconds in range(5, 3000) for machine in ("fill", "wash")]
    assert stops_of([*beats, (3000, "fill", "productive")]) == {5: 2995}


STATES = st.sampled_from(["productive", "productive", "lack", "failure"])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 8), STATES), max_size=120), st.integers())
def test_disorder_and_copies_change_no_stop(steps, seed):
    random, time, reports = Random(seed), 0, []
    for step, state in steps:
        time += step
        reports.append((time, "fill", state))
    expected, start = {}, None
    for time, _, state in reports:
        if start is None and state in ("lack", "failure"):
            start, expected[time] = time, None
        elif start is not None and state == "productive":
            expected[start], start = time - start, None
    shuffled = sorted(reports, key=lambda report: report[0] + random.uniform(0, 9))
    assert stops_of([*shuffled, *reports]) == expected
    assert stops_of([*reports, *shuffled]) == expected


REPORTS = st.tuples(
    st.one_of(st.integers(-15, 40), st.sampled_from([200, 5 * HOUR, 2 * YEAR, -2 * YEAR])),
    st.sampled_from(["fill", "fill", "wash", "pack"]),
    st.sampled_from(
        ["productive", "productive", "lack", "tailback", "failure", "suspended", "unknown", None]
    ),
    st.sampled_from([None, None, None, {"starved": True}, {"planned": True}, {"planned": False}]),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(REPORTS, min_size=30, max_size=100), st.sampled_from([0, 15]), st.sampled_from([0, 15]))
def test_a_restored_line_goes_on_exactly(reports, min_stop, merge_gap):
    def outcome(line, report):
        try:
            return feed(line, [report])
        except RefusedError as refusal:
            return refusal.reason

    options = {"min_stop": min_stop, "merge_gap": merge_gap}
    whole, cut, time = new_line(**options), new_line(**options), 0
    for step, *rest in reports:
        snapshot, cut = decode("line", saved(cut)), new_line(**options)
        cut.restore(snapshot)
        assert outcome(cut, (time + step, *rest)) == outcome(whole, (time + step, *rest))
        time += step if abs(step) < HOUR else 0
    assert cut.flush() == whole.flush()
    assert not whole.waiting
    assert saved(cut) == saved(whole)
