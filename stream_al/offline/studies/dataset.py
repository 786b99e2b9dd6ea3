"""A recording's labelled cases read once, so that a study can play them many times."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median_high
from typing import Self

import numpy as np

from stream_al.arrays import Indices, Matrix, Vector
from stream_al.engine.case import CaseEnd, NewCase
from stream_al.engine.classes import Classes
from stream_al.engines import SettingsOf
from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs import Entry, Rejected
from stream_al.learners.base import NO_HINT, Example, Rows
from stream_al.learners.columns import Columns, stack
from stream_al.lines.classes import classes_for
from stream_al.lines.new_stop import NewStop
from stream_al.messages import DEFAULT_STREAM, NumericRow
from stream_al.offline.studies.case_reader import CaseReader

log = logging.getLogger(__name__)

FEWEST_CASES = 10
MOST_CASES = 50_000
SHIFT_SECONDS = 8 * 3600


@dataclass(frozen=True)
class Dataset:
    """Cases in their stream's order, numbered from 0."""

    cases: list[NewCase]  # For studies that run the engine.
    rows: Rows  # The same cases as arrays, for pool studies.
    labels: Indices
    class_names: list[str]
    stream: str = DEFAULT_STREAM
    ends: Mapping[str, list[CaseEnd]] = field(default_factory=dict)  # By id, if they came after the wait.

    @classmethod
    def of(cls, features: Matrix, labels: Sequence[object] | Indices) -> Self:
        classes, numbers = np.unique(np.asarray(labels), return_inverse=True)
        rows = Rows(np.asarray(features, np.float64), np.arange(len(numbers)), np.full(len(numbers), NO_HINT))
        names = tuple(f"x{column:04}" for column in range(rows.features.shape[1]))
        cases = [NewCase(None, None, NumericRow(names, row)) for row in rows.features]
        return cls(cases, rows, numbers, list(map(str, classes)))

    @property
    def classes(self) -> int:
        return len(self.class_names)

    @property
    def answers(self) -> list[str]:
        """Each case's label by its name."""
        return [self.class_names[label] for label in self.labels]

    @property
    def minutes(self) -> Vector:
        """How long each case lasted. 0 for a feature row, and for a stop that the file does not see end."""
        ended = (self.ends.get(case.id or "", [case])[-1] for case in self.cases)
        return np.array(
            [(case.duration or 0) / 60 if isinstance(case, NewStop | CaseEnd) else 0.0 for case in ended]
        )

    @property
    def shift_size(self) -> int | None:
        """Cases in a typical 8 hours, where they have times."""
        shifts = Counter(case.time // SHIFT_SECONDS for case in self.cases if case.time is not None)
        return median_high(shifts.values()) if shifts else None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: slice | Indices) -> "Dataset":
        rows = self.rows[which]
        cases = [self.cases[index] for index in np.arange(len(self))[which]]
        renumbered = Rows(rows.features, np.arange(len(rows)), rows.hints)
        return replace(self, cases=cases, rows=renumbered, labels=self.labels[which])

    def example(self, number: int, weight: float = 1.0) -> Example:
        label, hint = int(self.labels[number]), int(self.rows.hints[number])
        return Example(number, self.rows.features[number], label, weight, hint)


def load(entries: Iterable[Entry | Rejected], settings_of: SettingsOf, stream: str | None = None) -> Dataset:
    """One stream's labelled cases: without `stream`, those of the stream that has most."""
    readers: dict[str, CaseReader] = {}
    for entry in entries:
        if isinstance(entry, Rejected):
            log.warning("line %s: %s", entry.line, entry.reason)
        elif stream in (None, name := entry.event.stream):
            if name not in readers:
                readers[name] = CaseReader(name, settings_of(name))
            try:
                readers[name].take(entry)
            except RefusedError as refusal:
                log.warning("line %s: %s", entry.line, refusal)
            if len(readers[name].cases) >= MOST_CASES:
                log.warning("studying only the first %s labelled cases", f"{MOST_CASES:,}")
                break
    if not readers:
        raise StreamALError("the file has no cases" + (f" of the stream {stream!r}" if stream else ""))
    found = {name: reader.finish() for name, reader in readers.items()}
    chosen = max(found, key=lambda name: len(found[name]))
    if len(found) > 1:
        log.warning("studying %r, the largest of %s streams; --of-stream names another", chosen, len(found))
    classes = classes_for(is_line=bool(settings_of(chosen).lead))(settings_of(chosen).classes)
    return _dataset(chosen, readers[chosen], classes)


def _dataset(stream: str, reader: CaseReader, classes: Classes) -> Dataset:
    columns, cases, vectors, labels = Columns(), [], [], []
    for case, label, entry in reader.cases:
        try:
            number, vector = classes.number(label), columns.add_and_encode(reader.features(case))
        except RefusedError as refusal:
            log.warning("line %s: %s", entry.line, refusal)
            continue
        # Nobody looks at a stop's timeline, and each trial would get a copy.
        cases.append(replace(case, context=None) if isinstance(case, NewStop) else case)
        vectors.append(vector)
        labels.append(number)
    if len(cases) < FEWEST_CASES:
        raise StreamALError(f"a study needs {FEWEST_CASES} cases with a `label`; the file has {len(cases)}")
    if len(set(labels)) == 1:
        raise StreamALError(f"a study needs two classes; every label is {classes.names[labels[0]]!r}")
    likeliest = (classes.find(case.prior.likeliest) if isinstance(case, NewStop) else None for case in cases)
    hints = np.array([NO_HINT if hint is None else hint for hint in likeliest])
    rows = Rows(stack(list(map(columns.pad, vectors))), np.arange(len(cases)), hints)
    return Dataset(cases, rows, np.array(labels), classes.names, stream, reader.ends)
