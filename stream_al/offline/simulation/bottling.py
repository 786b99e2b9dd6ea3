"""What really happens on a bottling line (Bachhuber 2020, section 5.1).

Bottles are modelled as a continuous flow, so the simulation jumps from event to event, with no time step.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from random import Random

from stream_al.messages import State

MACHINES = ("depal", "unpack", "sort", "wash", "inspect", "fill", "label", "pack", "check", "pal")
LEAD = "fill"

SPEED_STEP = 0.05  # The filler handles one bottle a second; each machine further out is this much faster.
BUFFER = 60.0  # Bottles between two machines.
RESTART_MARGIN = 8.0  # The bottles, or free places, that a waiting machine needs before it starts again.
TRAVEL = 5.0  # Seconds from a machine to the buffer behind it.
UPTIMES = (3000, 2400, 3600, 1900, 3400, 6000, 2000, 2400, 3400, 2600)  # Mean seconds between failures.
REPAIRS = (130, 100, 80, 70, 50, 40, 50, 70, 100, 130)  # Median seconds that a failure lasts.
REPAIR_SPREAD = 0.9  # Of their logarithm.


@dataclass(slots=True)
class StateChange:
    """A machine takes a new state. `origin` is the failed machine behind it, if any."""

    time: float
    machine: str
    state: State
    origin: str | None


@dataclass(slots=True)
class Machine:
    name: str
    speed: float
    uptime: float
    repair: float
    state: State = "productive"
    origin: str | None = None
    failed: bool = False
    starved: bool = False
    blocked: bool = False

    @property
    def rate(self) -> float:
        return self.speed if self.state == "productive" else 0.0


@dataclass(slots=True)
class Buffer:
    """The bottles between two machines. What the feeder does is felt here `TRAVEL` seconds later."""

    feeder: Machine
    taker: Machine
    level: float
    inflow: float
    origin: str | None = None  # Of the latest gap in the inflow.

    def next_switch(self) -> tuple[float, Callable[["Buffer"], None]]:
        """The seconds until the level stops or starts one of the two machines, and how."""
        net = self.inflow - self.taker.rate
        if net > 0 and self.taker.starved:
            return (RESTART_MARGIN - self.level) / net, Buffer.switch_taker
        if net > 0 and not self.feeder.blocked:
            return (BUFFER - self.level) / net, Buffer.switch_feeder
        if net < 0 and self.feeder.blocked:
            return (BUFFER - RESTART_MARGIN - self.level) / net, Buffer.switch_feeder
        return (-self.level / net if net < 0 else math.inf), Buffer.switch_taker

    def switch_taker(self) -> None:
        self.taker.starved = not self.taker.starved

    def switch_feeder(self) -> None:
        self.feeder.blocked = not self.feeder.blocked


class BottlingLine:
    """Ten machines, slowest at the filler. A failure spreads as lack downstream and tailback upstream."""

    def __init__(self, random: Random) -> None:
        lead = MACHINES.index(LEAD)
        self.machines = [
            Machine(name, 1 + SPEED_STEP * abs(place - lead), UPTIMES[place], REPAIRS[place])
            for place, name in enumerate(MACHINES)
        ]
        self.buffers = [
            Buffer(feeder, taker, BUFFER / 2, feeder.speed)
            for feeder, taker in zip(self.machines, self.machines[1:], strict=False)
        ]
        self._random = random
        self._time = 0.0
        self._scheduled: list[tuple[float, int, Callable[[], None]]] = []
        self._sequence = count()
        for machine in self.machines:
            self._repair(machine)

    def changes(self) -> Iterator[StateChange]:
        """Every change of state, in order and without end."""
        while True:
            self._advance()
            for place, machine in enumerate(self.machines):
                if machine.failed:
                    state: State = "failure"
                else:
                    state = "lack" if machine.starved else "tailback" if machine.blocked else "productive"
                if state != machine.state:
                    self._enter(place, state)
                    yield StateChange(self._time, machine.name, state, machine.origin)

    def swap_weak_spots(self) -> None:
        """From now on, the machines that failed least often fail most often."""
        ranked = sorted(self.machines, key=lambda machine: machine.uptime)
        for machine, uptime in zip(ranked, [machine.uptime for machine in reversed(ranked)], strict=True):
            machine.uptime = uptime

    def _advance(self) -> None:
        step, action = self._scheduled[0][0] - self._time, None
        for buffer in self.buffers:
            seconds, switch = buffer.next_switch()
            if seconds < step:
                step, action = max(seconds, 0.0), partial(switch, buffer)
        self._time += step
        for buffer in self.buffers:
            buffer.level += (buffer.inflow - buffer.taker.rate) * step
        (action or heapq.heappop(self._scheduled)[2])()

    def _enter(self, place: int, state: State) -> None:
        machine = self.machines[place]
        machine.state = state
        if state == "failure":
            machine.origin = machine.name
        elif state == "lack":
            machine.origin = self.buffers[place - 1].origin
        elif state == "tailback":
            machine.origin = self.machines[place + 1].origin
        else:
            machine.origin = None
        if place < len(self.buffers):
            self._plan(TRAVEL, partial(self._arrive, self.buffers[place], machine.rate, machine.origin))

    def _arrive(self, buffer: Buffer, inflow: float, origin: str | None) -> None:
        buffer.inflow = inflow
        buffer.origin = origin or buffer.origin

    def _fail(self, machine: Machine) -> None:
        if machine.state != "productive":  # A machine that stands still does not break.
            self._repair(machine)
            return
        machine.failed = True
        length = self._random.lognormvariate(math.log(machine.repair), REPAIR_SPREAD)
        self._plan(length, partial(self._repair, machine))

    def _repair(self, machine: Machine) -> None:
        machine.failed = False
        self._plan(self._random.expovariate(1 / machine.uptime), partial(self._fail, machine))

    def _plan(self, delay: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._scheduled, (self._time + delay, next(self._sequence), action))
