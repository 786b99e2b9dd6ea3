"""The causes of one stream's latest cases, counted."""

import math
from itertools import islice
from statistics import median_high

from stream_al.names import fold
from stream_al.web.console.bounded_cache import BoundedCache
from stream_al.web.console.stream_state import TimedVerdict
from stream_al.web.console.views import CaseView, Cause, Pareto


def covered(recent: BoundedCache[TimedVerdict], hours: float | None) -> tuple[list[TimedVerdict], bool]:
    """The cases of the latest `hours`, oldest first, and whether those are all of them."""
    entries = sorted(recent, key=lambda entry: entry.time)
    if not entries:
        return [], recent.complete
    wanted = entries[-1].time - hours * 3600 if hours else -math.inf
    # A correction re-adds one old case without its neighbours, so it must not widen the span.
    known = -math.inf if recent.complete else median_high(entry.time for entry in islice(recent, 5))
    return [entry for entry in entries if entry.time >= max(wanted, known)], wanted >= known


def pareto(cases: list[CaseView], *, complete: bool) -> Pareto:
    causes: dict[str, Cause] = {}
    for case in cases:
        cause = causes.setdefault(fold(case.label or ""), Cause(label=case.label))
        cause.cases += 1
        cause.labelled += case.source == "human"
        if case.duration_seconds and math.isfinite(case.duration_seconds):
            cause.minutes += case.duration_seconds / 60
    return Pareto(
        start=cases[0].timestamp if cases else None,
        end=cases[-1].timestamp if cases else None,
        complete=complete,
        causes=sorted(causes.values(), key=lambda cause: -cause.cases),
    )
