"""The classes of one stream."""

from collections.abc import Iterable, Mapping
from typing import Self

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.names import fold, spelling


class Classes:
    """Numbers the classes as they appear. Names that fold alike are one class, spelled as at first."""

    most = limits.CLASSES

    def __init__(self, allowed: Iterable[str], names: Iterable[str] = ()) -> None:
        self.allowed = {fold(name): name for name in allowed}
        self.restore(names, {})

    def restore(self, names: Iterable[str], renamed: Mapping[str, str]) -> None:
        self.names = list(names)
        # Former names, folded, and the names that stand for them now.
        self.renamed = {fold(former): name for former, name in renamed.items()}
        self._numbers = {fold(name): number for number, name in reversed(list(enumerate(self.names)))}
        for name in self.allowed.values():
            self.add_if_possible(name)

    def duplicates(self) -> dict[int, int]:
        """Maps each class that has become another to that one: by renaming, or by a second spelling."""
        if not self.renamed and len(self._numbers) == len(self.names):
            return {}
        targets = enumerate(map(self.find, self.names))
        return {number: target for number, target in targets if target is not None and target != number}

    def current_name(self, name: str) -> str:
        return self.renamed.get(fold(name), name) if self.renamed else name

    def find(self, name: str) -> int | None:
        return self._numbers.get(fold(self.current_name(name)))

    def spelled(self, name: str) -> str:
        return name if (number := self.find(name)) is None else self.names[number]

    def number(self, name: str) -> int:
        """The class's number. A new class is added, or refused with a RefusedError."""
        key = fold(name := self.current_name(name))
        if self.allowed and key not in self.allowed:
            listed = ", ".join(self.allowed.values())
            raise RefusedError(Reason.UNKNOWN_CLASS, f"{name!r} is not among the classes: {listed}")
        if key not in self._numbers:
            if len(self.names) >= self.most:
                raise RefusedError(Reason.LIMIT, f"{name!r} would be more than {self.most} classes")
            self._numbers[key] = len(self.names)
            self.names.append(" ".join(spelling(name).split()))
        return self._numbers[key]

    def add_if_possible(self, name: str) -> int | None:
        """Like `number`, but returns None where the class is not allowed or there is no room for it."""
        try:
            return self.number(name)
        except RefusedError:
            return None

    def allows(self, number: int) -> bool:
        return not self.allowed or fold(self.names[number]) in self.allowed

    def rename(self, old: str, new: str) -> None:
        """From now on `old` means `new`, which may exist already."""
        renamed = self.check_rename(old, new)
        self.restore(renamed.names, renamed.renamed)

    def check_rename(self, old: str, new: str) -> Self:
        """Returns the classes as they would be. Raises RefusedError."""
        new = " ".join(spelling(new).split())
        if not fold(new) or len(new) > limits.NAME_LENGTH:
            raise RefusedError(Reason.INVALID, f"the new name must have 1 to {limits.NAME_LENGTH} characters")
        step = type(self)(())
        step.renamed = {fold(old): new}
        changed = {number: step.current_name(self.names[number]) for number in self._current()}
        changed = {number: name for number, name in changed.items() if name != self.names[number]}
        if not changed:
            raise RefusedError(Reason.UNKNOWN_CLASS, f"the stream has no class {old!r} to rename to {new!r}")
        trial = type(self)(self.allowed.values())
        renamed = {key: step.current_name(name) for key, name in self.renamed.items()} | step.renamed
        taken = {fold(new), *map(fold, changed.values())}
        trial.restore(self.names, {key: name for key, name in renamed.items() if key not in taken})
        for number, name in changed.items():
            if trial.number(name) == number:
                trial.names[number] = name
        return trial

    def _current(self) -> list[int]:
        return [number for number, name in enumerate(self.names) if self.find(name) == number]
