"""Reading and changing live streams from outside the service."""

import time
import uuid
from collections.abc import Mapping

from kafka import TopicPartition

from stream_al.errors import StreamALError
from stream_al.kafka.clients import CALL_SECONDS, Clients, bounded, log_ends
from stream_al.kafka.envelopes import COMMAND, Command
from stream_al.kafka.group import group_name
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.reading import read_until
from stream_al.kafka.state_topic import SLOT, SlotState, StateTopic
from stream_al.kafka.topics import Topics, partition_counts
from stream_al.messages import adapter

PART_BYTES = 500_000


class Remote:
    def __init__(self, clients: Clients) -> None:
        self._clients, self._admin, self._topics = clients, clients.admin(), Topics.of(clients.settings)
        self._state = StateTopic(clients, self._admin, self._topics.state)
        slots = self._state.slots() if self._topics.state in partition_counts(self._admin) else None
        if slots is None:
            raise StreamALError(
                f"no service has run on {self._topics.state} yet: start `stream-al run` first"
            )
        self._slots = slots

    def read(self, stream: str | None = None) -> SlotState:
        """The committed records of one stream, or of all, with their archives."""
        slots = range(self._slots) if stream is None else [partition_of(stream, self._slots)]
        states = self._state.read(slots, archive=True).values()
        return {
            n: records
            for state in states
            for n, records in state.items()
            if n != SLOT and stream in (None, n)
        }

    def send(self, commands: list[Command], timeout: float) -> bool:
        """Returns whether the stream's owner applied them in time. If not, it will when it next runs."""
        place = TopicPartition(self._topics.routed, partition_of(commands[0].stream, self._slots))
        producer = self._clients.producer(transactional_id=f"{self._topics.state}-command-{uuid.uuid4()}")

        def write() -> set[int]:
            producer.init_transactions()
            producer.begin_transaction()
            offsets = set()
            for command in commands:
                value = adapter(Command).dump_json(command)
                receipt = producer.send(
                    place.topic, value, command.stream.encode(), [(COMMAND, b"")], place.partition
                )
                offsets.add(receipt.get(CALL_SECONDS).offset)
            producer.commit_transaction()
            return offsets

        count = partition_counts(self._admin)[self._topics.dead_letters]
        letters = TopicPartition(self._topics.dead_letters, place.partition % count)
        first_letter = log_ends(self._admin, [letters])[letters]
        offsets, group, deadline = (
            bounded(write),
            group_name(self._clients.settings),
            time.monotonic() + timeout,
        )
        while time.monotonic() < deadline:
            committed = bounded(lambda: self._admin.list_group_offsets({group: [place]}))[group]
            if place in committed and committed[place].offset > max(offsets):
                self._raise_refusal(letters, first_letter, offsets)
                return True
            time.sleep(0.1)
        return False

    def _raise_refusal(self, letters: TopicPartition, first: int, offsets: set[int]) -> None:
        reader = self._clients.consumer()
        reader.assign([letters])
        reader.seek(letters, first)
        for batch in read_until(reader, log_ends(self._admin, [letters])):
            for headers in ({name: value.decode() for name, value in record.headers} for record in batch):
                if headers.get("topic") == self._topics.routed and int(headers["offset"]) in offsets:
                    raise StreamALError(f"the service refused: {headers['detail']}")


def import_commands(stream: str, records: Mapping[str, bytes]) -> list[Command]:
    parts: list[dict[str, str]] = []
    size = PART_BYTES
    for name, record in records.items():
        if size + len(record) > PART_BYTES:
            parts.append({})
            size = 0
        parts[-1][name] = record.decode()
        size += len(name) + len(record)
    return [
        Command(stream=stream, action="import", records=p, part=n, parts=len(parts))
        for n, p in enumerate(parts)
    ]
