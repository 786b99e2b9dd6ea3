"""A report as a file, or for a terminal."""

import csv
import io
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from stream_al.report import wording
from stream_al.report.downtime import Downtime
from stream_al.report.page import page
from stream_al.report.spreadsheets import inert
from stream_al.report.workbook import workbook

BYTE_ORDER_MARK = "\ufeff".encode()  # It tells Excel the encoding.


class FileFormat(NamedTuple):
    write: Callable[[Downtime], bytes]
    media_type: str


def csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()


def _csv(report: Downtime) -> bytes:
    columns = report.columns
    return BYTE_ORDER_MARK + csv_lines([columns, *([row[name] for name in columns] for row in report.rows)])


FORMATS = {
    "csv": FileFormat(_csv, "text/csv"),
    "html": FileFormat(page, "text/html"),
    "json": FileFormat(Downtime.to_json, "application/json"),
    "xlsx": FileFormat(workbook, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def for_terminal(report: Downtime) -> RenderableType:
    last = "availability" if "availability" in report.columns else "answered"
    table = Table(box=None, pad_edge=False)
    for name in report.by:
        table.add_column(name, overflow="fold")
    for title in ("stops", "minutes", "share", "planned" if report.is_measured else "90% interval", last):
        table.add_column(title, justify="right", no_wrap=True)
    for row in report.rows:
        table.add_row(
            *(Text(wording.key(row, name)) for name in report.by),
            f"{row['stops']:,}",
            f"{'*' * row['running']}{row['minutes']:,.1f}",
            f"{row['minutes'] / report.minutes:.0%}" if report.minutes else "",
            f"{row['planned_minutes']:,.1f}" if report.is_measured else wording.interval(row),
            f"{row['labelled']:,}" if last == "answered" else _percent(row["availability"]),
        )
    split = ", ".join(f"{title.lower()} {minutes:,.1f}" for title, minutes in wording.split(report).items())
    summary = f"stops {report.stops:,}, availability {_percent(report.availability)}\nminutes: {split}"
    remarks = wording.remarks(report)
    if report.running:
        remarks[0] = f"* {remarks[0]}"
    heading = Text(f"{wording.title(report)}, {wording.subtitle(report)}", "bold")
    return Group(heading, Text(summary), "", table if report.rows else "No stops.", "", *map(Text, remarks))


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"
