"""What the console remembers of one stream."""

from collections.abc import Iterator
from dataclasses import fields
from typing import NamedTuple

from stream_al.kafka.desk import Place
from stream_al.messages import Label, LabelRequest, Status, Verdict, fold
from stream_al.web.console.shelf import Shelf
from stream_al.web.console.views import Case, Refusal

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]


class Written(NamedTuple):
    verdict: Verdict
    at: float

    @property
    def time(self) -> float:
        return self.verdict.timestamp.timestamp() if self.verdict.timestamp else self.at


class Given(NamedTuple):
    label: Label
    place: Place

    @property
    def at(self) -> float:
        return self.label.timestamp.timestamp() if self.label.timestamp else 0.0

    def follows(self, other: "Given") -> bool:
        return self.place > other.place if self.place[0] == other.place[0] else self.at >= other.at


class Notes:
    """Each topic's latest word on each case, kept apart, so that the order of reading does not matter."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.recent = Shelf[Written]()
        self.open = Shelf[Written]()  # These outlast the recent ones.
        self.requests = Shelf[LabelRequest]()
        self.labels = Shelf[Given]()
        self.refusals = Shelf[Refusal]()  # By the place of the label.
        self.machines: list[str] = []

    def trim(self, room: int) -> None:
        """Hold at most about `room` bytes of JSON."""
        self.requests.trim(room * 5 // 8, last=self.open)
        self.recent.trim(room // 4)
        self.open.trim(room // 16)
        self.labels.trim(room // 32)
        self.refusals.trim(room // 32)

    def find(self, case_id: str) -> Written | None:
        return self.open.get(case_id) or self.recent.get(case_id)

    def waiting(self) -> Iterator[Written]:
        """The open requests that nobody has answered."""
        return (written for written in self.open if not self._pending(written))

    def case(self, written: Written) -> Case:
        case = Case(**{name: getattr(written.verdict, name) for name in _VERDICT_FIELDS})
        if given := self.labels.get(case.id):
            case.refusal = self.refusals.get(given.place)
        if label := self._pending(written):
            case.pending, case.request = True, case.request and "answered"
            if label.label is not None:
                case.label, case.source, case.labeller = label.label, "human", label.labeller
            elif case.source == "human":
                case.label, case.source, case.labeller = case.suggestion, "model", None
        return case

    def _pending(self, written: Written) -> Label | None:
        """The label that the verdict does not reflect yet."""
        verdict, given = written.verdict, self.labels.get(written.verdict.id)
        if given is None or given.place in self.refusals:
            return None
        if verdict.request in ("open", "expired"):
            return given.label
        standing = verdict.label if verdict.source == "human" else None
        # A later verdict that differs has overruled the label, as `state take-back` does.
        if fold(standing or "") == fold(given.label.label or "") or written.at > given.at:
            return None
        return given.label
