"""No goods at all: each fault sends a wave of halts through the layout, which can die out or outlive it."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from random import Random

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault, Incident, Stage

RECOVERY = 150.0  # Seconds. A wave crosses a link faster if another has just done so.
STUTTER = 0.1  # The chance that a wave has a short echo after the restart.


@dataclass(slots=True, eq=False)
class Halt:
    place: str
    state: State
    origin: Fault


@dataclass(slots=True)
class Hop:
    to: Stage
    state: State
    delay: float  # Typical seconds until a halt is passed on.
    restart: float  # The same, for its end.
    crossed: float = -math.inf


class WavePlant:
    def __init__(self, design: Design, random: Random) -> None:
        self._design, self._random = design, random
        self._stages = {place: stage for stage in design.stages for place in stage}
        self._hops: dict[Stage, list[Hop]] = defaultdict(list)
        for first, second in design.links:
            in_loop = first not in design.paths[0] or second not in design.paths[0]
            scale = 2.2 if in_loop else 0.55 if design.silent & {*first, *second} else 1
            self._hops[first].append(
                Hop(second, "lack", scale * random.uniform(14, 40), random.uniform(4, 16))
            )
            self._hops[second].append(
                Hop(first, "tailback", scale * random.uniform(14, 40), random.uniform(2, 9))
            )
        self._halts: dict[str, list[Halt]] = defaultdict(list)
        self._edges: list[tuple[float, int, Halt]] = []  # Each halt twice: its start and its end.
        self._order = count()

    def changes(self) -> Iterator[Change]:
        for incident in self._design.incidents(self._random):
            while self._edges and self._edges[0][0] <= incident.time:
                time, _, halt = heapq.heappop(self._edges)
                halts = self._halts[halt.place]
                before = _shown(halts)
                (halts.remove if halt in halts else halts.append)(halt)
                if (after := _shown(halts)) != before:
                    yield Change(time, halt.place, *after)
            state, _ = _shown(self._halts[incident.fault.place])
            if state == "productive" or (incident.second and state != "failure"):
                self._fail(incident)

    def _fail(self, incident: Incident) -> None:
        random, fault = self._random, incident.fault
        start, end, stage = incident.time, incident.time + incident.seconds, self._stages[fault.place]
        self._add(Halt(fault.place, "failure", fault), start, end)
        if len(stage) == 1:
            self._spread(stage, fault, start, end)
            if random.random() < STUTTER:
                echo = end + random.uniform(25, 50)
                self._spread(stage, fault, echo, echo + random.uniform(20, 45))
            return
        # The other twin does half the work, so the neighbours halt later, and again and again.
        start += random.uniform(30, 80)
        while start < end:
            pause = random.uniform(45, 85)
            self._spread(stage, fault, start, min(start + pause, end + 20))
            start += pause + random.uniform(40, 80)

    def _spread(self, source: Stage, fault: Fault, start: float, end: float) -> None:
        random, reached = self._random, set[Stage]()
        front: list[tuple[float, float, Stage, State]] = [(start, end, source, "failure")]
        while front:
            start, end, stage, state = heapq.heappop(front)
            if stage in reached:
                continue
            reached.add(stage)
            for place in stage if stage != source else ():
                self._add(Halt(place, state, fault), start + random.uniform(0, 2), end + random.uniform(2, 4))
            for hop in self._hops[stage]:
                if hop.to in reached:
                    continue
                rested = 1 - 0.6 * math.exp(-max(start - hop.crossed, 0) / RECOVERY)
                begins = start + hop.delay * rested * random.lognormvariate(0, 0.35)
                ends, hop.crossed = end + hop.restart * random.uniform(0.5, 1.5), end
                if ends - begins > 3:
                    heapq.heappush(front, (begins, ends, hop.to, hop.state))

    def _add(self, halt: Halt, start: float, end: float) -> None:
        for time in (start, end):
            heapq.heappush(self._edges, (time, next(self._order), halt))


def _shown(halts: list[Halt]) -> tuple[State, Fault | None]:
    """A machine's own failure hides its waits; otherwise the oldest wait counts."""
    if not halts:
        return "productive", None
    halt = min(halts, key=lambda halt: halt.state != "failure")
    return halt.state, halt.origin
