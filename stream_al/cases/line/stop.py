"""What a line hands to the engine."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from stream_al.cases.line.history import Span
from stream_al.messages import moment

SHOWN = 600.0  # Seconds before a stop that a request shows.


@dataclass(slots=True, kw_only=True)
class Stop:
    """A case: the lead machine left `productive` for an unplanned state."""

    id: str
    timestamp: datetime
    features: dict[str, float]
    suspect: str  # Where the rule's walk ends.
    most_blamed: str  # Right more often, but with no chain to show for it.
    chain: list[tuple[str, str]] | None  # (machine, state), from the lead to the suspect.
    duration: float | None  # If it has ended already.
    lead: str
    spans: dict[str, list[Span]]  # By machine, in line order, up to the end of the wait.

    def context(self) -> dict[str, Any]:
        """What a person needs to see in order to name the cause."""
        earliest = self.timestamp.timestamp() - SHOWN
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


@dataclass(slots=True, kw_only=True)
class Restart:
    """A stop that was handed over earlier has ended."""

    id: str
    duration: float


def _iso(time: float) -> str:
    return moment(time).isoformat(timespec="milliseconds")
