"""Lines that share no code and few constants with stream_al.offline.simulation, to show what carries over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

from stream_al.messages import StateEvent

START = datetime(2026, 3, 2, 6, tzinfo=UTC)
STATES = ("lack", "tailback", "failure", "other")

Change = tuple[float, int, str, int | None]  # Time, machine, state, and the failed machine behind it.


@dataclass(frozen=True, kw_only=True)
class Plant:
    """Turns what happens into reports."""

    count: int = 10
    lead_place: int = 5
    misnamed: float = 0.08
    misnames_running: bool = False  # Also to and from "productive", except at the lead.
    lateness: tuple[float, float] = (2, 6)  # A wide range can swap one machine's own reports.
    whole_seconds: bool = False
    vague: bool = False  # Every halt is reported as "other".

    @property
    def machines(self) -> list[str]:
        return [f"M{(7 * place + 3) % 23}" for place in range(self.count)]

    @property
    def lead(self) -> str:
        return self.machines[self.lead_place]

    def changes(self, random: Random) -> Iterator[Change]:
        raise NotImplementedError

    def events(self, seed: int) -> Iterator[tuple[StateEvent, str | None]]:
        random, names = Random(seed), self.machines
        for name in sorted(names):
            yield StateEvent(timestamp=START, machine=name, state="productive"), None
        running = True
        for time, place, state, origin in self.changes(random):
            is_lead = place == self.lead_place
            choices = (*STATES, "productive") if self.misnames_running and not is_lead else STATES
            if state in choices and random.random() < self.misnamed:
                state = random.choice([other for other in choices if other != state])
            if self.vague and state != "productive":
                state = "other"
            cause = names[origin] if is_lead and running and origin is not None else None
            if is_lead:
                running = state == "productive"
            else:
                time += random.uniform(*self.lateness)
            timestamp = START + timedelta(seconds=int(time) if self.whole_seconds else round(time, 3))
            yield StateEvent(timestamp=timestamp, machine=names[place], state=state), cause


@dataclass(frozen=True, kw_only=True)
class TickLine(Plant):
    """Bottles move once a second. Any machine can fail, also one that stands still."""

    buffer: float = 60
    speed_step: float = 0.05
    uptime: float = 2500
    repair: float = 60
    repair_spread: float = 0.8
    flaps: bool = False  # A fast machine waits for a whole second's bottles instead of slowing down.

    def changes(self, random: Random) -> Iterator[Change]:
        places, last = range(self.count), self.count - 1
        speeds = [1 + self.speed_step * abs(place - self.lead_place) for place in places]
        uptimes = [self.uptime * random.uniform(0.6, 1.6) for _ in places]
        fails = [random.expovariate(1 / uptime) for uptime in uptimes]
        repaired = [0.0] * self.count
        levels = [self.buffer / 2] * last
        states, origins = ["productive"] * self.count, list(places)
        for tick in range(1, 10**9):
            for place in places:
                if tick >= fails[place]:
                    repaired[place] = tick + random.lognormvariate(math.log(self.repair), self.repair_spread)
                    fails[place] = repaired[place] + random.expovariate(1 / uptimes[place])
                supply = levels[place - 1] if place else math.inf
                room = self.buffer - levels[place] if place < last else math.inf
                least = speeds[place] if self.flaps else 0.5
                if tick < repaired[place]:
                    state, origins[place] = "failure", place
                elif supply < least:
                    state, origins[place] = "lack", origins[place - 1]
                elif room < least:
                    state, origins[place] = "tailback", origins[place + 1]
                else:
                    state, moved = "productive", min(speeds[place], supply, room)
                    if place:
                        levels[place - 1] -= moved
                    if place < last:
                        levels[place] += moved
                if state != states[place]:
                    states[place] = state
                    yield tick, place, state, None if state == "productive" else origins[place]


@dataclass(frozen=True, kw_only=True)
class WaveLine(Plant):
    """No bottles: each failure sends a wave both ways, which can outlive it or die out before the lead."""

    hop: float = 20  # Typical seconds from one machine to the next.
    length: float = 4  # Of a typical failure, in hops.
    harmless: float = 1.5  # Short failures around each stop.

    def changes(self, random: Random) -> Iterator[Change]:
        places = range(self.count)
        hops = [self.hop * random.uniform(0.5, 1.5) for _ in places]
        shares = [random.uniform(1, 3) for _ in places]
        for number in range(1, 10**9):
            begin = number * 80 * self.hop
            [cause] = random.choices(places, shares)
            length = random.lognormvariate(math.log(self.length * self.hop), 0.5)
            halts = {cause: (begin, begin + length, "failure", cause)}
            for step, state in ((1, "lack"), (-1, "tailback")):
                start, place, towards = begin, cause + step, (self.lead_place - cause) * step
                while place in places and (abs(place - cause) <= towards or random.random() < 0.7):
                    start += hops[place] * random.uniform(0.5, 1.5)
                    halts[place] = (start, start + length * random.uniform(0.6, 1), state, cause)
                    place += step
            changes: list[Change] = []
            for place in places:
                mine = [halts[place]] if place in halts else []
                start = halts[self.lead_place][0] - random.uniform(0, 12 * self.hop)
                end = start + random.uniform(0.2, 1.5) * self.hop
                free = all(end + 5 < other[0] or other[1] + 5 < start for other in mine)
                if place != self.lead_place and free and random.random() < self.harmless / self.count:
                    mine.append((start, end, "failure", place))
                for start, end, state, origin in mine:
                    changes += [(start, place, state, origin), (end, place, "productive", None)]
            yield from sorted(changes, key=lambda change: change[0])


PLANTS: dict[str, Plant] = {
    "ticks": TickLine(),
    "busy": TickLine(uptime=900, repair=40, repair_spread=1, lateness=(0, 8)),
    "flapping": TickLine(flaps=True, uptime=1500, lateness=(4, 4)),
    "garbled": TickLine(misnames_running=True, lateness=(1, 7)),
    "short": TickLine(count=7, lead_place=2, buffer=20, uptime=1200, repair=25, whole_seconds=True),
    "long": TickLine(count=14, lead_place=8, buffer=120, speed_step=0.08, uptime=6000, repair=200),
    "waves": WaveLine(),
    "fleeting": WaveLine(hop=45, length=1.5, harmless=0.7, misnames_running=True),
    "slow": WaveLine(count=6, lead_place=4, hop=120, harmless=3, lateness=(-6, 2)),
    "vague": TickLine(vague=True),
}
