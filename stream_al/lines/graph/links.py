"""Which halts set off which, learned without labels from their timing.

While a machine runs, its hazard of halting is a sum, as in a Hawkes process: a rate of its own faults, a
rate of stray waits, and one term for each halt of another machine. That term is a product of factors:
for the two machines and the halt's age, for the time since it ended, and for its role.

Each factor is the number of halts that it explained over the number that it was exposed to, drawn towards
a prior. The layout is only that prior. Arrays have the axes wave, parent machine, bin, child machine.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix, Snapshot, Vector
from stream_al.lines.graph.halts import OWN, Halts

# Seconds from the start of a halt to that of the next machine's. A clock that is early makes them negative.
AGES = np.array([-60, -30, -15, -7, -3, 0, 3, 7, 13, 22, 35, 55, 85, 130, 200, 320])
AGE_PRIOR = np.array([0.0002, 0.0005, 0.001, 0.003, 0.008, *[0.02] * 8, 0.015, 0.01, 0.01])[:, None]
EARLY = int(np.searchsorted(AGES, 0))
# Seconds since a halt ended, and seconds that it lasted. Bin 0 is for a halt that goes on.
PAUSES, LENGTHS = np.array([0, 3, 8, 16, 30, 60, 120]), np.array([15, 60.0])
FORGOTTEN = 400.0
# The bin of each whole second, from the first edge on. To look it up is quicker than to search.
_AGE_BINS = AGES[1:].searchsorted(np.arange(AGES[0], AGES[-1] + 1), "right")
_PAUSE_BINS = PAUSES.searchsorted(np.arange(PAUSES[-1] + 2))
_PAUSE_BINS = _PAUSE_BINS + len(PAUSES) * np.outer(range(len(LENGTHS) + 1), _PAUSE_BINS > 0)  # By length too.
PAUSE_PRIOR = np.array([1, *np.outer([0.5, 1, 1], [0.7, 0.35, 0.12, 0.04, 0.015, 0.005, 0.001]).ravel()])
FAULTS = 2e-4  # For each machine and second.
# How many halts each prior weighs as much as.
LINK_WEIGHT, AGE_WEIGHT, PAUSE_WEIGHT, TURN_WEIGHT, BASE_WEIGHT = 0.5, 2.0, 3.0, 1.0, 2.0
TABLES = ("ages", "pauses", "turns", "base")


@dataclass(slots=True, frozen=True)
class LinkPrior:
    strength: Matrix  # By wave, parent and child. 1 for neighbours.
    turns: Matrix  # The same axes: the odds that a parent which waits in the other wave sends this one.
    upstream: Matrix  # By parent and child, from 0 to 1: whether the parent comes first in the line.
    strays: Matrix  # By machine and wave: waits in a second that no machine explains.


class Pairs(NamedTuple):
    """Moments, each with the halts that could set off a machine then."""

    moment: Indices
    halt: Indices
    age: Indices
    pause: Indices

    @classmethod
    def of(cls, times: Vector, halts: Halts, replaced: Vector) -> "Pairs":
        """`replaced` is the time from which each halt no longer counts."""
        at = times[:, None]
        within = (at >= halts.start + AGES[0]) & (at < np.minimum(replaced, halts.end + FORGOTTEN))
        moment, halt = np.divmod(within.ravel().nonzero()[0], len(replaced))
        at = times[moment]
        ages = _AGE_BINS.take((at - halts.start[halt] - AGES[0]).astype(int), mode="clip")
        return cls(moment, halt, ages, pause_bins(at, halts, halt))


def look_up(table: Matrix, *cells: Indices) -> Matrix:
    """The same as `table[:, *cells]`, in a third of the time."""
    return table.reshape(len(table), -1).take(np.ravel_multi_index(cells, table.shape[1:]), 1)


def pause_bins(times: Vector | float, halts: Halts, which: Indices) -> Indices:
    pauses = np.ceil(times - halts.end[which]).astype(int)
    lengths = LENGTHS.searchsorted(halts.end - halts.start)[which]
    return _PAUSE_BINS.take(np.ravel_multi_index((lengths, pauses), _PAUSE_BINS.shape, mode="clip"))


@dataclass(slots=True, frozen=True)
class Rates:
    """The factors, as learned so far."""

    strength: Matrix
    ages: Matrix
    pauses: Matrix
    turns: Matrix
    base: Matrix  # By machine and role.


class Links:
    """Each table holds what was explained, and then what it was exposed to."""

    def __init__(self) -> None:
        self.tables = _empty(0)

    def rates(self, prior: LinkPrior) -> Rates:
        count = len(prior.strays)
        if count > len(self.tables["base"][0]):
            self.tables = {name: _grown(self.tables[name], empty) for name, empty in _empty(count).items()}
        (hits, exposure), pauses, turns, base = (self.tables[name] for name in TABLES)
        strength = (hits[:, :, EARLY:].sum(2) + LINK_WEIGHT) / (
            AGE_PRIOR[EARLY:, 0] @ exposure[:, :, EARLY:] + LINK_WEIGHT / prior.strength
        )
        expected = strength[:, :, None] * AGE_PRIOR
        # A link carries lack one way and tailback the other. An early clock hides only one of the two.
        sure = np.minimum(np.maximum(strength, strength[::-1].transpose(0, 2, 1)), 1)
        expected[:, :, :EARLY] = sure[:, :, None] * AGE_PRIOR[:EARLY]
        ages = _ratio(self.tables["ages"], expected, AGE_WEIGHT)
        # Lack never runs upstream. And only where the order is clear may an effect be stamped before its
        # cause, or two halts could explain each other.
        along = np.array([prior.upstream, prior.upstream.T])
        possible = ((along - 0.1) / 0.2).clip(0.001, 1)
        ages *= possible[:, :, None]
        ages[:, :, :EARLY] *= ((along - 0.65) / 0.2).clip(0, 1)[:, :, None]
        line = _ratio(pauses.sum(2), PAUSE_PRIOR, PAUSE_WEIGHT)[:, None]
        pause_factors = _ratio(pauses, line, PAUSE_WEIGHT)
        pause_factors[..., 0] = 1
        base_prior = np.column_stack([prior.strays, np.full(count, FAULTS)])
        return Rates(
            strength * possible,
            ages,
            pause_factors,
            np.minimum(_ratio(turns, prior.turns, TURN_WEIGHT), 1),
            _ratio(base, base_prior, BASE_WEIGHT),
        )

    def forget(self, kept: float) -> None:
        for table in self.tables.values():
            table *= kept

    def count_hits(
        self, halts: Halts, pairs: Pairs, shares: Matrix, turned: Matrix, unexplained: Matrix
    ) -> None:
        """`shares` has for each wave and pair the chance that the parent set off the child."""
        parent, child = halts.machine[pairs.halt], halts.machine[pairs.moment]
        _add(self.tables["ages"][0], (parent, pairs.age, child), shares)
        _add(self.tables["pauses"][0], (parent, pairs.pause), shares)
        _add(self.tables["turns"][0], (parent, child), turned)
        np.add.at(self.tables["base"][0], halts.machine, unexplained)

    def count_exposure(
        self, halts: Halts, pairs: Pairs, running: Matrix, roles: Matrix, effects: Vector, rates: Rates
    ) -> Vector:
        """`running` has for each moment and machine the seconds of running that the moment stands for.

        Returns how many halts each halt would have set off, if its signal were an average one.
        """
        parent, seconds = halts.machine[pairs.halt], running.take(pairs.moment, 0)
        opposite = roles.T[OWN - 1 :: -1].take(pairs.halt, 1)[..., None]
        begun = (pairs.age >= EARLY)[:, None]
        pause, effect = look_up(rates.pauses, parent, pairs.pause), effects[pairs.halt]
        exposed = (1 - opposite + opposite * begun * rates.turns.take(parent, 1)) * seconds
        ages, weight = rates.ages[:, parent, pairs.age], (pause * effect)[..., None]
        expected = np.einsum("wpc,wpc->wp", exposed, ages)
        _add_rows(self.tables["ages"][1], parent * len(AGES) + pairs.age, exposed * weight)
        _add_rows(self.tables["turns"][1], parent, ages * seconds * (opposite * begun * weight))
        _add(self.tables["pauses"][1], (parent, pairs.pause), expected * effect)
        self.tables["base"][1] += running.sum(0)[:, None]
        return np.bincount(pairs.halt, (expected * pause).sum(0), len(halts)).astype(float)

    def snapshot(self) -> dict[str, Snapshot]:
        """The table of ages is cut in four, so that each part fits a Kafka record."""
        small = {name: table.copy() for name, table in self.tables.items() if name != "ages"}
        ages = np.concatenate(self.tables["ages"])
        return {"links": small} | {f"links/{number}": {"ages": part} for number, part in enumerate(ages)}

    def restore(self, parts: Mapping[str, Snapshot]) -> None:
        ages = np.array([parts[f"links/{number}"]["ages"] for number in range(4)])
        self.tables = {name: table.copy() for name, table in parts["links"].items()}
        self.tables["ages"] = ages.reshape(2, 2, *ages.shape[1:])


def _empty(machines: int) -> dict[str, Matrix]:
    shapes = {
        "ages": (2, machines, len(AGES), machines),
        "pauses": (2, machines, len(PAUSE_PRIOR)),
        "turns": (2, machines, machines),
        "base": (machines, 3),
    }
    return {name: np.zeros((2, *shape), np.float32) for name, shape in shapes.items()}


def _grown(table: Matrix, empty: Matrix) -> Matrix:
    empty[tuple(map(slice, table.shape))] = table
    return empty


def _ratio(table: Matrix, prior: Matrix, weight: float) -> Matrix:
    ratio: Matrix = (table[0] + weight) / (table[1] + weight / prior)
    return ratio


def _add(table: Matrix, cells: tuple[Indices, ...], amounts: Matrix) -> None:
    flat = np.ravel_multi_index(cells, table.shape[1:])
    for wave, its_amounts in zip(table, amounts, strict=True):
        wave += np.bincount(flat, its_amounts, wave.size).reshape(wave.shape)


def _add_rows(table: Matrix, rows: Indices, amounts: Matrix) -> None:
    width = table.shape[-1]
    flat = (rows[:, None] * width + np.arange(width)).ravel()
    for wave, its_amounts in zip(table, amounts, strict=True):
        wave += np.bincount(flat, its_amounts.ravel(), wave.size).reshape(wave.shape)
