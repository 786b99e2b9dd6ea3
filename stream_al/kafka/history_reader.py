"""Reads the service's topics into the history, outside any group, from where the history had stopped."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from pydantic_core import from_json as parse_json

from stream_al.config import KafkaSettings
from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs import Decoder
from stream_al.kafka.clients import Admin, Consumer, connected
from stream_al.kafka.envelopes import Inbound, PartitionKey
from stream_al.kafka.layout import check_history
from stream_al.kafka.outbox import CONTEXT_HEADER, verdict_key
from stream_al.kafka.topics import DAY_MS, Topics
from stream_al.messages import Label, LabelRequest, Prediction, Status, Verdict, from_json, moment
from stream_al.report.history import Bookmark, Database, Feed, HistoryError, HistorySettings, open_database
from stream_al.report.history.gaps import counted_stops, find_gaps, missing_stops

log = logging.getLogger(__name__)

LABEL_AGE_MS = 29 * DAY_MS  # The dead letter of an older label may have expired.
SKIPPED = "skipped records that stream-al did not write"


def open_history(settings: HistorySettings, kafka: KafkaSettings) -> Database:
    return open_database(settings.history_dir, repr((sorted(kafka.bootstrap_servers), Topics.of(kafka))))


def update_history(
    settings: KafkaSettings, decoder: Decoder, database: Database, on_progress: Callable[[float], None]
) -> None:
    """Read all that a report needs, up to the topics' present ends."""
    topics = Topics.of(settings)
    stages = [topics.verdicts, topics.status], [topics.labels, topics.dead_letters]
    with connected(settings) as clients:
        admin, reader = clients.admin(), HistoryReader(topics, decoder, Feed(database), clients.consumer())
        check_history(clients, admin)
        counts = admin.partition_counts()
        if missing := [name for stage in stages for name in stage if name not in counts]:
            raise StreamALError(
                f"there is no topic {missing[0]}, or we may not see it: check --topic-prefix, and that "
                "`stream-al run` has run"
            )
        reader.start(admin, {name: counts[name] for stage in stages for name in stage})
        for stage in stages:
            for share in reader.catch_up(stage):
                on_progress(share)
        reader.check_stops(admin)


