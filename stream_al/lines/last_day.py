"""The minutes that a line has lost lately, by cause, and its availability."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from stream_al.arrays import Snapshot
from stream_al.messages import Period, Verdict, stretches
from stream_al.names import split_cause
from stream_al.schedule import Reasons

WINDOW = 86400  # Seconds of the line's time.
STEP = 1800

Entry = tuple[str, str, float]  # A period's state, or "lost" and a label; and its seconds.


class LastDay:
    """A busy line has more stops a day than the stream remembers. The older ones are added up by `STEP`."""

    def __init__(self, reasons: Reasons) -> None:
        self._reasons = reasons
        self._earlier: dict[tuple[int, str, str], float] = {}

    def let_go(self, verdict: Verdict, now: float) -> None:
        step = round(verdict.timestamp.timestamp() / STEP) if verdict.timestamp else 0
        earlier = {key: seconds for key, seconds in self._earlier.items() if key[0] * STEP > now - WINDOW}
        for kind, label, seconds in _of_stop(verdict, now, may_run=False):
            earlier[step, kind, label] = round(earlier.get((step, kind, label), 0) + seconds, 3)
        self._earlier = earlier

    def figures(
        self, newest_first: Iterable[Verdict], latest: list[Period], now: float
    ) -> tuple[dict[tuple[str, str], float], float | None]:
        """`latest` are the periods that no verdict carries. An unknown place or reason is empty."""
        entries = [
            (*key[1:], seconds) for key, seconds in self._earlier.items() if key[0] * STEP > now - WINDOW
        ]
        entries += _of_periods(latest, now)
        for number, verdict in enumerate(newest_first):
            entries += _of_stop(verdict, now, may_run=not number)
            if verdict.timestamp and verdict.timestamp.timestamp() < now - WINDOW:
                break
        lost, totals = defaultdict[tuple[str, str], float](float), defaultdict[str, float](float)
        for kind, label, seconds in entries:
            place, reason = split_cause(label)
            if kind != "lost":
                totals[kind] += seconds
            elif self._reasons.is_planned(place, reason):
                totals["halted"] -= seconds
            elif seconds:
                lost[place, reason or ""] += seconds / 60
        wanted = totals["productive"] + max(totals["halted"], 0)
        return dict(lost), totals["productive"] / wanted if wanted else None

    def snapshot(self) -> dict[str, Snapshot]:
        return {"last day": {"earlier": [*map(list, self._earlier.items())]}} if self._earlier else {}

    def restore(self, snapshots: Mapping[str, Snapshot]) -> None:
        self._earlier = {tuple(key): value for key, value in snapshots.get("last day", {}).get("earlier", ())}


def _of_stop(verdict: Verdict, now: float, *, may_run: bool) -> Iterator[Entry]:
    yield from _of_periods(verdict.periods or (), now)
    parts: list[tuple[str | None, float | None]] = [
        (part.label, part.seconds) for part in verdict.parts or ()
    ]
    offset = 0.0
    for label, length in parts or [(verdict.label, verdict.duration_seconds)]:
        for start, seconds in stretches(verdict, offset, length if may_run else length or 0):
            yield "lost", label or "", _within(start, now if seconds is None else start + seconds, now)
        offset += length or 0


def _of_periods(periods: Iterable[Period], now: float) -> Iterator[Entry]:
    for period in periods:
        yield (
            period.state,
            "",
            _within(period.start.timestamp(), period.end.timestamp() if period.end else now, now),
        )


def _within(start: float, end: float, now: float) -> float:
    return max(min(end, now) - max(start, now - WINDOW), 0)
