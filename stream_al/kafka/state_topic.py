"""Reading the state topic. A slot's own records belong to a stream whose name is empty."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing

import msgspec

from stream_al.engine.storage.records import PAST, StateError
from stream_al.kafka.clients import Admin, Clients, Consumer
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.past_pages import PastPages
from stream_al.kafka.state_records import StateReader, StateWriter, whole_name

SLOT = ""
LAYOUT, RESTORING = "layout", "restoring"
SlotState = dict[str, Mapping[str, bytes]]  # Stream, then record name.
_read_key = msgspec.json.Decoder(tuple[str, str]).decode


class StateTopic:
    def __init__(self, clients: Clients, admin: Admin, name: str) -> None:
        self._clients, self._admin, self._name = clients, admin, name

    def read(
        self,
        slots: Iterable[int],
        *,
        skip: tuple[str, ...] = (),
        on_batch: Callable[[], None] = lambda: None,
        writer: StateWriter | None = None,
        pages: PastPages | None = None,
    ) -> dict[int, SlotState]:
        """The slots' latest records, once every transaction that had written to them is over.

        Those whose names begin with one of `skip` are left out. `writer` and `pages` are made ready to go
        on from them. Without these, their owner may be writing meanwhile.
        """
        if not (readers := {slot: StateReader() for slot in slots}):
            return {}
        ends = self._admin.log_ends([(self._name, slot) for slot in readers])
        fetching = {"fetch_max_wait_ms": 10, "max_partition_fetch_bytes": 4_000_000}
        with closing(self._clients.consumer(**fetching)) as consumer:
            consumer.assign(ends)
            for records in consumer.read_until(ends) if writer else _whole_transactions(consumer, ends):
                on_batch()
                for record in records:
                    stream, name = self._parse_key(record)
                    if pages and name.startswith(PAST):
                        pages.note(stream, name, record.offset, record.value, record.headers)
                    if not whole_name(name).startswith(skip):
                        readers[record.partition].take(stream, name, record)
        if writer:
            for reader in readers.values():
                writer.take_over(reader)
        return {slot: reader.streams() for slot, reader in readers.items()}

    def _parse_key(self, record: Inbound) -> tuple[str, str]:
        try:
            stream, name = _read_key(record.key or b"")
        except (msgspec.DecodeError, UnicodeError) as error:
            place = f"{self._name} partition {record.partition} offset {record.offset}"
            raise StateError(f"{place} was not written by stream-al") from error
        return stream, name


def _whole_transactions(consumer: Consumer, ends: Mapping[PartitionKey, int]) -> Iterator[list[Inbound]]:
    """Read to `ends`, which may lie within a transaction, and on to the end of one."""
    yield from consumer.read_until(ends)
    ends = consumer.end_offsets(ends)  # A partition has one writer, so these lie between transactions.
    for records in consumer.read_until(ends):
        yield [record for record in records if record.offset < ends[record.topic, record.partition]]
