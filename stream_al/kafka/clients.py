"""kafka-python's clients, set up for safety, with the faults of the pinned release worked around."""

import logging
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import AuthorizationError, KafkaError, KafkaTimeoutError

from stream_al.config import KafkaSettings, secret
from stream_al.errors import StreamALError
from stream_al.kafka.unpacking import PartitionRecords

Result = TypeVar("Result")

CONNECT_SECONDS = 5
CALL_SECONDS = 20
MOST_POLLED = 20_000
BATCH_BYTES = 500_000
LARGEST_RECORD = 8_000_000


class _LastConnectionError(logging.Handler):
    """A refused connection or sign-in reaches us as a bare timeout; only the library's log says why."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection"):
            self.text = record.getMessage().partition(" failed: ")[2].rpartition(" (backoff")[0]


_connection_error = _LastConnectionError()
_library_log = logging.getLogger("kafka")
_library_log.addHandler(_connection_error)
_library_log.setLevel(logging.WARNING)  # At DEBUG it would print the password.
_library_log.propagate = False


class Clients:
    """Makes clients, and closes them all at the end of a `with` block."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self._open: list[Any] = []
        self._common = {
            "bootstrap_servers": list(settings.bootstrap_servers),
            "client_id": "stream-al",
            "bootstrap_timeout_ms": CONNECT_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": settings.security_protocol,
            "ssl_context": _tls(settings) if settings.security_protocol.endswith("SSL") else None,
        }
        if settings.security_protocol.startswith("SASL"):
            self._common |= {
                "sasl_mechanism": settings.sasl_mechanism,
                "sasl_plain_username": settings.sasl_username,
                "sasl_plain_password": secret(settings.sasl_password, settings.sasl_password_file),
            }

    def __enter__(self) -> "Clients":
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self.close(self._open[-1])

    def admin(self) -> KafkaAdminClient:
        return self._make(KafkaAdminClient)

    def consumer(self, **options: Any) -> KafkaConsumer:
        """Its polls give `Inbound` records."""
        defaults = {
            "enable_auto_commit": False,
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "auto_offset_reset": "earliest",
            "metrics_enabled": False,
            # A poll should drain a whole fetch: the next one would leave out the half-read partition.
            "max_poll_records": MOST_POLLED,
            "fetch_max_bytes": 4_000_000,
            "fetch_max_wait_ms": 100,
        }
        consumer = self._make(KafkaConsumer, **defaults | options)
        consumer._fetcher.PartitionRecords = PartitionRecords
        return consumer

    def producer(self, **options: Any) -> KafkaProducer:
        defaults = {
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "max_request_size": LARGEST_RECORD,
            "max_block_ms": CALL_SECONDS * 1000,
            "batch_size": BATCH_BYTES,
        }
        return self._make(KafkaProducer, **defaults | options)

    def close(self, client: Any) -> None:
        self._open.remove(client)
        with suppress(KafkaError):
            if isinstance(client, KafkaProducer):
                # Its own close would first wait for records that can no longer be sent.
                client._accumulator.await_flush_completion = lambda timeout: None
                bounded(lambda: client.close(timeout=0), 2)
            else:
                bounded(client.close, 2)

    def _make(self, kind: Any, **options: Any) -> Any:
        client = kind.__new__(kind)
        try:
            bounded(lambda: client.__init__(**self._common | options), 2 * CONNECT_SECONDS)
        except KafkaError as error:
            if hasattr(client, "_net"):  # A client that could not connect leaves its thread running.
                with suppress(KafkaError):
                    bounded(client._client.close, 2)
            servers = ",".join(self.settings.bootstrap_servers)
            cause = _connection_error.text or "no answer"
            # The broker often disconnects before its reason arrives.
            if cause.endswith("socket disconnected"):
                cause += "; check the security protocol, and any mechanism, name and password"
            raise KafkaTimeoutError(f"cannot connect to {servers}: {cause}") from error
        self._open.append(client)
        return client


def bounded(call: Callable[[], Result], seconds: float = CALL_SECONDS) -> Result:
    """Call with a timeout, as some library calls wait for ever. Do not reuse a client that timed out."""
    future = Future[Result]()

    def work() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return future.result(seconds)
    except TimeoutError:
        raise KafkaTimeoutError(f"the brokers did not answer within {seconds} s") from None


def log_ends(admin: KafkaAdminClient, partitions: Iterable[TopicPartition]) -> dict[TopicPartition, int]:
    """The high watermarks: unlike a consumer's end offsets, they do not stop at an open transaction."""
    found = bounded(lambda: admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST)))
    return {partition: end.offset for partition, end in found.items()}


def explain(error: Exception) -> str:
    advice = "; docs/operations.md lists the rights needed" if isinstance(error, AuthorizationError) else ""
    return str(error).removeprefix("KafkaTimeoutError: ") + advice


@contextmanager
def connected(settings: KafkaSettings) -> Iterator[Clients]:
    """For commands that should fail rather than wait."""
    try:
        with Clients(settings) as clients:
            yield clients
    except KafkaError as error:
        raise StreamALError(f"Kafka: {explain(error)}") from error


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_cert_file:
            password = secret(settings.tls_key_password, settings.tls_key_password_file)
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password or "")
    except ssl.SSLError as error:
        raise StreamALError(f"cannot load the TLS files, which must be PEM: {error}") from error
    return context
