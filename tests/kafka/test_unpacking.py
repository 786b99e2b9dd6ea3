from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st
from kafka import TopicPartition
from kafka.protocol.consumer import IsolationLevel
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.memory_records import MemoryRecords, MemoryRecordsBuilder

from stream_al.kafka.clients.packing import fill
from stream_al.kafka.clients.unpacking import PartitionRecords
from stream_al.kafka.envelopes import Inbound

blobs = st.none() | st.binary(max_size=300)
headers = st.lists(st.tuples(st.text(max_size=5), st.binary(max_size=200)), max_size=3)
records = st.lists(st.tuples(st.integers(0, 2**42), blobs, blobs, headers), min_size=1, max_size=80)


def builder(codec=0):
    return DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 10**6)


def unpack(data):
    place = TopicPartition("events", 3)
    fetched = PartitionRecords(
        0, place, MemoryRecords(bytes(data)), isolation_level=IsolationLevel.READ_COMMITTED
    )
    return fetched.take(), fetched.next_fetch_offset


@given(records, st.integers(0, 4))
def test_what_the_library_packs_comes_out_the_same(records, codec):
    batch = builder(codec)
    for offset, record in enumerate(records):
        batch.append(offset, *record)
    assert unpack(batch.build()) == (
        [Inbound("events", 3, n, *record) for n, record in enumerate(records)],
        len(records),
    )


@given(records, st.integers(100, 5000))
def test_we_fill_a_batch_with_the_same_bytes_as_the_library(records, size):
    records = [record[1:] for record in records]
    ours, theirs = (MemoryRecordsBuilder(2, 0, size) for _ in range(2))
    ours.append(7, *records[0])
    taken = fill(ours, records, 1)
    assert taken == len(list(takewhile(lambda record: theirs.append(7, *record), records)))
    for batch in (ours, theirs):
        batch.close()
    assert (ours.buffer(), ours.next_offset()) == (theirs.buffer(), theirs.next_offset())
    assert fill(ours, records, 0) == 0


def test_a_header_name_that_is_not_utf_8_does_not_block_the_partition():
    batch = builder()
    batch.append(0, 5, None, b"{}", [("ZZ", None)])
    batch._buffer[:] = batch._buffer.replace(b"ZZ", b"\xff\xfe")
    assert unpack(batch.build())[0] == [Inbound("events", 3, 0, 5, None, b"{}", [("\ufffd\ufffd", b"")])]


def test_a_marker_that_compaction_has_emptied_is_passed_over():
    class EmptyMarker(DefaultRecordBatchBuilder):
        def _get_attributes(self, _compressed=True):
            return self.TRANSACTIONAL_MASK | self.CONTROL_MASK

    assert unpack(EmptyMarker(2, 0, True, 7, 0, -1, 100).build()) == ([], 1)
