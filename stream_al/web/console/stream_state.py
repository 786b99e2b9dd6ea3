"""What the console remembers of one stream."""

from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from typing import NamedTuple

from stream_al import limits
from stream_al.kafka.console_backend import Place
from stream_al.labels.precedence import awaits_answer, is_outdated, standing
from stream_al.messages import Label, LabelRequest, Status, Verdict
from stream_al.names import fold
from stream_al.web.console.bounded_cache import BoundedCache
from stream_al.web.console.views import CaseView, Refusal

_VERDICT_FIELDS = [field.name for field in fields(Verdict)]
_answer = attrgetter("label", "source", "request")


class TimedVerdict(NamedTuple):
    verdict: Verdict
    at: float  # When its answer was given, which is not when its duration was added.

    @classmethod
    def after(cls, former: "TimedVerdict | None", verdict: Verdict, at: float) -> "TimedVerdict":
        return cls(verdict, former.at if former and _answer(former.verdict) == _answer(verdict) else at)

    @property
    def time(self) -> float:
        return self.verdict.timestamp.timestamp() if self.verdict.timestamp else self.at


class SentLabel(NamedTuple):
    label: Label
    place: Place

    @property
    def at(self) -> float:
        return self.label.timestamp.timestamp() if self.label.timestamp else 0.0

    def follows(self, other: "SentLabel") -> bool:
        """Whether this label replaces the other. The console can read a label twice, or its own one early."""
        (partition, offset), (other_partition, other_offset) = self.place, other.place
        if partition == other_partition and offset <= other_offset:
            return False
        return not is_outdated(self.at, partition, other.at, other_partition)


class StreamState:
    """Each topic's latest message about each case. Kept apart, so topics can be read in any order."""

    def __init__(self) -> None:
        self.status: Status | None = None
        self.recent = BoundedCache[TimedVerdict]()
        self.open = BoundedCache[TimedVerdict]()  # These outlast the recent ones.
        self.requests = BoundedCache[LabelRequest]()
        self.labels = BoundedCache[SentLabel]()
        self.refusals = BoundedCache[Refusal]()  # By the place of the label.
        self.machines: list[str] = []
        self._offered: list[str] = []  # The latest choices, folded.

    def trim(self, room: int) -> None:
        """Hold at most about `room` bytes of JSON."""
        self.requests.trim(room * 5 // 8, last=self.open)
        self.recent.trim(room // 4)
        self.open.trim(room // 16)
        self.labels.trim(room // 32)
        self.refusals.trim(room // 32)

    def find(self, case_id: str) -> TimedVerdict | None:
        return self.open.get(case_id) or self.recent.get(case_id)

    def waiting(self) -> Iterator[TimedVerdict]:
        """The open requests that nobody has answered."""
        return (written for written in self.open if not self._pending(written))

    def choices(self) -> list[str]:
        """Machines in line order, then other classes as they appeared, so a key keeps its meaning."""
        if self.status and self.status.classes_fixed:
            return self.status.classes
        given = [entry.label.label for entry in self.labels if entry.place not in self.refusals]
        spellings: dict[str, str] = {}
        for name in filter(None, [*self.machines, *(self.status.classes if self.status else ()), *given]):
            spellings.setdefault(fold(name), name)
        order = dict.fromkeys([*map(fold, self.machines), *self._offered, *spellings])
        self._offered = [key for key in order if key in spellings][: limits.MACHINES + limits.CLASSES]
        return [spellings[key] for key in self._offered]

    def case(self, written: TimedVerdict) -> CaseView:
        case = CaseView(**{name: getattr(written.verdict, name) for name in _VERDICT_FIELDS})
        if given := self.labels.get(case.id):
            case.refusal = self.refusals.get(given.place)
        if label := self._pending(written):
            case.pending, case.request = True, case.request and "answered"
            human = None if label.label is None else (label.label, label.labeller)
            rule = (case.label, case.labeller) if case.source == "rule" and case.label else None
            case.label, case.source, case.labeller = standing(human, rule, case.suggestion)
        return case

    def _pending(self, written: TimedVerdict) -> Label | None:
        """The label that the verdict does not reflect yet."""
        verdict, given = written.verdict, self.labels.get(written.verdict.id)
        if given is None or given.place in self.refusals:
            return None
        if awaits_answer(verdict.request):
            return given.label
        current = verdict.label if verdict.source == "human" else None
        # A later verdict that differs has overruled the label, as `state take-back` does.
        if fold(current or "") == fold(given.label.label or "") or written.at > given.at:
            return None
        return given.label
