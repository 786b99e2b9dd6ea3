"""Reads what the history holds of one stream."""

import json
import math
import sqlite3
import zlib
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from stream_al.engine.precedence import RecordPosition, SentLabel, in_order
from stream_al.errors import Reason, RefusedError
from stream_al.messages import Label, LabelRequest, Status, Verdict, from_json, moment
from stream_al.report.history.attributions import UNKNOWN, Attribution, Booked, Bookkeeper, folded
from stream_al.report.history.corrections import has_renames, respelled, with_cause

LIVE_SECONDS = 86400  # A line is live if its time was this close to the wall's when its status was written.
QUIET_SECONDS = 3600  # Machines that stand may report nothing for so long. After that, the feed may be dead.


class StoredCase(NamedTuple):
    verdict: Verdict  # With people's late labels, and booked as the report books it.
    pending: bool  # It shows a label that the service has yet to read.
    unlearned: bool  # It shows a label that came too late for the model.
    running_seconds: float | None  # How long a stop that has not ended has lasted so far.
    refused: tuple[Label, str, str] | None  # Its latest label, if that does not count, and why.


def stream_names(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM streams ORDER BY name")]


class StreamHistory:
    """It caches what it reads, so use it within one `Database.read`."""

    def __init__(
        self, connection: sqlite3.Connection, name: str, *, wall: float | None = None, blind: bool = False
    ) -> None:
        """`wall` is the present time. `blind` hides the cause of each case that awaits a person's answer."""
        self.name, self.blind, self.execute = name, blind, connection.execute
        found = self.execute("SELECT number, longest, status, written FROM streams WHERE name = ?", (name,))
        if not (row := found.fetchone()):
            raise RefusedError(
                Reason.UNKNOWN_CASE, f"there is no stream {name!r}", "unknown-stream", name=name
            )
        self.number: int = row[0]
        self.longest: float = row[1]
        self.status = from_json(Status, row[2]) if row[2] else None
        self._written, self.wall = row[3], wall

    @cached_property
    def attributions(self) -> dict[int, Attribution]:
        rows = self.execute("SELECT * FROM attributions WHERE stream = ?", (self.number,))
        return {number: Attribution(*fields) for number, _, *fields in rows}

    @cached_property
    def bookkeeper(self) -> Bookkeeper:
        keeper = Bookkeeper(self.status)
        for given in self.attributions.values():  # Oldest first, so that the first spelling is kept.
            keeper.booked(given)
        return keeper

    @cached_property
    def causes(self) -> dict[int, Booked]:
        """The cause under which each attribution is booked."""
        return {
            number: UNKNOWN if self.hides(given) else self.bookkeeper.booked(given)
            for number, given in self.attributions.items()
        }

    @cached_property
    def products(self) -> dict[int, str]:
        return dict(self.execute("SELECT number, name FROM products WHERE stream = ?", (self.number,)))

    @cached_property
    def is_line(self) -> bool:
        return bool(self.status and self.status.periods) or any(a.is_stop for a in self.attributions.values())

    @cached_property
    def running(self) -> tuple[int, float] | None:
        """The number and start of the stop that has not ended. Only the latest can be that."""
        if not self._latest:
            return None
        time, number, seconds, attribution = self._latest
        return (number, time) if seconds is None and self.attributions[attribution].is_stop else None

    @cached_property
    def time(self) -> float:
        """The latest event time that the history knows of. A stop that goes on is counted up to it."""
        told = self.status.timestamp.timestamp() if self.status and self.status.timestamp else -math.inf
        if self.status and self.status.periods:
            told = max(told, self.status.periods[-1].start.timestamp())
        ended = self._latest[0] + (self._latest[2] or 0) if self._latest else -math.inf
        return latest if (latest := max(told, ended)) > -math.inf else self.wall or 0.0

    @cached_property
    def now(self) -> float:
        """The present on a live line, and the end of a recording."""
        if self.wall is None or self._written is None or abs(self._written - self.time) > LIVE_SECONDS:
            return self.time
        return max(self.time, self.wall)

    @property
    def is_silent(self) -> bool:
        """Whether the time from the latest report to the present is without data."""
        too_quiet = self.running is not None and self.now - self.time > QUIET_SECONDS
        return too_quiet or bool(self.status and self.status.feed_silent)

    def hides(self, given: Attribution) -> bool:
        return self.blind and given.request == "open" and given.source != "human"

    def case(self, number: int) -> StoredCase:
        time, message, corrected, pending = self.execute(
            "SELECT time, message, corrected, pending FROM verdicts WHERE number = ?", (number,)
        ).fetchone()
        verdict = from_json(Verdict, corrected or message)
        booked = self.execute(
            "SELECT attribution FROM bookings WHERE stream = ? AND time = ? AND verdict = ? AND piece = 0 "
            "ORDER BY part",
            (self.number, time, number),
        )
        given = [self.attributions[attribution] for (attribution,) in booked]
        if given[0].is_stop:
            causes = list(map(self.bookkeeper.booked, given))
            answered = [n for n, each in enumerate(given) if each.source == "human"] or [0]
            named = next((n for n in answered if given[n].label == verdict.label), answered[0])
            verdict = _as_booked(verdict, causes[named], causes)
        refused = self._refused(verdict.id)
        if self.status and has_renames(self.status):
            current_name = partial(self.bookkeeper.current_name, is_stop=given[0].is_stop)
            verdict = respelled(verdict, current_name)
            if refused and refused[0].label:
                refused[0].label = current_name(refused[0].label)
        running = None
        if self.running == (number, time):
            until = self.time
            pauses = ((each.start, each.end or moment(until)) for each in verdict.pauses or ())
            running = max(until - time - sum((end - start).total_seconds() for start, end in pauses), 0)
        return StoredCase(verdict, bool(pending), corrected is not None and not pending, running, refused)

    def held(self, numbers: list[int]) -> dict[int, str]:
        """The ids of those of these cases that are still in the history, in the same order."""
        query = "SELECT number, verdicts.id FROM json_each(?) CROSS JOIN verdicts ON number = value"
        return dict(self.execute(query, (json.dumps(numbers),)))

    def find(self, case_id: str) -> StoredCase | None:
        found = self.execute(
            "SELECT number FROM verdicts WHERE stream = ? AND id = ?", (self.number, case_id)
        )
        return self.case(row[0]) if (row := found.fetchone()) else None

    def evidence(self, case_id: str) -> LabelRequest | None:
        found = self.execute(
            "SELECT message FROM evidence WHERE stream = ? AND id = ?", (self.number, case_id)
        )
        return from_json(LabelRequest, zlib.decompress(row[0])) if (row := found.fetchone()) else None

    def product_numbers(self, name: str) -> list[int]:
        return [number for number, product in self.products.items() if folded(product) == folded(name)]

    def _refused(self, case_id: str) -> tuple[Label, str, str] | None:
        rows = self.execute(
            "SELECT partition, offset, message, reason, detail FROM labels WHERE stream = ? AND id = ?",
            (self.number, case_id),
        ).fetchall()
        refusals = {(partition, offset): why for partition, offset, _, *why in rows if why[1]}
        if not refusals:
            return None
        *_, last = in_order(SentLabel(from_json(Label, row[2]), RecordPosition(*row[:2])) for row in rows)
        return (last.label, why[0], why[1]) if (why := refusals.get(last.position)) else None

    @cached_property
    def _latest(self) -> tuple[float, int, float | None, int] | None:
        row: tuple[float, int, float | None, int] | None = self.execute(
            "SELECT time, verdict, seconds + start - time, attribution FROM bookings WHERE stream = ? "
            "ORDER BY time DESC, verdict DESC, part DESC, piece DESC LIMIT 1",
            (self.number,),
        ).fetchone()
        return row


def _as_booked(verdict: Verdict, cause: Booked, causes: list[Booked]) -> Verdict:
    """`causes` has one for each part."""
    if verdict.place is None or cause.label != verdict.label:
        verdict = with_cause(verdict, cause.label)
    if verdict.parts:
        verdict.parts = [
            replace(part, label=its.label or "", place=its.place or "", reason=its.reason)
            for part, its in zip(verdict.parts, causes, strict=True)
        ]
    return verdict
