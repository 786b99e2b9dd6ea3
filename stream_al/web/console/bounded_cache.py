"""A store that forgets its oldest items."""

from collections import OrderedDict
from collections.abc import Container, Hashable, Iterator
from typing import Generic, TypeVar

Cached = TypeVar("Cached")


class BoundedCache(Generic[Cached]):
    """Items in order of first arrival, bounded by the sum of their sizes."""

    def __init__(self) -> None:
        self.complete = True  # Nothing has been dropped for lack of room.
        self._items = OrderedDict[Hashable, tuple[Cached, int]]()
        self._size = 0

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __iter__(self) -> Iterator[Cached]:
        return (item for item, _ in self._items.values())

    def get(self, key: Hashable) -> Cached | None:
        found = self._items.get(key)
        return found[0] if found else None

    def put(self, key: Hashable, item: Cached, size: int) -> None:
        former = self._items.get(key)
        self._size += size - (former[1] if former else 0)
        self._items[key] = item, size

    def drop(self, key: Hashable) -> None:
        if former := self._items.pop(key, None):
            self._size -= former[1]

    def trim(self, room: int, last: Container[Hashable] = ()) -> None:
        """Drop the oldest items until the rest fit. Keys in `last` are dropped last."""
        while self._size > room:
            self.drop(next((key for key in self._items if key not in last), next(iter(self._items))))
            self.complete = False
