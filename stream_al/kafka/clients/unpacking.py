"""Fetched bytes into records, in place of kafka-python's own loop.

Library faults: it stops at a marker batch that compaction has emptied, and at a header name that is
not UTF-8. It also takes twice as long, and reading is much of what a machine's report costs.
"""

from collections.abc import Iterator
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.util import decode_varint

from stream_al.kafka.envelopes import Headers, Inbound


class PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """For `read_committed` consumers without deserializers."""

    def _unpack_records(self, place: Any, fetched: Any, *_deserializers: None) -> Iterator[Inbound]:
        while (batch := fetched.next_batch()) is not None:
            if not batch.validate_crc():
                raise CorruptRecordError(f"{place} fails its checksum at offset {batch.base_offset}")
            if batch.magic < 2:
                raise CorruptRecordError(f"{place} holds records in a format older than Kafka 0.11")
            self.leader_epoch = batch.leader_epoch
            if self._is_data(batch):
                for record in _records(place.topic, place.partition, batch):
                    self.next_fetch_offset = record.offset + 1
                    yield record
            self.next_fetch_offset = batch.next_offset
        self.drain()

    def _is_data(self, batch: Any) -> bool:
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if not batch.is_control_batch:
            return not self._is_batch_aborted(batch)
        if (marker := next(iter(batch), None)) and marker.abort:
            self.aborted_producer_ids.discard(batch.producer_id)
        return False


def _records(topic: str, partition: int, batch: Any) -> list[Inbound]:
    """Record format 2, as Kafka's documentation gives it. Short varints are read in place, for speed."""
    batch._maybe_uncompress()
    data, at = bytes(batch._buffer), batch._pos
    base_offset, base_time = batch.base_offset, batch.first_timestamp
    append_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    records, make = [], tuple.__new__
    for _ in range(batch._num_records):
        while data[at] > 127:  # The record's length, and after it a byte of attributes.
            at += 1
        at += 2
        time, at = _varint(data, at) if data[at] & 129 else (data[at] >> 1, at + 1)
        offset, at = _varint(data, at)
        size, at = _varint(data, at) if data[at] & 129 else (data[at] >> 1, at + 1)
        key = data[at : (at := at + size)] if size >= 0 else None
        size, at = _varint(data, at)
        value = data[at : (at := at + size)] if size >= 0 else None
        headers, at = _headers(data, at) if data[at] else ([], at + 1)
        time = append_time or base_time + time
        records.append(make(Inbound, (topic, partition, base_offset + offset, time, key, value, headers)))
    return records


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """A number, and where it ends. Most are positive and have one or two bytes."""
    if not (low := data[at]) & 129:
        return low >> 1, at + 1
    if not low & 1 and (high := data[at + 1]) < 128:
        return (low & 127) >> 1 | high << 6, at + 2
    return decode_varint(data, at)  # type: ignore[no-any-return]


def _headers(data: bytes, at: int) -> tuple[Headers, int]:
    count, at = decode_varint(data, at)
    headers = []
    for _ in range(count):
        size, at = decode_varint(data, at)
        name = data[at : (at := at + size)].decode(errors="replace")
        size, at = decode_varint(data, at)
        headers.append((name, data[at : (at := at + max(size, 0))]))
    return headers, at
