"""Goods move once a second. Buffers are full before the lead and empty after it, so a halt spreads away from
the lead at once. A machine can fail while it stands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from stream_al.messages import State
from stream_al.offline.simulation.plant.design import Change, Design, Fault, Stage

RESTART = 12.0  # Goods, or free places, that a halted stage waits for.
SLOWEST = 0.75  # A stage slows down to this speed, and then halts.


@dataclass(slots=True, eq=False)
class Buffer:
    feeder: "Station"
    taker: "Station"
    size: float
    level: float


@dataclass(slots=True, eq=False)
class Station:
    places: Stage
    speed: float
    inputs: list[Buffer] = field(default_factory=list)
    outputs: list[Buffer] = field(default_factory=list)
    wait: State | None = None
    origin: Fault | None = None  # Of its latest halt.


class TickPlant:
    def __init__(self, design: Design, random: Random) -> None:
        self._design, self._random = design, random
        main = list(design.paths[0])
        lead = main.index((design.lead,))
        stations = {
            stage: Station(stage, 1 + 0.06 * (abs(main.index(stage) - lead) if stage in main else 3))
            for stage in design.stages
        }
        for first, second in design.links:
            in_loop = first not in main or second not in main
            size = random.uniform(120, 200) if in_loop else random.uniform(35, 70)
            size /= 2 if design.silent & {*first, *second} else 1
            buffer = Buffer(stations[first], stations[second], size + RESTART, size / 2)
            buffer.feeder.outputs.append(buffer)
            buffer.taker.inputs.append(buffer)
        self._stations = list(stations.values())
        self._failed: dict[str, tuple[Fault, float]] = {}  # With the time of the repair.
        self._shown: dict[str, tuple[State, Fault | None]] = {}

    def changes(self) -> Iterator[Change]:
        tick = calm = 0
        for incident in self._design.incidents(self._random):
            # After four calm minutes little happens, so the time until the next fault is skipped.
            while tick < incident.time and (self._failed or calm < 240):
                tick += 1
                changes = [change for station in self._stations for change in self._step(station, tick)]
                calm = 0 if changes else calm + 1
                yield from changes
            tick, calm = max(tick, int(incident.time)), 0
            self._failed.setdefault(incident.fault.place, (incident.fault, tick + incident.seconds))

    def _step(self, station: Station, tick: int) -> list[Change]:
        faults = {}
        for place in station.places:
            if place in self._failed:
                faults[place], repaired = self._failed[place]
                if tick >= repaired:
                    del self._failed[place], faults[place]
        moved = station.speed * (1 - len(faults) / len(station.places))
        wait, origin = None, next(iter(faults.values()), station.origin)
        for buffer in station.outputs:
            moved = min(moved, room := buffer.size - buffer.level)
            if room < (RESTART if station.wait == "tailback" else SLOWEST / len(station.places)):
                wait, origin = "tailback", buffer.taker.origin
        for buffer in station.inputs:
            moved = min(moved, buffer.level)
            if buffer.level < (RESTART if station.wait == "lack" else SLOWEST / len(station.places)):
                wait, origin = "lack", buffer.feeder.origin
        station.wait = wait
        station.origin = next(iter(faults.values())) if len(faults) == len(station.places) else origin
        if not wait:
            for buffer in station.inputs:
                buffer.level -= moved
            for buffer in station.outputs:
                buffer.level += moved

        changes = []
        for place in station.places:
            shown = (
                ("failure", faults[place])
                if place in faults
                else (wait, origin)
                if wait and origin
                else ("productive", None)
            )
            if shown != self._shown.get(place, ("productive", None)):
                self._shown[place] = shown
                changes.append(Change(tick, place, *shown))
        return changes
