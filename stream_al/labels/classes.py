"""The classes of one stream."""

from collections.abc import Iterable

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.messages import fold


class Classes:
    """Numbers the classes as they appear. Letter case and spacing do not count; the first spelling stays."""

    def __init__(self, allowed: Iterable[str], names: Iterable[str] = ()) -> None:
        self.names = list(names)
        self._numbers = {fold(name): number for number, name in enumerate(self.names)}
        self.allowed = {fold(name): name for name in allowed}
        for name in self.allowed.values():
            self.offer(name)

    def find(self, name: str) -> int | None:
        return self._numbers.get(fold(name))

    def number(self, name: str) -> int:
        key = fold(name)
        if self.allowed and key not in self.allowed:
            listed = ", ".join(self.allowed.values())
            raise RefusedError(Reason.UNKNOWN_CLASS, f"{name!r} is not among the classes: {listed}")
        if key not in self._numbers:
            if len(self.names) >= limits.CLASSES:
                raise RefusedError(Reason.LIMIT, f"{name!r} would be more than {limits.CLASSES} classes")
            self._numbers[key] = len(self.names)
            self.names.append(" ".join(name.split()))
        return self._numbers[key]

    def offer(self, name: str) -> int | None:
        """The number of a class that nobody insists on, if it may be one."""
        try:
            return self.number(name)
        except RefusedError:
            return None
