"""The minutes that a line has lost lately, by cause, and its availability."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from stream_al.config import StreamSettings
from stream_al.messages import Period, Verdict, stretches
from stream_al.names import split_cause

WINDOW = 86400  # Seconds of the line's time.


class LastDay(NamedTuple):
    lost_minutes: dict[tuple[str, str], float]  # By place and reason, which are empty if unknown.
    availability: float | None


def last_day(
    newest_first: Iterable[Verdict], latest: list[Period], now: float, settings: StreamSettings
) -> LastDay:
    """`latest` are the periods that no verdict carries. The latest stop counts up to now if it still runs."""

    def within(start: float, end: float) -> float:
        return max(min(end, now) - max(start, now - WINDOW), 0)

    lost, periods, planned, reasons = dict[tuple[str, str], float](), list(latest), 0.0, settings.reasons
    for number, verdict in enumerate(newest_first):
        periods += verdict.periods or ()
        parts: list[tuple[str | None, float | None]] = [(p.label, p.seconds) for p in verdict.parts or ()]
        offset = 0.0
        for label, length in parts or [(verdict.label, verdict.duration_seconds)]:
            pieces = stretches(verdict, offset, 0 if length is None and number else length)
            seconds = sum(within(start, now if each is None else start + each) for start, each in pieces)
            place, reason = split_cause(label or "")
            if reasons.is_planned(place, reason):
                planned += seconds
            elif seconds:
                lost[place, reason or ""] = lost.get((place, reason or ""), 0) + seconds / 60
            offset += length or 0
        if verdict.timestamp and verdict.timestamp.timestamp() < now - WINDOW:
            break
    totals = Counter[str]()
    for period in periods:
        end = period.end.timestamp() if period.end else now
        totals[period.state] += round(1000 * within(period.start.timestamp(), end))
    wanted = totals["productive"] + max(totals["halted"] - 1000 * planned, 0)
    return LastDay(lost, totals["productive"] / wanted if wanted else None)
