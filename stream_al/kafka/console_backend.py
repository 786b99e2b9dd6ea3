"""The console's side of Kafka: it follows the topics outside any group, and writes labels."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

from stream_al.config import KafkaSettings
from stream_al.errors import RefusedError, StreamALError
from stream_al.health import Health
from stream_al.inputs import Decoder
from stream_al.kafka.clients import Clients, Consumer, KafkaError, Producer, connected, explain
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.topics import DAY_MS, Topics, create_topics
from stream_al.messages import Label, LabelRequest, Status, Verdict, from_json, moment, to_json

log = logging.getLogger(__name__)

Place = tuple[int, int]  # A partition and an offset of the labels topic.

CHECK_SECONDS = 2  # A poll does not report a lost broker, so we check this often.
PAUSE_SECONDS = 1
WRITE_SECONDS = 8
# The dead letter of an older label may have expired, and the label would look accepted.
LABEL_AGE_MS = 29 * DAY_MS


class Listener(Protocol):
    def take(self, message: LabelRequest | Verdict | Status, written: float) -> None: ...
    def take_label(self, label: Label, place: Place) -> None: ...
    def take_refusal(self, label: Label, place: Place, reason: str, detail: str) -> None: ...
    def clear(self) -> None: ...


class KafkaBackend:
    """`follow` keeps the connection; `send` and `verdicts` may be called from other threads."""

    def __init__(self, settings: KafkaSettings, decoder: Decoder, listener: Listener, health: Health) -> None:
        self._settings, self._decoder, self._listener, self._health = settings, decoder, listener, health
        self._topics = topics = Topics.of(settings)
        self._kinds = {topics.verdicts: Verdict, topics.status: Status, topics.label_requests: LabelRequest}
        self._positions: dict[PartitionKey, int] = {}
        self._producer: Producer | None = None

    def follow(self, stopping: Callable[[], bool]) -> None:
        """Feed the listener until told to stop. Wait for the brokers whenever they are unreachable."""
        while not stopping():
            with Clients(self._settings) as clients:
                try:
                    for _ in self._read(clients):
                        self._health.beat()
                        if stopping():
                            return
                except KafkaError as error:
                    self._health.beat()
                    self._health.waiting_for = f"waiting for Kafka: {explain(error)}"
                    log.warning("%s", self._health.waiting_for)
                finally:
                    self._producer = None
            time.sleep(PAUSE_SECONDS)

    def send(self, label: Label) -> None:
        """Returns once the brokers have acknowledged the label."""
        if (producer := self._producer) is None:
            raise StreamALError(self._health.waiting_for or "not connected to Kafka")
        try:
            (receipt,) = producer.send([(self._topics.labels, label.stream.encode(), to_json(label))])
        except KafkaError as error:
            raise StreamALError(f"Kafka did not confirm the label: {explain(error)}") from error
        self._listener.take_label(_stamped(label, receipt.timestamp), (receipt.partition, receipt.offset))

    def verdicts(self) -> Iterator[Verdict]:
        """All that the topic holds; of those for one case, the latest comes last."""
        with connected(self._settings) as clients:
            reader = clients.consumer()
            partitions = _partitions([self._topics.verdicts], clients.admin().partition_counts())
            reader.assign(partitions)
            for batch in reader.read_until(reader.end_offsets(partitions)):
                for record in batch:
                    with suppress(ValueError):
                        yield _parse(Verdict, record)

    def _read(self, clients: Clients) -> Iterator[None]:
        """Yields after each step. Ends if the topics' partitions change."""
        topics, admin, reader = self._topics, clients.admin(WRITE_SECONDS), clients.consumer()
        # Verdicts come first: they tell the listener which streams and requests are worth keeping.
        stages = [topics.verdicts, topics.status], [topics.label_requests, topics.labels, topics.dead_letters]
        names = [name for stage in stages for name in stage]
        counts = admin.partition_counts()
        if not counts.keys() >= set(names):
            counts = create_topics(admin, self._settings)
        partitions = _partitions(names, counts)
        ends = self._resume(reader, partitions)
        self._producer = clients.producer(WRITE_SECONDS)
        reader.pause(partitions)
        for stage in stages:
            reader.resume(_partitions(stage, counts))
            for batch in reader.read_until({p: end for p, end in ends.items() if p[0] in stage}):
                self._take(batch)
                share = sum(self._positions.values()) / max(sum(ends.values()), 1)
                self._health.waiting_for = f"reading the topics: {min(share, 1):.0%}"
                yield
        self._health.waiting_for = None
        log.info("ready")
        while _partitions(names, admin.partition_counts(names)) == partitions:
            check = time.monotonic() + CHECK_SECONDS
            while time.monotonic() < check:
                self._take(reader.poll(0.1))
                yield

    def _resume(self, reader: Consumer, partitions: list[PartitionKey]) -> dict[PartitionKey, int]:
        """Go on from where the last connection ended. Returns the partitions' ends."""
        reader.assign(partitions)
        ends = reader.end_offsets(partitions)
        if any(position > ends.get(partition, 0) for partition, position in self._positions.items()):
            self._positions.clear()  # The topics have been recreated.
            self._listener.clear()
        for partition, position in self._positions.items():
            reader.seek(partition, position)
        return ends

    def _take(self, records: Iterable[Inbound]) -> None:
        skipped = 0
        for record in records:
            self._positions[record.topic, record.partition] = record.offset + 1
            try:
                if kind := self._kinds.get(record.topic):
                    self._listener.take(_parse(kind, record), record.timestamp / 1000)
                else:
                    with suppress(RefusedError):  # The service dead-letters it, with the reason.
                        self._take_label(record)
            except (ValueError, KeyError):
                skipped, last = skipped + 1, record
        if skipped:
            place = {"topic": last.topic, "partition": last.partition, "offset": last.offset}
            log.warning(
                "skipped records that stream-al did not write", extra={"count": skipped, "last": place}
            )

    def _take_label(self, record: Inbound) -> None:
        if record.topic == self._topics.labels:
            if record.timestamp > time.time() * 1000 - LABEL_AGE_MS:
                label = _stamped(self._decoder.label(record), record.timestamp)
                self._listener.take_label(label, (record.partition, record.offset))
            return
        headers = {name: (value or b"").decode() for name, value in record.headers}
        if headers["topic"] == self._topics.labels:
            label = _stamped(self._decoder.label(record), record.timestamp)
            place = int(headers["partition"]), int(headers["offset"])
            self._listener.take_refusal(label, place, headers["reason"], headers["detail"])


def _partitions(topics: list[str], counts: dict[str, int]) -> list[PartitionKey]:
    return [(topic, number) for topic in topics for number in range(counts.get(topic, 0))]


def _parse(kind: Any, record: Inbound) -> Any:
    message = from_json(kind, record.value or b"")
    if message.timestamp and not message.timestamp.tzinfo:
        raise ValueError("our own times carry a zone")
    return message


def _stamped(label: Label, milliseconds: int) -> Label:
    """The label with the timestamp by which the service orders labels."""
    return replace(label, timestamp=moment(min(milliseconds / 1000, time.time())))
