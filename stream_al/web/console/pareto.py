"""The causes of one stream's latest cases, counted."""

import math

from stream_al.messages import moment
from stream_al.names import join_cause
from stream_al.report.downtime import Totals
from stream_al.report.history import StreamHistory
from stream_al.report.selection import Selection
from stream_al.web.console.views import Cause, Pareto

MOST_CASES = 5_000  # The overview is asked for often. A report has no such limit.


def pareto(selection: Selection, hours: float | None) -> Pareto:
    """Of the `hours` up to the latest case."""
    history = selection.history
    rows = history.execute(
        "SELECT time, attribution FROM bookings "
        "WHERE stream = :stream AND time >= (SELECT max(time) FROM bookings WHERE stream = :stream) - :span "
        "ORDER BY time DESC, verdict DESC LIMIT :most",
        {
            "stream": history.number,
            "span": hours * 3600 if hours else math.inf,
            "most": MOST_CASES + 1,
        },
    ).fetchall()
    complete, rows = len(rows) <= MOST_CASES, rows[:MOST_CASES]
    if rows and history.is_line:
        selection.start = rows[-1][0]
        causes = _as_reported(selection)
    else:
        causes = _counted(history, [attribution for _, attribution in reversed(rows)])
    return Pareto(
        start=moment(rows[-1][0]) if rows else None,
        end=moment(rows[0][0]) if rows else None,
        complete=complete,
        causes=sorted(causes, key=lambda cause: -cause.cases),
    )


def _as_reported(selection: Selection) -> list[Cause]:
    """A line's minutes come from the report, so that both show the same."""
    return [
        Cause(
            label=row["place"] and join_cause(row["place"], row["reason"]),
            cases=row["stops"],
            minutes=row["minutes"],
            labelled=row["labelled"],
        )
        for row in Totals(selection).rows(["place", "reason"], intervals=False)
    ]


def _counted(history: StreamHistory, attributions: list[int]) -> list[Cause]:
    causes: dict[object, Cause] = {}
    for attribution in attributions:
        booked = history.causes[attribution]
        cause = causes.setdefault(booked, Cause(label=booked.label))
        cause.cases += 1
        cause.labelled += history.attributions[attribution].source == "human"
    return list(causes.values())
