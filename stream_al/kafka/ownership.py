"""Who owns a stream. A stream hashes to a slot; a slot is one partition of the state and routed topics."""

from functools import lru_cache

from stream_al.kafka.clients import Assignor, murmur2


@lru_cache(maxsize=8192)
def partition_of(stream: str, partitions: int) -> int:
    """As Java's and kafka-python's producers place a record keyed by stream, so it needs no forwarding."""
    return int(murmur2(stream.encode()) & 0x7FFFFFFF) % partitions


def slot_assignor(slots: int) -> Assignor:
    """Gives partition n of every topic to the owner of slot n % slots, whatever the topics' sizes."""
    return lambda partition, members: partition % slots % members
