"""Reading a topic outside the consumer group."""

import time
from collections.abc import Iterator, Mapping

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError

from stream_al.kafka.clients import CALL_SECONDS, bounded
from stream_al.kafka.envelopes import Inbound

TIMEOUT_SECONDS = 40  # Longer than any of our transactions can stay open.


def read_until(consumer: KafkaConsumer, ends: Mapping[TopicPartition, int]) -> Iterator[list[Inbound]]:
    """Batches of committed records, some empty, from where the consumer stands up to `ends`.

    Where an end lies past an open transaction, this waits for it to commit or abort.
    """
    positions: dict[TopicPartition, int] = {}
    moved = time.monotonic()
    while True:
        now = bounded(lambda: {place: consumer.position(place, CALL_SECONDS * 1000) or 0 for place in ends})
        if all(now[partition] >= end for partition, end in ends.items()):
            return
        if now != positions:
            positions, moved = now, time.monotonic()
        elif time.monotonic() - moved > TIMEOUT_SECONDS:
            raise KafkaTimeoutError(f"{next(iter(ends)).topic} returned no records for {TIMEOUT_SECONDS} s")
        yield [record for records in bounded(lambda: consumer.poll(50)).values() for record in records]
