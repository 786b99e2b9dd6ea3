"""A simulated line, and perhaps its operator, on real topics."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from stream_al.config import KafkaSettings
from stream_al.inputs import Decoder, InputSettings
from stream_al.kafka.clients import CALL_SECONDS, Clients
from stream_al.kafka.peek import peek
from stream_al.kafka.topics import Topics
from stream_al.messages import StateEvent, to_json
from stream_al.simulation.playback import Playback, as_sent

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
    producer, requests = clients.producer(linger_ms=5), clients.consumer()
    if oracle:
        requests.subscribe([topics.label_requests])
    busy = time.monotonic()
    while playback.running or (oracle and time.monotonic() - busy < QUIET_SECONDS):
        due = [
            (topics.events, json.dumps(as_sent(e)).encode(), e.stream.encode()) for e in playback.reports()
        ]
        due += [(topics.labels, to_json(label), label.stream.encode()) for label in playback.answers()]
        for receipt in [producer.send(*record) for record in due]:
            receipt.get(CALL_SECONDS)
        for batch in requests.poll(0 if due else 20).values():
            for request in batch:
                playback.ask(json.loads(request.value)["id"])
        if due or playback.owes_answers:
            busy = time.monotonic()
        yield
