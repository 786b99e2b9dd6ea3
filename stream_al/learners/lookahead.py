"""Works on many rows at a time, because for a few rows most of the cost is in the calls themselves."""

from collections.abc import Callable
from typing import Generic, Protocol, Self, TypeVar

from stream_al.arrays import Matrix

AHEAD = 128  # More would be wasted when the function changes.


class PerRow(Protocol):
    def __getitem__(self, which: slice, /) -> Self: ...


Results = TypeVar("Results", bound=PerRow)


class Lookahead(Generic[Results]):
    """Caches a function of consecutive cases. The function must give a row the same result in any batch."""

    def __init__(self, ahead: int = AHEAD) -> None:
        self.ahead = ahead
        self._expected: tuple[int, Matrix] | None = None
        self._cached: tuple[int, Matrix, Results] | None = None
        self._version = 0

    def expect(self, first: int, features: Matrix) -> None:
        self._expected = first, features

    def clear(self) -> None:
        """Call when the function changes."""
        self._cached = None

    def apply(
        self, function: Callable[[Matrix], Results], first: int, features: Matrix, version: int = 0
    ) -> Results:
        """`first` is the first row's number. It only says where to look: the features must match too.

        Another `version` means another function.
        """
        if version != self._version:
            self._version, self._cached = version, None
        if self._cached:
            start, rows, results = self._cached
            if part := _find(features, rows, first - start):
                return results[part]
            if first < start:  # A late label must not push out the rows that are yet to come.
                return function(features)
        rows = features
        if self._expected and (part := _find(features, self._expected[1], first - self._expected[0])):
            rows = self._expected[1][part.start : max(part.stop, part.start + self.ahead)]
        self._cached = first, rows.copy(), function(rows)
        return self._cached[2][: len(features)]


def _find(features: Matrix, rows: Matrix, offset: int) -> slice | None:
    there = rows[part := slice(offset, offset + len(features))]
    same = offset >= 0 and there.shape == features.shape and there.tobytes() == features.tobytes()
    return part if same else None
