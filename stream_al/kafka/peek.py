"""A look at the latest events, without joining a group or creating anything."""

from kafka import TopicPartition

from stream_al.config import KafkaSettings
from stream_al.errors import StreamALError
from stream_al.inputs import Decoder
from stream_al.kafka.clients import connected
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.group import event_sources
from stream_al.kafka.reading import read_until
from stream_al.kafka.topics import Topics, partition_counts


def peek(settings: KafkaSettings, decoder: Decoder, count: int) -> list[Inbound]:
    """The latest `count` records of the events topic and of the sources' topics, oldest first."""
    topics = Topics.of(settings)
    with connected(settings) as clients:
        sources = event_sources(topics, decoder, partition_counts(clients.admin()))
        if not sources:
            wanted = ", ".join([topics.events, *decoder.topics, *decoder.topic_patterns])
            raise StreamALError(f"none of these topics exists: {wanted}")
        partitions = [TopicPartition(*source) for source in sources]
        reader = clients.consumer()
        reader.assign(partitions)
        ends = reader.end_offsets(partitions)
        for partition, first in reader.beginning_offsets(partitions).items():
            reader.seek(partition, max(first, ends[partition] - 2 * count))  # Markers take offsets too.
        records = [record for batch in read_until(reader, ends) for record in batch]
    return sorted(records, key=lambda record: record.timestamp)[-count:]
