from collections import Counter
from datetime import UTC, datetime
from itertools import islice
from random import Random

import pytest

from stream_al.config import StreamSettings
from stream_al.lines.new_stop import NewStop
from stream_al.lines.source import LineSource
from stream_al.messages import stop_id
from stream_al.offline.simulation import LEAD, MACHINES, LineSettings, Oracle, bottling, simulate

START = datetime(2026, 3, 2, 6, tzinfo=UTC)


def reports(count, seed=0, **options):
    return list(islice(simulate(LineSettings(**options), seed=seed, start=START), count))


def changes_after_a_failure_of_wash(monkeypatch, seconds):
    monkeypatch.setattr(bottling, "UPTIMES", [3000 if name == "wash" else 1e12 for name in MACHINES])
    monkeypatch.setattr(bottling, "REPAIRS", [seconds] * len(MACHINES))
    monkeypatch.setattr(bottling, "REPAIR_SPREAD", 0)
    changes = list(islice(bottling.BottlingLine(Random(0)).changes(), 2000))
    failure = next(change for change in changes if change.state == "failure" and change.time > 2000)
    return [change for change in changes if failure.time <= change.time < failure.time + seconds + 120]


def test_a_long_failure_spreads_both_ways(monkeypatch):
    changes = changes_after_a_failure_of_wash(monkeypatch, 400)
    spread = [(change.machine, change.state) for change in changes if change.origin == "wash"]
    assert ("sort", "tailback") in spread
    assert spread.index(("inspect", "lack")) < spread.index(("fill", "lack"))


def test_a_short_failure_never_stops_the_filler(monkeypatch):
    assert LEAD not in {change.machine for change in changes_after_a_failure_of_wash(monkeypatch, 10)}


def test_buffers_hold_what_they_can():
    line = bottling.BottlingLine(Random(1))
    most = bottling.BUFFER + 1.3 * bottling.TRAVEL  # Bottles on their way still arrive.
    for _ in islice(line.changes(), 10_000):
        assert all(-1e-6 <= buffer.level <= most for buffer in line.buffers)


def test_the_seed_fixes_the_line():
    assert reports(500) == reports(500) != reports(500, seed=1)


def test_causes_stand_on_exactly_the_stops():
    events = reports(25_000, stream="east")
    line = LineSource("east", StreamSettings(lead=LEAD, machines=MACHINES))
    news = [*(item for event, _ in events for item in line.observe(event)), *line.flush()]
    stops = [item for item in news if isinstance(item, NewStop)]
    causes = {
        stop_id(event.stream, event.machine, event.timestamp): cause for event, cause in events if cause
    }
    assert [stop.id for stop in stops] == list(causes)
    assert set(causes.values()) == set(MACHINES)
    assert "planned" in {event.state for event, _ in events}
    assert 0.8 < sum(stop.prior.by_rule == causes[stop.id] for stop in stops) / len(stops) < 0.9


def test_reports_are_as_imperfect_as_asked():
    pairs = [
        (true, told)
        for (true, _), (told, _) in zip(reports(5000, misnamed=0, lateness=0), reports(5000), strict=True)
    ]
    wrong = [true.state != told.state for true, told in pairs if true.state not in ("productive", "planned")]
    assert sum(wrong) / len(wrong) == pytest.approx(0.08, abs=0.02)
    late = [(told.timestamp - true.timestamp).total_seconds() for true, told in pairs if true.machine != LEAD]
    assert sum(late) / len(late) == pytest.approx(4, abs=0.3)


def test_drift_changes_the_causes_and_their_reports():
    events = reports(40_000, misnamed=0, drift_at=300)
    turn = [place for place, (_, cause) in enumerate(events) if cause][299]
    assert events[:turn] == reports(turn, misnamed=0)
    before, after = (Counter(cause for _, cause in part if cause) for part in (events[:turn], events[turn:]))
    assert after[LEAD] / after.total() > 2 * before[LEAD] / before.total()
    assert "failure" not in {event.state for event, _ in events[turn:] if event.machine == "wash"}


def test_the_oracle_errs_at_its_rate_and_repeats_itself():
    answers = [Oracle(0.2, seed=3).answer(f"case {number}", "wash") for number in range(2000)]
    assert answers.count("wash") / 2000 == pytest.approx(0.8, abs=0.03)
    assert set(answers) == set(MACHINES)
    assert answers[:50] == [Oracle(0.2, seed=3).answer(f"case {number}", "wash") for number in range(50)]
