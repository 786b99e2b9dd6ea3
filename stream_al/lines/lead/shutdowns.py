"""When the machines around the lead were switched off, with none of them in a failure."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from stream_al.lines.machines.history import StateHistory
from stream_al.lines.machines.reports import MEANINGS, OFF, STATE_BITS

START_UP = 900.0  # Seconds after a machine is switched on, in which the line fills again.
MOST_KEPT = 512  # Changes of one machine, beyond its history.
# Missing data is no change, as a machine without power sends none.
POWER = {
    total: "off" if total & STATE_BITS == OFF else "failure" if meaning == "failure" else "on"
    for total, meaning in MEANINGS.items()
    if meaning != "unknown"
}


@dataclass(slots=True)
class Shutdowns:
    # By machine, the changes that its history has let go. The lead's timeline reaches further back.
    kept: dict[str, list[tuple[float, str]]] = field(default_factory=dict)

    def within(
        self, machines: Iterable[StateHistory], start: float, end: float, off_since: float
    ) -> list[tuple[float, float]]:
        """The stretches of this time. A machine that went off before `off_since` does not count."""
        edges = []
        for history in machines:
            for (begins, state), (ends, _) in pairwise([*self.changes(history), (math.inf, "")]):
                if state == "failure" or (state == "off" and begins >= off_since):
                    first, last = max(begins, start), min(ends + START_UP * (state == "off"), end)
                    if begins < ends and first < last:
                        edges += [(first, -1, state), (last, 1, state)]
        found, count = list[tuple[float, float]](), {"off": 0, "failure": 0}
        for (time, step, state), (until, _, _) in pairwise(sorted(edges)):
            count[state] -= step
            if count["off"] and not count["failure"] and time < until:
                found.append((found.pop()[0] if found and found[-1][1] == time else time, until))
        return found

    def changes(self, history: StateHistory) -> list[tuple[float, str]]:
        """Between "off", "failure" and "on"."""
        changes = self.kept.get(history.name, [])
        changes = changes[: bisect_left(changes, (history.horizon,))]
        former = changes[-1][1] if changes else "on"
        for time, state in zip(history.times, map(POWER.get, history.totals), strict=True):
            if state != former and state:
                changes.append((time, former := state))
        return changes

    def keep(self, history: StateHistory, needed_from: float) -> None:
        """Call before the history is tidied."""
        changes = self.changes(history)
        first = max(bisect_left(changes, (needed_from,)) - 2, len(changes) - MOST_KEPT, 0)
        self.kept[history.name] = changes[first:]
