"""A queueing network: whole crates, each with its own random handling time, in queues with few places.

A machine reports a wait only when it has lasted a while. It then needs several crates to start again.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from random import Random

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault, Incident

CYCLE = 12.0  # Seconds that the lead takes for a crate.
RESTART = 2  # Crates, or free places.


@dataclass(slots=True, eq=False)
class Queue:
    size: int
    crates: int
    feeders: list["Server"]
    takers: list["Server"]
    promised: int = 0  # Places kept for the crates that the feeders are working on.


@dataclass(slots=True, eq=False)
class Server:
    place: str
    cycle: float
    patience: float
    inputs: list[Queue] = field(default_factory=list)
    outputs: list[Queue] = field(default_factory=list)
    state: State = "productive"
    origin: Fault | None = None  # Of its latest halt.
    restarted: float = 0.0  # When that halt ended.
    busy: bool = False
    incident: Incident | None = None  # Strikes when the crate in hand is done.
    turn: int = 0  # Tells its planned step from outdated ones.
    waits: bool = False


class CratePlant:
    def __init__(self, design: Design, random: Random) -> None:
        self._design, self._random = design, random
        self._servers: dict[str, Server] = {}
        for stage in design.stages:
            for place in stage:
                cycle = CYCLE * len(stage) * (1 if place == design.lead else random.uniform(0.7, 0.85))
                patience = 2 if place == design.lead else CYCLE * len(stage) * random.uniform(0.6, 0.9)
                self._servers[place] = Server(place, cycle, patience)
        main = list(design.paths[0])
        before_lead = main[: main.index((design.lead,))]
        for first, second in design.links:
            if first in main and second in main:
                size = 3 if design.silent & {*first, *second} else random.randint(3, 5)
                size += len(first + second) - 2
                crates = size - 1 if first in before_lead else 0
            else:
                size = random.randint(14, 17)
                crates = size // 2
            queue = Queue(size, crates, *([self._servers[p] for p in stage] for stage in (first, second)))
            for server in queue.feeders:
                server.outputs.append(queue)
            for server in queue.takers:
                server.inputs.append(queue)
        self._steps: list[tuple[float, int, Server, int]] = []
        self._changes: list[Change] = []
        self._time, self._order = 0.0, count()

    def changes(self) -> Iterator[Change]:
        for server in self._servers.values():
            self._try(server)
        for incident in self._design.incidents(self._random):
            while self._steps and self._steps[0][0] <= incident.time:
                self._time, _, server, turn = heapq.heappop(self._steps)
                if turn == server.turn:
                    self._step(server)
            self._time, server = incident.time, self._servers[incident.fault.place]
            if server.state == "productive" or (incident.second and server.state != "failure"):
                server.incident = incident
                if not server.busy:
                    self._try(server)
            yield from self._changes
            self._changes.clear()

    def _step(self, server: Server) -> None:
        """A crate is done, a repair is over, or a wait has become too long."""
        if not server.busy:
            self._try(server, impatient=True)
            return
        server.busy = False
        if server.state != "failure":
            for queue in server.outputs:
                queue.promised -= 1
                queue.crates += 1
                for taker in queue.takers:
                    if not taker.busy:
                        self._try(taker)
        self._try(server)

    def _try(self, server: Server, *, impatient: bool = False) -> None:
        if server.busy:
            return
        if incident := server.incident:
            server.incident, server.busy, server.waits = None, True, False
            self._plan(server, incident.seconds)
            self._enter(server, "failure", incident.fault)
        elif wait := _wait(server):
            if impatient or server.state != "productive":
                # A wait with no fault behind it is too short to be noticed.
                if origin := _origin(*wait)[1] or server.origin:
                    self._enter(server, wait[0], origin)
            elif not server.waits:
                server.waits = True
                self._plan(server, server.patience)
        else:
            server.busy, server.waits = True, False
            if server.state != "productive":
                self._enter(server, "productive", None)
            self._plan(server, server.cycle * (0.92 + 0.16 * self._random.random()))
            for queue in server.outputs:
                queue.promised += 1
            for queue in server.inputs:
                queue.crates -= 1
            for queue in server.inputs:
                for feeder in queue.feeders:
                    if not feeder.busy:
                        self._try(feeder)

    def _enter(self, server: Server, state: State, origin: Fault | None) -> None:
        if (state, origin) == (server.state, server.origin):
            return
        server.state, server.origin = state, origin or server.origin
        server.restarted = self._time if origin is None else math.inf
        self._changes.append(Change(self._time, server.place, state, origin))
        # Those that wait for this server now wait for another reason.
        for queue in server.outputs + server.inputs if origin else ():
            for neighbour in queue.takers if queue in server.outputs else queue.feeders:
                if neighbour.state in ("lack", "tailback"):
                    self._plan(neighbour, 1)

    def _plan(self, server: Server, seconds: float) -> None:
        server.turn += 1
        heapq.heappush(self._steps, (self._time + seconds, next(self._order), server, server.turn))


def _wait(server: Server) -> tuple[State, Queue] | None:
    crates = RESTART if server.state == "lack" else 1
    for queue in server.inputs:
        if queue.crates < crates:
            return "lack", queue
    room = RESTART if server.state == "tailback" else 1
    for queue in server.outputs:
        if queue.size - queue.crates - queue.promised < room:
            return "tailback", queue
    return None


def _origin(state: State, queue: Queue) -> tuple[float, Fault | None]:
    """The fault behind the latest halt along the empty queues, or the full ones, and when that halt ended."""
    servers = queue.feeders if state == "lack" else queue.takers
    found = [(server.restarted, server.origin) for server in servers]
    for further in servers[0].inputs if state == "lack" else servers[0].outputs:
        if (
            further.crates if state == "lack" else further.size - further.crates - further.promised
        ) < RESTART:
            found.append(_origin(state, further))
    return max(found, key=lambda each: each[0])
