"""The words and columns that the terminal, the workbook and the page share."""

import math
import re
from datetime import datetime, time, timedelta
from typing import Any

from stream_al.names import join_cause
from stream_al.report.downtime import Downtime, ReportRow

MISSING = {"place": "(unknown)", "reason": "(no reason yet)", "product": "(no product)"}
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
    "labelled_minutes": "Minutes answered",
    "running": "Still running",
}
LEGEND = (
    "Minutes are booked to a person's answer where there is one, and else to the model's likeliest cause.",
    "A row's true minutes lie in its interval about 9 times in 10. The total is measured.",
    "Availability is the lead machine's producing time, as a share of its time outside planned periods.",
    "Minutes between: the producing time, divided by the row's stops.",
)


def title(report: Downtime) -> str:
    return f"Downtime of {report.stream}"


def subtitle(report: Downtime) -> str:
    start, end = report.start, report.end
    if start.time() == end.time() == time.min and end > start:
        last = end - timedelta(days=1)
        span = _day(start) if last.date() == start.date() else f"{_day(start)} to {_day(last)}"
    else:
        span = f"{_day(start)} {start:%H:%M} to {_day(end)} {end:%H:%M}"
    return f"{span} ({report.timezone})" + "".join(
        f", {name}: {value}" for name, value in report.filters.items()
    )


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
    if report.day_starts != "00:00" and {"day", "week"} & set(report.by):
        found.append(f"A day begins at {report.day_starts}, so that each shift stays whole.")
    if report.low < report.high:
        span = interval({"low": report.low, "high": report.high})
        found.append(f"The true minutes of this selection: {span} (90% interval).")
    if report.unmeasured:
        found.append(f"Stops whose end was never reported, and that add no minutes: {report.unmeasured:,}.")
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
    if row["low"] == row["high"]:
        return "exact"
    digits = 0 if row["high"] >= 10 else 1
    low, high = math.floor(row["low"] * 10**digits), math.ceil(row["high"] * 10**digits)
    return f"{low / 10**digits:,.{digits}f} to {high / 10**digits:,.{digits}f}"


def key(row: ReportRow, name: str) -> str:
    return MISSING.get(name, "") if row[name] is None else str(row[name])


def row_name(row: ReportRow, by: list[Any]) -> str:
    return " / ".join(key(row, name) for name in by)


def file_name(kind: str, stream: str | None, start: datetime | None, end: datetime | None) -> str:
    """Such as downtime-line-7-2026-03-01-to-2026-03-31. It names the last day that is included."""
    parts = [kind, re.sub(r"[^\w.]+", "-", stream or "all lines").strip("-.")[:60]]
    if start and end:
        last = max(start, end - timedelta(microseconds=1))
        parts += [start.date().isoformat(), "to", last.date().isoformat()]
    return "-".join(filter(None, parts))


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"
