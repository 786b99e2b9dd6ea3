"""A look at the latest events, without joining a group or creating anything."""

from stream_al.errors import StreamALError
from stream_al.inputs import Decoder
from stream_al.kafka.clients import Clients
from stream_al.kafka.envelopes import Inbound
from stream_al.kafka.group import event_sources
from stream_al.kafka.topics import Topics


def peek(clients: Clients, decoder: Decoder, count: int) -> list[Inbound]:
    """The latest `count` records of the events topic and of the sources' topics, oldest first."""
    topics = Topics.of(clients.settings)
    sources = event_sources(topics, decoder, clients.admin().partition_counts())
    if not sources:
        wanted = ", ".join([topics.events, *decoder.topics, *decoder.topic_patterns])
        raise StreamALError(f"none of these topics exists: {wanted}")
    reader = clients.consumer()
    reader.assign(sources)
    ends = reader.end_offsets(sources)
    for partition, first in reader.first_offsets(sources).items():
        reader.seek(partition, max(first, ends[partition] - 2 * count))  # Markers take offsets too.
    records = [record for batch in reader.read_until(ends) for record in batch]
    return sorted(records, key=lambda record: record.timestamp)[-count:]
