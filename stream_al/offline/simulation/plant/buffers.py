"""What really happens in the plant: goods flow through buffers, whose sensors stop and start the machines.

The flow is continuous, so the simulation jumps from event to event. The lead handles one unit a second.
"""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from random import Random

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault, Incident, Stage

CAPACITY = (25, 60)  # The least and the most that a buffer between two machines holds.
LOOP_CAPACITY = (70, 110)
RESTART_MARGIN = 0.35  # The share of a buffer that must be filled, or free, before a machine starts again.
SLACK = 0.12  # A machine speeds up when its buffer is this share away from the usual level.
TOP_SPEED = 1.3


@dataclass(slots=True)
class Sensor:
    """Switches on at one level of a buffer, and off at another."""

    on_at: float
    off_at: float
    station: "Station"
    on: bool = False

    def seconds(self, level: float, net: float) -> float | None:
        """Until it switches, if the level moves that way."""
        here, there = (self.on_at, self.off_at) if self.on else (self.off_at, self.on_at)
        return max((there - level) / net, 0) if (there - here) * net > 0 else None


@dataclass(slots=True, eq=False)
class Station:
    """The places of one stage. They share their buffers."""

    places: Stage
    inputs: list["Buffer"] = field(default_factory=list)
    outputs: list["Buffer"] = field(default_factory=list)
    behind: Sensor | None = None  # While it is on, the station runs at top speed.
    rate: float = 1.0
    origin: Fault | None = None  # Of its latest loss of speed.


@dataclass(slots=True, eq=False)
class Buffer:
    """What the feeder does is felt here `travel` seconds later."""

    feeder: Station
    taker: Station
    level: float
    travel: float
    sensors: list[Sensor]  # Empty, full, and perhaps a station's `behind`.
    inflow: float = 1.0
    net: float = 0.0
    time: float = 0.0
    origin: Fault | None = None  # Of the latest gap in the inflow.
    version: int = 0  # Tells the planned switch from outdated ones.


class BufferedPlant:
    def __init__(self, design: Design, random: Random) -> None:
        stations = {stage: Station(stage) for stage in design.stages}
        self._stations = {place: station for stage, station in stations.items() for place in stage}
        self._incidents = design.incidents(random)
        self._failed: dict[str, Fault] = {}
        self._halts: dict[str, tuple[State, Fault | None]] = {}
        self._changes: list[Change] = []
        self._scheduled: list[tuple[float, int, Callable[[], None]]] = []
        self._time, self._order = 0.0, count()

        main = list(design.paths[0])
        before_lead = main[: main.index((design.lead,))]
        for first, second in design.links:
            feeder, taker = stations[first], stations[second]
            size = random.uniform(*(CAPACITY if first in main and second in main else LOOP_CAPACITY))
            size *= 0.5 if design.silent & {*first, *second} else 1.5 if len(first + second) > 2 else 1
            # Buffers are kept rather full before the lead and rather empty after it, to protect it.
            usual = 0.5 if first not in main or second not in main else 0.65 if first in before_lead else 0.35
            empty = Sensor(0, size * RESTART_MARGIN, taker)
            full = Sensor(size, size * (1 - RESTART_MARGIN), feeder)
            buffer = Buffer(feeder, taker, size * usual, random.uniform(2, 8), [empty, full])
            keeper, sign = (feeder, -1) if first in before_lead and second in main else (taker, 1)
            if keeper.behind is None and design.lead not in keeper.places:
                keeper.behind = Sensor(size * (usual + sign * SLACK), size * usual, keeper)
                buffer.sensors.append(keeper.behind)
            feeder.outputs.append(buffer)
            taker.inputs.append(buffer)
        self._await_incident()

    def changes(self) -> Iterator[Change]:
        """Every change, in order and without end."""
        while True:
            self._time, _, action = heapq.heappop(self._scheduled)
            action()
            yield from self._changes
            self._changes.clear()

    def change_faults(self, design: Design, random: Random) -> None:
        """From the next fault on, the plant has this design's faults."""
        self._incidents = design.incidents(random, self._next_incident)

    def _await_incident(self) -> None:
        incident = next(self._incidents)
        self._next_incident = incident.time
        self._plan(incident.time - self._time, partial(self._fail, incident))

    def _fail(self, incident: Incident) -> None:
        place = incident.fault.place
        if place not in (self._failed if incident.second else self._halts):
            self._failed[place] = incident.fault
            self._plan(incident.seconds, partial(self._repair, place))
            self._update(self._stations[place])
        self._await_incident()

    def _repair(self, place: str) -> None:
        del self._failed[place]
        self._update(self._stations[place])

    def _update(self, station: Station) -> None:
        waits: list[tuple[State, Fault | None]] = [
            *(("lack", buffer.origin) for buffer in station.inputs if buffer.sensors[0].on),
            *(("tailback", buffer.taker.origin) for buffer in station.outputs if buffer.sensors[1].on),
        ]
        origin, running = station.origin, 0
        for place in station.places:
            before = self._halts.pop(place, None)
            if place in self._failed:
                self._halts[place] = ("failure", self._failed[place])
            elif waits:
                self._halts[place] = next(
                    (wait for wait in waits if before and wait[0] == before[0]), waits[0]
                )
            halt = self._halts.get(place)
            if halt != before:
                self._changes.append(Change(self._time, place, *(halt or ("productive", None))))
            running += halt is None
        # If one twin has failed while the other waits, it is the wait that stops the goods.
        halts = [self._halts[place] for place in station.places if place in self._halts]
        if halts:
            origin = min(halts, key=lambda halt: halt[0] == "failure")[1] or origin
        speed = TOP_SPEED if station.behind and station.behind.on else 1.0
        rate = speed * running / len(station.places)
        if (rate, origin) == (station.rate, station.origin):
            return
        new_origin, station.rate, station.origin = origin is not station.origin, rate, origin
        for buffer in station.outputs:
            self._plan(buffer.travel, partial(self._arrive, buffer, rate, origin if halts else None))
        for buffer in station.inputs:
            self._watch(buffer)
            if new_origin and buffer.sensors[1].on:
                self._plan(1, partial(self._update, buffer.feeder))

    def _arrive(self, buffer: Buffer, inflow: float, origin: Fault | None) -> None:
        buffer.inflow, buffer.origin = inflow, origin or buffer.origin
        self._watch(buffer)
        if buffer.sensors[0].on:
            self._update(buffer.taker)

    def _watch(self, buffer: Buffer) -> None:
        """Bring the level up to date, and plan the next switch of a sensor."""
        buffer.level += buffer.net * (self._time - buffer.time)
        buffer.time, buffer.net = self._time, buffer.inflow - buffer.taker.rate
        buffer.version += 1
        first: tuple[float, Sensor] | None = None
        for sensor in buffer.sensors:
            seconds = sensor.seconds(buffer.level, buffer.net)
            if seconds is not None and (first is None or seconds < first[0]):
                first = seconds, sensor
        if first:
            self._plan(first[0], partial(self._switch, buffer, first[1], buffer.version))

    def _switch(self, buffer: Buffer, sensor: Sensor, version: int) -> None:
        if version == buffer.version:
            sensor.on = not sensor.on
            self._update(sensor.station)
            self._watch(buffer)

    def _plan(self, delay: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._scheduled, (self._time + delay, next(self._order), action))
