"""A report as a file, or for a terminal."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from stream_al.report.comparison import CAUSE
from stream_al.report.downtime import ReportRow
from stream_al.report.page import saved_page
from stream_al.report.plant import Report
from stream_al.report.spreadsheets import BYTE_ORDER_MARK, csv_lines
from stream_al.report.wording import Wording
from stream_al.report.words import Language
from stream_al.report.workbook import workbook


class FileFormat(NamedTuple):
    write: Callable[[Report, Language], bytes]  # Only files that people read follow the language.
    media_type: str


def _csv(report: Report, _language: Language) -> bytes:
    columns = report.columns
    return BYTE_ORDER_MARK + csv_lines([columns, *([row[name] for name in columns] for row in report.rows)])


FORMATS = {
    "csv": FileFormat(_csv, "text/csv"),
    "html": FileFormat(saved_page, "text/html"),
    "json": FileFormat(lambda report, _: report.to_json(), "application/json"),
    "xlsx": FileFormat(workbook, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


def for_terminal(report: Report) -> RenderableType:
    say = Wording(report)
    split = ", ".join(f"{title.lower()} {minutes:,.1f}" for title, minutes in say.split().values())
    summary = f"stops {report.stops:,}, availability {say.percent(report.availability, 1)}\nminutes: {split}"
    parts: list[RenderableType] = [Text(f"{say.title()}, {say.subtitle()}", "bold"), Text(summary), ""]
    if report.compare_at and (whole := report.comparison):
        parts += [
            Text(f"{say.comparison_title(report.compare_at)}: {say.rates(whole)}, {say.verdict(whole)}"),
            "",
        ]
    if report.stream is None and report.by != ["line"]:
        parts += [_table(say, ["line"], report.lines), ""]
    parts += [say.nothing() or _table(say, report.by, report.rows), ""]
    if report.worse is not None and not say.nothing():
        worse = [
            f"  {say.row_name(row, CAUSE)}{' (new)' * row['new']}, {say.rates(row)}" for row in report.worse
        ]
        parts += [Text("\n".join([f"{say('worse')}:", *worse]) if worse else say("worse.none")), ""]
    remarks = say.remarks() + [say("compare.legend")] * bool(report.compare_at)
    if report.running:
        remarks[0] = f"* {remarks[0]}"
    return Group(*parts, *map(Text, remarks))


def _table(say: Wording, by: Sequence[str], rows: list[ReportRow]) -> Table:
    report, timed = say.report, "availability" in rows[0]
    measured = timed and all(row["low"] == row["high"] for row in rows)
    table = Table(box=None, pad_edge=False)
    for name in by:
        table.add_column(name, overflow="fold")
    last = "planned" if measured else "90% interval", "availability" if timed else "answered"
    for title in ("stops", "minutes", "share", *last):
        table.add_column(title, justify="right", no_wrap=True)
    for title in ("before → after", "change") if report.compare_at else ():
        table.add_column(title)
    for row in rows:
        table.add_row(
            *(Text(say.key(row, name)) for name in by),
            f"{row['stops']:,}",
            f"{'*' * row['running']}{row['minutes']:,.1f}",
            f"{row['minutes'] / report.minutes:.0%}" if report.minutes else "",
            f"{row['planned_minutes']:,.1f}" if measured else say.interval(row),
            say.percent(row["availability"], 1) if timed else f"{row['labelled']:,}",
            *((say.rates(row), say.verdict(row)) if report.compare_at else ()),
        )
    return table
