"""Writing records, with or without transactions."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaProducer, TopicPartition
from kafka.structs import ConsumerGroupMetadata, OffsetAndMetadata

from stream_al.kafka.clients.errors import KafkaError, SlowCommitError
from stream_al.kafka.clients.member import Membership
from stream_al.kafka.clients.network import CALL_SECONDS, CLOSE_SECONDS, Client
from stream_al.kafka.clients.packing import Outgoing, fill
from stream_al.kafka.envelopes import Headers, Inbound, PartitionKey

BATCH_BYTES = 500_000
LARGEST_RECORD = 8_000_000
TRANSACTION_SECONDS = 15  # After a crash, readers wait this long at most for the open transaction.


class Receipt(NamedTuple):
    partition: int
    offset: int
    timestamp: int


class Producer(Client):
    """Several threads may use one at the same time."""

    def __init__(self, options: Mapping[str, Any], seconds: float) -> None:
        defaults = {
            "metrics_enabled": False,
            "max_request_size": LARGEST_RECORD,
            "batch_size": BATCH_BYTES,
            "max_block_ms": seconds * 1000,
            "delivery_timeout_ms": seconds * 1000,
            "request_timeout_ms": seconds * 600,
        }
        super().__init__(KafkaProducer, defaults | dict(options))
        self._seconds = seconds
        # Library fault: the halves of a split batch have no futures. A batch that is too large must fail.
        self._client._sender._can_split = lambda batch, error: False
        # Library fault: it takes seconds for milliseconds, and uses a whole core while it cannot connect.
        self._network.connection_delay = lambda node: max(
            20, 1000 * self._network.connections.connection_delay(node)
        )

    def send(
        self,
        records: Iterable[tuple[str, bytes | None, bytes | None]],
        partition: int | None = None,
        headers: Headers | None = None,
    ) -> list[Receipt]:
        """Each record is a topic, a key and a value. Returns once the brokers have acknowledged them all."""
        sent = [self._client.send(topic, value, key, headers, partition) for topic, key, value in records]
        return [Receipt(each.partition, each.offset, each.timestamp) for each in self._flush(sent)]

    def copy(self, records: list[Inbound]) -> list[int]:
        """Write records to the partitions that they name, with their timestamps. Returns the new offsets."""
        sent = [  # Library fault: it refuses a record with neither key nor value.
            self._client.send(
                topic, value, b"" if key is value is None else key, headers, partition, timestamp
            )
            for topic, partition, _, timestamp, key, value, headers in records
        ]
        return [each.offset for each in self._flush(sent)]

    def _flush(self, futures: list[Any]) -> list[Any]:
        """Library fault: a batch that has failed stops neither `flush` nor a commit."""
        accumulator = self._client._accumulator
        accumulator.begin_flush()
        try:
            self._client._sender.wakeup()
            for future in futures:
                if not future.is_done:
                    self._network.wait(future._produce_future.wait, self._seconds + 1)
            return [future.get(0) for future in futures]
        finally:
            accumulator._flushes_in_progress.decrement()

    def _close(self) -> None:
        """Library fault: its own `close` first waits for records that can no longer be sent."""
        self._client._closed = True
        self._client._unregister_cleanup()
        self._client._sender.force_close()
        with suppress(RuntimeError):  # The thread has ended already.
            self._network.loop.call_soon_threadsafe(self._network.connections.close)
        self._client._sender.join(CLOSE_SECONDS)


class Transactions(Producer):
    """Library fault: its calls for transactions wait for ever, so these begin them and do the waiting."""

    def __init__(
        self, options: Mapping[str, Any], transactional_id: str, largest_batch: int, timeout: int
    ) -> None:
        self._timeout = timeout
        own = {
            "transactional_id": transactional_id,
            "transaction_timeout_ms": timeout * 1000,
            "delivery_timeout_ms": max(120, 2 * timeout) * 1000,
            "request_timeout_ms": max(30, timeout) * 1000,
            "retry_backoff_ms": 5,
            "batch_size": min(BATCH_BYTES, largest_batch),
            "linger_ms": 1000,  # Every write ends in a flush. Sending earlier would compete with this thread.
        }
        super().__init__({**options, **own}, CALL_SECONDS)
        self._manager = self._client._transaction_manager

    def while_throttled(self, beat: Callable[[], None]) -> None:
        """Call this now and then while a quota holds a commit back."""
        self._network.while_throttled = beat

    def take_id(self) -> None:
        self._finish(self._manager.initialize_transactions())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """After an error the outcome is unknown. The next holder of the id, or a timeout, aborts it."""
        self._manager.begin_transaction()
        started = time.monotonic()
        try:
            yield
            self._finish(self._manager.begin_commit())
        except KafkaError as error:
            late = time.monotonic() - started > self._timeout
            if late and self._network.connections.throttled_since(started):
                raise SlowCommitError(f"a quota held a commit back for over {self._timeout} s") from error
            raise

    def commit(
        self,
        records: Mapping[PartitionKey, list[Outgoing]],
        offsets: Mapping[PartitionKey, tuple[int, str]],
        membership: Membership,
    ) -> dict[PartitionKey, int]:
        """Write the records and the group's offsets, each with a note, in one transaction.

        Returns the offset of the first record in each partition.
        """
        # The offsets are what fences an instance that has lost its slots; generation -1 would skip the check.
        if not offsets or membership.generation <= 0:
            raise ValueError("a transaction needs offsets and a live membership")
        for topic in (topics := {topic for topic, _ in records}):
            self._client._sender.add_topic(topic)  # So that one request finds them all.
        for topic in topics:
            self._client.partitions_for(topic)
        places = {TopicPartition(*place): batch for place, batch in records.items() if batch}
        with self.transaction():
            for place in places:
                self._manager.maybe_add_partition_to_transaction(place)
            # Records first: once the offsets are accepted, a new owner must find them, and await the outcome.
            sent = self._flush(
                [each for place, batch in places.items() for each in self._append(place, batch)]
            )
            noted = {TopicPartition(*p): OffsetAndMetadata(at, note, -1) for p, (at, note) in offsets.items()}
            self._finish(self._manager.send_offsets_to_transaction(noted, ConsumerGroupMetadata(*membership)))
        return {(each.topic, each.partition): each.offset for each in reversed(sent)}

    def _append(self, place: Any, records: list[Outgoing]) -> list[Any]:
        """One future for each batch. `send` makes one for each record, at eight times the cost."""
        accumulator, now = self._client._accumulator, int(time.time() * 1000)
        futures, index = [], 0
        while index < len(records):
            futures.append(accumulator.append(place, now, *records[index])[0])
            index += 1
            with accumulator._tp_lock(place):  # The sender takes batches under this lock.
                if batches := accumulator._batches[place]:
                    index = fill(batches[-1].records, records, index)
        return futures

    def _finish(self, request: Any) -> None:
        self._client._sender.wakeup()
        self._network.wait(lambda seconds: request.wait(seconds * 1000))
