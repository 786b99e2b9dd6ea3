"""Turns overlapping halts into the changes of each place's state."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from random import Random
from typing import NamedTuple

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Fault

# By place and reason: the faults in a day, and the median seconds of a repair.
FaultTable = Mapping[str, Mapping[str, tuple[float, float]]]


class Halt(NamedTuple):
    place: str
    start: float
    end: float
    state: State
    origin: Fault | None


def draw_faults(table: FaultTable, random: Random) -> list[Fault]:
    """Each plant has its own weak spots, and its own pace of repair."""
    return [
        Fault(place, reason, rate * random.lognormvariate(0, 0.7), repair * random.lognormvariate(0, 0.25))
        for place, reasons in table.items()
        for reason, (rate, repair) in reasons.items()
    ]


def repair_time(fault: Fault, random: Random) -> float:
    """Seconds. One repair in 25 turns out to need a fitter."""
    seconds = random.lognormvariate(math.log(fault.repair), 0.6)
    if random.random() < 0.04:
        seconds *= 3 * random.paretovariate(1.3)
    return min(max(seconds, 5), 5 * 3600)


def overlay(episodes: Iterable[tuple[float, list[Halt]]]) -> Iterator[Change]:
    """Episodes come in order, each with a time before which none of its halts begins.

    A place shows its own fault before any wait, and else the halt that began first.
    """
    edges: list[tuple[float, int, Halt]] = []
    order = count()
    active: dict[str, list[Halt]] = defaultdict(list)
    shown: dict[str, tuple[State, Fault | None]] = {}
    for now, halts in episodes:
        while edges and edges[0][0] < now:
            time, _, halt = heapq.heappop(edges)
            its = active[halt.place]
            (its.append if time == halt.start else its.remove)(halt)
            top = min(its, key=lambda each: each.state != "failure", default=None)
            state: tuple[State, Fault | None] = (top.state, top.origin) if top else ("productive", None)
            if shown.get(halt.place) != state:
                shown[halt.place] = state
                yield Change(time, halt.place, *state)
        for halt in halts:
            if halt.end - halt.start > 2:
                heapq.heappush(edges, (halt.start, next(order), halt))
                heapq.heappush(edges, (halt.end, next(order), halt))
