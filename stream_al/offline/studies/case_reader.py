"""Pairs the cases of a recording with its labels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stream_al.config import StreamSettings
from stream_al.engine.case import CaseEnd, NewCase
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.inputs import Entry
from stream_al.lines.features import more_features
from stream_al.lines.new_stop import NewStop, StopEnd
from stream_al.lines.source import LineSource
from stream_al.messages import StateEvent, Value
from stream_al.offline.replay.stop_labels import StopLabels
from stream_al.rows.source import row_case


class LabelledCase(NamedTuple):
    case: NewCase
    label: str
    entry: Entry  # On which the label stands.


class CaseReader:
    """Reads one stream with the engine's own sources of cases. Cases without a label are left out."""

    def __init__(self, stream: str, settings: StreamSettings) -> None:
        self.cases: list[LabelledCase] = []
        # Of the stops that were still running when they became cases. A break can add more ends.
        self.ends: dict[str, list[CaseEnd]] = {}
        self._line, self._zone = LineSource(stream, settings), settings.timezone
        self._labels = StopLabels(settings.wait)
        self._entries: dict[int, Entry] = {}  # The labelled reports, numbered as they come.

    def take(self, entry: Entry) -> None:
        """Raises RefusedError for an entry that cannot be used."""
        _, event, label = entry
        if not isinstance(event, StateEvent):
            if label is not None:
                self.cases.append(LabelledCase(row_case(event), label, entry))
            return
        try:
            news = self._line.observe(event)
        except RefusedError as refusal:
            if refusal.reason is Reason.NO_LEAD:  # No later entry could be used either.
                raise StreamALError(f"line {entry.line}: {refusal}") from None
            raise
        self._labels.note(event, label, len(self._entries), self._line.case_id(event))
        if label is not None:
            self._entries[len(self._entries)] = entry
        self._pair(news)

    def features(self, case: NewCase) -> Mapping[str, Value]:
        """For a learner of feature rows. A stop has all its evidence, up to its end."""
        if not isinstance(case, NewStop):
            return case.features
        end, evidence = self.ends.get(case.id or "", [None])[-1], case.evidence
        if isinstance(end, StopEnd) and end.duration is not None:
            evidence = evidence.ended(end.duration, end.course)
        return {**case.features, **more_features(evidence, self._zone)}

    def finish(self) -> list[LabelledCase]:
        self._pair(self._line.flush())
        return self.cases

    def _pair(self, news: Sequence[NewCase | CaseEnd]) -> None:
        for case in news:
            if isinstance(case, CaseEnd):
                self.ends.setdefault(case.id, []).append(case)
            elif found := self._labels.take(case.id or "", case.time or 0):
                self.cases.append(LabelledCase(case, found.label, self._entries[found.line]))
