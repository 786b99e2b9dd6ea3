"""A report as one HTML file that needs no other, and runs no script."""

import math
from collections.abc import Iterable
from datetime import datetime
from html import escape
from importlib.resources import files
from string import Template

from stream_al.report import wording
from stream_al.report.downtime import Downtime

LEADING = 3  # The rows that the opening sentence names.
WIDTH, LEFT, PANEL_HEIGHTS, GAP = 940, 48, (170, 90), 46  # Of the trend, in pixels.
TICKS = 10
DATE_FORMATS = {"hour": "%H:%M", "day": "%d %b", "week": "%d %b", "month": "%b %Y"}


def page(report: Downtime) -> bytes:
    parts = {
        "title": escape(wording.title(report)),
        "subtitle": escape(wording.subtitle(report)),
        "figures": _figures(report),
        "finding": escape(_finding(report)),
        "remarks": _each("li", wording.remarks(report)),
        "by": " and ".join(report.by),
        "range": "" if report.is_measured else '<span><i class="key range"></i>90% interval</span>',
        "pareto": _pareto(report),
        "step": report.trend_by,
        "trend": _trend(report),
        "places": _places(report),
        "legend": _each("p", wording.LEGEND),
    }
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(parts).encode()


def _figures(report: Downtime) -> str:
    availability = "unknown" if report.availability is None else f"{report.availability:.1%}"
    figures = [
        ("Availability", availability, f"{report.producing_minutes / 60:,.1f} hours producing"),
        ("Lost minutes", _number(report.minutes), f"{report.minutes / 60:,.1f} hours"),
        ("Stops", f"{report.stops:,}", f"{_number(report.minutes / max(report.stops, 1))} minutes each"),
        ("Planned minutes", _number(report.planned_minutes), f"{report.planned_minutes / 60:,.1f} hours"),
        (
            "Minutes answered",
            _share(report.labelled_minutes, report),
            f"in {report.labelled:,} stops",
        ),
    ]
    return "".join(
        f"<div><dt>{name}</dt><dd>{value}<small>{note}</small></dd></div>" for name, value, note in figures
    )


def _finding(report: Downtime) -> str:
    if not report.minutes:
        return "No minutes were lost."
    rows = sorted(report.rows, key=lambda row: -row["minutes"])
    first = rows[0]
    text = f"Most time went to {wording.row_name(first, report.by)}: {_number(first['minutes'])} minutes"
    text += f" (90% interval {wording.interval(first)})." if first["low"] != first["high"] else "."
    if len(rows) > 2 * LEADING:
        share = _share(sum(row["minutes"] for row in rows[:LEADING]), report)
        text += f" The largest {LEADING} of the {len(rows)} rows hold {share} of all lost time."
    return text


def _pareto(report: Downtime) -> str:
    scale, total, lines = max((row["high"] or row["minutes"] for row in report.rows), default=0) or 1, 0.0, []
    timed = "availability" in report.columns
    for row in report.rows:
        total += row["minutes"]
        low, high, minutes, answered = (
            (row[name] or 0) / scale for name in ("low", "high", "minutes", "labelled_minutes")
        )
        bar = f'<i class="all" style="width:{minutes:.2%}"></i>'
        bar += f'<i class="answered" style="width:{answered:.2%}"></i>'
        if low < high:
            bar += f'<i class="range" style="left:{low:.2%};width:{high - low:.2%}"></i>'
        mark = " <mark>still running</mark>" * row["running"]
        second = _number(row["planned_minutes"]) if report.is_measured else wording.interval(row)
        figures = [_number(row["minutes"]), second, _share(row["minutes"], report)]
        if timed:
            figures.append("" if row["availability"] is None else f"{row['availability']:.1%}")
        else:
            figures.append(_share(total, report))
        figures.append(f"{row['stops']:,}")
        lines.append(
            f"<td>{escape(wording.row_name(row, report.by))}{mark}</td>"
            f'<td class="chart"><div class="track">{bar}</div></td>{_each("td", figures)}'
        )
    last = "Availability" if timed else "Cumulative"
    second = "Planned minutes" if report.is_measured else "90% interval"
    return _table([" / ".join(report.by).capitalize(), "", "Minutes", second, "Share", last, "Stops"], lines)


