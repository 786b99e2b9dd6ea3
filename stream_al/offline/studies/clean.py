"""Corrects the labels of a table or a state log, and says why. docs/guides/rule-labels.md is the manual."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_al.arrays import Indices, Matrix
from stream_al.engines import SettingsOf
from stream_al.errors import RefusedError, StreamALError
from stream_al.inputs import Rejected, Row, Table, in_time_order
from stream_al.inputs.files.grids import role_of
from stream_al.inputs.values.basic import shown
from stream_al.learners.columns import Columns
from stream_al.messages import Value
from stream_al.names import fold
from stream_al.offline.noisy_labels import Correction
from stream_al.offline.noisy_labels.correction import standardised
from stream_al.offline.studies.case_reader import CaseReader

log = logging.getLogger(__name__)

SOURCE = "source"
TRUSTED = ("human", "person", "operator", "expert", "manual", "trusted", "verified")
UNTRUSTED = ("rule", "model", "auto", "")
SIMILAR_ROWS = 3

Correct = Callable[[Matrix, Sequence[str], Sequence[bool]], Correction]


class Labelled(NamedTuple):
    row: Row
    label: str
    features: Mapping[str, Value]


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelChange:
    line: int
    old: str
    new: str
    confidence: float
    reason: str


@dataclass(slots=True, kw_only=True)
class CleanReport:
    """Every row is rejected, unlabelled, trusted or checked. Only a checked one can change."""

    rows: int
    rejected: int = 0
    unlabelled: int = 0
    trusted: int = 0
    checked: int = 0
    changed: int = 0
    changes: list[LabelChange] = field(default_factory=list)


def label_column(table: Table) -> int:
    for place, column in enumerate(table.names):
        if role_of(column) == "label":
            return place
    raise StreamALError(f"there is no label column among {shown(table.header)}; name it with --label-column")


def clean(
    table: Table, settings_of: SettingsOf, correct: Correct, judge: str, also_trusted: Collection[str] = ()
) -> CleanReport:
    """Each stream is corrected by its own rows. `judge` names the method in each change's reason."""
    column, trusted = label_column(table), _trusted_lines(table, also_trusted)
    streams: defaultdict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        streams[row.entry.event.stream].append(row)
    report = CleanReport(rows=len({row.line for row in table.rows} | {row.line for row in table.rejected}))
    rejected = list(table.rejected)
    for stream, rows in streams.items():
        cases, features = _encode(_labelled(rows, stream, settings_of, rejected), rejected)
        marks = [case.row.line in trusted for case in cases]
        report.trusted += sum(marks)
        report.checked += len(marks) - sum(marks)
        if features.size:
            correction = correct(features, [fold(case.label) for case in cases], marks)
            report.changes += _explain(cases, standardised(features), correction, column, judge)
    for line, reason in sorted(rejected):
        log.warning("line %d is kept as it is: %s", line, reason)
    report.changes.sort(key=lambda change: change.line)
    report.changed, report.rejected = len(report.changes), len({row.line for row in rejected})
    report.unlabelled = report.rows - report.rejected - report.trusted - report.checked
    return report


def _trusted_lines(table: Table, also_trusted: Collection[str]) -> set[int]:
    trusted, columns = {*TRUSTED, *map(fold, also_trusted)}, [fold(column) for column in table.header]
    if columns.count(SOURCE) > 1:
        raise StreamALError(f"two columns are named {SOURCE}")
    if SOURCE not in columns:
        if also_trusted:
            raise StreamALError(f"--trust needs a {SOURCE} column")
        return set()
    place = columns.index(SOURCE)
    sources = {row.line: fold(row.cells[place]) for row in table.rows if row.entry.label is not None}
    unknown = Counter(source for source in sources.values() if source not in (*trusted, *UNTRUSTED))
    if unknown:
        log.warning(
            "%d rows have an unknown source, such as %s, and are corrected like a rule's; "
            "--trust NAME keeps their labels",
            *(unknown.total(), shown(unknown.most_common(1)[0][0])),
        )
    return {line for line, source in sources.items() if source in trusted}


def _labelled(
    rows: list[Row], stream: str, settings_of: SettingsOf, rejected: list[Rejected]
) -> list[Labelled]:
    reader, row_of = CaseReader(stream, settings_of(stream)), {id(row.entry): row for row in rows}
    for entry in in_time_order(row.entry for row in rows):
        if isinstance(entry, Rejected):
            rejected.append(entry)
            continue
        try:
            reader.take(entry)
        except RefusedError as refusal:
            rejected.append(Rejected(entry.line, str(refusal)))
    found, labelled = reader.finish(), dict[int, Labelled]()
    for case, label, entry in found:
        # A halt can stop the lead several times; its first stop judges its label.
        labelled.setdefault(id(entry), Labelled(row_of[id(entry)], label, reader.features(case)))
    return list(labelled.values())


def _encode(cases: list[Labelled], rejected: list[Rejected]) -> tuple[list[Labelled], Matrix]:
    """The cases within the limits, and their features. The `source` column is not a feature."""
    columns, kept, vectors = Columns(), [], []
    for case in cases:
        try:
            vector = columns.add_and_encode(case.features)
        except RefusedError as refusal:
            rejected.append(Rejected(case.row.line, str(refusal)))
            continue
        kept.append(case)
        vectors.append(vector)
    names = [column if isinstance(column, str) else column[0] for column in columns.columns]
    features = np.array([columns.pad(vector) for vector in vectors]).reshape(len(kept), len(names))
    return kept, features[:, [fold(name) != SOURCE for name in names]]


def _explain(
    cases: list[Labelled], features: Matrix, correction: Correction, column: int, judge: str
) -> list[LabelChange]:
    changes, unchanged = [], np.ones(len(cases), bool)
    unchanged[correction.changed] = False
    given = np.array([fold(case.label) for case in cases])
    for label in np.unique(correction.labels[correction.changed]):
        spellings = Counter(
            cases[index].row.cells[column].strip() for index in np.flatnonzero(given == label)
        )
        new, moved = spellings.most_common(1)[0][0], np.flatnonzero((correction.labels == label) & ~unchanged)
        peers = np.flatnonzero((given == label) & unchanged)
        for index, nearest in zip(moved, _nearest(features[moved], features[peers]), strict=True):
            row, confidence = cases[index].row, float(correction.confidence[index])
            old, lines = row.cells[column].strip(), [str(cases[peer].row.line) for peer in peers[nearest]]
            reason = f"judged by {judge}, {new} has {confidence:.0%}"
            reason += f" and {old} {correction.given_confidence[index]:.0%}"
            reason += f"; the nearest {new} rows are on lines {', '.join(lines)}" if lines else ""
            changes.append(
                LabelChange(line=row.line, old=old, new=new, confidence=round(confidence, 4), reason=reason)
            )
    return changes


def _nearest(rows: Matrix, others: Matrix) -> Indices:
    from sklearn.neighbors import NearestNeighbors  # So that `--help` and a refusal come at once.

    if not len(others):
        return np.zeros((len(rows), 0), np.intp)
    search = NearestNeighbors(n_neighbors=min(SIMILAR_ROWS, len(others)), algorithm="brute").fit(others)
    nearest: Indices = search.kneighbors(rows, return_distance=False)
    return nearest
