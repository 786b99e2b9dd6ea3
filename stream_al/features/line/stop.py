"""What a line hands to the engine."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from stream_al.features.line.history import Span
from stream_al.messages import moment

LOOK_BACK = 900.0  # Seconds before a stop in which its cause is sought.
SOURCES = {"lack": -1, "tailback": 1}  # The neighbour that a machine in this state waits for.
SHOWN = 600.0  # Seconds before a stop that a request shows.


@dataclass(slots=True, frozen=True)
class Scene:
    """Every machine's states around one stop, in line order as far as that is known."""

    time: float
    end: float
    names: list[str]
    spans: list[list[Span]]
    halts: list[list[Span]]  # Each machine's last few unplanned states other than `productive`.
    lead: int
    halt: Span  # The lead's, which this stop began with.


@dataclass(slots=True, kw_only=True)
class Stop:
    """A case: the lead machine left `productive` for an unplanned state."""

    id: str
    timestamp: datetime
    features: dict[str, float]
    suspect: str | None  # The machine that the rule blames.
    chain: list[tuple[str, str]] | None  # (machine, state), from the lead to the suspect.
    duration: float | None  # If it has ended already.
    scene: Scene

    def context(self) -> dict[str, Any]:
        """What a person needs to see in order to name the cause."""
        scene = self.scene
        earliest = scene.time - SHOWN
        machines = [
            {
                "name": name,
                "states": [
                    {"state": state, "start": _iso(max(start, earliest)), "end": _iso(end)}
                    for state, start, end in spans
                    if end > earliest
                ],
            }
            for name, spans in zip(scene.names, scene.spans, strict=True)
        ]
        lead = scene.names[scene.lead]
        return {"lead": lead, "start": _iso(earliest), "end": _iso(scene.end), "machines": machines}


@dataclass(slots=True, kw_only=True)
class Restart:
    """A stop that was handed over earlier has ended."""

    id: str
    duration: float


def _iso(time: float) -> str:
    return moment(time).isoformat(timespec="milliseconds")
