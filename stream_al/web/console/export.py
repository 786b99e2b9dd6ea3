"""The listed cases as CSV: a row for each case, or for each cause of each stop."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import IO

from stream_al.messages import Part, offsets
from stream_al.report.formats import BYTE_ORDER_MARK, csv_lines
from stream_al.report.history.attributions import Booked
from stream_al.report.search import CaseFilters, Position, Search
from stream_al.report.selection import Selection
from stream_al.report.wording import file_name
from stream_al.web.console.history_views import HistoryViews, ListedCase

COLUMNS = (
    *("stream", "id", "timestamp", "label", "source", "labeller", "suggestion", "confidence", "request"),
    *("duration_seconds", "place", "reason", "product", "running_seconds", "parts"),
)
CAUSE_COLUMNS = ("stream", "id", "start", "place", "reason", "product", "minutes")
ROWS_AT_ONCE = 5000  # Between them the history is let go, so that its log of writes can be emptied.


def export(
    views: HistoryViews, stream: str | None, filters: CaseFilters, file: IO[bytes], *, by_cause: bool = False
) -> str:
    """Write the cases by stream and time. Returns a name for the file, with the stream and the dates."""
    file.write(BYTE_ORDER_MARK + csv_lines([CAUSE_COLUMNS if by_cause else COLUMNS]))
    cells_of, times = _causes if by_cause else _case, list[datetime]()
    with views.selections(stream, filters) as selections:
        names = [selection.history.name for selection in selections]
    for name in names:
        positions: list[Position] = []
        while True:
            with views.selections(name, filters) as (selection,):
                beyond = positions[-1] if positions else None
                found = Search(selection, filters).positions(beyond, oldest_first=True)
                positions = list(islice(found, ROWS_AT_ONCE))
                cases = [selection.history.case(position.number) for position in positions]
            if not positions:
                break
            file.write(csv_lines(row for case in cases for row in cells_of(views.listed(case), selection)))
            times += selection.dates(positions[0].time, positions[-1].time + 1e-3)
    kind = "causes" if by_cause else "verdicts"
    return file_name(kind, stream, min(times, default=None), max(times, default=None)) + ".csv"


def _case(case: ListedCase, _selection: Selection) -> Iterator[list[object]]:
    cells = {name: getattr(case, name) for name in COLUMNS}
    cells["timestamp"] = case.timestamp and _text(case.timestamp)
    cells["parts"] = " | ".join(f"{part.label}: {seconds:.15g}" for part, seconds in _parts(case))
    yield list(cells.values())


def _causes(case: ListedCase, selection: Selection) -> Iterator[list[object]]:
    """With the minutes that the report counts under the same filters."""
    parts = [(Booked(part.place, part.reason), seconds) for part, seconds in _parts(case)]
    whole = Booked(case.place, case.reason), case.duration_seconds or case.running_seconds or 0
    if (start := case.timestamp) is None:
        return
    for cause, seconds in parts or [whole]:
        counted = selection.seconds_of(start.timestamp(), start.timestamp() + seconds)
        if counted is not None and selection.admits(cause):
            yield [case.stream, case.id, _text(start), *cause, case.product, round(counted / 60, 5)]
        start += timedelta(seconds=seconds)


def _parts(case: ListedCase) -> Iterator[tuple[Part, float]]:
    """With their seconds. The last part of a stop that goes on counts up to now."""
    for part, offset in zip(case.parts or (), offsets(case.parts or ()), strict=True):
        yield part, max((case.running_seconds or 0) - offset, 0) if part.seconds is None else part.seconds


def _text(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")
