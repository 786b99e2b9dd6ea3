"""Shift mode (Bachhuber 2020): cases are collected, and the best are asked for when the shift ends."""

import math
from datetime import datetime, timedelta
from itertools import islice

from stream_al import limits
from stream_al.arrays import Snapshot
from stream_al.config import StreamSettings
from stream_al.engine.case import Case
from stream_al.engine.case_store import CaseStore
from stream_al.selection.pool import DEFAULT_SHIFT_STRATEGY, BatchPicker

LONGEST_DAY = 26 * 3600


class Shift:
    def __init__(self, stream: str, settings: StreamSettings, store: CaseStore[Case]) -> None:
        self.picker = BatchPicker(settings.shift_strategy or DEFAULT_SHIFT_STRATEGY, settings.seed, stream)
        self.first = 0  # The number of the first case that waits to be ranked.
        self._began = 0  # The running shift's first case. Above `first` if cases were carried over.
        self.ends = math.inf
        self._settings, self._store = settings, store
        # A shift's cases must all still be in memory when it ends.
        self._most = min(limits.SHIFT_CASES, settings.recent_cases)

    @property
    def crowded(self) -> bool:
        return self._store.recent.end - self.first >= self._most

    @property
    def full(self) -> bool:
        return self.crowded or 0 < self._settings.shift.cases <= self._store.recent.end - self._began

    def join(self, now: float | None) -> None:
        """Note a case of this time. The first one says which shift is running."""
        # An end more than a day away is either not set yet, or was set by a wrong timestamp.
        if now is not None and self._settings.shift.ends and self.ends > now + LONGEST_DAY:
            zone = self._settings.timezone
            today = datetime.fromtimestamp(now, zone).date()
            days = today, today + timedelta(days=1)
            ends = (
                datetime.combine(day, end, zone).timestamp()
                for day in days
                for end in self._settings.shift.ends
            )
            self.ends = min(end for end in ends if end > now)

    def carry_over(self) -> None:
        self._began, self.ends = self._store.recent.end, math.inf

    def close(self) -> list[Case]:
        recent = self._store.recent
        cases = list(islice(recent.items, max(0, self.first - recent.first), None))
        self.first = recent.end
        self.carry_over()
        return cases

    def snapshot(self) -> Snapshot:
        ends = None if self.ends == math.inf else self.ends
        return {"first": self.first, "began": self._began, "ends": ends, "picker": self.picker.snapshot()}

    def restore(self, snapshot: Snapshot | None) -> None:
        """Without a snapshot, the stream was asked case by case until now."""
        if snapshot is None:
            self.first = self._began = self._store.recent.end
            return
        self._began = snapshot["began"]
        self.first, self.ends = snapshot["first"], snapshot["ends"] or math.inf
        self.picker.restore(snapshot["picker"])
