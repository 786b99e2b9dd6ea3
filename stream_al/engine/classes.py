"""The classes of one stream."""

from collections.abc import Iterable, Mapping

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.names import SEPARATOR, as_place, fold, join_cause, spelling, split_cause


class Classes:
    """Numbers the classes as they appear. Names that fold alike are one class, spelled as at first."""

    def __init__(self, allowed: Iterable[str], names: Iterable[str] = (), *, causes: bool = False) -> None:
        """With `causes`, the classes are a line's: there may be more, and each has a place."""
        self.allowed = {fold(name): name for name in allowed}
        self._causes, self._most = causes, limits.CAUSES if causes else limits.CLASSES
        self.restore(names, {})

    def restore(self, names: Iterable[str], renamed: Mapping[str, str]) -> None:
        self.names = list(names)
        # Former names, folded, and the names that stand for them now.
        self.renamed = {fold(former): name for former, name in renamed.items()}
        self._numbers = {fold(name): number for number, name in reversed(list(enumerate(self.names)))}
        self._by_place: tuple[int, dict[str, list[int]]] = -1, {}
        for name in self.allowed.values():
            self.add_if_possible(name)

    def duplicates(self) -> dict[int, int]:
        """Maps each class that has become another to that one: by renaming, or by a second spelling."""
        if not self.renamed and len(self._numbers) == len(self.names):
            return {}
        targets = enumerate(map(self.find, self.names))
        return {number: target for number, target in targets if target is not None and target != number}

    def current_name(self, name: str) -> str:
        if not self.renamed:
            return name
        place, reason = split_cause(name)
        if fold(name) not in self.renamed and self._causes and fold(place) in self.renamed:
            new_place, new_reason = split_cause(self.renamed[fold(place)])
            name = name if new_reason else join_cause(new_place, reason)
        return self.renamed.get(fold(name), name)

    def find(self, name: str) -> int | None:
        return self._numbers.get(fold(self.current_name(name)))

    def spelled(self, name: str) -> str:
        return name if (number := self.find(name)) is None else self.names[number]

    def number(self, name: str) -> int:
        """The class's number. A new class is added, or refused with a RefusedError."""
        key = fold(name := self.current_name(self._with_whole_place(name)))
        if self.allowed and key not in self.allowed:
            listed = ", ".join(self.allowed.values())
            raise RefusedError(Reason.UNKNOWN_CLASS, f"{name!r} is not among the classes: {listed}")
        if key not in self._numbers:
            if len(self.names) >= self._most:
                raise RefusedError(Reason.LIMIT, f"{name!r} would be more than {self._most} classes")
            self._numbers[key] = len(self.names)
            self.names.append(" ".join(spelling(name).split()))
        return self._numbers[key]

    def add_if_possible(self, name: str) -> int | None:
        """Like `number`, but returns None where the class is not allowed or there is no room for it."""
        try:
            return self.number(name)
        except RefusedError:
            return None

    def add_guessed(self, name: str) -> int | None:
        """For a cause that only the model names. Room is kept for those that labels will name."""
        is_full = len(self.names) >= limits.GUESSED_CAUSES and split_cause(name)[1]
        return self.find(name) if is_full else self.add_if_possible(name)

    def allows(self, number: int) -> bool:
        return not self.allowed or fold(self.names[number]) in self.allowed

    def place_of(self, number: int) -> str:
        """Folded."""
        return fold(split_cause(self.names[number])[0])

    def at_place(self, place: str) -> list[int]:
        """The classes in use whose place has this folded name."""
        return self._places().get(place, [])

    def in_use(self) -> list[int]:
        """Those that are allowed, and have not become another."""
        return [number for numbers in self._places().values() for number in numbers]

    def rename(self, old: str, new: str) -> None:
        """From now on `old` means `new`, which may exist already. A place takes its reasons with it."""
        renamed = self.check_rename(old, new)
        self.restore(renamed.names, renamed.renamed)

    def check_rename(self, old: str, new: str) -> "Classes":
        """Returns the classes as they would be. Raises RefusedError."""
        new = " ".join(spelling(new).split())
        if not fold(new) or len(new) > limits.NAME_LENGTH:
            raise RefusedError(Reason.INVALID, f"the new name must have 1 to {limits.NAME_LENGTH} characters")
        step = Classes((), causes=self._causes)
        step.renamed = {fold(old): new}
        changed = {number: step.current_name(self.names[number]) for number in self._current()}
        changed = {number: name for number, name in changed.items() if name != self.names[number]}
        if not changed:
            raise RefusedError(Reason.UNKNOWN_CLASS, f"the stream has no class {old!r} to rename to {new!r}")
        trial = Classes(self.allowed.values(), causes=self._causes)
        renamed = {key: step.current_name(name) for key, name in self.renamed.items()} | step.renamed
        taken = {fold(new), *map(fold, changed.values())}
        trial.restore(self.names, {key: name for key, name in renamed.items() if key not in taken})
        for number, name in changed.items():
            if trial.number(name) == number:
                trial.names[number] = name
        return trial

    def _with_whole_place(self, name: str) -> str:
        """A label may spell a machine as the plant does, with the separator in its name."""
        if not self._causes or fold(name) in self._numbers:
            return name
        words = " ".join(name.split()).split(SEPARATOR)
        for count in range(len(words), 1, -1):
            if self.at_place(fold(place := as_place(SEPARATOR.join(words[:count])))):
                return join_cause(place, SEPARATOR.join(words[count:]))
        return name

    def _current(self) -> list[int]:
        return [number for number, name in enumerate(self.names) if self.find(name) == number]

    def _places(self) -> dict[str, list[int]]:
        if self._by_place[0] != len(self.names):
            places: dict[str, list[int]] = {}
            for number in filter(self.allows, self._current()):
                places.setdefault(self.place_of(number), []).append(number)
            self._by_place = len(self.names), places
        return self._by_place[1]
