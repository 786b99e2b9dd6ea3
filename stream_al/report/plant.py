"""The whole report: the downtime of one line or of several, and what has changed."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from stream_al.config import StreamSettings
from stream_al.errors import Reason, RefusedError
from stream_al.lines.booking import Key
from stream_al.messages import DEFAULT_STREAM
from stream_al.report.calendar import Calendar
from stream_al.report.comparison import CAUSE, Comparison, figures, getting_worse, row_key
from stream_al.report.downtime import OF_CAUSE, Dimension, Downtime, ReportRow, Totals, downtime, row_order
from stream_al.report.history import StreamHistory
from stream_al.report.history.gaps import gap_warnings
from stream_al.report.rates import Change
from stream_al.report.selection import Filters, Selection, choices_of, select

TOP_CAUSES = 3
QUIET_SECONDS = 3600  # A feed that has reported within this time is live.
SUMS = ("stops", "labelled", "labelled_minutes", *(key.column for key in Key))

FeedState = Literal["live", "quiet", "partial", "silent"]


@dataclass(slots=True, kw_only=True)
class Report(Downtime):
    """docs/guides/meeting.md explains what this adds."""

    lines: list[ReportRow]
    compare_at: datetime | None = None
    comparison: ReportRow | None = None
    worse: list[ReportRow] | None
    # Whether each line alone would take the same dates for the period's name. Only the page needs it.
    same_period: Annotated[bool, Field(exclude=True)]
    # What people call a single line: its stream or, if the input names none, its lead.
    name: Annotated[str | None, Field(exclude=True)]

    @property
    def columns(self) -> list[str]:
        return [*super(Report, self).columns, *(Change._fields if self.compare_at else ())]


def plant_report(
    histories: Sequence[StreamHistory],
    settings_of: Callable[[str], StreamSettings],
    filters: Filters,
    by: Sequence[Dimension],
    compare_at: str | None = None,
) -> Report:
    """Streams of feature rows are left out, unless there is nothing else."""
    if not histories:
        detail = "there is nothing to report: no line has sent a state yet"
        raise RefusedError(Reason.INVALID, detail, "no-line")
    selections = select([each for each in histories if each.is_line] or histories[:1], settings_of, filters)
    lines = [Totals(selection) for selection in selections]
    span = max(each.ledger.end for each in lines) - min(each.ledger.start for each in lines)
    parts = [downtime(each.selection, by, each, span) for each in lines]
    whole = _merged(lines, parts) if parts[1:] else parts[0]
    result = Report(
        **{field.name: getattr(whole, field.name) for field in fields(whole)},
        lines=sorted(map(_summary, lines), key=lambda row: -row["minutes"]),
        worse=getting_worse(lines),
        same_period=all(each.has_own_dates for each in selections),
        name=(whole.stream == DEFAULT_STREAM and settings_of(DEFAULT_STREAM).lead) or whole.stream,
    )
    result.warnings = gap_warnings(each.history for each in selections)
    if compare_at:
        _compare(result, selections, compare_at)
    return result


def moment_to_compare(text: str, by: Iterable[str], calendar: Calendar, start: float, end: float) -> float:
    if not {"day", "week"}.isdisjoint(by):
        detail = "a day or a week has no before and after: to compare, group by something else"
        raise RefusedError(Reason.INVALID, detail, "compare-by-time")
    if not start < (moment := calendar.read("compare-at", text)) < end:
        detail = f"compare-at: {text} leaves no time before it, or none after it, within the report's dates"
        raise RefusedError(Reason.INVALID, detail, "compare-outside")
    return moment


def _compare(result: Report, selections: Sequence[Selection], text: str) -> None:
    sides = []
    for each in selections:
        moment = moment_to_compare(text, result.by, each.calendar, each.start, each.end)
        sides.append((Totals(each.between(each.start, moment)), Totals(each.between(moment, each.end))))
        result.compare_at = result.compare_at or each.calendar.local(moment)
    tables: list[tuple[Sequence[Dimension], list[ReportRow]]] = [
        (result.by, result.rows),
        (["line"], result.lines),
        (CAUSE, [row for line in result.lines for row in line["causes"]]),
    ]
    for by, rows in tables:
        comparison = Comparison(sides, by)
        for row in rows:
            row |= figures(comparison.of(row))
    result.comparison = figures(Comparison(sides, []).of({}))


def _summary(totals: Totals) -> ReportRow:
    history, calendar = totals.selection.history, totals.selection.calendar
    causes = sorted((row for row in totals.rows(CAUSE) if row["place"]), key=lambda row: -row["minutes"])
    (open_requests,) = history.execute(
        "SELECT count(*) FROM verdicts INDEXED BY unsettled_verdicts "
        "WHERE stream = ? AND (open OR pending) AND NOT pending",
        (history.number,),
    ).fetchone()
    return totals.rows(["line"], lambda _: ())[0] | {
        "causes": causes[:TOP_CAUSES],
        "open_requests": open_requests,
        "feed": _feed(history),
        "last_report": calendar.local(history.time).isoformat(timespec="seconds"),
        "silent_machines": list(history.status.silent_machines) if history.status else [],
    }


def _feed(history: StreamHistory) -> FeedState | None:
    """None for a file."""
    if history.wall is None:
        return None
    if history.status and history.status.feed_silent:
        return "silent"
    if history.status and history.status.silent_machines:
        return "partial"
    return "live" if history.wall - history.time < QUIET_SECONDS else "quiet"


def _merged(lines: Sequence[Totals], parts: Sequence[Downtime]) -> Downtime:
    """The dates are shown on the first line's clock."""
    first, by = parts[0], parts[0].by
    choices = choices_of(each.selection for each in lines)
    clock = [name for name in by if name not in OF_CAUSE]
    wholes = [row for each in lines for row in each.rows([])]
    (total,) = _added(wholes, [])
    rows = _added(
        (row for part in parts for row in part.rows),
        by,
        _added((row for each in lines for row in each.rows(clock, intervals=False)), clock),
    )
    places = _added((row for part in parts for row in part.places), ["place"], [total])
    trend = _added((row for part in parts for row in part.trend), ["start"])
    zones = dict.fromkeys(part.timezone for part in parts)
    return Downtime(
        stream=None,
        start=min(part.start for part in parts).astimezone(first.start.tzinfo),
        end=max(part.end for part in parts).astimezone(first.start.tzinfo),
        timezone=", ".join(zones),
        day_starts=first.day_starts,
        filters=first.filters,
        by=by,
        **{name: total[name] for name in (*SUMS, "low", "high", "availability")},
        off_minutes=sum(part.off_minutes for part in parts),
        has_schedule=any(part.has_schedule for part in parts if part.off_minutes),
        unmeasured=sum(part.unmeasured for part in parts),
        running=None,
        rows=sorted(rows, key=lambda row: row_order(row, by, choices["shift"])),
        places=sorted(places, key=lambda row: -row["minutes"]),
        trend_by=first.trend_by,
        trend=sorted(trend, key=lambda row: row["start"]),
        choices=choices,
        lead_changes={line: leads for part in parts for line, leads in part.lead_changes.items()},
    )


