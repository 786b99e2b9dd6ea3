"""The parts that decide when a record may go on, without a broker."""

from hypothesis import given
from hypothesis import strategies as st

from stream_al import limits
from stream_al.engine.storage.records import decode, encode
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.merge import Held, Merge
from stream_al.kafka.progress import Committed, Progress, Watermark
from stream_al.messages import StateEvent, moment

A, B, C, ROUTED = ("events", 0), ("events", 1), ("events", 2), ("routed", 0)


def hold(merge, source, second, arrived=100.0):
    event = StateEvent(timestamp=moment(second), machine="m", state="lack")
    merge.queue(source).items.append(Held(event, Inbound(*source, second, 0, None, b"\xff", []), arrived))


def seconds(released):
    return [held.event.timestamp.timestamp() for held in released]


@given(st.lists(st.sampled_from([A, B, C]), max_size=40), st.randoms(), st.booleans())
def test_reports_leave_in_time_order_however_the_partitions_arrive(sources, random, restarts):
    partitions = {source: [n for n, s in enumerate(sources) if s == source] for source in (A, B, C)}
    merge, released, store = Merge("line"), [], {}
    while busy := [source for source, left in partitions.items() if left]:
        source = random.choice(busy)
        hold(merge, source, partitions[source].pop(0))
        released += merge.release({s: Watermark(0 if left else 200) for s, left in partitions.items()})
        store = {name: snapshot for name, snapshot in (store | merge.changes()).items() if snapshot}
        if restarts:
            merge = Merge("line")
            merge.restore({name: decode(name, encode(snapshot)) for name, snapshot in store.items()}, 100.0)
    assert seconds(released) == list(range(len(sources)))
    assert all(held.record.value == b"\xff" for held in released)
    assert len(store) <= 1


def test_a_partition_that_is_well_past_a_report_does_not_hold_it_up():
    merge = Merge("line")
    hold(merge, A, 1)
    assert not merge.release({A: Watermark(200), B: Watermark(record_time=30)})
    assert seconds(merge.release({A: Watermark(200), B: Watermark(record_time=61)})) == [1]


def test_a_report_from_a_bad_clock_does_not_let_other_partitions_run_ahead():
    merge, marks = Merge("line"), {A: Watermark(), B: Watermark()}
    for source, second in [(A, 10**9), (B, 2), (B, 4), (B, 6)]:
        hold(merge, source, second)
    assert not merge.release(marks)
    for second in (1, 3, 5):
        hold(merge, A, second)
    assert seconds(merge.release(marks)) == [10**9, 1, 2, 3]


def test_past_the_limit_reports_go_on_without_the_slow_partition(monkeypatch):
    monkeypatch.setattr(limits, "HELD_RECORDS", 3)
    merge = Merge("line")
    for second in range(5):
        hold(merge, A, second)
    assert seconds(merge.release({A: Watermark(), B: Watermark()})) == [0, 1]


def test_a_partition_is_complete_only_when_committed_and_its_forwarded_records_are_read():
    progress = Progress([A])
    progress.sample(10.0, {A: 50}, {A: Committed(20, 0)}, {ROUTED: 5})
    progress.advance({ROUTED: 5})
    assert progress.complete() == 0
    progress.sample(11.0, {A: 80}, {A: Committed(60, 0)}, {ROUTED: 9})
    progress.advance({ROUTED: 8})
    assert progress.complete() == 0
    progress.advance({ROUTED: 9})
    assert progress.complete() == 10
