"""A value that changes now and then, such as a machine's code or product."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Held = TypeVar("Held")


@dataclass(slots=True)
class Timeline(Generic[Held]):
    """In order of time, whatever the order of arrival."""

    times: list[float] = field(default_factory=list)
    values: list[Held] = field(default_factory=list)

    def set(self, time: float, value: Held) -> None:
        times = self.times
        if times and time < times[-1]:
            times.insert(place := bisect_right(times, time), time)
            self.values.insert(place, value)
        else:
            times.append(time)
            self.values.append(value)

    def at(self, time: float) -> Held | None:
        place = bisect_right(self.times, time)
        return self.values[place - 1] if place else None

    def changes(self, start: float, end: float) -> list[tuple[float, Held | None]]:
        """The value at `start`, and each other value that follows before `end`, with their times."""
        first = bisect_right(self.times, start)
        changes = [(start, self.values[first - 1] if first else None)]
        for place in range(first, bisect_left(self.times, end)):
            if self.values[place] != changes[-1][1]:
                changes.append((self.times[place], self.values[place]))
        return changes

    def drop_after(self, time: float) -> None:
        place = bisect_right(self.times, time)
        del self.times[place:], self.values[place:]

    def tidy(self, needed_from: float, untouched: int, most: int) -> None:
        """Remove repeats, and what is too old or too much. The latest `untouched` values stay."""
        times, values = self.times, self.values
        if not times:
            return
        for place in range(len(times) - untouched - 1, 0, -1):
            if values[place] == values[place - 1]:
                del times[place], values[place]
        surplus = max(min(bisect_right(times, needed_from) - 1, len(times) - untouched), len(times) - most)
        if surplus > 0:
            del times[:surplus], values[:surplus]
