"""The report as a page: in the console, or as one HTML file that needs no other and runs no script."""

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from html import escape
from pathlib import Path
from typing import Any

from stream_al.report.comparison import CAUSE
from stream_al.report.downtime import DIMENSIONS, OF_CAUSE, ReportRow
from stream_al.report.elements import Element, h, html
from stream_al.report.plant import Report
from stream_al.report.selection import NONE
from stream_al.report.wording import Wording
from stream_al.report.words import UNKNOWN, Language

STYLES = Path(__file__).with_name("styles")
MOST_CHANGES = 5
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
STEP_DAYS = {"day": 1, "week": 7, "month": 31}


def saved_page(report: Report, language: Language = "en") -> bytes:
    page = Page(report, language)
    styles = "".join((STYLES / name).read_text("utf-8") for name in ("file.css", "panels.css"))
    legend = h("footer.muted", (h("p", line) for line in page.say("legend").splitlines()))
    return (
        f'<!doctype html>\n<html lang="{language}">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"<title>{escape(page.say.title())}</title>\n<style>\n{styles}</style>\n"
        f"{html(h('div.report', page.panels()))}\n{html(legend)}\n</html>\n"
    ).encode()


class Page:
    def __init__(self, report: Report, language: Language = "en", most_rows: int | None = None) -> None:
        self.report, self.say, self._most_rows = report, Wording(report, language), most_rows

    def panels(self) -> list[Element]:
        report = self.report
        panels = [self._totals(), *([self._lines()] if report.stream is None else [])]
        if self.say.nothing():
            return panels
        main = h("div.main", report.compare_at and self._comparison(report.compare_at), self._ranking())
        return [*panels, main, h("div.side", self._worse(), self._trend(), self._places())]

    def _totals(self) -> Element:
        report, say = self.report, self.say
        heading = [h("h2", say.title()), h("p.muted", say.subtitle())]
        if (nothing := say.nothing()) == say("no-data"):
            warnings = (h("p.muted", text) for text in say.warnings())
            return h("div.panel.totals", heading, h("p.empty", nothing), warnings)
        answered = say.percent(report.labelled_minutes / report.minutes) if report.minutes else UNKNOWN
        figures = {
            "availability": say.percent(report.availability, 1),
            "minutes": self._link({}, say.minutes(report.minutes)),
            "stops": say.number(report.stops),
            "labelled_minutes": answered,
        }
        remarks = (
            h("p.remark" if not n and report.running else "p.muted", x) for n, x in enumerate(say.remarks())
        )
        return h(
            "div.panel.totals",
            heading,
            self._figures(figures),
            self._split(),
            remarks,
            nothing and h("p.empty", nothing),
        )

    def _figures(self, figures: dict[str, Any]) -> Element:
        return h(
            "dl", (h("div", h("dt.muted", self.say(f"column.{x}")), h("dd", figures[x])) for x in figures)
        )

    def _split(self) -> Element:
        split = [
            (f"key-{key.name.lower()}", title, minutes) for key, (title, minutes) in self.say.split().items()
        ]
        total = sum(minutes for *_, minutes in split) or 1
        bar = (
            h(f"i.{kind}", style={"width": _share(minutes, total)}) for kind, _, minutes in split if minutes
        )
        keys = (
            h("span", h(f"i.{kind}"), f"{title} ", h("b", self.say.minutes(x)), " min")
            for kind, title, x in split
        )
        # Under a filter by cause, the other causes' minutes are missing from the whole.
        is_whole = OF_CAUSE.isdisjoint(self.report.filters)
        return h("div.time-split", is_whole and h("p.whole", bar, title=self.say("split")), h("p.keys", keys))

    def _lines(self) -> Element:
        say, lines = self.say, self.report.lines

        def cause(row: ReportRow) -> Element:
            name = self._link(row, say.row_name(row, ["place", "reason"]))
            return h(
                "li", h("span", name, self._tag(row)), h("b.number", f"{say.minutes(row['minutes'])} min")
            )

        def card(line: ReportRow) -> Element:
            address = {"line": line["line"]} | self._period()
            loses_most = line is lines[0] and line["minutes"] > lines[1]["minutes"]
            minutes = self._link(line, say.minutes(line["minutes"]))
            has_data = line["minutes"] or line["availability"] is not None
            questions = h(
                "a", say("line.open", count=line["open_requests"]), to=address | {"view": "questions"}
            )
            return h(
                "div.panel.line",
                h("h2", h("a", line["line"], to=address), loses_most and h("span.tag", say("line.most"))),
                self._figures(
                    {
                        "availability": say.percent(line["availability"], 1),
                        "minutes": minutes if has_data else UNKNOWN,
                    }
                ),
                self._change(line),
                h("ul", map(cause, line["causes"])),
                line["feed"]
                and h("p.state", h(f"small.feed-{line['feed']}", say.feed(line)), h("small", questions)),
            )

        return h("div.plant", map(card, lines))

    def _comparison(self, moment: datetime) -> Element:
        report, say = self.report, self.say
        changed = sorted(
            (row for row in report.rows if row["changed"]), key=lambda x: -abs(x["after"] - x["before"])
        )
        rows = [(self._link(row, say.row_name(row, report.by)), row) for row in changed[:MOST_CHANGES]]
        more = len(changed) - len(rows)
        return h(
            "div.panel.changes",
            h("h2", say.comparison_title(moment)),
            h(
                "ul",
                (
                    h("li", h("span", x), self._change(row))
                    for x, row in [*rows, (say("compare.all"), report.comparison)]
                ),
            ),
            h("small.muted", more and f"{say('compare.more', count=more)} ", say("compare.legend")),
        )

    def _change(self, row: ReportRow | None) -> Element | None:
        if not row or "changed" not in row:
            return None
        verdict = h(f"span.{row['changed'] or 'muted'}", self.say.verdict(row))
        return h("small.change", h("span", self.say.rates(row)), " ", verdict)

    def _tag(self, row: ReportRow) -> Element | None:
        changed = row.get("changed")
        return changed and h(f"span.tag.{changed}", self.say(f"compare.{changed}"))

    def _worse(self) -> Element:
        say, rows = self.say, self.report.worse

        def item(row: ReportRow) -> Element:
            name = h(
                "span",
                self._link(row, say.row_name(row, CAUSE)),
                row["new"] and h("span.tag", say("worse.new")),
            )
            return h(
                "li",
                name,
                h(
                    "small.change",
                    h("span", say.rates(row)),
                    " ",
                    h("span.muted", say("stops", count=row["stops"])),
                ),
            )

        empty = h("p.muted", say("worse.no-baseline" if rows is None else "worse.none"))
        return h(
            "div.panel.changes.getting-worse",
            h("h2", say("worse")),
            h("ul", map(item, rows)) if rows else empty,
        )

    def _ranking(self) -> Element:
        report, say = self.report, self.say
        rows = report.rows[: self._most_rows]
        scale = max((row["high"] or row["minutes"] for row in rows), default=0) or 1

        def item(row: ReportRow) -> Element:
            bars = [
                h("i.all", style={"width": _share(row["minutes"], scale)}),
                h("i.answered", style={"width": _share(row["labelled_minutes"], scale)}),
            ]
            notes = [say("stops", count=row["stops"]), say.percent(row["minutes"] / (report.minutes or 1))]
            if row["low"] != row["high"]:
                span = {"left": _share(row["low"], scale), "width": _share(row["high"] - row["low"], scale)}
                bars.append(h("i.range", style=span))
                notes.append(f"{say.interval(row)} min")
            if "availability" in row:
                notes.append(f"{say('column.availability')} {say.percent(row['availability'], 1)}")
            name = self._link(row, say.row_name(row, report.by))
            return h(
                "li",
                h("span", name, row["running"] and h("span.tag", say("running"))),
                h("span.gauge", bars),
                h("b.number", f"{say.minutes(row['minutes'])} min"),
                h("small.muted", " · ".join(notes)),
                self._change(row),
            )

        kinds = ["answered", "all", *(["range"] * any(row["low"] != row["high"] for row in rows))]
        more = len(report.rows) - len(rows)
        return h(
            "div.panel.ranking",
            h("h2", say("ranking", by=" / ".join(say(f"column.{name}") for name in report.by))),
            h("p.muted.keys", (h("span", h(f"i.{kind}"), say(f"ranking.{kind}")) for kind in kinds)),
            h("ul", map(item, rows)),
            more and h("p.muted", say("ranking.more", count=more)),
        )

    def _trend(self) -> Element:
        """Minutes as bars, and below them the availability as dots."""
        say, bars, step = self.say, self.report.trend, self.report.trend_by
        most = max((bar["minutes"] for bar in bars), default=0)
        shares = [bar["availability"] for bar in bars if bar["availability"] is not None]
        least = min(math.floor(min(shares, default=0) * 10) / 10, 0.9)

        def name(bar: ReportRow) -> str:
            start = datetime.fromisoformat(bar["start"])
            return {"hour": f"{start:%H:%M}", "month": f"{say.month(start)} {start.year}"}.get(
                step, say.day(start)
            )

        def column(bar: ReportRow) -> Element:
            title = f"{name(bar)}: {say.minutes(bar['minutes'])} min, {say.percent(bar['availability'], 1)}"
            fill = h("i", style={"height": _share(bar["minutes"], most or 1)})
            return h("a", fill, title=title, to=self._stops({step: bar["start"]}))

        def dot(bar: ReportRow) -> Element:
            share = bar["availability"]
            return h("span", share is not None and h("i", style={"bottom": _share(share - least, 1 - least)}))

        named = [bar for n, bar in enumerate(bars) if n in (0, (len(bars) - 1) / 2, len(bars) - 1)]
        span = say("format.range", first=say.percent(least), last=say.percent(1))
        return h(
            "div.panel.trend",
            h("h2", say(f"trend.{step}")),
            h("small.muted", f"{say.minutes(most)} min"),
            h("div.columns", map(column, bars)),
            h("p.muted.ticks", (h("small", name(bar)) for bar in named)),
            shares
            and [h("small.muted", f"{say('column.availability')}, {span}"), h("div.dots", map(dot, bars))],
        )

    def _places(self) -> Element:
        say, times = self.say, ("mean_minutes", "minutes_between")

        def line(row: ReportRow) -> Element:
            figures = say.number(row["stops"]), *(say.minutes(row[name]) for name in times)
            return h(
                "tr", h("td", self._link(row, say.key(row, "place"))), (h("td.number", x) for x in figures)
            )

        header = h("tr", (h("th", say(f"column.{name}")) for name in ("place", "stops", *times)))
        body = h("tbody", map(line, self.report.places[: self._most_rows]))
        return h("div.panel.places", h("h2", say("places")), h("table", h("thead", header), body))

    def _link(self, row: ReportRow, text: str) -> Element:
        return h("a", text, to=self._stops({name: row[name] for name in DIMENSIONS if name in row}))

    def _stops(self, keys: ReportRow) -> dict[str, str | None]:
        """The changes to the address that list the stops with these keys."""
        changes: dict[str, str | None] = {"view": "verdicts", **(self._period() if "line" in keys else {})}
        spans = [self._span(step, keys[step]) for step in ("hour", *STEP_DAYS) if step in keys]
        if spans:
            changes |= self._dates([start for start, _ in spans], [end for _, end in spans])
        return changes | {name: x or NONE for name, x in keys.items() if name not in ("hour", *STEP_DAYS)}

    def _span(self, step: str, text: str) -> tuple[datetime, datetime]:
        if step == "hour":
            return (start := datetime.fromisoformat(text)), start + timedelta(hours=1)
        first = date.fromisoformat(text)
        last = first + timedelta(days=STEP_DAYS[step])
        clock = time.fromisoformat(self.report.day_starts), self.report.start.tzinfo
        return datetime.combine(first, *clock), datetime.combine(
            last.replace(day=1) if step == "month" else last, *clock
        )

    def _period(self) -> dict[str, str | None]:
        return {} if self.report.same_period else self._dates([], [])

    def _dates(self, starts: Sequence[datetime], ends: Sequence[datetime]) -> dict[str, str | None]:
        """Within the report's. A whole day is named by its date, which each line reads on its own clock."""
        begins = time.fromisoformat(self.report.day_starts)
        start, end = max([self.report.start, *starts]), min([self.report.end, *ends])
        first, last = ((x.date() if x.time() == begins else x).isoformat() for x in (start, end))
        return {"period": None, "from": first, "to": last}


def _share(part: float, whole: float) -> str:
    return f"{part / whole:.2%}"
