"""The cases in memory: the recent ones, and those asked about or labelled."""

import math
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, Generic, TypeVar

import numpy as np

from stream_al import limits
from stream_al.arrays import Snapshot, Vector
from stream_al.engine.case import Case
from stream_al.engine.storage.chunked_queue import ChunkedQueue
from stream_al.engine.storage.records import Changes, pack, section

Kind = TypeVar("Kind", bound=Case)


class CaseStore(Generic[Kind]):
    def __init__(
        self,
        kind: type[Kind],
        recent_cases: int,
        features_of: Callable[[Kind], Vector] = attrgetter("features"),
    ) -> None:
        self.features_of = features_of
        self.recent = ChunkedQueue[Kind]("recent", self._pack_recent, kind.size)
        self.kept: dict[int, Kind] = {}
        self.open: dict[int, Kind] = {}  # The oldest first.
        self.open_version = 0  # Grows whenever `open` changes.
        self.by_id: dict[str, Kind] = {}
        self.earlier_cases = 0  # Before a reset or an import: their ids must not come again.
        self.next_expiry = math.inf  # No request expires before this time.
        self.tidy_at = limits.ANSWERED_CASES  # With this many kept cases, `retire` is due.
        self.left: list[Kind] = []  # Those that have left, until the engine has taken them away.
        self.kind, self._recent_cases = kind, recent_cases
        self._changed: set[int] = set()

    def add(self, case: Kind) -> None:
        self.recent.items.append(case)
        self.by_id[case.id] = case
        while len(self.recent.items) > self._recent_cases:
            old = self.recent.popleft()
            if old.number not in self.kept:
                del self.by_id[old.id]
                if old.lasts:
                    self.left.append(old)

    def keep(self, case: Kind) -> None:
        """Hold a case beyond the recent ones, or note that a held one has changed."""
        if case.number not in self.kept:
            case.features = self.features_of(case).copy()  # A view would keep its whole batch in memory.
            self.kept[case.number] = case
        self._changed.add(case.number)

    def readmit(self, case: Kind) -> None:
        """Hold a case that had left."""
        self.by_id[case.id] = case
        self.keep(case)

    def touch(self, case: Kind) -> None:
        if case.number in self.kept:
            self._changed.add(case.number)
        else:
            self.recent.touch(case.number)

    def merge_classes(self, into: Mapping[int, int]) -> list[Kind]:
        """Returns the cases that had one of these classes."""
        changed = [case for case in self.by_id.values() if case.merge_classes(into)] if into else []
        for case in changed:
            self.touch(case)
        return changed

    def rename_ambiguous(self, live: "CaseStore[Any]", prefix: str) -> None:
        """Rename imported cases, so that a late answer for a live case cannot label the wrong one."""
        for case in list(self.by_id.values()):
            if twin := live.by_id.get(case.id):
                ambiguous = not np.array_equal(live.features_of(twin), self.features_of(case), equal_nan=True)
            else:
                ambiguous = case.id.startswith("#") and live.recent.end > 0
            if ambiguous:
                self.by_id[prefix + case.id] = self.by_id.pop(case.id)
                case.id = prefix + case.id
                self.touch(case)

    def open_request(self, case: Kind, expires: float | None) -> list[Kind]:
        """Returns the requests that expire to make room."""
        case.request, case.expires = "open", expires
        latest = next(reversed(self.open), -1)
        self.open[case.number] = case
        if case.number < latest:
            self.open = dict(sorted(self.open.items()))
        self.open_version += 1
        self.keep(case)
        if expires is not None:
            self.next_expiry = min(self.next_expiry, expires)
        return self._close([next(iter(self.open.values()))]) if len(self.open) > limits.OPEN_REQUESTS else []

    def answer_request(self, case: Kind) -> None:
        case.request = "answered"
        self.open.pop(case.number, None)
        self.open_version += 1

    def reopen_request(self, case: Kind) -> None:
        """Its answer was undone. If the list is full, it counts as expired, and so still takes an answer."""
        case.request = "expired"
        if len(self.open) < limits.OPEN_REQUESTS:
            self.open_request(case, case.expires)

    def due(self, now: float) -> list[Kind]:
        return [case for case in self.open.values() if case.expires is not None and case.expires <= now]

    def expire(self, cases: list[Kind]) -> list[Kind]:
        self._close(cases)
        self.next_expiry = min(
            (c.expires for c in self.open.values() if c.expires is not None), default=math.inf
        )
        return cases

    def _close(self, cases: list[Kind]) -> list[Kind]:
        for case in cases:
            case.request = "expired"
            del self.open[case.number]
            self.keep(case)
        self.open_version += 1
        return cases

    def expire_all(self) -> list[Kind]:
        return self.expire(list(self.open.values()))

    @property
    def full(self) -> bool:
        return len(self.kept) >= self.tidy_at

    def retire(self, needed: set[int]) -> list[Kind]:
        """Remove cases above the limits: first those that only a rule labelled, then the oldest."""
        spare = [self.kept[number] for number in sorted(self.kept.keys() - needed - self.open.keys())]
        spare.sort(key=lambda case: bool(case.human or case.request))
        unanswered = [case for case in spare if case.request == "expired"]
        # A recent case stays in memory anyway, and its label with it.
        answered = [
            c for c in spare if c.request != "expired" and not (c.human and c.number >= self.recent.first)
        ]
        retired = unanswered[: -limits.UNANSWERED_CASES] + answered[: -limits.ANSWERED_CASES]
        self.tidy_at = len(self.kept) - len(retired) + limits.ANSWERED_CASES // 10
        for case in retired:
            del self.kept[case.number]
            self._changed.add(case.number)
            if case.number < self.recent.first:
                self.left.append(self.by_id.pop(case.id))
            self.recent.touch(case.number)
        return retired

    def changes(self) -> Changes:
        changes = self.recent.changes()
        for number in sorted(self._changed):
            changes[f"case/{number}"] = pack([self.kept[number]]) if number in self.kept else None
        self._changed.clear()
        return changes

    def discard_changes(self) -> None:
        self._changed.clear()

    def restore(self, snapshots: Mapping[str, Snapshot], first_recent: int, tidy_at: int) -> None:
        self.tidy_at = tidy_at
        kept = (self.kind.unpack_one(snapshot) for snapshot in section(snapshots, "case/").values())
        self.kept = {case.number: case for case in sorted(kept, key=lambda case: case.number)}
        self.recent.restore(snapshots, first_recent, self._unpack_recent)
        self.by_id = {case.id: case for case in (*self.kept.values(), *self.recent.items)}
        self.open = {number: case for number, case in self.kept.items() if case.request == "open"}
        self.expire([])

    def _pack_recent(self, cases: list[Kind]) -> Snapshot:
        """A kept case has a record of its own, so only its number is saved here."""
        return pack([case.number if case.number in self.kept else case for case in cases])

    def _unpack_recent(self, chunk: Snapshot, skipped: int) -> list[Kind]:
        cases, kept = self.kind.unpack(chunk)[skipped:], self.kept
        return [kept[case] if isinstance(case, int) else kept.get(case.number, case) for case in cases]
