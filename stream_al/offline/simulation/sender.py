"""A simulated line, and perhaps its operator, on real topics."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.peek import peek
from stream_al.kafka.topics import Topics
from stream_al.messages import StateEvent, Status, from_json, to_json
from stream_al.offline.simulation.playback import Playback, as_sent

log = logging.getLogger(__name__)

QUIET_SECONDS = 15  # The operator stays this long after the last report, for stops that still wait.


def choose_start(clients: Clients, stream: str, wanted: datetime | None) -> datetime:
    """Now, or after the line's last time: it runs ahead of the clock, and a past stop makes no case."""
    last = max(_times(clients, stream), default=None)
    if wanted and last and wanted <= last:
        log.warning("%s has already reached %s, so earlier reports may be ignored as too late", stream, last)
    now = datetime.now(UTC)
    return wanted or max(now, last + timedelta(minutes=1) if last else now).replace(microsecond=0)


def _times(clients: Clients, stream: str) -> Iterator[datetime]:
    """The service may not have read the latest events yet. After a restore, only its status is left."""
    decoder = Decoder(InputSettings(), lambda _: ZoneInfo("UTC"))
    events = (event for record in peek(clients, decoder, 2000) for event in decoder.events(record))
    yield from (e.timestamp for e in events if isinstance(e, StateEvent) and e.stream == stream)
    topic, admin = Topics.of(clients.settings).status, clients.admin()
    with closing(clients.consumer()) as reader:
        reader.assign(partitions := [(topic, n) for n in range(admin.partition_counts()[topic])])
        records = (record for batch in reader.read_until(reader.end_offsets(partitions)) for record in batch)
        latest = {record.partition: record.value for record in records if record.key == stream.encode()}
    statuses = (from_json(Status, value) for value in latest.values() if value)
    yield from (status.timestamp for status in statuses if status.timestamp)


class Sender:
    """It outlives a connection, and sends again what the brokers have not confirmed."""

    def __init__(self, playback: Playback, *, oracle: bool) -> None:
        self.playback, self._oracle = playback, oracle
        self._due: list[tuple[str, bytes, bytes]] = []
        self._read: dict[PartitionKey, int] = {}  # How far the operator has read the requests.

    def play(self, clients: Clients) -> Iterator[None]:
        """Send what is due, a step at a time, until the line and its operator are done."""
        topics, playback = Topics.of(clients.settings), self.playback
        producer, requests = clients.producer(), clients.consumer()
        if self._oracle:
            count = clients.admin().partition_counts()[topics.label_requests]
            requests.assign((topics.label_requests, number) for number in range(count))
            for partition, offset in self._read.items():
                requests.seek(partition, offset)
        busy = time.monotonic()
        while self._due or playback.running or (self._oracle and time.monotonic() - busy < QUIET_SECONDS):
            due = self._due = self._due or self._next_records(topics)
            producer.send(due)
            self._due = []
            for request in requests.poll(0 if due else 0.02):
                playback.ask(json.loads(request.value or b"")["id"])
                self._read[request.topic, request.partition] = request.offset + 1
            if due or playback.owes_answers:
                busy = time.monotonic()
            yield

    def _next_records(self, topics: Topics) -> list[tuple[str, bytes, bytes]]:
        reports, answers = self.playback.reports(), self.playback.answers()
        events = [(topics.events, e.stream.encode(), json.dumps(as_sent(e)).encode()) for e in reports]
        return events + [(topics.labels, label.stream.encode(), to_json(label)) for label in answers]
