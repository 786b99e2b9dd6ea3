"""Reports that come late, as when a gateway forwards what it has stored during an outage."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from stream_al.lines.machines.history import StateHistory

LATE = 600.0  # Seconds. A report that is so late is part of a backlog, even if it is not marked.
KEPT_FOR = 3600.0  # Seconds of the line's time in which the other machines' backlogs may still come.
OUTAGE = 12 * 3600.0  # Seconds for which the other machines' reports are kept for one that is away.
BACKLOG_CAPACITY = 20_000  # Changes of one machine.
PATIENCE = 3  # While some machines have forwarded nothing, the wait is this many times as long.


@dataclass(slots=True)
class Backlog:
    """Holds back the stops while late reports come, so that the order of the machines does not matter."""

    since: float | None = None  # The earliest late report.
    unread: float | None = None  # The stops after this time were examined without a report that has come now.
    outage: list[float] | None = None  # When the first and the last of the recent ones began.
    kept_until: float | None = None
    held_until: float | None = None
    forwarding: bool = False  # Historical reports have come, and no report since that was in step.

    def note_stored(self, stamp: float) -> None:
        self.since, self.forwarding = min(stamp, self.since or stamp), True

    def note_late(self, stamp: float, time: float) -> bool:
        """Returns whether late reports are catching up. Those of a clock that is behind never do."""
        if stamp + LATE >= time:
            return False
        self.since, self.kept_until = min(stamp, self.since or stamp), self.kept_until or time + KEPT_FOR
        return time - stamp + LATE < self.kept_until - KEPT_FOR - self.since

    def note_outage(self, time: float) -> None:
        """A machine has no data from this time on. Its stored reports may come later."""
        first, last = self.outage or (time, time)
        self.outage = [min(first, time) if time < last + OUTAGE else time, max(last, time)]

    def needed_from(self, time: float | None) -> float:
        """From when on stops may have to be examined, for the first time or again."""
        first, last = self.outage or (math.inf, math.inf)
        return min(first if (time or 0) < last + OUTAGE else math.inf, self.since or math.inf)

    def hold(self, time: float, wait: float) -> None:
        """Other late reports may follow. The hold is not prolonged, or a slow clock would make it endless."""
        if time >= (self.held_until or time):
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
