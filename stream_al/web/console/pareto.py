"""The causes of one stream's latest cases, counted."""

import math

from stream_al.messages import moment
from stream_al.report.history import StreamHistory
from stream_al.web.console.views import Cause, Pareto

MOST_CASES = 5_000  # The overview is asked for often. A report has no such limit.


def pareto(history: StreamHistory, hours: float | None) -> Pareto:
    """Of the `hours` up to the latest case."""
    running, _ = history.running or (None, None)
    rows = history.execute(
        "SELECT time, part, attribution, iif(verdict = :running, :now - time, seconds) FROM bookings "
        "WHERE stream = :stream AND time >= (SELECT max(time) FROM bookings WHERE stream = :stream) - :span "
        "ORDER BY time DESC, verdict DESC LIMIT :most",
        {
            "stream": history.number,
            "running": running,
            "now": history.now,
            "span": hours * 3600 if hours else math.inf,
            "most": MOST_CASES + 1,
        },
    ).fetchall()
    complete, rows = len(rows) <= MOST_CASES, rows[:MOST_CASES]
    causes: dict[object, Cause] = {}
    for _, part, attribution, seconds in reversed(rows):
        booked = history.causes[attribution]
        cause = causes.get(booked) or causes.setdefault(booked, Cause(label=booked.label))
        cause.cases += not part
        cause.labelled += history.attributions[attribution].source == "human"
        cause.minutes += (seconds or 0) / 60
    return Pareto(
        start=moment(rows[-1][0]) if rows else None,
        end=moment(rows[0][0]) if rows else None,
        complete=complete,
        causes=sorted(causes.values(), key=lambda cause: -cause.cases),
    )
