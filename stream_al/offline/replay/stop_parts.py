"""Splits a stop of a log where the lead's rows give a later label, or a new code that lasts."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from stream_al.lines.graph.tracer import SHORTEST_PHASE
from stream_al.messages import LabelPart
from stream_al.names import fold, same_name


class LeadRow(NamedTuple):
    time: float
    state: str | None
    code: str | None
    label: str | None


def label_parts(rows: Sequence[LeadRow], end: float, label: str | None) -> list[LabelPart]:
    """`rows` are one stop's, in order. `label` is the one that the stop got when it became a case."""
    if not rows:
        return []
    starts = _starts(rows, label)
    # A short stretch without a label belongs to its neighbour.
    kept = [
        (time, name)
        for (time, name), (until, _) in pairwise([*starts.items(), (end, None)])
        if name or until - time >= SHORTEST_PHASE
    ]
    firsts = [next(run) for _, run in groupby(kept, lambda start: fold(start[1] or ""))]
    times = [rows[0].time, *(time for time, _ in firsts[1:])]
    lengths = [*(until - time for time, until in pairwise(times)), None]
    return [LabelPart(label=name, seconds=length) for (_, name), length in zip(firsts, lengths, strict=False)]


def _starts(rows: Sequence[LeadRow], label: str | None) -> dict[float, str | None]:
    """The time at which each part begins, and its label."""
    own = next((row.label for row in rows if row.label), None)
    # Another machine's label for the stop's start also replaces the reason why the lead waited.
    current = None if any(same_name(row.label, label or "") for row in rows) else label
    overruled = own if current and own == rows[0].label else None
    starts, changed, state, code = {rows[0].time: current}, rows[0].time, rows[0].state, None
    for row in rows:
        has_new_code = code and row.code and row.code != code
        if has_new_code or row.state not in (None, state):
            changed = row.time
        state, code = row.state or state, row.code or code
        if row.label and row.label != overruled:
            # A halt's first label may be entered late, so it holds from the start of that halt.
            starts[row.time if current else changed] = row.label
            current = row.label
        elif has_new_code:
            starts[row.time] = current = None
    return starts
