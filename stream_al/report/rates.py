"""Whether a rate of lost minutes has changed, by more than chance and doubt about the causes explain.

Lost minutes are modelled as quasi-Poisson: divided by their dispersion (the variance of a sum, over its
mean), they vary like a count. Long stops and bursts raise the dispersion, and so make the counts smaller.
The ratio of two counts has an exact interval (Clopper and Pearson 1934). Each side's uncertainty about the
causes is added to it in quadrature (Zou and Donner 2008).
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from stream_al.arrays import Mask, Vector

TAIL = 0.05
BURST_DAYS = (1 / 24, 1 / 3, 1, 3.5)  # The lengths of the blocks in which bursts are looked for.
FEWEST_BLOCKS = 6
NO_CHANGE = 2  # An interval within this factor of 1 means "no change", and not "too early".
MOST_ASSUMED = 4  # The largest factor of change that `days_to_tell` assumes.
LONGEST, MOST_TRIMMED = 3, 0.25  # So many stops are shortened, by at most this share of all minutes.
WAITS = np.array([1, 2, 3, 4, 5, 7, 10, 14, 21, 28, 42, 56, 84, 120, 180, 365])  # Days.
TINY, UNBOUNDED = 1e-12, 1e6


class Losses(NamedTuple):
    """One row's stops in one span of time."""

    minutes: Vector  # What each stop counts for the row.
    positions: Vector  # For each stop, the share of the span's producing time that had passed.
    hours: float  # Producing.
    days: float  # On the calendar.
    under: float = 0.0  # How many minutes less the true sum may be, at the end of a 90% interval.
    over: float = 0.0

    @property
    def total(self) -> float:
        return float(self.minutes.sum())

    @property
    def rate(self) -> float | None:
        return self.total / self.hours if self.hours else None


class Change(NamedTuple):
    """docs/reference/report-keys.md explains each figure."""

    before: float | None
    after: float | None
    change_low: float | None = None
    change_high: float | None = None
    changed: Literal["better", "worse"] | None = None
    too_early: bool = True
    days_to_tell: int | None = None


def change(before: Losses, after: Losses, tail: float = TAIL) -> Change:
    """`tail` is the chance of missing the true ratio on each side."""
    if before.rate is None or after.rate is None or not before.total + after.total:
        return Change(before.rate, after.rate)
    first, second = _winsorized(before, after)
    dispersion = _dispersion(first, second)
    low, high = map(float, _interval(first, second, second.total, second.hours, dispersion, tail))
    seen = after.rate / before.rate if before.rate else math.inf
    low, high = min(low, seen), max(high, seen)
    changed: Literal["better", "worse"] | None = "better" if high < 1 else "worse" if low > 1 else None
    too_early = not _is_conclusive(np.array(low), np.array(high))
    wait = _days_to_tell(first, second, dispersion) if too_early else None
    return Change(before.rate, after.rate, low, high if high < UNBOUNDED else None, changed, too_early, wait)


def _winsorized(*sides: Losses) -> list[Losses]:
    """Shortens the very longest stops. On which side they fell is luck, and would hide a real change."""
    minutes = np.sort(np.concatenate([side.minutes for side in sides]))
    cap = minutes[-LONGEST - 1 :][0]
    share = min(MOST_TRIMMED * minutes.sum() / max((minutes[-LONGEST:] - cap).sum(), TINY), 1)
    return [side._replace(minutes=side.minutes - share * np.maximum(side.minutes - cap, 0)) for side in sides]


def _dispersion(*sides: Losses) -> float:
    """The largest that single stops or blocks of any length show. Both sides share it."""
    found = [sum(side.minutes @ side.minutes for side in sides) / sum(side.total for side in sides)]
    for length in BURST_DAYS:
        counts = [max(round(side.days / length), 1) for side in sides]
        if sum(counts) < FEWEST_BLOCKS:
            break
        squares = expected = 0.0
        for side, count in zip(sides, counts, strict=True):
            block = np.minimum((side.positions * count).astype(int), count - 1)
            squares += count * np.bincount(block, side.minutes, count).var()
            expected += side.total * (1 - 1 / count)
        few_blocks = (stdtrit(sum(counts) - len(sides), TAIL) / ndtri(TAIL)) ** 2
        found.append(few_blocks * squares / expected if expected else 0)
    return float(max(found))


def _interval(
    before: Losses,
    after: Losses,
    minutes: Vector | float,
    hours: Vector | float,
    dispersion: float,
    tail: float,
) -> tuple[Vector, Vector]:
    """For these minutes and hours after. Their doubt grows with the hours, as errors about causes repeat."""
    first, second = before.total / dispersion, np.asarray(minutes) / dispersion
    growth = np.asarray(hours) / after.hours / dispersion

    def most(top: Vector, over: Vector, bottom: Vector, under: Vector) -> Vector:
        """The upper limit of `top` over `bottom`, which are minutes over the dispersion."""
        share = betaincinv(np.maximum(bottom, TINY), top + 1, tail)
        centre = (top + 0.5) / (bottom + 0.5)
        chance = np.log((1 - share) / np.maximum(share, TINY) / centre)
        more = np.log1p(over / (top + 0.5))
        less = np.log((bottom + 0.5) / (np.maximum(bottom - under, 0) + 0.5))
        limit: Vector = centre * np.exp(np.sqrt(chance**2 + more**2 + less**2))
        return limit

    first_over, first_under = np.array([before.over, before.under]) / dispersion
    high = most(second, after.over * growth, np.asarray(first), first_under)
    low = 1 / most(np.asarray(first), first_over, second, after.under * growth)
    return low * before.hours / hours, high * before.hours / hours


def _is_conclusive(low: Vector, high: Vector) -> Mask:
    return (high < 1) | (low > 1) | ((low > 1 / NO_CHANGE) & (high < NO_CHANGE))


def _days_to_tell(before: Losses, after: Losses, dispersion: float) -> int | None:
    """The days until the interval is conclusive, if the present rate holds. None if that is over a year."""
    first, rate = before.rate or 0.0, after.rate or 0.0
    rate = min(max(rate, first / MOST_ASSUMED), first * MOST_ASSUMED) if first else rate
    hours = after.hours + WAITS * (before.hours + after.hours) / (before.days + after.days)
    days = WAITS[_is_conclusive(*_interval(before, after, rate * hours, hours, dispersion, TAIL))]
    return int(days[0]) if len(days) else None
