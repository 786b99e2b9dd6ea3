"""Reading and changing live streams from outside the service."""

import logging
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Literal, TypeVar

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import PAST, encode
from stream_al.errors import StreamALError
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import COMMAND, Command, Inbound, PartitionKey
from stream_al.kafka.group import group_name
from stream_al.kafka.layout import Layout
from stream_al.kafka.outbox import verdict_key
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_topic import SLOT, StateTopic
from stream_al.kafka.topics import Topics
from stream_al.messages import Verdict, adapter, from_json, to_json

log = logging.getLogger(__name__)

Item = TypeVar("Item")

PART_BYTES = 400_000  # Escaped as JSON text, this still fits a topic of the default size.


class Remote:
    def __init__(self, clients: Clients) -> None:
        self._clients, self._admin, self._topics = clients, clients.admin(), Topics.of(clients.settings)
        self._state = StateTopic(clients, self._admin, self._topics.state)
        self._slots = (layout := Layout(clients, self._admin)).stored_slots()
        if layout.lost:  # What is left can still be exported.
            log.warning("%s", layout.loss)

    def read(self, stream: str | None = None, *, past: bool = False) -> dict[str, dict[str, bytes]]:
        """The committed records of one stream, or of all, with their archives and perhaps their old stops."""
        slots = range(self._slots) if stream is None else [partition_of(stream, self._slots)]
        states = self._state.read(slots, skip=() if past else (PAST,)).values()
        return {
            n: dict(records)
            for state in states
            for n, records in state.items()
            if n != SLOT and stream in (None, n)
        }

    def verdicts(self, stream: str, prefix: str) -> list[Verdict]:
        """The latest one of each case whose id begins like this."""
        topic, wanted, latest = self._topics.verdicts, verdict_key(stream, prefix), dict[bytes, Inbound]()
        ends = self._admin.log_ends((topic, n) for n in range(self._admin.partition_counts()[topic]))
        with closing(self._clients.consumer()) as reader:
            reader.assign(ends)
            for record in (record for batch in reader.read_until(ends) for record in batch):
                if record.key and record.key.startswith(wanted):
                    former = latest.get(record.key, record)
                    if former.partition == record.partition or former.timestamp <= record.timestamp:
                        latest[record.key] = record
        return [from_json(Verdict, record.value) for record in latest.values() if record.value]

    def send(self, commands: list[Command], timeout: float) -> bool:
        """Returns whether the stream's owner applied them in time. If not, it will when it next runs."""
        place = topic, slot = self._topics.routed, partition_of(commands[0].stream, self._slots)
        count = self._admin.partition_counts()[self._topics.dead_letters]
        letters = self._topics.dead_letters, slot % count
        first_letter = self._admin.log_ends([letters])[letters]
        records = [
            (topic, command.stream.encode(), adapter(Command).dump_json(command)) for command in commands
        ]
        name = f"{self._topics.state}-command-{uuid.uuid4()}"
        producer = self._clients.transactions(name, largest_batch=1)
        with producer.transaction():
            offsets = {receipt.offset for receipt in producer.send(records, slot, [(COMMAND, b"")])}
        group, deadline = group_name(self._clients.settings), time.monotonic() + timeout
        while time.monotonic() < deadline:
            committed, _ = self._admin.group_offsets(group, [place]).get(place, (0, ""))
            if committed > max(offsets):
                self._raise_refusal(letters, first_letter, offsets)
                return True
            time.sleep(0.1)
        return False

    def _raise_refusal(self, letters: PartitionKey, first: int, offsets: set[int]) -> None:
        reader = self._clients.consumer()
        reader.assign([letters])
        reader.seek(letters, first)
        for batch in reader.read_until(self._admin.log_ends([letters])):
            for headers in ({name: value.decode() for name, value in record.headers} for record in batch):
                if headers.get("topic") == self._topics.routed and int(headers["offset"]) in offsets:
                    raise StreamALError(f"the service refused: {headers['detail']}")


def import_commands(stream: str, records: Mapping[str, bytes]) -> list[Command]:
    parts: list[dict[str, str]] = []
    size = PART_BYTES
    for name, record in records.items():
        text = record.decode()
        for piece in (text[start : start + PART_BYTES] for start in range(0, len(text), PART_BYTES)):
            if size + len(piece) > PART_BYTES:
                parts.append({})
                size = 0
            parts[-1][name] = piece
            size += len(name) + len(piece)
    return [
        Command(stream=stream, action="import", records=p, part=n, parts=len(parts))
        for n, p in enumerate(parts)
    ]


def verdict_commands(
    stream: str, action: Literal["history", "remove-stops"], verdicts: list[Verdict]
) -> list[Command]:
    return [Command(stream=stream, action=action, verdicts=part) for part in _parts(verdicts, to_json)]


def learn_commands(stream: str, lessons: list[Snapshot]) -> list[Command]:
    parts = _parts(lessons, encode)
    return [
        Command(stream=stream, action="learn", lessons=part, part=n, parts=len(parts))
        for n, part in enumerate(parts)
    ]


def _parts(items: list[Item], dump: Callable[[Item], bytes]) -> list[list[Item]]:
    parts: list[list[Item]] = []
    size = PART_BYTES
    for item in items:
        if (size := size + len(dump(item))) > PART_BYTES:
            parts.append([])
            size = 0
        parts[-1].append(item)
    return parts
