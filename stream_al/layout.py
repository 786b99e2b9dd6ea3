"""How a line is built, as `--flow` or `--machines` tells it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from stream_al import limits
from stream_al.names import as_place, fold, spelling

EXAMPLE = '"wash > (belt 1) > fill > label1|label2 > pack"'


@dataclass(frozen=True, slots=True)
class Layout:
    """Places are spelled as at their first mention. A layout without places is false."""

    places: tuple[str, ...] = ()  # In line order, as far as there is one.
    silent: frozenset[str] = frozenset()  # The places that report nothing.
    links: tuple[tuple[str, str], ...] = ()  # In the direction of the goods.
    side_by_side: tuple[tuple[str, ...], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.places)

    @classmethod
    def chain(cls, machines: Sequence[str]) -> "Layout":
        return cls(tuple(machines), links=tuple(pairwise(machines)))

    @classmethod
    def parse(cls, flows: Iterable[str]) -> "Layout":
        """Raises ValueError for flows that cannot be meant."""
        known: dict[str, tuple[str, bool]] = {}
        links: dict[tuple[str, str], None] = {}
        groups: dict[tuple[str, ...], None] = {}
        for flow in flows:
            steps = [_step(text, flow, known) for text in re.split("-?>", flow)]
            if len(steps) < 2:
                raise ValueError(f"{flow!r} needs two places or more, joined by >, as in {EXAMPLE}")
            if len(known) > limits.PLACES:
                raise ValueError(f"a line has at most {limits.PLACES} places")
            groups |= dict.fromkeys(step for step in steps if len(step) > 1)
            links |= dict.fromkeys(link for pair in pairwise(steps) for link in product(*pair))
        for source, target in links:
            if source == target:
                raise ValueError(f"{source!r} cannot feed itself")
        silent = frozenset(name for name, is_silent in known.values() if is_silent)
        if len(known) - len(silent) > limits.MACHINES:
            raise ValueError(f"a line has at most {limits.MACHINES} machines that report")
        places = _in_line_order([name for name, _ in known.values()], links)
        return cls(places, silent, tuple(links), tuple(groups))

    def find(self, name: str) -> str | None:
        key = fold(name)
        return next((place for place in self.places if fold(place) == key), None)

    def twins(self, place: str) -> list[str]:
        """The places that work side by side with this one."""
        groups = (group for group in self.side_by_side if place in group)
        return list(dict.fromkeys(other for group in groups for other in group if other != place))

    def neighbours(self, place: str, *, upstream: bool) -> list[str]:
        return [link[not upstream] for link in self.links if link[upstream] == place]

    def apart_from(self, place: str) -> list[str]:
        """The places that no links join to this one."""
        joined = {place}
        while more := {end for link in self.links if joined.intersection(link) for end in link} - joined:
            joined |= more
        return [other for other in self.places if other not in joined]


def _step(text: str, flow: str, known: dict[str, tuple[str, bool]]) -> tuple[str, ...]:
    """The places between two arrows. New ones are added to `known`, each with whether it is silent."""
    names: list[str] = []
    for part in map(spelling, text.split("|")):
        silent = part.startswith("(") and part.endswith(")")
        name = as_place(" ".join((part[1:-1] if silent else part).split()))
        if not fold(name):
            raise ValueError(f"{flow!r} has an empty place: each > and | needs a name on both sides")
        if not re.fullmatch(r"[^()]+(\([^()]*\)[^()]*)*", name):
            raise ValueError(f"{flow!r}: brackets go around one whole place, as in (belt 1)|(belt 2)")
        if "<" in name or "," in name:
            raise ValueError(f"{name!r} is no name of a place: write a flow as {EXAMPLE}")
        if len(name) > limits.NAME_LENGTH:
            raise ValueError(f"the name of a place has at most {limits.NAME_LENGTH} characters")
        name, was_silent = known.setdefault(fold(name), (name, silent))
        if silent != was_silent:
            raise ValueError(f"{name!r} stands once with brackets and once without: does it report or not?")
        if name in names:
            raise ValueError(f"{name!r} cannot work side by side with itself")
        names.append(name)
    return tuple(names)


def _in_line_order(places: list[str], links: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Each place comes after those that feed it. A closed loop begins at the place that was named first."""
    feeders = {place: {source for source, target in links if target == place} for place in places}
    ordered: list[str] = []
    while feeders:
        ready = (place for place, sources in feeders.items() if not sources & feeders.keys())
        ordered.append(next(ready, next(iter(feeders))))
        del feeders[ordered[-1]]
    return tuple(ordered)
