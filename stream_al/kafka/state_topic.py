"""Reading the state topic. A slot's own records belong to a stream whose name is empty."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing

from stream_al.engine.storage.records import ARCHIVE, StateError, decode, encode
from stream_al.kafka.clients import Admin, Clients
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.state_records import StateReader, StateWriter, state_key

SLOT = ""
LAYOUT = "layout"
SlotState = dict[str, Mapping[str, bytes]]  # Stream, then record name.


class StateTopic:
    def __init__(self, clients: Clients, admin: Admin, name: str) -> None:
        self._clients, self._admin, self._name = clients, admin, name

    def slots(self) -> int | None:
        """The number of slots that the first start stored, in the first record."""
        first = self._name, 0
        with closing(self._clients.consumer(max_partition_fetch_bytes=10_000)) as reader:
            reader.assign([first])
            for records in reader.read_until(self._admin.log_ends([first])):
                for record in records:
                    if record.key == state_key(SLOT, LAYOUT):
                        return int(decode(LAYOUT, record.value or b"")["slots"])
        return None

    def store_slots(self, slots: int) -> None:
        with closing(self._clients.producer()) as producer:
            producer.send([(self._name, state_key(SLOT, LAYOUT), encode({"slots": slots}))], partition=0)

    def read(
        self,
        slots: Iterable[int],
        *,
        archive: bool = False,
        on_batch: Callable[[], None] = lambda: None,
        writer: StateWriter | None = None,
    ) -> dict[int, SlotState]:
        """The slots' latest records, once every transaction that had written to them is over.

        `writer` is made ready to go on from them.
        """
        if not (readers := {slot: StateReader() for slot in slots}):
            return {}
        ends = self._admin.log_ends([(self._name, slot) for slot in readers])
        fetching = {"fetch_max_wait_ms": 10, "max_partition_fetch_bytes": 4_000_000}
        with closing(self._clients.consumer(**fetching)) as consumer:
            consumer.assign(ends)
            for records in consumer.read_until(ends):
                on_batch()
                for record in records:
                    stream, name = self._parse_key(record)
                    if archive or not name.startswith(ARCHIVE):
                        readers[record.partition].take(stream, name, record)
        if writer:
            for reader in readers.values():
                writer.take_over(reader)
        return {slot: reader.streams() for slot, reader in readers.items()}

    def _parse_key(self, record: Inbound) -> tuple[str, str]:
        try:
            stream, name = json.loads(record.key or b"")
        except (ValueError, TypeError) as error:
            place = f"{self._name} partition {record.partition} offset {record.offset}"
            raise StateError(f"{place} was not written by stream-al") from error
        return stream, name
