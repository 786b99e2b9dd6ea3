"""The machines' states around one stop: the input of rule.py and blame.py."""

from dataclasses import dataclass

from stream_al.lines.machines.history import Span

SOURCES = {"lack": -1, "tailback": 1}  # The neighbour that a machine in this state waits for.


@dataclass(slots=True, frozen=True, kw_only=True)
class StopWindow:
    """A halt is a span in an unplanned state other than `productive`. A place is a position in the line."""

    time: float
    names: list[str]
    halts: list[list[Span]]  # Each machine's last few.
    lead: int
    halt: Span  # The lead's, with which this stop began.
