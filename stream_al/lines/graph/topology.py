"""The layout, as seen from the machines that have reported."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_al.layout import Layout
from stream_al.lines.graph.halts import LACK, TAILBACK
from stream_al.lines.graph.links import LinkPrior

# The prior strength of a link: between neighbours, then past one machine that reports no halt, and so on.
BY_DISTANCE = (1.0, 0.03, 0.003)
UNLINKED, UNKNOWN, TWIN = 0.0005, 0.1, 0.4
STRAYS, STRAYS_AT_SILENT_PLACE = 3e-5, 2e-4  # For each machine and second.
TURNS, TURNS_AT_BRANCH = 0.02, 0.7


class SilentPlace(NamedTuple):
    name: str
    beyond: list[int]  # The machines on its far side.


class Topology:
    """Machines are numbered as they appeared. A listed machine that has not reported counts as silent."""

    def __init__(self, layout: Layout, names: Sequence[str]) -> None:
        count = len(names)
        self.names = list(names)
        self._layout = layout
        self._places = [layout.find(name) for name in names]
        self._numbers = {place: number for number, place in enumerate(self._places) if place}
        # By wave and machine: the machines that it waits for, and the silent places on the way to them.
        self.sources: list[list[list[int]]] = [[], []]
        self.silent: list[list[list[SilentPlace]]] = [[], []]
        for wave in (LACK, TAILBACK):
            for place in self._places:
                machines, silent = self._reach(place, wave) if place else ([], [])
                self.sources[wave].append(machines)
                self.silent[wave].append([SilentPlace(name, self._reach(name, wave)[0]) for name in silent])
        listed = np.array([place is not None for place in self._places], bool)
        strength = np.tile(np.where(np.outer(listed, listed), UNLINKED, UNKNOWN), (2, 1, 1))
        turns = np.full((2, count, count), TURNS)
        for wave in (LACK, TAILBACK):
            for child in range(count):
                self._link(child, wave, strength[wave], turns[wave])
        strength[:, range(count), range(count)] = 1e-9
        silent_before = np.array([[bool(places) for places in wave] for wave in self.silent], bool).T
        # Neighbours, and machines with only one between them, are in a clear order.
        near = (strength[LACK] >= TWIN * BY_DISTANCE[1]) & np.outer(listed, listed)
        upstream = 0.5 + (near.astype(float) - near.T) / 2
        self.prior = LinkPrior(
            strength, turns, upstream, np.where(silent_before, STRAYS_AT_SILENT_PLACE, STRAYS)
        )

    @property
    def order(self) -> list[int]:
        """The machines that the layout names, in line order."""
        return [self._numbers[place] for place in self._layout.places if place in self._numbers]

    def _link(self, child: int, wave: int, strength: np.ndarray, turns: np.ndarray) -> None:
        parents = self.sources[wave][child]
        for parent in parents:
            # Where the flow branches, a machine that waits on one branch holds up the other.
            others = set(self.sources[1 - wave][parent]) - {child, *self._twins(child)}
            turns[parent, child] = TURNS_AT_BRANCH if others else TURNS
        for prior in BY_DISTANCE:
            for parent in parents:
                share = TWIN if self._twins(parent) else 1.0
                strength[parent, child] = max(strength[parent, child], prior * share)
            parents = list({further: None for parent in parents for further in self.sources[wave][parent]})

    def _twins(self, machine: int) -> list[int]:
        twins = self._layout.twins(self._places[machine] or "")
        return [self._numbers[twin] for twin in twins if twin in self._numbers]

    def _reach(self, place: str, wave: int) -> tuple[list[int], list[str]]:
        """The nearest machines on one side of a place, and the silent places before them."""
        found = [place]
        for each in found:
            if each == place or each not in self._numbers:
                near = self._layout.neighbours(each, upstream=wave == LACK)
                found += (other for other in near if other not in found)
        machines = [self._numbers[each] for each in found[1:] if each in self._numbers]
        return machines, [each for each in found[1:] if each not in self._numbers]
