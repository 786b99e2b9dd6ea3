"""The history as the console shows it."""

import heapq
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from itertools import islice, repeat
from operator import itemgetter

from stream_al.config import StreamSettings
from stream_al.errors import RefusedError
from stream_al.messages import LabelRequest, Verdict
from stream_al.report.downtime import Dimension
from stream_al.report.history import Database, HistoryError, StoredCase, StreamHistory, stream_names
from stream_al.report.plant import Report, plant_report
from stream_al.report.search import CaseFilters, Order, Position, Search, Total
from stream_al.report.selection import Filters, Selection, choices_of, select
from stream_al.web.console.views import CaseView, Refusal, blinded

MOST_COUNTED = 10_000
MOST_ADDED = 20_000  # Without a period, more cases than this are not added up: the list is asked for often.

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]


@dataclass(slots=True, kw_only=True)
class ListedCase(CaseView):
    unlearned: bool = False  # Its label counts in reports, but came too late for the model.
    running_seconds: float | None = None  # How long it has lasted, if it has not ended.
    counted_minutes: float | None = None  # What it adds to the report under the same filters.
    counted_share: float | None = None  # Under a filter by cause: that, as a share of its lost minutes.


@dataclass(slots=True, kw_only=True)
class CasePage:
    cases: list[ListedCase]
    older: int  # How many follow, counted up to MOST_COUNTED.
    next: str | None  # The `before` of the next page.
    total: dict[str, float] | None  # Of all pages.
    timezone: str | None  # That of the dates, if the listed streams share one.
    choices: dict[str, list[str]]  # What the filters can be set to.


class HistoryViews:
    def __init__(
        self, database: Database, settings_of: Callable[[str], StreamSettings], *, hide_suggestions: bool
    ) -> None:
        self._database, self._settings_of, self._blind = database, settings_of, hide_suggestions

    @contextmanager
    def stream(self, name: str) -> Iterator[StreamHistory]:
        with self._database.read() as connection:
            yield self._history(connection, name)

    @contextmanager
    def whole(self, name: str) -> Iterator[Selection]:
        """All of one stream, even if the history has fallen behind."""
        with self.stream(name) as history:
            yield select([history], self._settings_of, Filters())[0]

    @contextmanager
    def selections(self, stream: str | None, filters: Filters) -> Iterator[list[Selection]]:
        with self._histories(stream) as histories:
            yield select(histories, self._settings_of, filters)

    def report(
        self, stream: str | None, filters: Filters, by: list[Dimension], compare_at: str | None
    ) -> Report:
        with self._histories(stream) as histories:
            return plant_report(histories, self._settings_of, filters, by, compare_at)

    def cases(self, stream: str, ids: Iterable[str]) -> dict[str, CaseView]:
        """As the list shows them. Answering goes on if the history fails."""
        with suppress(RefusedError, HistoryError), self.stream(stream) as history:
            found = () if self._database.trouble else filter(None, map(history.find, ids))
            return {case.verdict.id: self.listed(case) for case in found}
        return {}

    def evidence(self, stream: str, case_id: str) -> LabelRequest | None:
        with suppress(RefusedError, HistoryError), self.stream(stream) as history:
            return None if self._database.trouble else history.evidence(case_id)
        return None

    def page(
        self, stream: str | None, filters: CaseFilters, order: Order, before: Position | None, size: int
    ) -> CasePage:
        with self.selections(stream, filters) as selections:
            searches = [Search(selection, filters) for selection in selections]
            lines = [each for each in searches if each.selection.history.is_line]
            is_asked_for = filters.shares or order != "time" or any(s.start > -math.inf for s in selections)
            added = (
                lines if is_asked_for or not any(s.exceeds(MOST_ADDED // len(lines)) for s in lines) else []
            )
            sources = (zip(each.sorted_by(order, before), repeat(each)) for each in searches)
            found = heapq.merge(*sources, key=itemgetter(0), reverse=True)
            shown, older = list(islice(found, size)), sum(1 for _ in islice(found, MOST_COUNTED))
            cases = [self.listed(search.selection.history.case(number)) for (_, number), search in shown]
            for case, ((_, number), search) in zip(cases, shown, strict=True):
                if search in added:
                    case.counted_minutes = round(search.counted.get(number, 0.0), 5)
                    case.counted_share = round(search.shares[number], 5) if number in search.shares else None
            sums = (round(sum(column), 3) for column in zip(*map(Search.total, added), strict=True))
            zones = {selection.calendar.zone.key for selection in selections}
            return CasePage(
                cases=cases,
                older=older,
                next=str(shown[-1][0]) if older else None,
                total=dict(zip(Total._fields, sums, strict=True)) if added else None,
                timezone=zones.pop() if len(zones) == 1 else None,
                choices=choices_of(selections),
            )

    def listed(self, case: StoredCase) -> ListedCase:
        listed = ListedCase(
            **{name: getattr(case.verdict, name) for name in _VERDICT_FIELDS},
            pending=case.pending,
            refusal=Refusal.of(*case.refused) if case.refused else None,
            unlearned=case.unlearned,
            running_seconds=case.running_seconds,
        )
        return blinded(listed) if self._blind else listed

    @contextmanager
    def _histories(self, stream: str | None) -> Iterator[list[StreamHistory]]:
        """Raises HistoryError rather than show a history that has fallen behind."""
        if self._database.trouble:
            raise HistoryError(self._database.trouble)
        with self._database.read() as connection:
            names = stream_names(connection) if stream is None else [stream]
            yield [self._history(connection, name) for name in names]

    def _history(self, connection: sqlite3.Connection, name: str) -> StreamHistory:
        return StreamHistory(connection, name, wall=time.time(), blind=self._blind)
