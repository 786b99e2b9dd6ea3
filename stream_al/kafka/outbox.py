"""All that one transaction will write."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import quote

from stream_al.engine.storage.records import Records
from stream_al.errors import IgnoreReason, Reason, RefusedError, UnavailableError
from stream_al.kafka.clients import KafkaError, Outgoing
from stream_al.kafka.encoding import as_json, encoder
from stream_al.kafka.envelopes import ABRIDGED, Headers, Inbound, Origin, PartitionKey, forwarding_headers
from stream_al.kafka.faults import OversizeError, PoisonError
from stream_al.kafka.ownership import partition_of
from stream_al.kafka.state_records import FRAME_BYTES, StateWriter
from stream_al.kafka.topics import Topics
from stream_al.messages import LabelRequest, Notice, Output, Prediction, Status, Verdict
from stream_al.metrics import WorkCounts

log = logging.getLogger(__name__)

# Where one stream's messages of one kind go, their key, their encoder, what counts them, and their room.
Route = tuple[list[Outgoing], bytes, Callable[[Output], bytes], WorkCounts, int]
NO_HEADERS: Headers = []
CONTEXT_HEADER = "context"  # Of a prediction: the timeline of a stop that is not asked about.
HEADER_BYTES = 5_000  # A dead letter's headers and its batch's take less than this.


class Outbox:
    def __init__(
        self,
        topics: Topics,
        partitions: Mapping[str, int],
        largest: Mapping[str, int],
        state: StateWriter,
        poison: Mapping[Origin, RefusedError],
    ) -> None:
        """`partitions` and `largest` give each topic's number of partitions, and its largest record."""
        self.poison = poison  # Records on which an earlier attempt failed.
        self.records: defaultdict[PartitionKey, list[Outgoing]] = defaultdict(list)
        self.counts: defaultdict[str, WorkCounts] = defaultdict(WorkCounts)
        self.refusals: list[tuple[Inbound, RefusedError]] = []
        self.ignored: Counter[IgnoreReason] = Counter()
        self.forwarded = 0
        self.missed = 0  # Sparkplug messages that never came.
        self._topics, self._partitions, self._largest, self._state = topics, partitions, largest, state
        self._topic_of: dict[type, str] = {
            Prediction: topics.predictions,
            LabelRequest: topics.label_requests,
            Verdict: topics.verdicts,
            Status: topics.status,
        }
        self._room = largest[topics.dead_letters] - HEADER_BYTES
        self._routes: dict[tuple[str, type], Route] = {}
        self._dead: set[Origin] = set()

    def publish(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(output, Notice):
                log.warning("%s", output.text, extra={"stream": output.stream})
                continue
            route = output.stream, type(output)
            records, key, dump, counts, room = self._routes.get(route) or self._open_route(*route)
            value, headers = dump(output), NO_HEADERS
            if type(output) is Verdict:
                key += output.id.encode()
            elif type(output) is Prediction:
                counts.cases += 1
                if output.context:
                    context = as_json(output.context)
                    fits = len(key) + len(value) + len(context) < room - len(CONTEXT_HEADER) - 10
                    headers = [(CONTEXT_HEADER, context)] if fits else headers
            else:
                counts.output(output)
            if len(value) + len(key) > room:
                raise OversizeError(_too_large(len(value), self._topic_of[type(output)]))
            records.append((key, value, headers))

    def save(self, slot: int, stream: str, records: Records) -> None:
        if records:
            self.records[self._topics.state, slot] += self._state.pack(stream, records)

    def forward(self, record: Inbound, slot: int) -> None:
        topic, headers = self._topics.routed, forwarding_headers(record)
        size = len(record.key or b"") + len(record.value or b"")
        size += sum(len(name.encode()) + len(value) + 10 for name, value in headers)
        if size > self._largest[topic] - FRAME_BYTES:
            self.dead_letter(record, RefusedError(Reason.LIMIT, _too_large(size, topic)))
        else:
            self.records[topic, slot].append((record.key, record.value, headers))
            self.forwarded += 1

    def poisoned(self, record: Inbound) -> bool:
        """Dead-letters the record if it is one that must not be tried again."""
        if refusal := self.poison.get((record.topic, record.partition, record.offset)):
            self.dead_letter(record, refusal)
        return refusal is not None

    @contextmanager
    def refusing(self, record: Inbound, stream: str | None = None) -> Iterator[None]:
        """Whatever goes wrong in the block is this record's fault, and must not stop the others."""
        try:
            yield
        except RefusedError as refusal:
            self.dead_letter(record, refusal)
        except (PoisonError, UnavailableError, KafkaError):
            raise
        except Exception as error:
            raise PoisonError(record, stream) from error

    def dead_letter(self, record: Inbound, refusal: RefusedError) -> None:
        """Once for a record, however many of the values in it are refused."""
        if (origin := (record.topic, record.partition, record.offset)) in self._dead:
            return
        self._dead.add(origin)
        self.refusals.append((record, refusal))
        facts = {
            "reason": refusal.reason,
            "detail": str(refusal)[:1000],
            "topic": record.topic,
            "partition": record.partition,
            "offset": record.offset,
        }
        key, value = record.key, record.value
        if len(key or b"") + len(value or b"") > self._room or record.headers == ABRIDGED:
            key, value = None, (value or b"")[: self._room]
            facts["truncated"] = "true"
        headers = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
        topic = self._topics.dead_letters
        self.records[topic, record.partition % self._partitions[topic]].append((key, value, headers))

    def _open_route(self, stream: str, kind: type) -> Route:
        topic = self._topic_of[kind]
        records = self.records[topic, partition_of(stream, self._partitions[topic])]
        key = verdict_key(stream, "") if kind is Verdict else stream.encode()
        self._routes[stream, kind] = (
            records,
            key,
            encoder(kind),
            self.counts[stream],
            self._largest[topic] - FRAME_BYTES,
        )
        return self._routes[stream, kind]


def verdict_key(stream: str, case_id: str) -> bytes:
    return f"{quote(stream, safe='')}/{case_id}".encode()


def _too_large(size: int, topic: str) -> str:
    return f"a message of {size:,} bytes does not fit the topic {topic}: raise its max.message.bytes"
