"""Gives each message to the history, and to a listener that keeps the latest ones in memory."""

import logging
import sqlite3
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol

from stream_al.engine.precedence import RecordPosition
from stream_al.messages import Label, LabelRequest, Prediction, Published, Status, Verdict, from_json
from stream_al.report.history.database import Database, HistoryError
from stream_al.report.history.recorder import Recorder

log = logging.getLogger(__name__)

# What the listener is given at a start. It can look up all else in the history.
RECALLED_VERDICTS, RECALLED_OF_A_STREAM = 15_000, 1_000
RECALLED_LABELS = 2_000


class Listener(Protocol):
    def take(self, message: LabelRequest | Verdict | Status, written: float) -> None: ...
    def take_label(self, label: Label, place: tuple[int, int]) -> None: ...
    def take_refusal(self, label: Label, place: tuple[int, int], reason: str, detail: str) -> None: ...
    def clear(self) -> None: ...


class Bookmark(NamedTuple):
    offset: int  # The next one to read.
    identity: str | None  # Of the topic. One that is made again under the same name has another.
    skipped: int = 0  # Records that stream-al did not write.


class Feed:
    """If the history cannot be written, as on a full disk, the listener goes on without it."""

    def __init__(self, database: Database, listener: Listener | None = None) -> None:
        self.database, self._listener = database, listener
        self._listening: Listener | None = None  # Until `recall`, only the history is fed.
        self._recorder: Recorder | None = None
        self.bookmarks: dict[tuple[str, int], Bookmark] = {}
        try:
            self._load()
        except HistoryError as error:
            log.warning("%s; it is built again from the topics", error)
            self.reset()

    def reset(self) -> None:
        self.database.reset()
        self._listening = None
        self._load()

    def apply(
        self, work: Callable[[], object], read: Mapping[tuple[str, int], Bookmark] | None = None
    ) -> None:
        """Do `work`, which calls the `take` methods and may fill `read`: all is stored, or nothing."""
        if self._recorder:
            try:
                with self.database.transaction() as connection:
                    work()
                    rows = [(*partition, *bookmark) for partition, bookmark in (read or {}).items()]
                    connection.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?, ?, ?, ?)", rows)
            except HistoryError as error:
                if not self._listener and not self.database.damaged:
                    raise
                log.error("%s", error)
                self._recorder = None
                self.database.trouble = f"{error}. Fix that, and start the console again"
                if not self.database.damaged:
                    self.recall()
        if not self._recorder:
            work()
        self.bookmarks |= read or {}

    def is_latest(self, key: bytes, topic: str, partition: int, written: float) -> bool:
        """Whether a record replaces those read so far. Added partitions move a key, and share no order."""
        if not self._recorder:
            return True
        with self.database.use() as connection:
            upsert = (
                "INSERT INTO latest VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
                "SET partition = excluded.partition, written = excluded.written "
                "WHERE partition = excluded.partition OR written <= excluded.written"
            )
            return connection.execute(upsert, (key, topic, partition, written)).rowcount > 0

    def publish(self, message: Published, written: float) -> None:
        self.apply(lambda: self.take(message, written))

    def take(self, message: Published, written: float) -> None:
        correction = self._recorder.take(message, written) if self._recorder else None
        if correction and not correction.pending:  # The listener knows only the labels that are pending.
            message = correction.verdict
        if isinstance(message, Verdict) and message.periods:  # As when it is recalled after a restart.
            message = replace(message, periods=None)
        if self._listening and not isinstance(message, Prediction):
            self._listening.take(message, written)

    def take_label(self, label: Label, place: tuple[int, int], *, old: bool = False) -> None:
        if self._recorder:
            self._recorder.take_label(label, place, old=old)
        if self._listening and not old:
            self._listening.take_label(label, place)

    def take_refusal(self, label: Label, place: tuple[int, int], reason: str, detail: str) -> None:
        too_late = self._recorder.take_refusal(label, place, reason, detail) if self._recorder else None
        if not self._listening:
            return
        if not too_late or not label.timestamp:
            self._listening.take_refusal(label, place, reason, detail)
        elif conflict := too_late.conflicts.get(RecordPosition(*place)):
            self._listening.take_refusal(label, place, conflict.reason, str(conflict))
        else:
            self._listening.take(too_late.verdict, label.timestamp.timestamp())

    def drop_evidence(self, before: float) -> None:
        self.apply(lambda: self._recorder.drop_evidence(before) if self._recorder else None)

    def note_gaps(self, gaps: Mapping[str, int], counted: Mapping[str, int]) -> None:
        self.apply(lambda: self._recorder.note_gaps(gaps, counted) if self._recorder else None)

    def recall(self) -> None:
        """Give the listener the latest of what the history holds, and from now on each new message."""
        if self._listener and not self._listening:
            with self.database.use() as connection:
                self._listener.clear()
                _recall_cases(connection, self._listener)
                _recall_labels(connection, self._listener)
                self._listening = self._listener

    def _load(self) -> None:
        with self.database.use() as connection:
            rows = connection.execute("SELECT * FROM positions")
            self.bookmarks = {(topic, number): Bookmark(*rest) for topic, number, *rest in rows}
            self._recorder = Recorder(connection)


def _recall_cases(connection: sqlite3.Connection, listener: Listener) -> None:
    streams = connection.execute("SELECT number, status, written FROM streams").fetchall()
    most = min(RECALLED_VERDICTS // max(len(streams), 1), RECALLED_OF_A_STREAM)
    for stream, status, written in streams:
        if status:
            listener.take(from_json(Status, status), written)
        rows = connection.execute(
            "SELECT iif(pending, message, coalesce(corrected, message)), answered FROM verdicts "
            "WHERE number IN (SELECT * FROM "
            "(SELECT verdict FROM bookings WHERE stream = :stream ORDER BY time DESC LIMIT :most) "
            "UNION SELECT number FROM verdicts INDEXED BY unsettled_verdicts "
            "WHERE stream = :stream AND (open OR pending)) ORDER BY time, number",
            {"stream": stream, "most": most},
        )
        asked = []
        for message, answered in rows:
            listener.take(verdict := from_json(Verdict, message), answered)
            asked += [verdict] if verdict.request else []
        for verdict in asked:
            if verdict.request == "open" or verdict is asked[-1]:  # The latest one names the line's machines.
                query = "SELECT message, written FROM evidence WHERE stream = ? AND id = ?"
                for message, at in connection.execute(query, (stream, verdict.id)):
                    listener.take(from_json(LabelRequest, zlib.decompress(message)), at)


def _recall_labels(connection: sqlite3.Connection, listener: Listener) -> None:
    """A label that came too late is left out, as its stop's verdict shows it already."""
    rows = connection.execute(
        "SELECT message, partition, offset, reason, detail FROM labels "
        "WHERE detail IS NOT NULL OR NOT (too_late OR old) ORDER BY written DESC, offset DESC LIMIT ?",
        (RECALLED_LABELS,),
    )
    for message, partition, offset, reason, detail in reversed(rows.fetchall()):
        listener.take_label(label := from_json(Label, message), (partition, offset))
        if reason:
            listener.take_refusal(label, (partition, offset), reason, detail)
