"""The state topic. A record's key is the JSON array [stream, name]; a slot's own records have stream ""."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable

from kafka import KafkaAdminClient, TopicPartition

from stream_al.kafka.clients import CALL_SECONDS, Clients, log_ends
from stream_al.kafka.reading import read_until
from stream_al.storage.records import ARCHIVE, StateError, decode, encode

SLOT = ""
LAYOUT = "layout"
SlotState = dict[str, dict[str, bytes]]  # Stream, then record name.


def state_key(stream: str, name: str) -> bytes:
    return json.dumps([stream, name]).encode()


class StateTopic:
    def __init__(self, clients: Clients, admin: KafkaAdminClient, name: str) -> None:
        self._clients, self._admin, self._name = clients, admin, name

    def slots(self) -> int | None:
        """The number of slots that the first start stored, in the first record."""
        first = TopicPartition(self._name, 0)
        reader = self._clients.consumer(max_partition_fetch_bytes=10_000)
        try:
            reader.assign([first])
            for records in read_until(reader, log_ends(self._admin, [first])):
                for record in records:
                    if record.key == state_key(SLOT, LAYOUT):
                        return int(decode(LAYOUT, record.value or b"")["slots"])
            return None
        finally:
            self._clients.close(reader)

    def store_slots(self, slots: int) -> None:
        producer = self._clients.producer()
        producer.send(self._name, encode({"slots": slots}), state_key(SLOT, LAYOUT), partition=0).get(
            CALL_SECONDS
        )
        self._clients.close(producer)

    def read(
        self, slots: Iterable[int], *, archive: bool = False, on_batch: Callable[[], None] = lambda: None
    ) -> dict[int, SlotState]:
        """The slots' latest records, once every transaction that had written to them is over."""
        states: dict[int, SlotState] = {slot: defaultdict(dict) for slot in slots}
        if not states:
            return {}
        ends = log_ends(self._admin, [TopicPartition(self._name, slot) for slot in states])
        reader = self._clients.consumer(fetch_max_wait_ms=10, max_partition_fetch_bytes=4_000_000)
        try:
            reader.assign(list(ends))
            for records in read_until(reader, ends):
                on_batch()
                for record in records:
                    try:
                        stream, name = json.loads(record.key or b"")
                    except (ValueError, TypeError) as error:
                        place = f"{self._name} partition {record.partition} offset {record.offset}"
                        raise StateError(f"{place} was not written by stream-al") from error
                    if record.value is None:
                        states[record.partition][stream].pop(name, None)
                    elif archive or not name.startswith(ARCHIVE):
                        states[record.partition][stream][name] = record.value
        finally:
            self._clients.close(reader)
        return {
            slot: {s: records for s, records in state.items() if records} for slot, state in states.items()
        }
