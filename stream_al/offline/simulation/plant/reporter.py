"""Turns what happens in a plant into what its machines report, and notes the truth about each stop."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from random import Random

from stream_al.messages import State, StateEvent
from stream_al.offline.simulation.plant.design import Change, Design, Fault
from stream_al.offline.simulation.plant.habits import Reporting, draw_habits

HALTED: tuple[State, ...] = ("lack", "tailback", "failure", "other")
CHANGEOVER = (900, 2400)  # Seconds.
CALM = 30  # A changeover waits until nothing has changed for this many seconds.
IDLE_EVERY = 300.0
IDLE_LENGTH = (8, 50)


@dataclass(slots=True)
class TrueStop:
    """`cause` began the stop. `seconds` is by cause, and is complete once the lead has restarted."""

    cause: str
    product: str
    seconds: dict[str, float] = field(default_factory=dict)


class Reporter:
    def __init__(
        self, design: Design, reporting: Reporting, random: Random, *, stream: str, start: datetime
    ) -> None:
        self.habits = draw_habits(design, reporting, random)
        self._reporting = reporting
        self._design, self._random, self._stream, self._start = design, random, stream, start
        self._told: dict[str, tuple[State, str | None]] = dict.fromkeys(self.habits, ("productive", None))
        self._stamps = dict.fromkeys(self.habits, -1)
        self._arrivals = dict.fromkeys(self.habits, 0.0)
        self._on_the_way: list[tuple[float, int, StateEvent, TrueStop | None]] = []
        self._order = count()
        self._product = design.product(0)
        self._paused = 0.0  # Seconds spent on changeovers, in which the plant's own time stands still.

    def reports(self, changes: Iterable[Change]) -> Iterator[tuple[StateEvent, TrueStop | None]]:
        """In order of arrival. Those that stop the lead come with the truth."""
        lead = self._design.lead
        states: dict[str, tuple[State, Fault | None]] = {}
        stop, since, cause, latest = None, 0.0, "", 0.0
        for machine in self.habits:
            self._send(machine, 0, product=self._product)
        for change in self._with_idling(changes):
            time, place = change.time, change.place
            if stop is None and time - latest > 2 * CALM and self._design.product(time) != self._product:
                self._change_over(latest + CALM, self._design.product(time))
            latest, begun = time, None
            if place == lead:
                if stop:
                    stop.seconds[cause] = stop.seconds.get(cause, 0) + time - since
                if change.origin:
                    since, cause = time, change.origin.cause
                    if stop is None:
                        stop = begun = TrueStop(cause, self._product)
                else:
                    stop = None
            # A machine that waits does not know why, so it does not report a new origin.
            known = change.state, change.origin if change.state == "failure" else None
            if place in self.habits and states.get(place) != known:
                states[place] = known
                self._report(change, begun)
            while self._on_the_way and self._on_the_way[0][0] <= time + self._paused:
                yield heapq.heappop(self._on_the_way)[2:]

    def _report(self, change: Change, stop: TrueStop | None) -> None:
        random, reporting, machine = self._random, self._reporting, change.place
        state, code = self.habits[machine].tell(change.state, change.origin, reporting, random)
        if state == "productive":
            code = None
        elif random.random() < reporting.misnamed:
            state = random.choice([wrong for wrong in HALTED if wrong != state])
        if (state, code) != self._told[machine]:
            self._told[machine] = state, code
            if machine == self._design.lead or random.random() >= reporting.lost:
                self._send(machine, change.time, stop=stop)

    def _change_over(self, time: float, product: str) -> None:
        for machine in self.habits:
            self._send(machine, time, planned=True)
        self._paused += self._random.uniform(*CHANGEOVER)
        self._product = product
        for machine in self.habits:
            self._send(machine, time, product=product)

    def _send(
        self,
        machine: str,
        time: float,
        *,
        stop: TrueStop | None = None,
        product: str | None = None,
        planned: bool = False,
    ) -> None:
        random, reporting, is_lead = self._random, self._reporting, machine == self._design.lead
        arrival = time = time + self._paused
        if not is_lead:
            arrival = time = time + reporting.lateness * random.uniform(0.25, 1.75)
            arrival += random.uniform(10, 60) if random.random() < reporting.held_up else 0
        step = 1000 if reporting.whole_seconds else 1
        stamp = round((time + self.habits[machine].clock) * 1000 / step)
        self._stamps[machine] = stamp = max(stamp, self._stamps[machine] + 1)
        self._arrivals[machine] = arrival = max(arrival, self._arrivals[machine])
        state, code = ("planned", None) if planned else self._told[machine]
        event = StateEvent(
            stream=self._stream,
            timestamp=self._start + timedelta(milliseconds=stamp * step),
            machine=machine,
            state=state,
            code=code,
            product=product if is_lead else None,
        )
        heapq.heappush(self._on_the_way, (arrival, next(self._order), event, stop))

    def _with_idling(self, changes: Iterable[Change]) -> Iterator[Change]:
        """Add the harmless halts of the line's ends, which wait for pallets."""
        random = self._random
        idlers = {name: habits.idles_as for name, habits in self.habits.items() if habits.idles_as}
        due = {name: random.expovariate(1 / IDLE_EVERY) for name in idlers}
        idle, halted = set[str](), set[str]()
        for change in changes:
            while (time := min(due.values())) < change.time:
                name = min(due, key=due.__getitem__)
                if name in idle or name in halted:
                    due[name] += random.expovariate(1 / IDLE_EVERY)
                    idle.discard(name)
                    if name not in halted:
                        yield Change(time, name, "productive", None)
                else:
                    due[name] += random.uniform(*IDLE_LENGTH)
                    idle.add(name)
                    yield Change(time, name, idlers[name], None)
            (halted.discard if change.state == "productive" else halted.add)(change.place)
            yield change
