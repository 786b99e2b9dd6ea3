"""A consumer in a group."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.coordinator.assignors.abstract import ConsumerProtocolAssignment
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import (
    KafkaConnectionError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
    RequestTimedOutError,
    UnknownTopicOrPartitionError,
)

from stream_al.kafka.clients.consumer import OPEN_TRANSACTION_SECONDS, Consumer
from stream_al.kafka.clients.errors import KafkaError
from stream_al.kafka.clients.network import CLOSE_SECONDS
from stream_al.kafka.envelopes import Inbound, PartitionKey

REBALANCE_SECONDS = 300  # How long the group waits for a member that is busy, as with a restore.

# From a partition's number and the number of members, to the place of the member that gets it.
Assignor = Callable[[int, int], int]


class Membership(NamedTuple):
    group: str
    generation: int
    member: str


class Member(Consumer):
    def __init__(
        self, options: Mapping[str, Any], group: str, topics: list[str], assignor: Assignor, timeout: float
    ) -> None:
        super().__init__(
            {
                **options,
                "group_id": group,
                "auto_offset_reset": "none",  # Any other value would skip lost records without an error.
                "partition_assignment_strategy": [_strategy(assignor)],
                "session_timeout_ms": int(timeout * 1000),
                "heartbeat_interval_ms": min(1000, int(timeout * 250)),
                "max_poll_interval_ms": REBALANCE_SECONDS * 1000,
                "metadata_max_age_ms": 30_000,
            }
        )
        self._coordinator = coordinator = self._client._coordinator
        self._joining: Any = None
        self._joined = threading.Event()
        self._join_once = coordinator._do_join_and_sync_async
        coordinator.ensure_active_group, coordinator._do_join_and_sync_async = (
            self._await_join,
            self._try_join,
        )
        self._client.subscribe(topics)

    @property
    def membership(self) -> Membership | None:
        """None while the group has not settled."""
        generation = self._coordinator.generation_if_stable()
        if self._joining or not generation or generation.is_lost():
            return None
        return Membership(self._coordinator.group_id, generation.generation_id, generation.member_id)

    @property
    def must_rejoin(self) -> bool:
        """Whether the group waits for our next poll."""
        return bool(self._coordinator.need_rejoin())

    def assignment(self) -> list[PartitionKey]:
        return sorted(self._client.assignment())

    def poll_assigned(self, seconds: float) -> list[Inbound] | None:
        """None if a partition has no valid position: then `seek` in all of them."""
        try:
            return [] if self._joining and not self._await_join(seconds * 1000) else self.poll(seconds)
        except (NoOffsetForPartitionError, OffsetOutOfRangeError):
            return None

    def committed(self, partitions: list[PartitionKey]) -> dict[PartitionKey, int]:
        """Waits for a former owner's open transaction."""
        fetch, places = (
            self._coordinator.fetch_committed_offsets_async,
            [TopicPartition(*p) for p in partitions],
        )
        found = self._network.call(fetch, places, seconds=OPEN_TRANSACTION_SECONDS)
        return {partition: at.offset for partition, at in found.items()}

    def keep_alive(self) -> None:
        """Stay in the group during long work between two polls."""
        self._coordinator.heartbeat.poll()

    def _await_join(self, timeout_ms: float) -> bool:
        """Library fault: a join only goes on during a poll, and one that ends between two polls is lost.

        If a change of metadata began it, it is not even begun again, and the consumer stays without
        heartbeats for ever. So each join runs to its end by itself, and a poll only waits for it.
        """
        if not self._joining:
            self._joined.clear()
            self._joining = self._network.connections.call_soon(self._join)
            self._joining.add_both(lambda _: self._joined.set())
        if not self._joined.wait(timeout_ms / 1000):
            return False
        join, self._joining = self._joining, None
        if join.failed():
            raise join.exception
        return True

    async def _join(self) -> None:
        self._coordinator.request_rejoin()
        with suppress(KafkaError):  # We may be the one who assigns, and must then know the partitions.
            await self._network.cluster.request_update()
        await self._coordinator.ensure_active_group_async()

    async def _try_join(self) -> Any:
        try:
            return await self._join_once()
        except (KafkaConnectionError, RequestTimedOutError) as error:
            self._coordinator.coordinator_dead(error)  # Library fault: it would try a dead one for ever.
            raise

    def _close(self) -> None:
        """Leave the group, so that the others need not wait for the session timeout."""
        with suppress(KafkaError):
            self._network.call(self._leave, seconds=CLOSE_SECONDS)
        super()._close()

    async def _leave(self) -> None:
        self._coordinator._close_heartbeat()
        self._coordinator.need_rejoin = lambda: False
        await self._coordinator.maybe_leave_group_async()


def _strategy(assignor: Assignor) -> type:
    class Strategy(RangePartitionAssignor):  # type: ignore[misc]
        name = "stream-al-slots"

        @classmethod
        def assign(cls, cluster: Any, members: list[Any]) -> dict[str, Any]:
            assignments = {}
            for place, member in enumerate(sorted(members, key=lambda member: member.member_id)):
                topics = [
                    (topic, [n for n in _partitions(cluster, topic) if assignor(n, len(members)) == place])
                    for topic in sorted(member.metadata.topics)
                ]
                assignments[member.member_id] = ConsumerProtocolAssignment(cls.version, topics, b"")
            return assignments

    return Strategy


def _partitions(cluster: Any, topic: str) -> list[int]:
    """Nobody would read a topic that we left out. After this error the join is tried again."""
    if not (partitions := cluster.partitions_for_topic(topic)):
        raise UnknownTopicOrPartitionError(topic)
    return sorted(partitions)
