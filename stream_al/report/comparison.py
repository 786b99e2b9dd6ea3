"""Compares the rows of two spans of time: before and after a moment, or a period and the weeks before."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import csc_array, csr_array

from stream_al.lines.booking import Key
from stream_al.report.downtime import OF_CAUSE, Dimension, ReportRow, Totals
from stream_al.report.history.attributions import folded
from stream_al.report.rates import TAIL, Change, Losses, change

DAY = 86400
BASELINE = 28 * DAY  # A period is held against this time before it, or its own length if that is more.
FALSE_ALARMS = 0.02  # The chance that any cause of a steady plant is listed as worse.
MOST_LISTED = 5
CAUSE: tuple[Dimension, ...] = ("line", "place", "reason")
NO_STOPS = np.zeros(0)


def row_key(row: ReportRow, names: Iterable[str]) -> Hashable:
    """Lines may spell a name differently."""
    return tuple(row[name] and folded(row[name]) for name in names)


class Span:
    """One line's stops in one span, by row."""

    def __init__(self, totals: Totals, by: Sequence[Dimension]) -> None:
        ledger, pieces, lost = totals.ledger, totals.ledger.pieces, totals.ledger.lost
        self._by, self._named = by, [name for name in by if name in OF_CAUSE]
        self._timed = [name for name in by if name not in OF_CAUSE]
        self.rows = {row_key(row, by): row for row in totals.rows(by)}
        slices, of_piece = totals.slices(by)
        keys, _, members = totals.targets(by)
        self._slices = {row_key(each, self._timed): number for number, each in enumerate(slices)}
        self._targets = {row_key(dict(each), self._named): number for number, each in enumerate(keys)}

        producing = pieces.seconds * (pieces.key == Key.PRODUCING) / 3600
        self._hours = np.bincount(of_piece, producing, len(slices))
        known = pieces.start[pieces.key != Key.NO_DATA]
        self._days = (ledger.end - known.min(initial=ledger.end)) / DAY
        order = np.lexsort((pieces.start, of_piece))
        passed = np.empty(len(order))  # The producing hours of its slice up to each piece.
        passed[order] = np.cumsum(producing[order]) - (np.cumsum(self._hours) - self._hours)[of_piece[order]]

        # A stop that midnight or a break has cut is still one stop.
        of_lost = of_piece[pieces.key == Key.LOST]
        whole = ledger.bookings.whole[lost.booking] * max(len(slices), 1) + of_lost
        _, first, stop = np.unique(whole, return_index=True, return_inverse=True)
        by_stop = csr_array((lost.seconds / 60, (stop, lost.booking)), (len(first), len(ledger.cause)))
        self._minutes = csc_array(by_stop @ (ledger.shares @ members))
        self._slice, self._passed = of_lost[first], passed[pieces.key == Key.LOST][first]

        unanswered = lost.seconds / 60 * ~ledger.bookings.answered[lost.booking]
        self._unanswered = np.bincount(of_lost, unanswered, len(slices))
        by_slice = csr_array((lost.seconds / 60, (of_lost, lost.booking)), (len(slices), len(ledger.cause)))
        # Minutes that are not explained, or have only a place, may belong to a row that has a name.
        places = np.array([cause.place or "" for cause in ledger.causes])
        vague = np.flatnonzero([cause.reason is None for cause in ledger.causes])
        fits = (places[vague, None] == places) | (places[vague, None] == "")
        may_belong = (fits @ members > 0) & (members[vague].toarray() == 0)
        self._vague = (by_slice @ ledger.shares[:, vague]) @ may_belong
        self._unexplained = (by_slice @ ledger.shares[:, [0]]).toarray().ravel()

    def losses(self, row: ReportRow) -> tuple[Losses, float]:
        """Also returns the unexplained minutes that may belong to the row, which the span need not have."""
        number = self._slices.get(row_key(row, self._timed))
        target = self._targets.get(row_key(row, self._named))
        if number is None:
            return Losses(NO_STOPS, NO_STOPS, 0, self._days), 0
        hours = float(self._hours[number])
        if target is None:
            return Losses(NO_STOPS, NO_STOPS, hours, self._days), self._unexplained[number]
        column = slice(*self._minutes.indptr[target : target + 2])
        stops, minutes = self._minutes.indices[column], self._minutes.data[column]
        chosen = self._slice[stops] == number
        positions = np.maximum(self._passed[stops[chosen]], 0) / (hours or math.inf)
        under = over = 0.0
        if own := self.rows.get(row_key(row, self._by)):
            answered = own["labelled_minutes"]  # Without an interval, only the answers are sure.
            sure = answered, answered + self._unanswered[number]
            low, high = sure if own["low"] is None else (own["low"], own["high"])
            under, over = max(own["minutes"] - low, 0), max(high - own["minutes"], 0)
        return Losses(minutes[chosen], positions, hours, self._days, under, over), self._vague[number, target]