def _added(rows: Iterable[ReportRow], by: Sequence[str], clock: Iterable[ReportRow] = ()) -> list[ReportRow]:
    """Adds up the rows that have the same keys. Rows by cause take their producing time from `clock`."""
    timed = [name for name in by if name not in OF_CAUSE]
    producing = {row_key(row, timed): row["producing_minutes"] for row in clock}
    groups = defaultdict[Hashable, list[ReportRow]](list)
    for row in rows:
        groups[row_key(row, by)].append(row)
    return [_sum(group, producing.get(row_key(group[0], timed))) for group in groups.values()]


def _sum(rows: list[ReportRow], producing: float | None) -> ReportRow:
    total: dict[str, Any] = rows[0] | {
        name: round(sum(row[name] for row in rows), 3) for name in SUMS if name in rows[0]
    }
    minutes, stops, producing = total["minutes"], total["stops"], total.get("producing_minutes", producing)
    for end, sign in (("low", -1), ("high", 1)):
        # Each line has its own model, so their errors are independent.
        reach = [row[end] - row["minutes"] for row in rows if row[end] is not None]
        total[end] = round(minutes + sign * math.hypot(*reach), 3) if len(reach) == len(rows) else None
    total["mean_minutes"] = round(minutes / stops, 3) if stops else None
    total["minutes_between"] = round(producing / stops, 3) if stops and producing else None
    total["running"] = any(row["running"] for row in rows)
    if "availability" in total:
        known = [row for row in rows if row["availability"] is not None]
        working = sum(row[key.column] for row in known for key in (Key.PRODUCING, Key.LOST, Key.OTHER))
        total["availability"] = round(total["producing_minutes"] / working, 4) if working else None
    return total
