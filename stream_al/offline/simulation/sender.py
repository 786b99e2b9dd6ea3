"""A simulated line, and perhaps its operator, on real topics."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.peek import peek
from stream_al.kafka.topics import Topics
from stream_al.messages import StateEvent, to_json
from stream_al.offline.simulation.playback import Playback, as_sent

QUIET_SECONDS = 15  # The operator stays this long after the last report, for stops that still wait.


def next_start(clients: Clients, stream: str) -> datetime:
    """Now, or after the line's last report: it runs ahead of the clock, and a past stop makes no case."""
    decoder = Decoder(InputSettings(), lambda _: ZoneInfo("UTC"))
    events = (event for record in peek(clients, decoder, 2000) for event in decoder.events(record))
    times = [
        e.timestamp + timedelta(minutes=1) for e in events if isinstance(e, StateEvent) and e.stream == stream
    ]
    return max([datetime.now(UTC), *times]).replace(microsecond=0)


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
