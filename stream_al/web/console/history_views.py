"""The history as the console shows it."""

import heapq
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from itertools import islice, repeat

from stream_al.config import StreamSettings
from stream_al.errors import RefusedError
from stream_al.messages import LabelRequest, Verdict
from stream_al.report.history import Database, HistoryError, StoredCase, StreamHistory, stream_names
from stream_al.report.search import CaseFilters, Position, Search
from stream_al.report.selection import Filters, Selection, calendar_of
from stream_al.web.console.views import CaseView, Refusal, blinded

MOST_COUNTED = 10_000

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]


@dataclass(slots=True, kw_only=True)
class ListedCase(CaseView):
    unlearned: bool = False  # Its label counts in reports, but came too late for the model.
    running_seconds: float | None = None  # How long it has lasted, if it has not ended.


@dataclass(slots=True, kw_only=True)
class CasePage:
    cases: list[ListedCase]
    older: int  # How many follow, counted up to MOST_COUNTED.
    next: str | None  # The `before` of the next page.
    timezone: str | None  # That of the dates, if one stream is listed.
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
    def selections(self, stream: str | None, filters: Filters) -> Iterator[list[Selection]]:
        """Of all streams, those are left out that lack the place, product or shift; but not every one.

        Raises HistoryError rather than show a history that has fallen behind.
        """
        if self._database.trouble:
            raise HistoryError(self._database.trouble)
        with self._database.read() as connection:
            found, refusal = [], None
            for name in stream_names(connection) if stream is None else [stream]:
                try:
                    history = self._history(connection, name)
                    found.append(Selection(history, calendar_of(history, self._settings_of(name)), filters))
                except RefusedError as error:
                    refusal = error
            if refusal and not found:
                raise refusal
            yield found

    def find(self, stream: str, case_id: str) -> tuple[CaseView, LabelRequest | None] | None:
        """A case as the list shows it, and its evidence. Answering goes on if the history fails."""
        with suppress(RefusedError, HistoryError), self.stream(stream) as history:
            if not self._database.trouble and (case := history.find(case_id)):
                return self.listed(case), history.evidence(case_id)
        return None

    def page(self, stream: str | None, filters: CaseFilters, before: Position | None, size: int) -> CasePage:
        with self.selections(stream, filters) as selections:
            searches = (Search(selection, filters).positions(before) for selection in selections)
            found = heapq.merge(*(zip(each, repeat(n)) for n, each in enumerate(searches)), reverse=True)
            shown, older = list(islice(found, size)), sum(1 for _ in islice(found, MOST_COUNTED))
            only = selections[0] if len(selections) == 1 else None
            return CasePage(
                cases=[self.listed(selections[n].history.case(position.number)) for position, n in shown],
                older=older,
                next=str(shown[-1][0]) if older else None,
                timezone=only.calendar.zone.key if only else None,
                choices=only.choices() if only else {},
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

    def _history(self, connection: sqlite3.Connection, name: str) -> StreamHistory:
        return StreamHistory(connection, name, wall=time.time(), blind=self._blind)
