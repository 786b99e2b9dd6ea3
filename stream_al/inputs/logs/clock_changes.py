"""A file's times need no zone, unless a stop's length depends on it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from stream_al.errors import StreamALError
from stream_al.inputs.logs.order import FAR_APART
from stream_al.inputs.records import Entry, Interval
from stream_al.messages import StateEvent
from stream_al.names import fold

# One for each common rule of daylight saving time.
ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki"),
    *("America/New_York", "Australia/Sydney", "Pacific/Auckland"),
)
SUNDAY = 6
NO_STOP = ("productive", "planned", "unknown", "offline")


class ClockChanges:
    """Takes the entries of a file that was read as UTC, oldest or newest first."""

    def __init__(self, lead: str | None) -> None:
        self._lead = lead and fold(lead)
        self._previous: dict[tuple[str, str], tuple[datetime, int, bool]] = {}

    def check(self, entry: Entry, *, is_mixed: bool) -> None:
        """`is_mixed` says that some other time of the file did have a zone."""
        event = entry.event
        if not isinstance(event, StateEvent) or not event.state:
            return
        if is_mixed:
            raise StreamALError(
                f"line {entry.line}: some times have a zone and some have none; set --timezone"
            )
        if self._lead and fold(event.machine) != self._lead:
            return
        stands, key = event.state not in NO_STOP, (event.stream, fold(event.machine))
        if isinstance(entry, Interval):
            if stands and entry.end and not entry.has_duration:
                _check_stop(event.timestamp, entry.end, entry.line, end_fold=0)
            return
        row = event.timestamp, entry.line, stands
        (start, line, stood), (end, _, _) = sorted([self._previous.get(key, row), row])
        self._previous[key] = row
        # In the hour that repeats, even the order of two states is in doubt.
        if stands:
            _check_stop(event.timestamp, event.timestamp, entry.line, end_fold=1)
        if stood:
            _check_stop(start, end, line, end_fold=1)


def _check_stop(start: datetime, end: datetime, line: int, *, end_fold: int) -> None:
    if start.weekday() + (end.date() - start.date()).days < SUNDAY or end - start > FAR_APART:
        return
    for zone in map(ZoneInfo, ZONES):
        first, second = (
            [time.replace(tzinfo=zone, fold=n).timestamp() for n in (0, 1)] for time in (start, end)
        )
        if first[0] > first[1] or second[0] > second[1]:
            continue  # That time does not exist in this zone, so the plant is in another.
        if abs(second[end_fold] - first[0] - (end - start).total_seconds()) > 1:
            raise StreamALError(
                f"line {line}: the stop at {start:%Y-%m-%d %H:%M} lies in a night on which clocks change, "
                f"as in {zone.key}, and its times have no zone. Set --timezone to the plant's, "
                "or to UTC if its clocks never change"
            )
