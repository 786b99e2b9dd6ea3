"""A simulated line, and perhaps its operator, on real topics."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from stream_al.config import KafkaSettings
from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.clients import Clients
from stream_al.kafka.peek import peek
from stream_al.kafka.topics import Topics
from stream_al.messages import StateEvent, to_json
from stream_al.offline.simulation.playback import Playback, as_sent

QUIET_SECONDS = 15  # The operator stays this long after the last report, for stops that still wait.


def next_start(settings: KafkaSettings, stream: str) -> datetime:
    """Now, or after the line's last report: it runs ahead of the clock, and a past stop makes no case."""
    decoder = Decoder(InputSettings(), lambda _: ZoneInfo("UTC"))
    events = (event for record in peek(settings, decoder, 2000) for event in decoder.events(record))
    times = [
        e.timestamp + timedelta(minutes=1) for e in events if isinstance(e, StateEvent) and e.stream == stream
    ]
    return max([datetime.now(UTC), *times]).replace(microsecond=0)


def play(playback: Playback, clients: Clients, *, oracle: bool) -> Iterator[None]:
    """Send what is due, a step at a time, until the line and its operator are done."""
    topics = Topics.of(clients.settings)
    producer, requests = clients.producer(), clients.consumer()
    if oracle:
        count = clients.admin().partition_counts()[topics.label_requests]
        requests.assign((topics.label_requests, number) for number in range(count))
    busy = time.monotonic()
    while playback.running or (oracle and time.monotonic() - busy < QUIET_SECONDS):
        due = [
            (topics.events, e.stream.encode(), json.dumps(as_sent(e)).encode()) for e in playback.reports()
        ]
        due += [(topics.labels, label.stream.encode(), to_json(label)) for label in playback.answers()]
        producer.send(due)
        for request in requests.poll(0 if due else 0.02):
            playback.ask(json.loads(request.value or b"")["id"])
        if due or playback.owes_answers:
            busy = time.monotonic()
        yield
