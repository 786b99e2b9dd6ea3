"""A recording's labelled cases as arrays, so that a study can play them many times."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median_high
from typing import NamedTuple, Self

import numpy as np

from stream_al import limits
from stream_al.arrays import Indices, Matrix, Vector
from stream_al.cases.columns import Columns
from stream_al.cases.line import Line, Restart, Stop
from stream_al.config import StreamSettings
from stream_al.engine import SettingsOf
from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs import Entry, Rejected
from stream_al.labels.classes import Classes
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.messages import FeatureEvent, StateEvent, stop_id

log = logging.getLogger(__name__)

FEWEST_CASES = 10
MOST_CASES = 50_000
SHIFT_SECONDS = 8 * 3600


@dataclass(frozen=True)
class Dataset:
    """Cases in their stream's order, numbered from 0."""

    rows: Rows
    labels: Indices
    classes: int
    shift_size: int | None = None  # Cases in a typical 8 hours, where they have times.

    @classmethod
    def of(cls, features: Matrix, labels: Sequence[object] | Indices) -> Self:
        names, numbers = np.unique(np.asarray(labels), return_inverse=True)
        rows = Rows(np.asarray(features, np.float64), np.arange(len(numbers)), np.full(len(numbers), NO_HINT))
        return cls(rows, numbers, len(names))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Indices) -> "Dataset":
        rows = self.rows[which]
        return Dataset(
            Rows(rows.features, np.arange(len(rows)), rows.hints), self.labels[which], self.classes
        )

    def example(self, number: int, weight: float = 1.0) -> Example:
        label, hint = int(self.labels[number]), int(self.rows.hints[number])
        return Example(number, self.rows.features[number], label, weight, hint)


def load(
    entries: Iterable[Entry | Rejected], settings_of: SettingsOf, stream: str | None = None
) -> tuple[str, Dataset]:
    """One stream's name and labelled cases: without `stream`, those of the one that has most."""
    collectors: dict[str, _Collector] = {}
    for entry in entries:
        if isinstance(entry, Rejected):
            log.warning("line %s: %s", entry.line, entry.reason)
        elif stream in (None, name := entry.event.stream):
            if name not in collectors:
                collectors[name] = _Collector(name, settings_of(name))
            try:
                collectors[name].take(entry)
            except RefusedError as refusal:
                log.warning("line %s: %s", entry.line, refusal)
            if len(collectors[name].cases) >= MOST_CASES:
                log.warning("studying only the first %s labelled cases", f"{MOST_CASES:,}")
                break
    if not collectors:
        raise StreamALError("the file has no cases" + (f" of the stream {stream!r}" if stream else ""))
    for collector in collectors.values():
        collector.take_stops(collector.line.close())
    chosen = max(collectors, key=lambda name: len(collectors[name].cases))
    if len(collectors) > 1:
        log.warning(
            "studying %r, the largest of %s streams; --of-stream names another", chosen, len(collectors)
        )
    return chosen, collectors[chosen].dataset()


class _Case(NamedTuple):
    features: Vector
    label: int
    suspect: str | None
    time: datetime | None


class _Collector:
    def __init__(self, stream: str, settings: StreamSettings) -> None:
        self.cases: list[_Case] = []
        self.line = Line(stream, settings)
        self._lead = settings.lead
        self._columns, self._classes = Columns(), Classes(settings.classes)
        self._stop_labels: dict[str, int] = {}

    def take(self, entry: Entry) -> None:
        event = entry.event
        if not isinstance(event, StateEvent):
            if entry.label is not None:
                self._add(event, self._classes.number(entry.label))
            return
        if not self._lead:
            raise StreamALError("machine states need --lead, the machine whose stops are the cases")
        news = self.line.observe(event)
        try:
            if entry.label is not None:
                case_id = stop_id(event.stream, event.machine, event.timestamp)
                self._stop_labels[case_id] = self._classes.number(entry.label)
        finally:  # A refused label must not cost the stops that this report has closed.
            self.take_stops(news)

    def take_stops(self, news: Sequence[Stop | Restart]) -> None:
        for stop in news:
            if isinstance(stop, Stop) and stop.id in self._stop_labels:
                self._add(stop, self._stop_labels.pop(stop.id), stop.suspect)

    def _add(self, case: FeatureEvent | Stop, label: int, suspect: str | None = None) -> None:
        while (vector := self._columns.encode(case.features)) is None:
            self._columns.admit(case.features)
        self.cases.append(_Case(vector, label, suspect, case.timestamp))

    def dataset(self) -> Dataset:
        cases = self.cases
        if len(cases) < FEWEST_CASES:
            raise StreamALError(
                f"a study needs {FEWEST_CASES} cases with a `label`; the file has {len(cases)}"
            )
        labels = np.array([case.label for case in cases])
        if not np.ptp(labels):
            raise StreamALError(
                f"a study needs two classes; every label is {self._classes.names[labels[0]]!r}"
            )
        features = np.array([self._columns.pad(case.features) for case in cases])
        features[np.abs(features) > limits.MAGNITUDE] = np.nan
        suspects = (self._classes.find(case.suspect or "") for case in cases)
        hints = np.array([NO_HINT if suspect is None else suspect for suspect in suspects])
        shifts = Counter(case.time.timestamp() // SHIFT_SECONDS for case in cases if case.time)
        shift_size = median_high(shifts.values()) if shifts else None
        return Dataset(
            Rows(features, np.arange(len(cases)), hints), labels, len(self._classes.names), shift_size
        )