class Comparison:
    """Some lines, each with its totals before and after."""

    def __init__(self, sides: Sequence[tuple[Totals, Totals]], by: Sequence[Dimension]) -> None:
        self._by = by
        self.spans = {one.selection.history.name: (Span(one, by), Span(other, by)) for one, other in sides}

    def of(self, row: ReportRow, tail: float = TAIL) -> Change:
        lines = [self.spans[row["line"]]] if "line" in self._by else self.spans.values()
        before, after = map(_joined, zip(*(_sides(row, *spans) for spans in lines), strict=True))
        if row.get("place", "") is None:  # Unexplained minutes fall as the model learns: no real change.
            return Change(before.rate, after.rate, too_early=False)
        return change(before, after, tail)


def getting_worse(lines: Sequence[Totals]) -> list[ReportRow] | None:
    """The causes that cost more than in the weeks before. None if nothing was produced in those."""
    sides = []
    for totals in lines:
        if math.isfinite(start := totals.selection.start):
            length = max(BASELINE, totals.ledger.end - start)
            earlier = Totals(totals.selection.between(start - length, start))
            sides += [(earlier, totals)] if (earlier.ledger.pieces.key == Key.PRODUCING).any() else []
    if not sides:
        return None
    comparison, found = Comparison(sides, CAUSE), []
    causes = sum(len(before.rows | after.rows) for before, after in comparison.spans.values())
    for before, after in comparison.spans.values():
        for key, row in after.rows.items():
            # The more causes are tested, the likelier one looks worse by chance (Bonferroni's correction).
            if (result := comparison.of(row, FALSE_ALARMS / causes)).changed == "worse":
                keys = {name: row[name] for name in (*CAUSE, "stops", "minutes")}
                is_new = not before.rows.get(key, {}).get("stops")
                found.append(keys | {name: figures(result)[name] for name in ("before", "after")})
                found[-1]["new"] = is_new
    return sorted(found, key=lambda row: row["before"] - row["after"])[:MOST_LISTED]


def figures(result: Change) -> ReportRow:
    return {name: float(f"{x:.4g}") if isinstance(x, float) else x for name, x in result._asdict().items()}


def _sides(row: ReportRow, *spans: Span) -> list[Losses]:
    """Where one side leaves more unexplained than the other, the difference may all be this row's.

    Otherwise each cause would seem to grow as the model learns it.
    """
    sides = [span.losses(row) for span in spans]
    least = min(vague / losses.hours if losses.hours else 0 for losses, vague in sides)
    return [losses._replace(over=max(losses.over, vague - least * losses.hours)) for losses, vague in sides]


def _joined(lines: Sequence[Losses]) -> Losses:
    """Each line has its own model, so their errors are independent."""
    minutes, positions, hours, days, under, over = zip(*lines, strict=True)
    doubt = math.hypot(*under), math.hypot(*over)
    return Losses(np.concatenate(minutes), np.concatenate(positions), sum(hours), max(days), *doubt)
