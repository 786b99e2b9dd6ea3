"""What a stream's saved records say, read without starting its model."""

from collections.abc import Mapping
from dataclasses import dataclass

from stream_al.arrays import Snapshot
from stream_al.engine.case import Case
from stream_al.engine.classes import Classes
from stream_al.engine.message_builder import archive_name, labelled
from stream_al.engine.storage.records import ARCHIVE, Records, decode, encode, section
from stream_al.learners.columns import Columns
from stream_al.lines.classes import classes_for


@dataclass(frozen=True, slots=True, kw_only=True)
class StateSummary:
    stream: str
    cases: int
    requests: int
    open_requests: int
    labels: int  # People's that the stream remembers.
    archived: int  # Those that it has let go, also by a reset or an import.
    learner: str
    frozen: bool


class Inspection:
    def __init__(self, stream: str, records: Mapping[str, bytes]) -> None:
        self._stream = stream
        self._saved = {name: decode(name, record) for name, record in records.items()}
        self.exists = "engine" in self._saved  # Of a removed stream, only the archive is left.
        self._kept = [Case.unpack_one(snapshot) for snapshot in section(self._saved, "case/").values()]

    def labels(self) -> dict[str, Snapshot]:
        """Every person's label that stands, with its features, by its name in the archive; oldest first."""
        labels = {name: label for name, label in self._saved.items() if name.startswith(ARCHIVE)}
        if self.exists:
            columns, classes = Columns(self._saved["columns"]["columns"]), self._saved["classes"]["names"]
            kept = (labelled(case, case.human, columns, classes) for case in self._kept if case.human)
            labels |= {archive_name(label): label for label in kept}
            now = classes_for(is_line="causes" in self._saved)(())
            now.restore((), self._saved["classes"].get("renamed", {}))
            labels = {key: _as_named_now(each, now) for key, each in labels.items()}
        return dict(sorted(labels.items(), key=lambda item: item[1]["time"] or 0))

    def summary(self) -> StateSummary:
        engine = self._saved["engine"]
        return StateSummary(
            stream=self._stream,
            cases=engine["cases"],
            requests=engine["asking"]["requests"],
            open_requests=sum(case.request == "open" for case in self._kept),
            labels=(labels := sum(bool(case.human) for case in self._kept)),
            archived=len(self.labels()) - labels,
            learner=self._saved["learner"]["setup"][0],
            frozen=engine["teacher"]["frozen"],
        )


def _as_named_now(label: Snapshot, classes: Classes) -> Snapshot:
    parts = [[offset, name and classes.current_name(name)] for offset, name in label.get("parts", ())]
    return label | {"label": classes.current_name(label["label"])} | ({"parts": parts} if parts else {})


def salvage_labels(records: Mapping[str, bytes]) -> tuple[Records, int]:
    """People's labels in a state that cannot be restored, for its archive, and how many cases are lost."""
    archive: Records = {}
    cases, lost = [name for name in records if name.startswith("case/")], 0
    try:
        columns = Columns(decode("columns", records["columns"])["columns"])
        classes = decode("classes", records["classes"])["names"]
    except Exception:  # Damage can show as any error.
        return archive, len(cases)
    for name in cases:
        try:
            if (case := Case.unpack_one(decode(name, records[name]))).human:
                label = labelled(case, case.human, columns, classes)
                archive[archive_name(label)] = encode(label)
        except Exception:
            lost += 1
    return archive, lost
