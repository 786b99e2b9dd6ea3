"""Faults of our own. One costs a record; several in one stream set that stream aside, so the others go on."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from stream_al.errors import Reason, RefusedError
from stream_al.kafka.clients import KafkaError
from stream_al.kafka.envelopes import Inbound, Origin

log = logging.getLogger(__name__)

REPEATS, WITHIN_SECONDS = 3, 3600
ASIDE_SECONDS = 600


class OversizeError(Exception):
    """A message is larger than its topic allows."""


class PoisonError(Exception):
    """A fault met on a record, in a stream, or both. The engine may be half changed: it must be restored."""

    def __init__(self, record: Inbound | None, stream: str | None = None) -> None:
        self.origin = record and (record.topic, record.partition, record.offset)
        self.stream = stream


def internal_refusal() -> RefusedError:
    return RefusedError(Reason.INTERNAL, "stream-al failed on this record: see its log")


@contextmanager
def blaming(stream: str) -> Iterator[None]:
    """Whatever goes wrong in the block is this stream's fault, unless a record has been blamed."""
    try:
        yield
    except (PoisonError, KafkaError):
        raise
    except Exception as error:
        raise PoisonError(None, stream) from error


class Faults:
    """Kept in memory only, so that a new process, perhaps of a mended release, tries everything again."""

    def __init__(self) -> None:
        self.records: dict[Origin, RefusedError] = {}  # To be dead-lettered in place of another try.
        self.aside: dict[str, float] = {}  # Streams, and until when.
        self._retried: dict[str, int] = {}  # The offset of the latest command that got a stream another try.
        self._times: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=REPEATS))

    def note(self, fault: PoisonError, now: float) -> None:
        cause, facts = fault.__cause__, {"stream": fault.stream, "origin": fault.origin}
        if fault.origin:
            self.records[fault.origin] = (
                RefusedError(Reason.LIMIT, str(cause))
                if isinstance(cause, OversizeError)
                else internal_refusal()
            )
        log.error(
            "a %s could not be handled", "record" if fault.origin else "stream", exc_info=cause, extra=facts
        )
        if fault.stream is not None:
            (times := self._times[fault.stream]).append(now)
            if len(times) == REPEATS and now - times[0] < WITHIN_SECONDS:
                self.aside[fault.stream] = now + ASIDE_SECONDS
                log.error("STREAM SET ASIDE for %d s: %r", ASIDE_SECONDS, cause, extra=facts)

    def retry(self, stream: str, command: Inbound) -> None:
        """Each command gets its stream one more try. If that fails, it is read again, and refused."""
        if command.offset > self._retried.get(stream, -1):
            self._retried[stream] = command.offset
            self.aside.pop(stream, None)

    def retry_due(self, now: float) -> None:
        for stream in [stream for stream, until in self.aside.items() if until <= now]:
            del self.aside[stream]
            log.info("a stream that was set aside is tried again", extra={"stream": stream})
