"""Reads single pages of old stops from the state topic. Only their offsets stay in memory."""

import json
from collections import defaultdict

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import PAST, decode
from stream_al.kafka.clients import Admin, Clients, Consumer, Outgoing
from stream_al.kafka.envelopes import Headers
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_records import PIECES_HEADER, StateReader

_IN_KEY = f', "{PAST}'.encode()


class PastPages:
    def __init__(self, clients: Clients, admin: Admin, topic: str, slots: int) -> None:
        self._clients, self._admin, self._topic, self._slots = clients, admin, topic, slots
        # By stream and page: from this offset on, the first version of the page is its latest.
        self._offsets: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._consumer: Consumer | None = None

    def note(self, stream: str, name: str, offset: int, value: bytes | None, headers: Headers) -> None:
        """Call for each record of a page, in the topic's order."""
        page = int(name.removeprefix(PAST))
        if value is None:
            self._offsets[stream].pop(page, None)
        else:
            self._offsets[stream][page] = offset - int(dict(headers).get(PIECES_HEADER, 0))

    def note_commit(self, records: list[Outgoing], first_offset: int) -> None:
        for offset, (key, value, headers) in enumerate(records, first_offset):
            if key and _IN_KEY in key:
                stream, name = json.loads(key)
                if name.startswith(PAST):
                    self.note(stream, name, offset, value, headers)

    def fetch(self, stream: str, name: str) -> Snapshot | None:
        if (offset := self._offsets[stream].get(int(name.removeprefix(PAST)))) is None:
            return None
        partition, reader = (self._topic, partition_of(stream, self._slots)), StateReader()
        if self._consumer is None:
            self._consumer = self._clients.consumer(fetch_max_wait_ms=10, max_partition_fetch_bytes=100_000)
        self._consumer.assign([partition])
        self._consumer.seek(partition, offset)
        for batch in self._consumer.read_until(self._admin.log_ends([partition])):
            for record in batch:
                its_stream, its_name = json.loads(record.key or b"")
                reader.take(its_stream, its_name, record)
                if (its_stream, its_name) == (stream, name):
                    return decode(name, reader.streams()[stream][name])
        return None
