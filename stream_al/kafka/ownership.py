"""Who owns a stream. A stream hashes to a slot; a slot is one partition of the state and routed topics."""

from functools import lru_cache
from typing import Any

from kafka.coordinator.assignors.abstract import ConsumerProtocolAssignment
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.partitioner import murmur2


@lru_cache(maxsize=8192)
def partition_of(stream: str, partitions: int) -> int:
    """As Java's and kafka-python's producers place a record keyed by stream, so it needs no forwarding."""
    return int(murmur2(stream.encode()) & 0x7FFFFFFF) % partitions


def slot_assignor(slots: int) -> type:
    """Gives partition n of every topic to the owner of slot n % slots, whatever the topics' sizes."""

    class SlotAssignor(RangePartitionAssignor):  # type: ignore[misc]
        name = "stream-al-slots"

        @classmethod
        def assign(cls, cluster: Any, members: list[Any]) -> dict[str, Any]:
            members = sorted(members, key=lambda member: member.member_id)
            return {
                member.member_id: ConsumerProtocolAssignment(
                    cls.version,
                    [
                        (topic, [p for p in sorted(partitions) if p % slots % len(members) == place])
                        for topic in sorted(member.metadata.topics)
                        if (partitions := cluster.partitions_for_topic(topic))
                    ],
                    b"",
                )
                for place, member in enumerate(members)
            }

    return SlotAssignor
