"""Committing outputs, state and input offsets in one transaction."""

import time
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.structs import ConsumerGroupMetadata, OffsetAndMetadata

from stream_al.kafka.clients import BATCH_BYTES, CALL_SECONDS, Clients, bounded
from stream_al.kafka.envelopes import PartitionKey
from stream_al.kafka.outbox import Outgoing

TIMEOUT_SECONDS = 15  # After a crash, readers wait this long at most for the open transaction.


class Transactions:
    def __init__(self, clients: Clients, transactional_id: str, largest_batch: int) -> None:
        """Also aborts whatever a former holder of the id has left open."""
        self.producer = clients.producer(
            transactional_id=transactional_id,
            transaction_timeout_ms=TIMEOUT_SECONDS * 1000,
            retry_backoff_ms=5,
            batch_size=min(BATCH_BYTES, largest_batch),
            linger_ms=1000,  # `commit` flushes. Sending earlier would only compete with this thread.
        )
        # The halves of a split batch would have no futures. A batch that is too large must fail instead.
        self.producer._sender._can_split = lambda batch, error: False
        bounded(self.producer.init_transactions)

    def commit(
        self,
        records: Mapping[PartitionKey, list[Outgoing]],
        offsets: Mapping[TopicPartition, OffsetAndMetadata],
        membership: ConsumerGroupMetadata,
    ) -> None:
        """If this raises, the outcome is unknown, and only the brokers' state can be trusted."""
        # The offsets are what fences an instance that has lost its slots; generation -1 would skip the check.
        if not offsets or membership.generation_id <= 0:
            raise ValueError("a transaction needs offsets and a live membership")
        bounded(lambda: self._commit(records, offsets, membership))

    def _commit(
        self,
        records: Mapping[PartitionKey, list[Outgoing]],
        offsets: Mapping[TopicPartition, OffsetAndMetadata],
        membership: ConsumerGroupMetadata,
    ) -> None:
        self.producer.begin_transaction()
        receipts = [r for place, batch in records.items() for r in self._send(TopicPartition(*place), batch)]
        # Records first: once the offsets are accepted, a new owner must find them, and wait for the outcome.
        self.producer.flush(CALL_SECONDS)
        for receipt in receipts:  # A batch that failed does not fail the transaction by itself.
            receipt.get(0)
        self.producer.send_offsets_to_transaction(dict(offsets), membership)
        self.producer.commit_transaction()

    def _send(self, place: TopicPartition, records: list[Outgoing]) -> list[Any]:
        """One receipt for each batch. `producer.send` makes one for each record, at eight times the cost."""
        self.producer.partitions_for(place.topic)
        self.producer._transaction_manager.maybe_add_partition_to_transaction(place)
        accumulator, now = self.producer._accumulator, int(time.time() * 1000)
        receipts, index = [], 0
        while index < len(records):
            receipts.append(accumulator.append(place, now, *records[index])[0])
            index += 1
            with accumulator._tp_lock(place):  # The sender takes batches under this lock.
                if batches := accumulator._batches[place]:
                    append = batches[-1].records.append  # A batch that was sent once is closed.
                    while index < len(records) and append(now, *records[index]) is not None:
                        index += 1
        return receipts
