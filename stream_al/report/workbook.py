"""A report as an Excel workbook."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Alignment, Font

from stream_al.report import wording
from stream_al.report.downtime import Downtime, ReportRow

CHARTED = 15
PLACE_COLUMNS = ("place", "stops", "minutes", "low", "high", "mean_minutes", "minutes_between")
TREND_COLUMNS = ("start", "stops", "minutes", "producing_minutes", "planned_minutes", "availability")
NUMBER_FORMATS = {"stops": "#,##0", "labelled": "#,##0", "availability": "0.0%"}


def workbook(report: Downtime) -> bytes:
    book = Workbook()
    sheet = book.active
    sheet.title = "Downtime"
    _table(sheet, report.columns, report.rows)
    _chart(sheet, report)
    _summary(book.create_sheet("Summary"), report)
    _table(book.create_sheet("Places"), PLACE_COLUMNS, report.places)
    _table(book.create_sheet("Trend"), TREND_COLUMNS, report.trend)
    for sheet in book:
        sheet.page_setup.orientation = "landscape"
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    book.save(file := BytesIO())
    return file.getvalue()


def _summary(sheet: Any, report: Downtime) -> None:
    _put(sheet, 1, 1, wording.title(report), bold=True)
    _put(sheet, 2, 1, wording.subtitle(report))
    names = {
        "stops": "Stops",
        "minutes": "Lost minutes",
        "producing_minutes": "Producing minutes",
        "planned_minutes": "Planned minutes",
        "availability": "Availability",
        "labelled": "Stops that people answered",
        "labelled_minutes": "Minutes of those stops",
    }
    for line, (name, title) in enumerate(names.items(), 4):
        _put(sheet, line, 1, title)
        _put(sheet, line, 2, getattr(report, name)).number_format = NUMBER_FORMATS.get(name, "#,##0.0")
    for line, text in enumerate([*wording.remarks(report), *wording.LEGEND], len(names) + 5):
        _put(sheet, line, 1, text)
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 30, 14


def _table(sheet: Any, columns: Sequence[str], rows: list[ReportRow]) -> None:
    for column, name in enumerate(columns, 1):
        is_figure = name in wording.TITLES
        title = wording.TITLES.get(name, name.capitalize())
        header = _put(sheet, 1, column, title, bold=True)
        header.alignment = Alignment(horizontal="center" if is_figure else "left")
        values = [row[name] if is_figure else wording.key(row, name) for row in rows]
        for line, value in enumerate(values, 2):
            cell = _put(sheet, line, column, "yes" if value is True else None if value is False else value)
            cell.number_format = NUMBER_FORMATS.get(name, "#,##0.0") if is_figure else "@"
        widest = max([len(title) + 4, *(len(value) for value in values if isinstance(value, str))])
        sheet.column_dimensions[header.column_letter].width = min(widest + 2, 60)
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", sheet.dimensions


def _chart(sheet: Any, report: Downtime) -> None:
    if not report.rows:
        return
    last, columns = min(len(report.rows), CHARTED) + 1, report.columns
    chart = BarChart(barDir="bar", gapWidth=40, varyColors=False)
    chart.title, chart.legend, chart.width, chart.height = "Lost minutes of the first rows", None, 22, 12
    chart.title.overlay = chart.x_axis.delete = chart.y_axis.delete = False
    chart.x_axis.scaling.orientation = "maxMin"
    chart.add_data(Reference(sheet, columns.index("minutes") + 1, 2, max_row=last))
    chart.set_categories(Reference(sheet, 1, 2, len(report.by), last))
    sheet.add_chart(chart, f"{sheet.cell(1, len(columns) + 2).column_letter}2")


def _put(sheet: Any, line: int, column: int, value: Any, *, bold: bool = False) -> Any:
    cell = sheet.cell(line, column)
    if isinstance(value, str):
        cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
        cell.data_type = "s"  # Text that begins with = stays text.
    else:
        cell.value = value
    if bold:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell
