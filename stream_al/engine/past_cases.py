"""The stops that have left memory, with all that is needed to learn from a label for them.

They are kept in compressed pages. A stop is in the store or in one page, never in both.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
import zstandard

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.engine.predictor import Predictor
from stream_al.engine.storage.chunked_queue import ChunkedQueue
from stream_al.engine.storage.records import (
    PACKED,
    PAST,
    Changes,
    StateError,
    check_size,
    pack,
    section,
    unpack,
)
from stream_al.messages import time_in_id

PAGE_CASES = 64
# The work that one label may spend on old cases, and that of reading a page. Judging one case counts as 1.
REVIEW_WORK, PAGE_WORK = 16, 4
INDEX, REVIEW, UNPAGED = "past-index", "past-review", "past-unpaged"

Fetch = Callable[[str], Snapshot | None]  # Reads one of the stream's saved records, by its name.


class Entry(NamedTuple):
    id: str
    saved: bytes  # The packed case, which takes less memory than the case itself.
    label_name: str | None  # That of a person's label for it in the archive.
    doubtful: bool


GONE = Entry("", b"", None, False)


class PastCases:
    def __init__(self, predictor: Predictor, fetch: Fetch | None) -> None:
        """With `fetch`, a page leaves memory once it is saved."""
        self._predictor, self._fetch = predictor, fetch
        self._unpaged = ChunkedQueue[Entry](UNPAGED, pack, _size)
        # Of each page: the first and last time in its ids, and its doubtful cases.
        self._spans = np.empty((0, 3))
        self._reviewed = self._work = 0  # The page that was last reviewed, and the work that may be spent.
        self._pages: dict[int, Snapshot] = {}
        self._changed: set[int] = set()

    def __contains__(self, case_id: str) -> bool:
        return self._find(case_id) is not None

    def __iter__(self) -> Iterator[Case]:
        for entries in chain(map(self._read, range(len(self._spans))), [self._unpaged.items]):
            yield from (self._unpack(entry) for entry in entries if entry.id)

    def add(self, case: Case, label_name: str | None) -> None:
        if not case.lasts or time_in_id(case.id) is None:
            return
        self._unpaged.items.append(self._entry(case, label_name))
        if len(self._unpaged.items) >= PAGE_CASES:
            entries = [self._unpaged.popleft() for _ in range(PAGE_CASES)]
            times = [time for entry in entries if (time := time_in_id(entry.id)) is not None]
            self._spans = np.vstack([self._spans, [min(times), max(times), 0]])
            self._write(len(self._spans) - 1, entries)

    def pop(self, case_id: str) -> tuple[Case, str | None] | None:
        """The case, and the name of its label in the archive."""
        if (found := self._find(case_id)) is None:
            return None
        page, entries, index = found
        entry, entries[index] = entries[index], GONE
        if page is None:
            self._unpaged.items[index] = GONE
            self._unpaged.touch(self._unpaged.first + index)
        else:
            self._write(page, entries)
        return self._unpack(entry), entry.label_name

    def review(self) -> list[Case]:
        """Call after each label. The pages take turns, newest first. Returns the cases that have changed."""
        changed: list[Case] = []
        if not (len(self._spans) and (pages := np.flatnonzero(self._spans[:, 2]).tolist())):
            return changed
        self._work = min(self._work, 0) + REVIEW_WORK
        while pages and self._work > 0:
            self._reviewed = pages.pop(bisect_left(pages, self._reviewed) - 1)
            entries = self._read(self._reviewed)
            doubtful = [self._unpack(entry) for entry in entries if entry.doubtful]
            self._work -= PAGE_WORK + len(doubtful)
            if cases := self._predictor.reconsider(doubtful):
                new = {case.id: self._entry(case, None) for case in cases}
                self._write(self._reviewed, [new.get(entry.id, entry) for entry in entries])
                changed += cases
        return changed

    def changes(self) -> Changes:
        changes = self._unpaged.changes()
        if len(self._spans):
            changes[REVIEW] = {"page": self._reviewed, "work": self._work}
        if self._changed:
            changes[INDEX] = {"spans": self._spans, "first": self._unpaged.first}
            changes |= {f"{PAST}{page}": self._pages.get(page) for page in sorted(self._changed)}
        self._changed.clear()
        if self._fetch:
            self._pages.clear()
        return changes

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        index = snapshots.get(INDEX, {"spans": self._spans, "first": 0})
        self._spans = index["spans"]
        if review := snapshots.get(REVIEW):
            self._reviewed, self._work = review["page"], review["work"]
        self._unpaged.restore(snapshots, index["first"], lambda chunk, n: unpack(list[Entry], chunk)[n:])
        self._pages = {int(page): snapshot for page, snapshot in section(snapshots, PAST).items()}

    def take_over(self, old: "PastCases") -> None:
        """The old pages go: their class numbers and columns mean nothing to another model."""
        self._changed.update(range(len(self._spans), len(old._spans)))  # noqa: SLF001

    def _find(self, case_id: str) -> tuple[int | None, list[Entry], int] | None:
        for page, entries in self._candidates(case_id):
            for index, entry in enumerate(entries):
                if entry.id == case_id:
                    return page, entries, index
        return None

    def _candidates(self, case_id: str) -> Iterator[tuple[int | None, list[Entry]]]:
        if (time := time_in_id(case_id)) is not None:
            yield None, list(self._unpaged.items)
            for page in np.flatnonzero((self._spans[:, 0] <= time) & (time <= self._spans[:, 1])).tolist():
                yield page, self._read(page)

    def _read(self, page: int) -> list[Entry]:
        if page not in self._pages:
            if not self._fetch or (snapshot := self._fetch(f"{PAST}{page}")) is None:
                raise StateError(f"the saved record '{PAST}{page}' is missing")
            self._pages[page] = snapshot
        try:
            check_size(zstandard.frame_content_size(frame := self._pages[page][PACKED]))
            return unpack(list[Entry], {PACKED: zstandard.decompress(frame)})
        except (ValueError, zstandard.ZstdError) as error:
            raise StateError(f"the saved record '{PAST}{page}' is damaged: {error}") from error

    def _write(self, page: int, entries: list[Entry]) -> None:
        packed = pack([entry for entry in entries if entry.id])[PACKED]
        self._pages[page] = {PACKED: zstandard.compress(packed)}
        self._spans[page, 2] = sum(entry.doubtful for entry in entries)
        self._changed.add(page)

    def _entry(self, case: Case, label_name: str | None) -> Entry:
        return Entry(case.id, pack([case])[PACKED], label_name, self._predictor.is_doubtful(case))

    def _unpack(self, entry: Entry) -> Case:
        case = self._predictor.store.kind.unpack_one({PACKED: entry.saved})
        if merged := self._predictor.classes.duplicates():
            case.merge_classes(merged)
        return case


def _size(entry: Entry) -> int:
    return 100 + len(entry.saved) * 4 // 3
