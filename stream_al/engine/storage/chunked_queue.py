"""A queue that can be saved at a cost in proportion to what changed."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Generic, TypeVar

from stream_al.arrays import Snapshot
from stream_al.engine.storage.records import Changes, section

Item = TypeVar("Item")
CHUNK_BYTES = 400_000


class ChunkedQueue(Generic[Item]):
    """Items are numbered from 0 as they come. Those that came between two saves share a record."""

    def __init__(
        self, name: str, pack: Callable[[list[Item]], Snapshot], size: Callable[[Item], int]
    ) -> None:
        self.items: deque[Item] = deque()
        self.first = 0  # The number of items[0].
        self._name, self._pack, self._size = name, pack, size
        self._starts: list[int] = []  # The first number of each stored chunk.
        self._saved = 0  # Items from here on are in no chunk yet.
        self._touched: set[int] = set()

    @property
    def end(self) -> int:
        return self.first + len(self.items)

    def popleft(self) -> Item:
        self.first += 1
        return self.items.popleft()

    def touch(self, number: int) -> None:
        """Mark an item as changed, so that its chunk is saved again."""
        if self.first <= number < self._saved:
            self._touched.add(self._starts[bisect_right(self._starts, number) - 1])

    def changes(self) -> Changes:
        changes: Changes = {}
        while self._starts and self._chunk_end(0) <= self.first:
            changes[f"{self._name}/{self._starts.pop(0)}"] = None
        for start in self._touched.intersection(self._starts):
            end = self._chunk_end(self._starts.index(start))
            changes[f"{self._name}/{start}"] = self._chunk(max(start, self.first), end)
        self._touched.clear()
        start, size = max(self._saved, self.first), 0
        for end, item in enumerate(islice(self.items, start - self.first, None), start + 1):
            size += self._size(item)
            if size >= CHUNK_BYTES or end == self.end:
                changes[f"{self._name}/{start}"] = self._chunk(start, end)
                self._starts.append(start)
                start, size = end, 0
        self._saved = self.end
        return changes

    def restore(
        self, snapshots: Mapping[str, Snapshot], first: int, unpack: Callable[[Snapshot, int], list[Item]]
    ) -> None:
        """`first` changes too often for a record of its own: the queue's owner saves it.

        `unpack` is told how many of a chunk's items have left the queue, and leaves those out.
        """
        chunks = {int(start): chunk for start, chunk in section(snapshots, f"{self._name}/").items()}
        self._starts, self.first = sorted(chunks), first
        for start in self._starts:
            self.items.extend(unpack(chunks[start], max(0, first - chunks[start]["first"])))
        self._saved = self.end

    def _chunk(self, start: int, end: int) -> Snapshot:
        return {"first": start, **self._pack(list(islice(self.items, start - self.first, end - self.first)))}

    def _chunk_end(self, index: int) -> int:
        return self._starts[index + 1] if index + 1 < len(self._starts) else self._saved
