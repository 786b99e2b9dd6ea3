"""The classes of one stream."""

from collections.abc import Iterable

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.names import fold, spelling


class Classes:
    """Numbers the classes as they appear. Names that fold alike are one class, spelled as at first."""

    def __init__(self, allowed: Iterable[str], names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._numbers = {fold(name): number for number, name in reversed(list(enumerate(self.names)))}
        self.allowed = {fold(name): name for name in allowed}
        for name in self.allowed.values():
            self.add_if_possible(name)

    def duplicates(self) -> dict[int, int]:
        """Old saved states can hold two spellings of one name. Maps each later one to the first."""
        firsts = (self._numbers[fold(name)] for name in self.names)
        return {number: first for number, first in enumerate(firsts) if first != number}

    def find(self, name: str) -> int | None:
        return self._numbers.get(fold(name))

    def number(self, name: str) -> int:
        """The class's number. A new class is added, or refused with a RefusedError."""
        key = fold(name)
        if self.allowed and key not in self.allowed:
            listed = ", ".join(self.allowed.values())
            raise RefusedError(Reason.UNKNOWN_CLASS, f"{name!r} is not among the classes: {listed}")
        if key not in self._numbers:
            if len(self.names) >= limits.CLASSES:
                raise RefusedError(Reason.LIMIT, f"{name!r} would be more than {limits.CLASSES} classes")
            self._numbers[key] = len(self.names)
            self.names.append(" ".join(spelling(name).split()))
        return self._numbers[key]

    def add_if_possible(self, name: str) -> int | None:
        """Like `number`, but returns None where the class is not allowed or there is no room for it."""
        try:
            return self.number(name)
        except RefusedError:
            return None
