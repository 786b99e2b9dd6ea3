"""What the terminal, the workbook and the page all say about a report."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from stream_al.lines.booking import Key
from stream_al.names import join_cause
from stream_al.report.downtime import OF_CAUSE, ReportRow
from stream_al.report.history.leads import Lead
from stream_al.report.plant import Report
from stream_al.report.words import Language, Words

NAMED_MACHINES = 3


class Wording(Words):
    def __init__(self, report: Report, language: Language = "en") -> None:
        super().__init__(language)
        self.report = report

    def title(self) -> str:
        line = self.report.name
        return (
            self("title.plant", count=len(self.report.lines))
            if line is None
            else self("title.line", line=line)
        )

    def subtitle(self) -> str:
        report = self.report
        start, end = report.start, report.end
        if self._begins_day(start) and self._begins_day(end) and end > start:
            first, last = self.date(start), self.date(end - timedelta(days=1))
        else:
            first, last = self.time(start), self.time(end)
        span = first if first == last else self("format.range", first=first, last=last)
        filters = (f", {self(f'column.{name}')}: {value}" for name, value in report.filters.items())
        return f"{span} ({report.timezone})" + "".join(filters)

    def split(self) -> dict[Key, tuple[str, float]]:
        """Each key's title and minutes. Without a filter by cause, they add up to the report's time."""
        return {
            key: (
                self("split.lost" if key is Key.LOST else f"column.{key.column}"),
                getattr(self.report, key.column),
            )
            for key in Key
        }

    def nothing(self) -> str | None:
        """Why there are no minutes to show, if there are none."""
        if self.report.stops or self.report.minutes:
            return None
        recorded = any(getattr(self.report, key.column) for key in Key if key is not Key.NO_DATA)
        return self("no-stops" if recorded else "no-data")

    def remarks(self) -> list[str]:
        """What a reader must know so as not to misread the figures."""
        report, found = self.report, []
        if running := report.running:
            cause = join_cause(running.place or self("missing.place"), running.reason)
            time, minutes = self.time(running.start), self.minutes(running.minutes)
            found.append(self("remark.running", cause=cause, time=time, minutes=minutes))
        if report.stops and not report.labelled:
            found.append(self("remark.no-answers"))
        if report.day_starts != "00:00":
            found.append(self("remark.day-starts", time=report.day_starts))
        if report.low != report.high:
            found.append(
                self("remark.interval", interval=self.interval({"low": report.low, "high": report.high}))
            )
        if report.unmeasured:
            found.append(self("remark.unmeasured", count=report.unmeasured))
        set_aside = {
            "off-lost" if report.has_schedule else "off-aside": report.off_minutes,
            "no-data": report.no_data_minutes,
            "other": report.other_minutes,
        }
        found += [self(f"remark.{name}", minutes=self.number(x)) for name, x in set_aside.items() if x >= 1]
        if report.stops and report.availability is None:
            found.append(self("remark.no-availability"))
        return found + self.warnings()

    def warnings(self) -> list[str]:
        def span(lead: Lead) -> str:
            return self("lead.span", name=lead.name, first=self.time(lead.first), last=self.time(lead.last))

        changes = self.report.lead_changes.items()
        texts = [
            self("lead.changed", line=line, spans="; ".join(map(span, leads))) for line, leads in changes
        ]
        return [self("remark.warning", text=text) for text in (*texts, *self.report.warnings)]

    def interval(self, row: ReportRow) -> str:
        """Rounded outwards, so that it holds the minutes beside it."""
        if row["low"] == row["high"]:
            return self("all-answered") if row["low"] is not None and row.get("labelled") else ""
        digits = 0 if row["high"] >= 10 else 1
        ends = math.floor(row["low"] * 10**digits), math.ceil(row["high"] * 10**digits)
        first, last = (self.number(end / 10**digits, digits) for end in ends)
        return self("format.range", first=first, last=last)

    def key(self, row: ReportRow, name: str) -> str:
        if name != "place" and name in OF_CAUSE and row.get("place", "") is None:
            return ""
        return self(f"missing.{name}") if row[name] is None else str(row[name])

    def row_name(self, row: ReportRow, by: Sequence[str]) -> str:
        """Such as "line-2: wash / jam". A report of one line does not repeat its name."""
        name = " / ".join(filter(None, (self.key(row, each) for each in by if each != "line")))
        with_line = "line" in by and (self.report.stream is None or not name)
        return ": ".join(filter(None, (row["line"] if with_line else "", name)))

    def comparison_title(self, moment: datetime) -> str:
        return self("compare", time=self.date(moment) if self._begins_day(moment) else self.time(moment))

    def rates(self, row: ReportRow) -> str:
        before, after = (
            "–" if row[side] is None else self.number(row[side], 2) for side in ("before", "after")
        )
        return self("compare.rates", before=before, after=after)

    def verdict(self, row: ReportRow) -> str:
        """Whether the row has changed, or else when that can be told."""
        if row["before"] is None or row["after"] is None:
            return self("compare.no-before" if row["before"] is None else "compare.no-after")
        if row["too_early"]:
            return (
                self("compare.wait", count=row["days_to_tell"])
                if row["days_to_tell"]
                else self("compare.never")
            )
        if row["change_low"] is None:
            return ""
        span = self("compare.at-least", change=(low := self._change(row["change_low"])))
        if row["change_high"] is not None:
            span = self("format.range", first=low, last=self._change(row["change_high"]))
        return f"{self('compare.' + (row['changed'] or 'same'))} ({span})"

    def feed(self, line: ReportRow) -> str:
        if line["feed"] is None:
            return ""
        silent = line["silent_machines"]
        names = ", ".join(silent[:NAMED_MACHINES]) + ", …" * (len(silent) > NAMED_MACHINES)
        return self(
            f"feed.{line['feed']}", time=self.time(datetime.fromisoformat(line["last_report"])), names=names
        )

    def _change(self, ratio: float) -> str:
        return ("−" if ratio < 1 else "+") + self.percent(abs(ratio - 1))

    def _begins_day(self, moment: datetime) -> bool:
        return f"{moment:%H:%M:%S}" == f"{self.report.day_starts}:00"


def file_name(kind: str, stream: str | None, start: datetime | None, end: datetime | None) -> str:
    """Such as downtime-line-7-2026-03-01-to-2026-03-31. It names the last day that is included."""
    parts = [kind, re.sub(r"[^\w.]+", "-", stream or "all lines").strip("-.")[:60]]
    if start and end:
        whole_days = start.time() == end.time()  # With a roster, the last one ends the next morning.
        last = max(start, end - timedelta(days=1) if whole_days else end - timedelta(microseconds=1))
        parts += [start.date().isoformat(), "to", last.date().isoformat()]
    return "-".join(filter(None, parts))
