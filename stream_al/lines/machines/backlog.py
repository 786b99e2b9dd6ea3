"""Reports that come late, as when a gateway forwards what it has stored during an outage."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from stream_al.lines.machines.history import StateHistory

LATE = 600.0  # Seconds. A report that is so late is part of a backlog, even if it is not marked.
KEPT_FOR = 3600.0  # Seconds of the line's time in which the other machines' backlogs may still come.
BACKLOG_CAPACITY = 20_000  # Changes of one machine.
PATIENCE = 3  # While some machines have forwarded nothing, the wait is this many times as long.


@dataclass(slots=True)
class Backlog:
    """Holds back the stops while late reports come, so that the order of the machines does not matter."""

    since: float | None = None  # The earliest late report.
    kept_until: float | None = None
    held_until: float | None = None
    forwarding: bool = False  # Historical reports have come, and no report since that was in step.

    def note_stored(self, stamp: float) -> None:
        self.since, self.forwarding = min(stamp, self.since or stamp), True

    def note_late(self, stamp: float, time: float, wait: float, *, of_lead: bool) -> None:
        """Other late reports may follow. The hold is not prolonged, or a slow clock would make it endless."""
        if stamp + LATE < time:
            self.since, self.kept_until = min(stamp, self.since or stamp), self.kept_until or time + KEPT_FOR
        if of_lead and time >= (self.held_until or time):
            self.held_until = time + wait

    def patience(self, histories: Collection[StateHistory]) -> int:
        return PATIENCE if {each.stored is None for each in histories} == {True, False} else 1

    def follow(self, time: float, wait: float, histories: Collection[StateHistory]) -> None:
        """The line's time is confirmed."""
        if self.forwarding:
            self.held_until, self.kept_until = time + wait * self.patience(histories), time + KEPT_FOR
            self.forwarding = False
        elif self.kept_until is not None and time >= self.kept_until:
            self.since = self.kept_until = None
            for history in histories:
                history.stored = None

    @property
    def ends(self) -> float:
        """The line's time at which the hold ends."""
        return math.inf if self.forwarding else -math.inf if self.held_until is None else self.held_until

    @property
    def due(self) -> float:
        """When `follow` has something to do."""
        return -math.inf if self.forwarding else self.kept_until or math.inf

    def release(self, time: float | None) -> None:
        if self.forwarding:
            self.kept_until = max(time or 0.0, self.since or 0.0) + KEPT_FOR
        self.held_until, self.forwarding = None, False
