"""A report as an Excel workbook."""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Alignment, Font

from stream_al.lines.booking import Key
from stream_al.report.comparison import CAUSE
from stream_al.report.downtime import DIMENSIONS, ReportRow
from stream_al.report.plant import Report
from stream_al.report.wording import Wording
from stream_al.report.words import Language

CHARTED = 15
CLOCK = (*(key.column for key in Key), "availability")
PLACE_COLUMNS = ("place", "stops", "minutes", "low", "high", "mean_minutes", "minutes_between")
NUMBER_FORMATS = {"stops": "#,##0", "labelled": "#,##0", "days_to_tell": "0", "availability": "0.0%"}
NUMBER_FORMATS |= dict.fromkeys(("before", "after", "change_low", "change_high"), "0.00")
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def workbook(report: Report, language: Language = "en") -> bytes:
    """The sheets have the same names in every language, so that formulas can refer to them."""
    book, say = Workbook(), Wording(report, language)
    sheet = book.active
    sheet.title = "Downtime"
    _table(sheet, say, report.columns, report.rows)
    _chart(sheet, report, say("column.minutes"))
    _summary(book.create_sheet("Summary"), say)
    _table(book.create_sheet("Places"), say, PLACE_COLUMNS, report.places)
    _table(book.create_sheet("Trend"), say, ("start", "stops", *CLOCK), report.trend)
    if report.stream is None:
        _table(book.create_sheet("Lines"), say, ("line", "stops", *CLOCK, "open_requests"), report.lines)
    if report.worse:
        _table(book.create_sheet("Worse"), say, (*CAUSE, "stops", "minutes", "before", "after"), report.worse)
    for sheet in book:
        sheet.page_setup.orientation = "landscape"
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    book.save(file := BytesIO())
    return file.getvalue()


def _summary(sheet: Any, say: Wording) -> None:
    report = say.report
    _put(sheet, 1, 1, say.title(), bold=True)
    _put(sheet, 2, 1, say.subtitle())
    names = "stops", *CLOCK, "labelled", "labelled_minutes"
    for line, name in enumerate(names, 4):
        _put(sheet, line, 1, say(f"column.{name}"))
        _put(sheet, line, 2, getattr(report, name)).number_format = NUMBER_FORMATS.get(name, "#,##0.0")
    texts = [say.nothing(), *say.remarks(), *say("legend").splitlines()]
    if report.compare_at and (whole := report.comparison):
        texts += [f"{say.comparison_title(report.compare_at)}: {say.rates(whole)}, {say.verdict(whole)}"]
        texts += [say("compare.legend")]
    for line, text in enumerate(filter(None, texts), len(names) + 5):
        _put(sheet, line, 1, text)
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 30, 14


def _table(sheet: Any, say: Wording, columns: Sequence[str], rows: list[ReportRow]) -> None:
    for column, name in enumerate(columns, 1):
        is_figure, title = name not in (*DIMENSIONS, "start"), say(f"column.{name}")
        header = _put(sheet, 1, column, title, bold=True)
        header.alignment = Alignment(horizontal="center" if is_figure else "left")
        values = [_figure(say, row[name]) if is_figure else say.key(row, name) for row in rows]
        for line, value in enumerate(values, 2):
            cell = _put(sheet, line, column, value)
            cell.number_format = NUMBER_FORMATS.get(name, "#,##0.0") if is_figure else "@"
        widest = max([len(title) + 4, *(len(value) for value in values if isinstance(value, str))])
        sheet.column_dimensions[header.column_letter].width = min(widest + 2, 60)
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions


def _figure(say: Wording, value: Any) -> Any:
    if isinstance(value, bool):
        return say("yes") if value else None
    return say(f"compare.{value}") if isinstance(value, str) else value


def _chart(sheet: Any, report: Report, title: str) -> None:
    if not report.rows:
        return
    last, columns = min(len(report.rows), CHARTED) + 1, report.columns
    chart = BarChart(barDir="bar", gapWidth=40, varyColors=False)
    chart.title, chart.legend, chart.width, chart.height = title, None, 22, 12
    chart.title.overlay = chart.x_axis.delete = chart.y_axis.delete = False
    chart.x_axis.scaling.orientation = "maxMin"
    chart.add_data(Reference(sheet, columns.index("minutes") + 1, 2, max_row=last))
    chart.set_categories(Reference(sheet, 1, 2, len(report.by), last))
    sheet.add_chart(chart, f"{sheet.cell(1, len(columns) + 2).column_letter}2")


def _put(sheet: Any, line: int, column: int, value: Any, *, bold: bool = False) -> Any:
    cell = sheet.cell(line, column)
    if isinstance(value, str):
        cell.value = NOT_IN_XML.sub(" ", value)
        cell.data_type = "s"  # Text that begins with = stays text.
    else:
        cell.value = value
    if bold:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell
