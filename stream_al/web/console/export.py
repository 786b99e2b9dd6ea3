"""The listed cases as CSV: a row for each case, or for each cause of each stop."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import IO

from stream_al.messages import Part, moment, offsets
from stream_al.report.calendar import Calendar
from stream_al.report.history.bookings import NO_STOP
from stream_al.report.search import CaseFilters, Search
from stream_al.report.selection import Selection
from stream_al.report.spreadsheets import BYTE_ORDER_MARK, csv_lines
from stream_al.report.wording import file_name
from stream_al.web.console.history_views import HistoryViews, ListedCase

CASE_FIELDS = (
    *("stream", "id", "timestamp", "label", "source", "labeller", "suggestion", "confidence", "request"),
    *("duration_seconds", "place", "reason", "product", "running_seconds", "parts", "counted_minutes"),
    "comment",
)
CAUSE_FIELDS = ("stream", "id", "start", "place", "reason", "product", "minutes")
SHARED_COLUMNS = ("category", "day", "shift", "local_time")
ROWS_AT_ONCE = 5000  # Between them the history is let go, so that its log of writes can be emptied.


def export(
    views: HistoryViews, stream: str | None, filters: CaseFilters, file: IO[bytes], *, by_cause: bool = False
) -> str:
    """Write the cases by stream and time. Returns a name for the file, with the stream and the dates."""
    file.write(BYTE_ORDER_MARK + csv_lines([[*(CAUSE_FIELDS if by_cause else CASE_FIELDS), *SHARED_COLUMNS]]))
    times, tables = list[datetime](), []
    with views.selections(stream, filters) as selections:
        for selection in selections:
            search = Search(selection, filters)
            if positions := list(search.positions(oldest_first=True, shares=by_cause)):
                times += selection.dates(positions[0].key, positions[-1].key + 1e-3)
            numbers = [number for _, number in positions]
            if by_cause:
                tables.append(_causes(search, numbers, with_off=not filters.narrows_report))
            else:
                tables.append(_cases(views, selection, numbers, search.counted))
    for rows in tables:
        while chunk := list(islice(rows, ROWS_AT_ONCE)):
            file.write(csv_lines(chunk))
    kind = "causes" if by_cause else "verdicts"
    return file_name(kind, stream, min(times, default=None), max(times, default=None)) + ".csv"


def _cases(
    views: HistoryViews, selection: Selection, numbers: list[int], counted: dict[int, float]
) -> Iterator[list[object]]:
    for first in range(0, len(numbers), ROWS_AT_ONCE):
        chunk = numbers[first : first + ROWS_AT_ONCE]
        with views.stream(selection.history.name) as history:
            cases = {number: views.listed(history.case(number)) for number in history.held(chunk)}
            is_line = history.is_line
        for number, case in cases.items():
            cells = {name: getattr(case, name) for name in CASE_FIELDS}
            cells["timestamp"] = case.timestamp and _text(case.timestamp)
            cells["parts"] = " | ".join(f"{part.label}: {seconds:.15g}" for part, seconds in _parts(case))
            cells["counted_minutes"] = round(counted.get(number, 0), 5) if is_line else None
            category = selection.calendar.reasons.category(case.place, case.reason)
            when = _when(selection.calendar, case.timestamp.timestamp()) if case.timestamp else [None] * 3
            yield [*cells.values(), category, *when]


def _causes(search: Search, numbers: list[int], *, with_off: bool) -> Iterator[list[object]]:
    """With the minutes that the report counts under the same filters. Time off has no id."""
    if not search.ledger:
        return iter(())
    history, calendar = search.selection.history, search.selection.calendar
    ids = history.held(numbers) | ({NO_STOP: ""} if with_off else {})
    stops, names = search.ledger.bookings, history.products
    products = dict(zip(stops.verdict.tolist(), map(names.get, stops.product.tolist()), strict=True))
    return (
        [
            *(history.name, ids[number], _text(moment(start)), *cause),
            *(products[number] if number != NO_STOP else None, round(minutes, 5)),
            *(calendar.reasons.category(*cause), *_when(calendar, start)),
        ]
        for number, start, cause, minutes in search.ledger.counted_shares()
        if number in ids
    )


def _when(calendar: Calendar, seconds: float) -> list[object]:
    """The line's day, its shift, and the time as a spreadsheet reads it."""
    (segment,) = calendar.segments(seconds, seconds)
    return [segment.day, segment.shift, f"{calendar.local(seconds):%Y-%m-%d %H:%M:%S}"]


def _parts(case: ListedCase) -> Iterator[tuple[Part, float]]:
    """With their seconds. The last part of a stop that goes on counts up to now."""
    for part, offset in zip(case.parts or (), offsets(case.parts or ()), strict=True):
        yield part, max((case.running_seconds or 0) - offset, 0) if part.seconds is None else part.seconds


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")
