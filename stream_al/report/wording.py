"""The words and columns that the terminal, the workbook and the page share."""

import math
import re
from datetime import datetime, timedelta
from typing import Any

from stream_al.names import join_cause
from stream_al.report.downtime import OF_CAUSE, Downtime, ReportRow
from stream_al.report.ledger import Key

MISSING = {
    "place": "not explained yet",
    "reason": "(no reason yet)",
    "category": "(no category)",
    "product": "(no product)",
}
TITLES = {
    "stops": "Stops",
    "minutes": "Minutes",
    "low": "At least",
    "high": "At most",
    "labelled": "Answered",
    "mean_minutes": "Minutes a stop",
    "minutes_between": "Minutes between",
    "availability": "Availability",
    "producing_minutes": "Producing",
    "planned_minutes": "Planned",
    "other_minutes": "Short halts",
    "unscheduled_minutes": "Unscheduled",
    "no_data_minutes": "No data",
    "labelled_minutes": "Minutes answered",
    "running": "Still running",
}
LEGEND = (
    "A stop's minutes go to a person's answer, or else are shared among causes by the model's probabilities.",
    "Where a row has an interval, its true minutes lie in it about 9 times in 10.",
    "Availability is the lead machine's producing time, over that time, its lost minutes and short halts.",
    "Minutes between: the producing time, divided by the row's stops.",
)


def title(report: Downtime) -> str:
    return f"Downtime of {report.stream}"


def subtitle(report: Downtime) -> str:
    start, end = report.start, report.end
    if f"{start:%H:%M:%S}" == f"{end:%H:%M:%S}" == f"{report.day_starts}:00" and end > start:
        last = end - timedelta(days=1)
        span = _day(start) if last.date() == start.date() else f"{_day(start)} to {_day(last)}"
    else:
        span = f"{_day(start)} {start:%H:%M} to {_day(end)} {end:%H:%M}"
    return f"{span} ({report.timezone})" + "".join(
        f", {name}: {value}" for name, value in report.filters.items()
    )


def split(report: Downtime) -> dict[str, float]:
    """The six keys by their titles. Without a filter by cause, they add up to the report's time."""
    return {("Lost" if key is Key.LOST else TITLES[key.column]): getattr(report, key.column) for key in Key}


def remarks(report: Downtime) -> list[str]:
    """What a reader must know so as not to misread the figures."""
    found = []
    if running := report.running:
        cause = join_cause(running.place or MISSING["place"], running.reason)
        found.append(
            f"One stop is still running: {cause}, since {_day(running.start)} {running.start:%H:%M}. "
            f"It counts up to now, {running.minutes:,.1f} minutes so far."
        )
    if report.stops and not report.labelled:
        found.append("Nobody has answered for these stops: their causes are the model's guesses.")
    if report.day_starts != "00:00":
        found.append(f"A day begins at {report.day_starts}, so that each shift stays whole.")
    if report.low != report.high:
        span = interval({"low": report.low, "high": report.high})
        found.append(f"The true minutes of this selection: {span} (90% interval).")
    if report.unmeasured:
        found.append(f"Stops whose end was never reported, and that add no minutes: {report.unmeasured:,}.")
    if report.off_minutes >= 1:
        found.append(
            f"The line was off for {report.off_minutes:,.0f} minutes "
            + (
                "of its working time. They count as lost and not explained, and no stop lists them."
                if report.has_schedule
                else "in all, for hours at a time. They were set aside as unscheduled, and are no machine's "
                "loss. Give --schedule to say when the line is meant to work."
            )
        )
    if report.no_data_minutes >= 1:
        found.append(
            f"There is no data for {report.no_data_minutes:,.0f} minutes. The availability leaves them out."
        )
    if report.other_minutes >= 1:
        found.append(
            f"The lead also stood still for {report.other_minutes:,.0f} minutes that belong to no stop: "
            "before a start, or for less than the shortest stop that counts."
        )
    if report.stops and report.availability is None:
        found.append(
            "The availability is unknown: no producing or planned time was recorded for these dates."
        )
    return found + [f"Warning: {text}" for text in report.warnings]


def interval(row: ReportRow) -> str:
    """Rounded outwards, so that it holds the minutes beside it."""
    if row["low"] is None:
        return ""
    if row["low"] == row["high"]:
        return "all answered" if row.get("labelled") else ""
    digits = 0 if row["high"] >= 10 else 1
    low, high = math.floor(row["low"] * 10**digits), math.ceil(row["high"] * 10**digits)
    return f"{low / 10**digits:,.{digits}f} to {high / 10**digits:,.{digits}f}"


def key(row: ReportRow, name: str) -> str:
    if name != "place" and name in OF_CAUSE and row.get("place", "") is None:
        return ""
    return MISSING.get(name, "") if row[name] is None else str(row[name])


def row_name(row: ReportRow, by: list[Any]) -> str:
    return " / ".join(filter(None, (key(row, name) for name in by)))


def file_name(kind: str, stream: str | None, start: datetime | None, end: datetime | None) -> str:
    """Such as downtime-line-7-2026-03-01-to-2026-03-31. It names the last day that is included."""
    parts = [kind, re.sub(r"[^\w.]+", "-", stream or "all lines").strip("-.")[:60]]
    if start and end:
        whole_days = start.time() == end.time()  # With a roster, the last one ends the next morning.
        last = max(start, end - timedelta(days=1) if whole_days else end - timedelta(microseconds=1))
        parts += [start.date().isoformat(), "to", last.date().isoformat()]
    return "-".join(filter(None, parts))


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"
