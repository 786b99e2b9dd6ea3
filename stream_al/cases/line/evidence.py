"""What a person is shown of a stop: each machine's states before it."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from stream_al import limits
from stream_al.cases.line.history import Span
from stream_al.messages import Name, adapter, moment

SHOWN = 600.0  # Seconds before a stop that a request shows.


@dataclass(slots=True, kw_only=True)
class StopEvidence:
    time: float
    chain: list[tuple[str, str]] | None  # (machine, state), from the lead to the rule's suspect.
    lead: str
    spans: dict[str, list[Span]]  # By machine, in line order, up to the end of the wait.

    def context(self) -> dict[str, Any]:
        earliest = self.time - SHOWN
        machines = [
            {
                "name": name,
                "states": [
                    {"state": state, "start": _iso(max(start, earliest)), "end": _iso(end)}
                    for state, start, end in spans
                    if end > earliest
                ],
            }
            for name, spans in self.spans.items()
        ]
        _, _, latest = self.spans[self.lead][-1]
        return {
            "lead": self.lead,
            "ordered": self.chain is not None,
            "start": _iso(earliest),
            "end": _iso(latest),
            "machines": machines,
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
    return moment(time).isoformat(timespec="milliseconds")