class HistoryReader:
    def __init__(self, topics: Topics, decoder: Decoder, feed: Feed, consumer: Consumer) -> None:
        self._topics, self._decoder, self._feed, self._consumer = topics, decoder, feed, consumer
        self._kinds = {topics.verdicts: Verdict, topics.status: Status, topics.label_requests: LabelRequest}
        self._ends: dict[PartitionKey, int] = {}
        self._identities: dict[str, str | None] = {}
        self.gaps: dict[str, int] = {}

    def start(self, admin: Admin, counts: dict[str, int]) -> None:
        """`counts` has the topics to read, with their numbers of partitions. All begin paused."""
        partitions = [(topic, number) for topic, count in counts.items() for number in range(count)]
        self._consumer.assign(partitions)
        self._ends, self._identities = self._consumer.end_offsets(partitions), admin.topic_ids(list(counts))
        logs = admin.log_ends(partitions)
        known = {partition: at for partition, at in self._feed.bookmarks.items() if partition[0] in counts}
        recreated = any(
            at.offset > logs.get(partition, 0) or at.identity != self._identities.get(partition[0])
            for partition, at in known.items()
        )
        if recreated or self._feed.database.damaged:
            log.warning(
                "the history is built again: %s", "the topics are new" if recreated else "it is damaged"
            )
            self._feed.reset()
        else:
            for partition, at in known.items():
                self._consumer.seek(partition, at.offset)
            if earlier := sum(at.skipped for at in known.values()):
                log.warning(SKIPPED, extra={"count": earlier, "earlier": True})
        self._consumer.pause(partitions)

    def catch_up(self, topics: list[str]) -> Iterator[float]:
        """Begin to read these topics too. Yields the share that is done, until their ends are reached."""
        ends = {partition: end for partition, end in self._ends.items() if partition[0] in topics}
        self._consumer.resume(ends)
        for batch in self._consumer.read_until(ends):
            self._take(batch)
            yield min(sum(map(self._consumer.position, ends)) / max(sum(ends.values()), 1), 1)

    def check_stops(self, admin: Admin) -> None:
        """Compare each line's own count of its stops with the verdicts that have been read."""
        database, prefix_of = self._feed.database, partial(verdict_key, case_id="")
        if database.trouble:
            return
        with database.read() as connection:
            gaps = find_gaps(connection, counted := counted_stops(connection), prefix_of)
        if gaps:  # A status can be read before the verdicts that were written with it.
            ends = admin.log_ends(place for place in self._ends if place[0] == self._topics.verdicts)
            for batch in self._consumer.read_until(ends):
                self._take(batch)
            with database.read() as connection:
                gaps = find_gaps(connection, counted, prefix_of)
        self._feed.note_gaps(gaps, counted)
        for name in sorted(gaps.keys() - self.gaps.keys()):
            log.warning("%s", missing_stops(name, gaps[name], counted[name]))
        self.gaps = gaps

    def poll(self, seconds: float) -> None:
        self._take(self._consumer.poll(seconds))

    def _take(self, records: list[Inbound]) -> None:
        if records:
            read: dict[PartitionKey, Bookmark] = {}
            self._feed.apply(lambda: read.update(self._take_each(records)), read)
        if self._feed.database.damaged:
            raise HistoryError("the history is damaged")

    def _take_each(self, records: list[Inbound]) -> dict[PartitionKey, Bookmark]:
        skipped = Counter[PartitionKey]()
        for record in records:
            try:
                if kind := self._kinds.get(record.topic):
                    message, written = _parse(kind, record), record.timestamp / 1000
                    if self._is_latest(record, written):
                        self._feed.take(message, written)
                elif record.topic != self._topics.predictions:
                    with suppress(RefusedError):  # The service dead-letters it, with the reason.
                        self._take_label(record)
                elif record.headers and (context := dict(record.headers).get(CONTEXT_HEADER)):
                    prediction = replace(_parse(Prediction, record), context=dict(parse_json(context)))
                    self._feed.take(prediction, record.timestamp / 1000)
            except (ValueError, KeyError, TypeError, OverflowError):
                skipped[record.topic, record.partition] += 1
                last = record
        if skipped:
            place = {"topic": last.topic, "partition": last.partition, "offset": last.offset}
            log.warning(SKIPPED, extra={"count": skipped.total(), "last": place})
        offsets = {(record.topic, record.partition): record.offset + 1 for record in records}
        skipped.update(
            {key: self._feed.bookmarks[key].skipped for key in offsets.keys() & self._feed.bookmarks}
        )
        return {key: Bookmark(at, self._identities.get(key[0]), skipped[key]) for key, at in offsets.items()}

    def _is_latest(self, record: Inbound, written: float) -> bool:
        if record.key is None or record.topic == self._topics.label_requests:
            return True
        role = Topics._fields[self._topics.index(record.topic)]
        return self._feed.is_latest(record.key, role, record.partition, written)

    def _take_label(self, record: Inbound) -> None:
        headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        if record.topic != self._topics.labels and headers["topic"] != self._topics.labels:
            return
        if not isinstance(given := self._decoder.label(record), Label):
            return  # A rename reaches the history through the status and the verdicts.
        label = stamped(given, record.timestamp)
        if record.topic == self._topics.labels:
            old = record.timestamp <= time.time() * 1000 - LABEL_AGE_MS
            self._feed.take_label(label, (record.partition, record.offset), old=old)
        else:
            place = int(headers["partition"]), int(headers["offset"])
            self._feed.take_refusal(label, place, headers["reason"], headers["detail"])


def stamped(label: Label, milliseconds: int) -> Label:
    """The label with the timestamp by which the service orders labels."""
    return replace(label, timestamp=moment(min(milliseconds / 1000, time.time())))


def _parse(kind: Any, record: Inbound) -> Any:
    message = from_json(kind, record.value or b"")
    times: list[datetime | None] = [message.timestamp]
    for period in getattr(message, "periods", None) or ():
        times += period.start, period.end
    if not all(each is None or each.tzinfo for each in times):
        raise ValueError("our own times carry a zone")
    return message
