"""What a person is shown of a stop: each machine's states before it."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from stream_al import limits
from stream_al.layout import Layout
from stream_al.lines.graph.halts import CODE_DELAY, with_codes
from stream_al.lines.machines.history import Span, StateHistory
from stream_al.messages import Name, adapter, moment
from stream_al.names import fold

SHOWN = 600.0  # Seconds before a stop that a request shows.


@dataclass(slots=True, kw_only=True)
class StopContext:
    """It reads the histories, so its context must be built before the next report."""

    time: float
    chain: list[tuple[str, str]] | None  # (machine, state), from the lead to the rule's suspect.
    lead: str
    layout: Layout
    product: str | None
    machines: list[tuple[StateHistory, list[Span]]]  # In line order, up to the end of the wait.
    _context: dict[str, Any] | None = field(default=None, compare=False)

    def context(self) -> dict[str, Any]:
        self._context = self._context or self._build()
        return self._context

    def _build(self) -> dict[str, Any]:
        lead, spans = next(each for each in self.machines if each[0].name == self.lead)
        # A speed of 0 can come a little before the halt's state.
        speeds = lead.readings.speeds.changes(self.time - SHOWN, self.time - CODE_DELAY)
        return {
            "lead": self.lead,
            "ordered": self.chain is not None,
            "start": _iso(self.time - SHOWN),
            "end": _iso(spans[-1][2]),
            "machines": [self._machine(history, spans) for history, spans in self.machines],
            "product": self.product,
            "speed": next((speed for _, speed in reversed(speeds) if speed), None),
            "layout": self._layout(),
        }

    def _machine(self, history: StateHistory, spans: list[Span]) -> dict[str, Any]:
        earliest, readings = self.time - SHOWN, history.readings
        states = [
            {"state": state, "start": _iso(max(start, earliest)), "end": _iso(end)}
            | ({"code": code} if code else {})
            for span in spans
            if span[2] > earliest
            for state, start, end, code in with_codes(span, readings.codes)
            if end > earliest
        ]
        now = {"product": readings.products.at(self.time), "speed": readings.speeds.at(self.time)}
        return {"name": history.name, "states": states} | {k: v for k, v in now.items() if v is not None}

    def _layout(self) -> dict[str, Any]:
        """Places are spelled as their machines spell them."""
        layout = self.layout
        reporting = {fold(history.name): history.name for history, _ in self.machines}
        names = {place: reporting.pop(fold(place), place) for place in layout.places}
        places = [
            {"name": name, "silent": place in layout.silent, "twins": [names[t] for t in layout.twins(place)]}
            for place, name in names.items()
        ]
        return {
            "given": bool(layout),
            "places": places + [{"name": name, "silent": False, "twins": []} for name in reporting.values()],
            "links": [[names[source], names[target]] for source, target in layout.links],
        }


@dataclass
class _Machine:
    name: Name


@dataclass
class _Timeline:
    machines: list[_Machine]


def timeline_machines(context: dict[str, Any]) -> list[str]:
    """The machines in a request's context, in line order. Empty if the context is no timeline."""
    try:
        timeline: _Timeline = adapter(_Timeline).validate_python(context)
    except ValidationError:
        return []
    return [machine.name for machine in timeline.machines[: limits.MACHINES]]


def _iso(time: float) -> str:
    """To the millisecond. `isoformat` is slow, and a context has dozens of times in a few minutes."""
    minute, milliseconds = divmod(round(time * 1000), 60_000)
    return f"{_minute(minute)}:{milliseconds / 1000:06.3f}+00:00"


@lru_cache(maxsize=4096)
def _minute(minute: int) -> str:
    return moment(60 * minute).isoformat(timespec="minutes").removesuffix("+00:00")
