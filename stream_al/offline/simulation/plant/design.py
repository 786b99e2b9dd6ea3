"""What a plant consists of: its layout, its faults and its products."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from random import Random

from stream_al.messages import State

Stage = tuple[str, ...]  # Places that work side by side. Most stages have one.

PRODUCT_RUN = 7 * 3600.0  # Seconds from one changeover to the next.
OTHER_PRODUCTS = 0.08  # How often one product's trouble occurs with the others, in proportion.
LONG_REPAIRS = 0.02  # The share of repairs that wait for a spare part or a mechanic.
LONGEST_REPAIR = 3 * 3600.0
SECOND_FAULTS = 0.05  # The share of repairs during which another fault is found.


@dataclass(frozen=True, slots=True)
class Fault:
    """One reason for which one place fails."""

    place: str
    reason: str
    per_day: float
    repair: float  # Median seconds.
    supply: bool = False  # It ran out of something, such as labels. Some machines call that lack.
    product: str | None = None  # The product that has this trouble far more often than the others.

    @property
    def cause(self) -> str:
        return f"{self.place} / {self.reason}"


@dataclass(frozen=True, slots=True)
class Incident:
    time: float
    fault: Fault
    seconds: float
    second: bool = False  # Found during another repair, so it also hits a machine that stands still.


@dataclass(frozen=True, slots=True)
class Change:
    """A place takes a new state, or stays halted for a new cause. `origin` is the fault behind a halt."""

    time: float
    place: str
    state: State
    origin: Fault | None


@dataclass(frozen=True, kw_only=True)
class Design:
    paths: Sequence[Sequence[Stage]]  # In the direction of the goods. The first is the main one.
    silent: frozenset[str]
    lead: str
    faults: Sequence[Fault]
    products: Sequence[str]

    @property
    def stages(self) -> list[Stage]:
        return list(dict.fromkeys(stage for path in self.paths for stage in path))

    @property
    def links(self) -> list[tuple[Stage, Stage]]:
        return [link for path in self.paths for link in pairwise(path)]

    @property
    def machines(self) -> list[str]:
        """The places that report."""
        return [place for stage in self.stages for place in stage if place not in self.silent]

    @property
    def causes(self) -> list[str]:
        return [fault.cause for fault in self.faults]

    @property
    def flow(self) -> list[str]:
        """The layout, as values of --flow."""
        return [
            " > ".join("|".join(f"({p})" if p in self.silent else p for p in stage) for stage in path)
            for path in self.paths
        ]

    def product(self, time: float) -> str:
        return self.products[int(time // PRODUCT_RUN) % len(self.products)]

    def incidents(self, random: Random, time: float = 0.0) -> Iterator[Incident]:
        """Faults at random times, in order, from this time on. They can overlap."""
        totals = list(accumulate(fault.per_day for fault in self.faults))
        at_lead = [fault for fault in self.faults if fault.place == self.lead]
        coming: list[tuple[float, int, Incident]] = []
        order = count()
        while True:
            time += random.expovariate(totals[-1] / 86400)
            while coming and coming[0][0] <= time:
                yield heapq.heappop(coming)[2]
            [fault] = random.choices(self.faults, cum_weights=totals)
            if fault.product not in (None, self.product(time)) and random.random() > OTHER_PRODUCTS:
                continue
            yield (first := Incident(time, fault, _repair_time(fault, random)))
            if random.random() < SECOND_FAULTS and first.seconds > 60:
                fault = random.choice(at_lead if random.random() < 0.6 else self.faults)
                found = time + first.seconds * random.uniform(0.6, 1)
                second = Incident(found, fault, 2 * _repair_time(fault, random), second=True)
                heapq.heappush(coming, (found, next(order), second))


def _repair_time(fault: Fault, random: Random) -> float:
    seconds = random.lognormvariate(math.log(fault.repair), 0.75)
    if random.random() < LONG_REPAIRS:
        seconds *= 4 * random.paretovariate(1.5)
    return min(max(seconds, 3), LONGEST_REPAIR)
