"""Reading committed records."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from stream_al.kafka.clients.network import Client
from stream_al.kafka.clients.unpacking import PartitionRecords
from stream_al.kafka.envelopes import Inbound, PartitionKey

MOST_POLLED = 20_000
OPEN_TRANSACTION_SECONDS = 40  # Longer than our transactions stay open, unless a quota holds them back.
NO_LIMIT_MS = 10**9  # For calls that would otherwise take the library's limit in place of ours.
FETCHING = {
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "auto_offset_reset": "earliest",
    "metrics_enabled": False,
    # A poll should drain a whole fetch: the next one would leave out the half-read partition.
    "max_poll_records": MOST_POLLED,
    "fetch_max_bytes": 4_000_000,
    "fetch_max_wait_ms": 100,
}


class Consumer(Client):
    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(KafkaConsumer, FETCHING | dict(options))
        self._client._fetcher.PartitionRecords = PartitionRecords

    def assign(self, partitions: Iterable[PartitionKey]) -> None:
        """Each is read from its beginning, unless `seek` says otherwise."""
        self._client.assign(_places(partitions))

    def seek(self, partition: PartitionKey, offset: int) -> None:
        self._client.seek(TopicPartition(*partition), offset)

    def position(self, partition: PartitionKey) -> int:
        """The next offset to read, past any transaction markers; 0 until it is known. Never waits."""
        state = self._client._subscription.assignment.get(partition)
        return int(state.position.offset) if state and state.position else 0

    def poll(self, seconds: float) -> list[Inbound]:
        return list(chain.from_iterable(self._client.poll(seconds * 1000).values()))

    def pause(self, partitions: Iterable[PartitionKey]) -> None:
        self._client.pause(*_places(partitions))

    def resume(self, partitions: Iterable[PartitionKey]) -> None:
        self._client.resume(*_places(partitions))

    def paused(self) -> set[PartitionKey]:
        return set(self._client.paused())

    def first_offsets(self, partitions: Iterable[PartitionKey]) -> dict[PartitionKey, int]:
        return dict(self._client.beginning_offsets(_places(partitions), NO_LIMIT_MS))

    def end_offsets(self, partitions: Iterable[PartitionKey]) -> dict[PartitionKey, int]:
        """They stop at the first open transaction."""
        return dict(self._client.end_offsets(_places(partitions), NO_LIMIT_MS))

    def read_until(self, ends: Mapping[PartitionKey, int]) -> Iterator[list[Inbound]]:
        """Batches of records, some empty, from where the consumer stands up to `ends` or a little further.

        Where an end lies past an open transaction, this waits for it to commit or abort.
        """
        while any(self.position(partition) < end for partition, end in ends.items()):
            yield self._next_batch(ends)

    def _next_batch(self, ends: Mapping[PartitionKey, int]) -> list[Inbound]:
        before, batch = [self.position(partition) for partition in ends], []

        def moves(seconds: float) -> bool:
            # A poll that passes only markers returns nothing, and would wait its whole time.
            for _ in range(5):
                batch.extend(self.poll(seconds / 5))
                if batch or before != [self.position(partition) for partition in ends]:
                    return True
            return False

        self._network.wait(moves, OPEN_TRANSACTION_SECONDS)
        return batch


def _places(partitions: Iterable[PartitionKey]) -> list[Any]:
    return [TopicPartition(*partition) for partition in partitions]
