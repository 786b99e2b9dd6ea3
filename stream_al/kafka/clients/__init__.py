"""Kafka clients whose every call has a time limit. No other package imports kafka-python.

The library is pinned, because these files reach into it. Each comment that begins with "Library fault"
says what goes wrong in that release, so that an upgrade can drop what is no longer needed.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from kafka.partitioner import murmur2

from stream_al.config import KafkaSettings
from stream_al.errors import StreamALError
from stream_al.kafka.clients.admin import Admin, RefusedSettingError
from stream_al.kafka.clients.consumer import MOST_POLLED, Consumer
from stream_al.kafka.clients.errors import (
    KafkaError,
    NoAnswerError,
    SlowCommitError,
    explain,
    may_pass,
)
from stream_al.kafka.clients.member import REBALANCE_SECONDS, Assignor, Member, Membership
from stream_al.kafka.clients.network import CALL_SECONDS, Client
from stream_al.kafka.clients.packing import Outgoing
from stream_al.kafka.clients.producer import (
    LARGEST_RECORD,
    TRANSACTION_SECONDS,
    Producer,
    Receipt,
    Transactions,
)
from stream_al.kafka.clients.security import security_options

__all__ = [
    "LARGEST_RECORD",
    "MOST_POLLED",
    "REBALANCE_SECONDS",
    "TRANSACTION_SECONDS",
    "Admin",
    "Assignor",
    "Clients",
    "Consumer",
    "KafkaError",
    "Member",
    "Membership",
    "NoAnswerError",
    "Outgoing",
    "Producer",
    "Receipt",
    "RefusedSettingError",
    "SlowCommitError",
    "Transactions",
    "connected",
    "explain",
    "may_pass",
    "murmur2",
]

Made = TypeVar("Made", bound=Client)

_library_log = logging.getLogger("kafka")
_library_log.setLevel(logging.CRITICAL)  # At DEBUG it would print the password.


class Clients:
    """Makes clients, and closes them all at the end of a `with` block."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._made: list[Client] = []
        self._options: dict[str, Any] = {
            "bootstrap_servers": list(settings.bootstrap_servers),
            "client_id": "stream-al",
            "reconnect_backoff_max_ms": 1000,
            **security_options(settings),
        }

    def __enter__(self) -> "Clients":
        return self

    def __exit__(self, *_: object) -> None:
        while self._made:
            self._made.pop().close()

    def admin(self, seconds: float = CALL_SECONDS) -> Admin:
        """Each call tries again for this long."""
        return self._make(Admin, seconds)

    def consumer(self, **options: Any) -> Consumer:
        return self._make(Consumer, **options)

    def member(self, group: str, topics: list[str], assignor: Assignor) -> Member:
        return self._make(Member, group, topics, assignor, self.settings.session_timeout)

    def producer(self, seconds: float = CALL_SECONDS) -> Producer:
        """A record that is not acknowledged within this time is given up."""
        return self._make(Producer, seconds)

    def transactions(
        self, transactional_id: str, largest_batch: int = LARGEST_RECORD, timeout: int = TRANSACTION_SECONDS
    ) -> Transactions:
        """Also aborts whatever a former holder of the id has left open."""
        transactions = self._make(Transactions, transactional_id, largest_batch, timeout)
        transactions.take_id()
        return transactions

    def _make(self, kind: Callable[..., Made], *arguments: Any, **options: Any) -> Made:
        if self.settings.sasl_mechanism == "OAUTHBEARER":
            self._options["sasl_oauth_token_provider"].token()  # Fail at once, and not at each server.
        client = kind(self._options | options, *arguments)
        self._made = [*(other for other in self._made if not other.closed), client]
        return client


@contextmanager
def connected(settings: KafkaSettings) -> Iterator[Clients]:
    """For commands that should fail rather than wait."""
    try:
        with Clients(settings) as clients:
            yield clients
    except KafkaError as error:
        raise StreamALError(f"Kafka: {explain(error)}") from error
