"""A line's classes are causes: each has a place, and perhaps a reason."""

from collections.abc import Iterable, Mapping

from stream_al import limits
from stream_al.engine.classes import Classes
from stream_al.names import SEPARATOR, as_place, fold, join_cause, place_in, split_cause


class Causes(Classes):
    """A renamed place takes its reasons with it."""

    most = limits.CAUSES

    def restore(self, names: Iterable[str], renamed: Mapping[str, str]) -> None:
        self._by_place: tuple[int, dict[str, list[int]]] = -1, {}
        super().restore(names, renamed)

    def current_name(self, name: str) -> str:
        if not self.renamed:
            return name
        place, reason = split_cause(name)
        if fold(name) not in self.renamed and fold(place) in self.renamed:
            new_place, new_reason = split_cause(self.renamed[fold(place)])
            name = name if new_reason else join_cause(new_place, reason)
        return super().current_name(name)

    def number(self, name: str) -> int:
        """A label may spell a machine as the plant does, with the separator in its name."""
        words = [] if fold(name) in self._numbers else " ".join(name.split()).split(SEPARATOR)
        for count in range(len(words), 1, -1):
            if self.at_place(fold(place := as_place(SEPARATOR.join(words[:count])))):
                return super().number(join_cause(place, SEPARATOR.join(words[count:])))
        return super().number(name)

    def add_guessed(self, name: str) -> int | None:
        """For a cause that only the model names. Room is kept for those that labels will name."""
        is_full = len(self.names) >= limits.GUESSED_CAUSES and split_cause(name)[1]
        return self.find(name) if is_full else self.add_if_possible(name)

    def place_of(self, number: int) -> str:
        """The folded name of this class's place."""
        return place_in(self.names[number])

    def at_place(self, place: str) -> list[int]:
        """The classes in use whose place has this folded name."""
        return self._places().get(place, [])

    def in_use(self) -> list[int]:
        """Those that are allowed, and have not become another."""
        return [number for numbers in self._places().values() for number in numbers]

    def _places(self) -> dict[str, list[int]]:
        if self._by_place[0] != len(self.names):
            places: dict[str, list[int]] = {}
            for number in filter(self.allows, self._current()):
                places.setdefault(self.place_of(number), []).append(number)
            self._by_place = len(self.names), places
        return self._by_place[1]


def classes_for(*, is_line: bool) -> type[Classes]:
    return Causes if is_line else Classes
