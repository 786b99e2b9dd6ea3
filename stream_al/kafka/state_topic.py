"""The state topic. A record's key is the JSON array [stream, name]; a slot's own records have stream "".

A record that is too large for the topic is cut into pieces. All but the last come first, with the keys
[stream, name, 0], [stream, name, 1] and so on. The last has the usual key, and their number in a header.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing

from stream_al.kafka.clients import Admin, Clients, Outgoing
from stream_al.kafka.envelopes import Inbound
from stream_al.storage.records import ARCHIVE, Records, StateError, decode, encode

SLOT = ""
LAYOUT = "layout"
PIECES = "pieces"
SlotState = dict[str, dict[str, bytes]]  # Stream, then record name.

FRAME_BYTES = 200  # What Kafka adds to a record, with room to spare.


def state_key(stream: str, name: str, *piece: int) -> bytes:
    return json.dumps([stream, name, *piece]).encode()


class StateTopic:
    def __init__(self, clients: Clients, admin: Admin, name: str) -> None:
        self._clients, self._admin, self._name = clients, admin, name
        self._pieces: dict[tuple[str, str], int] = {}  # Of the stored records that have any.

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

    def pack(self, stream: str, records: Records, largest: int) -> list[Outgoing]:
        """What to write for a stream's changed records, where no record may be over `largest` bytes."""
        outgoing: list[Outgoing] = []
        for name, record in records.items():
            key, count, former = state_key(stream, name), 0, self._pieces.pop((stream, name), 0)
            room = max(largest - len(key) - FRAME_BYTES, FRAME_BYTES)
            if record and len(record) > room:
                *pieces, record = (record[start : start + room] for start in range(0, len(record), room))
                outgoing += [(state_key(stream, name, n), piece, []) for n, piece in enumerate(pieces)]
                self._pieces[stream, name] = count = len(pieces)
            outgoing.append((key, record, [(PIECES, b"%d" % count)] if count else []))
            outgoing += [(state_key(stream, name, n), None, []) for n in range(count, former)]
        return outgoing

    def read(
        self, slots: Iterable[int], *, archive: bool = False, on_batch: Callable[[], None] = lambda: None
    ) -> dict[int, SlotState]:
        """The slots' latest records, once every transaction that had written to them is over."""
        states: dict[int, SlotState] = {slot: defaultdict(dict) for slot in slots}
        if not states:
            return {}
        ends = self._admin.log_ends([(self._name, slot) for slot in states])
        pieces: dict[tuple[str, str, int], bytes] = {}
        fetching = {"fetch_max_wait_ms": 10, "max_partition_fetch_bytes": 4_000_000}
        with closing(self._clients.consumer(**fetching)) as reader:
            reader.assign(ends)
            for records in reader.read_until(ends):
                on_batch()
                for record in records:
                    stream, name, piece = self._parse_key(record)
                    if piece:
                        pieces[stream, name, piece[0]] = record.value or b""
                    elif (whole := self._join(stream, name, record, pieces)) is None:
                        states[record.partition][stream].pop(name, None)
                    elif archive or not name.startswith(ARCHIVE):
                        states[record.partition][stream][name] = whole
        return {
            slot: {s: records for s, records in state.items() if records} for slot, state in states.items()
        }

    def _join(
        self, stream: str, name: str, last: Inbound, pieces: dict[tuple[str, str, int], bytes]
    ) -> bytes | None:
        if not last.headers or not (count := int(dict(last.headers).get(PIECES, 0))):
            self._pieces.pop((stream, name), None)
            return last.value
        self._pieces[stream, name] = count
        # Compaction removes a piece only if the whole record has been written again, further on.
        return b"".join([*(pieces.pop((stream, name, n), b"") for n in range(count)), last.value or b""])

    def _parse_key(self, record: Inbound) -> tuple[str, str, list[int]]:
        try:
            stream, name, *piece = json.loads(record.key or b"")
        except (ValueError, TypeError) as error:
            place = f"{self._name} partition {record.partition} offset {record.offset}"
            raise StateError(f"{place} was not written by stream-al") from error
        return stream, name, piece