def _places(report: Downtime) -> str:
    header = ["Place", "Stops", "Minutes", "90% interval", "Minutes a stop", "Minutes between stops"]
    cells = (
        [
            wording.key(row, "place"),
            f"{row['stops']:,}",
            _number(row["minutes"]),
            wording.interval(row),
            *(_number(row[name]) for name in ("mean_minutes", "minutes_between")),
        ]
        for row in report.places
    )
    return _table(header, [_each("td", row) for row in cells])


def _trend(report: Downtime) -> str:
    """Two panels over one axis of time: minutes as bars, and the availability as a line."""
    bars, (upper, lower) = report.trend, PANEL_HEIGHTS
    step = (WIDTH - LEFT) / max(len(bars), 1)
    top = _rounded_up(max((bar["minutes"] for bar in bars), default=0))
    shares = [bar["availability"] for bar in bars if bar["availability"] is not None]
    least = min(math.floor(min(shares, default=0) * 10) / 10, 0.9)
    base = GAP - 14 + upper
    floor = base + (GAP + lower) * bool(shares)
    marks = _axis("Lost minutes", base, upper, [f"{top * n / 2:,g}" for n in range(3)])
    if shares:
        marks += _axis("Availability", floor, lower, [f"{least + (1 - least) * n / 2:.0%}" for n in range(3)])
    points = []
    for number, bar in enumerate(bars):
        x, height, width = LEFT + step * (number + 0.5), upper * bar["minutes"] / top, min(step * 0.72, 56)
        name = format(datetime.fromisoformat(bar["start"]), DATE_FORMATS[report.trend_by])
        marks.append(
            f'<rect x="{x - width / 2:.1f}" y="{base - height:.1f}" width="{width:.1f}" '
            f'height="{height:.1f}">'
            f"<title>{name}: {_number(bar['minutes'])} minutes</title></rect>"
        )
        if bar["availability"] is not None:
            y = floor - lower * (bar["availability"] - least) / (1 - least)
            points.append(f"{x:.1f},{y:.1f}")
            title = f"<title>{bar['availability']:.1%}</title>"
            marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3">{title}</circle>')
        if number % math.ceil(len(bars) / TICKS) == 0:
            marks.append(f'<text x="{x:.1f}" y="{floor + 20}" text-anchor="middle">{name}</text>')
    return (
        f'<svg viewBox="0 0 {WIDTH + 12} {floor + 28}" role="img" aria-label="Lost minutes and availability">'
        f'{"".join(marks)}<polyline points="{" ".join(points)}"/></svg>'
    )


def _axis(title: str, base: float, height: float, labels: list[str]) -> list[str]:
    marks = [f'<text class="title" y="{base - height - 14}">{title}</text>']
    for number, label in enumerate(labels):
        y = base - height * number / (len(labels) - 1)
        marks.append(f'<line x1="{LEFT}" x2="{WIDTH}" y1="{y}" y2="{y}"/>')
        marks.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{label}</text>')
    return marks


def _rounded_up(value: float) -> float:
    unit: float = 10 ** math.floor(math.log10(max(value, 1)))
    return next(unit * factor for factor in (1, 2, 3, 4, 5, 6, 8, 10) if unit * factor >= value)


def _table(header: list[str], lines: list[str]) -> str:
    body = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{_each('th', header)}</tr></thead><tbody>\n{body}\n</tbody></table>"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 or not value else f"{value:.1f}"


def _share(minutes: float, report: Downtime) -> str:
    return f"{minutes / (report.minutes or 1):.0%}"
