"""What a line's source saves: typed records, and the way to them from formats 1 and 2."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from stream_al.arrays import Snapshot
from stream_al.lines.lead.stoppages import HandedOver, Told
from stream_al.lines.lead.timeline import LeadTimeline
from stream_al.lines.lead.tracker import LeadTracker
from stream_al.lines.machines.clock import LineClock
from stream_al.lines.machines.history import StateHistory
from stream_al.lines.machines.readings import Readings
from stream_al.lines.machines.timeline import Timeline
from stream_al.lines.periods import LeadSpan
from stream_al.lines.receiver import FeedState
from stream_al.names import as_place


@dataclass(slots=True)
class SavedLine:
    """The small parts, which change with each report."""

    lead: str  # As in the stops' ids.
    feed: FeedState = field(default_factory=FeedState)
    now: float = -math.inf
    machines: int = 0
    stateless: int = 0
    renames: list[tuple[str, str]] = field(default_factory=list)
    # The id, length and pauses of a former lead's stop, until its end is handed over.
    cut_short: list[tuple[str, float, tuple[LeadSpan, ...]]] = field(default_factory=list)


def old_line(saved: Snapshot, lead: str) -> SavedLine:
    feed = FeedState(msgspec.convert(saved["clock"], LineClock))
    now = -math.inf if feed.clock.time is None else feed.clock.time
    return SavedLine(lead, feed, now, saved["machines"], saved.get("stateless", 0))


def old_history(saved: Snapshot) -> StateHistory:
    readings = saved.get("readings", {"timelines": {}})
    timelines: dict[str, Any] = {
        name: Timeline(*map(list, each)) for name, each in readings["timelines"].items()
    }
    return StateHistory(
        as_place(saved["name"]),
        saved["times"].tolist(),
        saved["reports"].tolist(),
        saved["totals"].tolist(),
        -math.inf if saved["horizon"] is None else saved["horizon"],
        saved["untidy"],
        Readings(
            **timelines, usual_speed=readings.get("usual_speed", 0.0), own_tag=readings.get("own_tag", False)
        ),
    )


def start_from_old(lead: LeadTracker, parts: Mapping[str, Snapshot], now: float) -> None:
    """Both formats saved the stops' starts, and format 2 the periods that no stop had taken."""
    stops, periods = parts["stops"], parts.get("periods", {})
    handed_over, unfinished = stops["handed_over"].tolist(), stops["unfinished"].tolist()
    taken = handed_over[-1:] if periods.get("until") is None else [periods["until"]]
    floor = min([*taken, *unfinished, *stops["waiting"].tolist()]) if taken else -math.inf
    settled = [
        (state, a, min(b, floor), made) for state, a, b, made in periods.get("settled", ()) if a < floor
    ]
    products = [(time, name) for time, name in periods.get("products", ())]
    timeline, told = (
        LeadTimeline(first=periods.get("first"), floor=floor, settled=settled, products=products),
        HandedOver(),
    )
    lead.start(timeline, told, now)
    lead.update(-math.inf, now)
    found = {each.start: each for each in timeline.stoppages(-math.inf, math.inf)}
    told.open_from, timeline.changed = timeline.starts[0] if timeline.starts else math.inf, math.inf
    for start in sorted({*handed_over, *unfinished}):
        if start in unfinished:
            told.stops.append(Told(start, start))
        elif start in found:
            told.stops.append(Told(start, start, found[start].seconds, found[start].paused))
