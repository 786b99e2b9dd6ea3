"""Committing outputs, state and input offsets as one."""

import time
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.structs import ConsumerGroupMetadata, OffsetAndMetadata

from stream_al.kafka.clients import CALL_SECONDS, Clients, bounded
from stream_al.kafka.envelopes import Source
from stream_al.kafka.outbox import Outgoing

TIMEOUT_SECONDS = 15  # After a crash, readers wait this long at most for the open transaction.


class Transactions:
    def __init__(self, clients: Clients, transactional_id: str) -> None:
        """Also aborts whatever a former holder of the id has left open."""
        self.producer = clients.producer(
            transactional_id=transactional_id,
            transaction_timeout_ms=TIMEOUT_SECONDS * 1000,
            retry_backoff_ms=5,
            linger_ms=1000,  # The flush sends them; until then, the sender would only contend.
        )
        bounded(self.producer.init_transactions)

    def commit(
        self,
        records: Mapping[Source, list[Outgoing]],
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
        records: Mapping[Source, list[Outgoing]],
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
        """`producer.send` without its checks on each record, which would take half the service's time."""
        self.producer.partitions_for(place.topic)
        self.producer._transaction_manager.maybe_add_partition_to_transaction(place)
        append, now = self.producer._accumulator.append, int(time.time() * 1000)
        return [append(place, now, key, value, headers)[0] for key, value, headers in records]
