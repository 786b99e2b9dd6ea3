"""What a stream's saved records say, read without starting its model."""

from collections.abc import Mapping
from dataclasses import dataclass

from stream_al.arrays import Snapshot
from stream_al.engine.case import unpack
from stream_al.engine.reports import labelled
from stream_al.engine.saved import ARCHIVE, decode, section
from stream_al.features.columns import Columns


@dataclass(frozen=True, slots=True, kw_only=True)
class Summary:
    stream: str
    cases: int
    requests: int
    open_requests: int
    labels: int  # People's, the archived ones included.
    learner: str
    frozen: bool


class Inspection:
    def __init__(self, stream: str, records: Mapping[str, bytes]) -> None:
        self._stream = stream
        self._saved = {name: decode(name, record) for name, record in records.items()}
        self._kept = [unpack(snapshot)[0] for snapshot in section(self._saved, "case/").values()]

    def labels(self) -> list[Snapshot]:
        """Every person's label that stands, with its features, oldest first."""
        columns, classes = Columns(self._saved["columns"]["columns"]), self._saved["classes"]["names"]
        labels = section(self._saved, ARCHIVE)
        labels |= {case.id: labelled(case, case.human, columns, classes) for case in self._kept if case.human}
        return sorted(labels.values(), key=lambda label: label["time"] or 0)

    def summary(self) -> Summary:
        engine = self._saved["engine"]
        return Summary(
            stream=self._stream,
            cases=engine["cases"],
            requests=engine["asking"]["requests"],
            open_requests=sum(case.request == "open" for case in self._kept),
            labels=len(self.labels()),
            learner=self._saved["learner"]["setup"][0],
            frozen=engine["teacher"]["frozen"],
        )
