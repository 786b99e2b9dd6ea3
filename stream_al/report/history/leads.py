"""Whose stops a line has counted. A stop's id names the lead, and ids sort by lead and then by time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from stream_al.messages import moment, time_in_id
from stream_al.report.history.attributions import Attribution
from stream_al.report.history.corrections import id_ending
from stream_al.report.history.stream_history import StreamHistory

MOST_PREFIXES = 100


@dataclass(slots=True)
class Lead:
    name: str
    first: datetime  # The starts of its first and its last stop.
    last: datetime


def leads(history: StreamHistory, start: float, end: float, local: Callable[[float], datetime]) -> list[Lead]:
    """Those with stops in this time, the earliest first. A machine that was renamed is one lead."""
    found: dict[str, Lead] = {}
    for prefix in _prefixes(history):
        ids = history.number, *(prefix + id_ending(moment(time)) for time in (start, end))
        query = "SELECT {}(id) FROM verdicts WHERE stream = ? AND id >= ? AND id <= ?"
        times = [
            time_in_id(history.execute(query.format(f), ids).fetchone()[0] or "") for f in ("min", "max")
        ]
        if times[0] is not None and times[1] is not None:
            is_own = prefix.startswith(f"{history.name}:")  # Else it came with an import.
            machine = prefix[len(history.name) + 1 :] if is_own else prefix.rpartition(":")[2]
            given = Attribution(machine, None, "model", None, None, True)
            name, first, last = (
                history.bookkeeper.booked(given).place or "",
                local(times[0]),
                local(times[1]),
            )
            if known := found.get(name):
                first, last = min(first, known.first), max(last, known.last)
            found[name] = Lead(name, first, last)
    return sorted(found.values(), key=lambda lead: lead.first)


def _prefixes(history: StreamHistory) -> Iterator[str]:
    """What comes before the time in the ids. Each takes one look into the index."""
    after = ""
    for _ in range(MOST_PREFIXES):
        query = "SELECT min(id) FROM verdicts WHERE stream = ? AND id > ?"
        if (after := history.execute(query, (history.number, after)).fetchone()[0]) is None:
            return
        if time_in_id(after) is not None:
            yield (prefix := after[: -len(id_ending(moment(0)))])
            after = prefix + ":~"
