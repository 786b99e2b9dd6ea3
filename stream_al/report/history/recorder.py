"""Writes messages into the history. The same messages give the same history, however often they come."""

import sqlite3
import struct
import zlib
from collections.abc import Mapping
from dataclasses import replace

from stream_al import limits
from stream_al.engine.precedence import RecordPosition, SentLabel, human_answer, is_in_question
from stream_al.errors import Reason
from stream_al.lines.booking import booked_parts
from stream_al.lines.periods import state_number
from stream_al.messages import (
    Label,
    LabelRequest,
    Period,
    Prediction,
    Published,
    RequestState,
    Status,
    Verdict,
    from_json,
    to_json,
)
from stream_al.names import same_name, split_cause
from stream_al.report.history.attributions import Attribution, folded
from stream_al.report.history.corrections import Correction, StoredLabel, corrected, id_ending, is_stop

GUESS = struct.Struct("<id")  # An attribution and its probability.
# Periods do not overlap, so only the last one that begins by `start` can reach beyond it.
REACHING_PERIODS = (
    "stream = :stream AND start < :end AND end > :start AND start >= "
    "coalesce((SELECT max(start) FROM periods WHERE stream = :stream AND start <= :start), :start)"
)


class Recorder:
    """It remembers the numbers that it has given out, so it must not outlive a transaction that failed."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute, self._execute_many = connection.execute, connection.executemany
        self._streams: dict[str, int] = dict(self._execute("SELECT name, number FROM streams"))
        self._attributions: dict[tuple[int, Attribution], int] = {
            (stream, Attribution(*fields)): number
            for number, stream, *fields in self._execute("SELECT * FROM attributions")
        }
        self._products: dict[tuple[int, str], int] = {}

    def take(self, message: Published, written: float) -> Correction | None:
        """Returns what people's labels make of a verdict, if it has any."""
        if (stream := self._stream(message.stream)) is None:
            return None
        if isinstance(message, Verdict):
            return self._take_verdict(stream, message, written)
        if isinstance(message, Status):
            update = "UPDATE streams SET status = ?, written = ? WHERE number = ?"
            self._execute(update, (to_json(message), written, stream))
            for product in {period.product for period in message.periods}:  # One may have had no stop yet.
                self._product(stream, product)
        elif isinstance(message, LabelRequest):
            self._keep_evidence("REPLACE", stream, message, written)
        elif message.context:
            self._keep_evidence("IGNORE", stream, _as_request(message), written)
        return None

    def take_label(self, label: Label, origin: tuple[int, int], *, old: bool = False) -> None:
        """If an `old` label was refused, its dead letter has expired."""
        if label.source != "human" or (stream := self._streams.get(label.stream)) is None:
            return
        reason = Reason.UNKNOWN_CLASS if old and not self._allows(stream, label) else None
        self._execute(
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, NULL, 0, ?) ON CONFLICT DO UPDATE "
            "SET written = excluded.written, message = excluded.message, old = excluded.old",
            (*origin, stream, label.id, _written(label), to_json(label), reason, old),
        )
        self._correct(stream, label.id)

    def take_refusal(
        self, label: Label, origin: tuple[int, int], reason: str, detail: str
    ) -> Correction | None:
        """Returns what becomes of the stop, if the service has only forgotten it."""
        if label.source != "human" or (stream := self._streams.get(label.stream)) is None:
            return None
        self._execute(
            "INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, 0) ON CONFLICT DO UPDATE "
            "SET reason = excluded.reason, detail = excluded.detail, too_late = 0",
            (*origin, stream, label.id, _written(label), to_json(label), reason, detail),
        )
        correction = self._correct(stream, label.id)
        return (
            correction
            if correction and reason == Reason.UNKNOWN_CASE and is_stop(correction.verdict)
            else None
        )

    def drop_evidence(self, before: float) -> None:
        """An open question keeps its evidence, however old."""
        self._execute(
            "DELETE FROM evidence WHERE written < ? AND NOT EXISTS "
            "(SELECT 1 FROM verdicts WHERE stream = evidence.stream AND id = evidence.id AND open)",
            (before,),
        )

    def note_gaps(self, gaps: Mapping[str, int], counted: Mapping[str, int]) -> None:
        self._execute("DELETE FROM gaps")
        rows = [(self._streams[name], missing, counted[name]) for name, missing in gaps.items()]
        self._execute_many("INSERT INTO gaps VALUES (?, ?, ?)", rows)

    def book_all(self) -> None:
        """Fill the empty table of bookings."""
        rows = self._execute("SELECT stream, time, number, coalesce(corrected, message) FROM verdicts")
        for stream, time, number, message in rows:
            self._book(stream, time, number, from_json(Verdict, message))

    def _take_verdict(self, stream: int, verdict: Verdict, written: float) -> Correction | None:
        has_periods = bool(verdict.periods)
        if verdict.periods:
            (self._drop_periods if verdict.copied else self._keep_periods)(stream, verdict.periods)
            verdict = replace(verdict, periods=None)
        former = self._execute(
            "SELECT number, time, answered, message FROM verdicts WHERE stream = ? AND id = ?",
            (stream, verdict.id),
        ).fetchone()
        if verdict.withdrawn:
            if former:
                self._unbook(stream, former[1], former[0])
                self._execute("DELETE FROM verdicts WHERE number = ?", former[:1])
                if not has_periods:  # A wrong clock had put it, and its periods, in the future.
                    self._execute(
                        "DELETE FROM periods WHERE stream = :stream AND end <= :time AND start >= coalesce("
                        "(SELECT max(time) FROM bookings WHERE stream = :stream AND time < :time), 0)",
                        {"stream": stream, "time": former[1]},
                    )
            return None
        number, time, answered = None, written, written
        if not former and not self._displaces_copy(stream, verdict):
            return None
        if former:
            number, time = former[:2]
            self._unbook(stream, time, number)
            if human_answer(from_json(Verdict, former[3])) == human_answer(verdict):
                answered = former[2]
        time = verdict.timestamp.timestamp() if verdict.timestamp else time
        number = self._execute(
            "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, 0, ?, NULL)",
            (number, stream, verdict.id, time, answered, verdict.request == "open", to_json(verdict)),
        ).lastrowid
        correction = self._with_labels(stream, number or 0, verdict, answered)
        self._book(stream, time, number or 0, correction.verdict if correction else verdict)
        return correction

    def _keep_periods(self, stream: int, periods: list[Period]) -> None:
        """They replace all earlier ones for the same time."""
        rows = [
            (each.start.timestamp(), each.end.timestamp(), state_number(each), product)
            for each in periods
            if each.end is not None and each.end > each.start
            for product in [self._product(stream, each.product)]
        ]
        if not rows:
            return
        first, last = min(row[0] for row in rows), max(row[1] for row in rows)
        replaced = self._execute(
            f"DELETE FROM periods WHERE {REACHING_PERIODS} RETURNING start, end, state, product",
            {"stream": stream, "start": first, "end": last},
        )
        for start, end, state, product in replaced.fetchall():
            rows += [(a, b, state, product) for a, b in ((start, first), (last, end)) if a < b]
        self._execute_many(
            "INSERT OR REPLACE INTO periods VALUES (?, ?, ?, ?, ?)", [(stream, *r) for r in rows]
        )

    def _drop_periods(self, stream: int, periods: list[Period]) -> None:
        """The line's own periods may have cut these, but never begin or end at the same moment."""
        for start, end in (
            (each.start.timestamp(), (each.end or each.start).timestamp()) for each in periods
        ):
            self._execute(
                "DELETE FROM periods WHERE stream = :stream AND start >= :start AND start < :end "
                "AND end <= :end AND (start = :start OR end = :end)",
                {"stream": stream, "start": start, "end": end},
            )

    def _displaces_copy(self, stream: int, verdict: Verdict) -> bool:
        """A warm start can bring one of the line's own stops under another id. The line's own stays."""
        if verdict.timestamp is None or not is_stop(verdict):
            return True
        time, own = verdict.timestamp.timestamp(), f"{verdict.stream}:"
        others = self._execute(
            "SELECT number, id FROM bookings JOIN verdicts ON number = verdict "
            "WHERE bookings.stream = ? AND bookings.time = ? AND part = 0 LIMIT 1",
            (stream, time),
        )
        for number, other in others.fetchall():
            if other.endswith(ending := id_ending(verdict.timestamp)) and verdict.id.endswith(ending):
                if not verdict.id.startswith(own):
                    return False
                self._unbook(stream, time, number)
                self._execute("DELETE FROM verdicts WHERE number = ?", (number,))
        return True

    def _correct(self, stream: int, case_id: str) -> Correction | None:
        found = self._execute(
            "SELECT number, time, answered, message FROM verdicts WHERE stream = ? AND id = ?",
            (stream, case_id),
        ).fetchone()
        if not found:
            return None
        number, time, answered, message = found
        if correction := self._with_labels(stream, number, from_json(Verdict, message), answered):
            self._unbook(stream, time, number)
            self._book(stream, time, number, correction.verdict)
        return correction

    def _with_labels(self, stream: int, number: int, verdict: Verdict, answered: float) -> Correction | None:
        rows = self._execute(
            "SELECT partition, offset, message, reason, too_late, old FROM labels "
            "WHERE stream = ? AND id = ?",
            (stream, verdict.id),
        ).fetchall()
        if not rows:
            return None
        labels = []
        for partition, offset, message, reason, too_late, old in rows:
            too_late = bool(too_late) or (reason == Reason.UNKNOWN_CASE and is_stop(verdict))
            if too_late or not reason:
                sent = SentLabel(from_json(Label, message), RecordPosition(partition, offset), too_late)
                labels.append(StoredLabel(sent, bool(old)))
        result = corrected(verdict, answered, labels)
        for position in (each.sent.position for each in labels if each.sent.too_late):
            conflict = result.conflicts.get(position)
            self._execute(
                "UPDATE labels SET too_late = 1, reason = ?, detail = ? WHERE partition = ? AND offset = ?",
                (conflict and conflict.reason, conflict and str(conflict), *position),
            )
        self._execute(
            "UPDATE verdicts SET corrected = ?, pending = ? WHERE number = ?",
            (None if result.verdict == verdict else to_json(result.verdict), result.pending, number),
        )
        return result

    def _unbook(self, stream: int, time: float, number: int) -> None:
        self._execute(
            "DELETE FROM bookings WHERE stream = ? AND time = ? AND verdict = ?", (stream, time, number)
        )

    def _book(self, stream: int, time: float, number: int, verdict: Verdict) -> None:
        # One that may yet be asked about is hidden like an open one, and so are the causes that it guesses.
        asked: RequestState | None = "open" if is_in_question(verdict) else None
        if asked:
            verdict = replace(verdict, request=asked)
        stop, product, end = is_stop(verdict), self._product(stream, verdict.product), time
        trust = verdict.trust if verdict.trust is not None and 0 <= verdict.trust <= 1 else 1

        def attribution(label: str | None, part: int, *origin: str | None) -> int:
            source, labeller, request = origin or ("model", None, None)
            code = _code(verdict, label, part) if label else None
            return self._attribution(
                stream, Attribution(label, code, source or "model", labeller, request, stop)
            )

        for part, (label, answered, shares, pieces) in enumerate(booked_parts(verdict, time)):
            chance = None
            if answered:
                given = attribution(label, part, "human", verdict.labeller, verdict.request)
                was_asked = not part and verdict.request and 0 < verdict.query_probability <= 1
                # To confirm a suggestion that was in view says little about the model.
                followed = verdict.suggestion_shown and same_name(label, verdict.suggestion)
                chance = verdict.query_probability if was_asked and not followed else 0
            elif part or verdict.source == "human":
                given = attribution(
                    label, part, "model", None, None if verdict.source == "human" else verdict.request
                )
            else:
                given = attribution(label, part, verdict.source, verdict.labeller, verdict.request)
            guesses = b"".join(
                [GUESS.pack(self._guess(stream, name, asked), p) for name, p in shares.items() if stop]
            )
            for piece, (start, length) in enumerate(pieces):
                row = stream, time, number, part, piece, start, length, given, product, chance, trust, guesses
                self._execute("INSERT INTO bookings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
                end = start + (length or 0)
        if end > time:
            update = "UPDATE streams SET longest = :seconds WHERE number = :stream AND longest < :seconds"
            self._execute(update, {"seconds": end - time, "stream": stream})

    def _keep_evidence(self, conflict: str, stream: int, request: LabelRequest, written: float) -> None:
        row = stream, request.id, written, zlib.compress(to_json(request), 1)
        self._execute(f"INSERT OR {conflict} INTO evidence VALUES (?, ?, ?, ?)", row)

    def _allows(self, stream: int, label: Label) -> bool:
        (message,) = self._execute("SELECT status FROM streams WHERE number = ?", (stream,)).fetchone()
        if not (label.label and message and (status := from_json(Status, message)).classes_fixed):
            return True
        return folded(label.label) in map(folded, status.classes)

    def _stream(self, name: str) -> int | None:
        if (
            name not in self._streams
            and len(self._streams) < limits.STREAMS
            and 0 < len(name) <= limits.NAME_LENGTH
        ):
            self._streams[name] = (
                self._execute("INSERT INTO streams (name) VALUES (?)", (name,)).lastrowid or 0
            )
        return self._streams.get(name)

    def _attribution(self, stream: int, given: Attribution) -> int:
        if (stream, given) not in self._attributions:
            row = self._execute(
                "INSERT INTO attributions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (stream, *given)
            )
            self._attributions[stream, given] = row.lastrowid or 0
        return self._attributions[stream, given]

    def _guess(self, stream: int, label: str, request: RequestState | None) -> int:
        return self._attribution(stream, Attribution(label, None, "model", None, request, True))

    def _product(self, stream: int, name: str | None) -> int:
        if not name:
            return 0
        key = stream, folded(name)
        if key not in self._products:
            self._execute("INSERT OR IGNORE INTO products VALUES (NULL, ?, ?, ?)", (*key, name))
            query = "SELECT number FROM products WHERE stream = ? AND folded = ?"
            (self._products[key],) = self._execute(query, key).fetchone()
        return self._products[key]


def _code(verdict: Verdict, label: str, part: int) -> str | None:
    """The verdict's codes are those of the stop's start, so a later part's own code goes first."""
    place = folded(split_cause(label)[0])
    if part and verdict.parts and ((later := verdict.parts[part]).code or later.answered):
        return later.code if folded(later.place) == place else None
    return next((code for name, code in verdict.codes.items() if folded(name) == place), None)


def _written(label: Label) -> float:
    return label.timestamp.timestamp() if label.timestamp else 0.0


def _as_request(prediction: Prediction) -> LabelRequest:
    return LabelRequest(
        stream=prediction.stream,
        id=prediction.id,
        timestamp=prediction.timestamp,
        suggestion=prediction.label,
        probabilities=prediction.probabilities,
        query_probability=0.0,
        expires_at=None,
        features={},
        context=prediction.context or {},
    )
