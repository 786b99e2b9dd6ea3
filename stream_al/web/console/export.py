"""The listed cases as CSV."""

from datetime import datetime
from itertools import islice
from typing import IO

from stream_al.report.formats import BYTE_ORDER_MARK, csv_lines
from stream_al.report.search import CaseFilters, Position, Search
from stream_al.report.wording import file_name
from stream_al.web.console.history_views import HistoryViews, ListedCase

COLUMNS = (
    *("stream", "id", "timestamp", "label", "source", "labeller", "suggestion", "confidence", "request"),
    *("duration_seconds", "place", "reason", "product", "running_seconds"),
)
ROWS_AT_ONCE = 5000  # Between them, new messages can enter the history.


def export(views: HistoryViews, stream: str | None, filters: CaseFilters, file: IO[bytes]) -> str:
    """Write the cases by stream and time. Returns a name for the file, with the stream and the dates."""
    file.write(BYTE_ORDER_MARK + csv_lines([COLUMNS]))
    times: list[datetime] = []
    for name in [selection.history.name for selection in views.selections(stream, filters)]:
        positions: list[Position] = []
        while True:
            with views.selected(name, filters) as selection:
                beyond = positions[-1] if positions else None
                found = Search(selection, filters).positions(beyond, oldest_first=True)
                positions = list(islice(found, ROWS_AT_ONCE))
                cases = [selection.history.case(position.number) for position in positions]
            if not positions:
                break
            file.write(csv_lines(_cells(views.listed(case)) for case in cases))
            times += selection.dates(positions[0].time, positions[-1].time + 1e-3)
    return file_name("verdicts", stream, min(times, default=None), max(times, default=None)) + ".csv"


def _cells(case: ListedCase) -> list[object]:
    cells = {name: getattr(case, name) for name in COLUMNS}
    cells["timestamp"] = case.timestamp and case.timestamp.isoformat(timespec="milliseconds")
    return list(cells.values())
