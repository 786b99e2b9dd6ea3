"""The console's picture of all streams: rebuilt from the topics at each start, and bounded."""

import heapq
import threading
from collections.abc import Callable, Iterable
from typing import Any

from stream_al import limits
from stream_al.errors import Reason, RefusedError
from stream_al.kafka.desk import Place
from stream_al.messages import Label, LabelRequest, Status, Verdict, fold, to_json
from stream_al.web.console.notes import Given, Notes, Written
from stream_al.web.console.pareto import covered, pareto
from stream_al.web.console.views import (
    Case,
    Overview,
    Question,
    Refusal,
    StreamSummary,
    awaits_person,
    blinded,
)

# In bytes of JSON; Python's objects take four to five times as much.
STREAM_ROOM = 8_000_000
TOTAL_ROOM = 64_000_000
STATUS_BYTES = 100_000

NEUTRAL_CONTEXT = ("lead", "start", "end", "machines", "standouts")  # Says nothing of the model's answer.


class Board:
    """One thread may feed it while others read."""

    def __init__(self, *, hide_suggestions: bool = False) -> None:
        self.hide_suggestions = hide_suggestions
        self._streams: dict[str, Notes] = {}
        self._lock = threading.Lock()

    def take(self, message: LabelRequest | Verdict | Status, written: float) -> None:
        size = len(to_json(message))
        with self._lock:
            notes = self._admit(message.stream)
            if notes is None or size > self._room:
                return
            if isinstance(message, Status):
                notes.status = message if size <= STATUS_BYTES else notes.status
            elif isinstance(message, LabelRequest):
                notes.requests.put(message.id, message, size)
                notes.machines = _machines(message.context) or notes.machines
            elif size < self._room // 16:
                entry = Written.after(notes.find(message.id), message, written)
                notes.recent.put(message.id, entry, size)
                if message.request == "open":
                    notes.open.put(message.id, entry, size)
                else:
                    notes.open.drop(message.id)
            notes.trim(self._room)

    def take_label(self, label: Label, place: Place) -> None:
        with self._lock:
            if (notes := self._streams.get(label.stream)) and label.source == "human":
                given, former = Given(label, place), notes.labels.get(label.id)
                if former is None or given.follows(former):
                    notes.labels.drop(label.id)
                    notes.labels.put(label.id, given, len(to_json(label)))
                    notes.trim(self._room)

    def take_refusal(self, label: Label, place: Place, reason: str, detail: str) -> None:
        refusal = Refusal(
            stream=label.stream,
            id=label.id,
            timestamp=label.timestamp,
            label=label.label,
            labeller=label.labeller,
            reason=reason,
            detail=detail,
        )
        with self._lock:
            if (notes := self._streams.get(label.stream)) and label.source == "human":
                notes.refusals.put(place, refusal, len(to_json(label)) + len(reason) + len(detail))
                notes.trim(self._room)

    def clear(self) -> None:
        with self._lock:
            self._streams.clear()

    def streams(self) -> list[StreamSummary]:
        with self._lock:
            return [
                StreamSummary(stream=name, open_requests=sum(1 for _ in notes.waiting()))
                for name, notes in sorted(self._streams.items())
            ]

    def requests(self, stream: str | None, limit: int) -> list[Case]:
        return self._newest(stream, limit, Notes.waiting)

    def verdicts(self, stream: str | None, limit: int) -> list[Case]:
        return self._newest(stream, limit, lambda notes: notes.recent)

    def refusals(self, stream: str | None, limit: int) -> list[Refusal]:
        with self._lock:
            refusals = [refusal for notes in self._chosen(stream) for refusal in notes.refusals]
        return heapq.nlargest(limit, refusals, key=lambda r: r.timestamp.timestamp() if r.timestamp else 0)

    def question(self, stream: str, case_id: str) -> Question:
        with self._lock:
            notes = self._notes(stream)
            written = notes.find(case_id) or _doubted(notes, case_id)
            if written is None:
                raise RefusedError(Reason.UNKNOWN_CASE, f"the console holds no case {case_id!r}")
            case, request = self._case(notes, written), notes.requests.get(case_id)
            context = request.context if request else {}
            blind = self.hide_suggestions and awaits_person(case)
            return Question(
                case=case,
                choices=notes.choices(),
                choices_fixed=bool(notes.status and notes.status.classes_fixed),
                probabilities=request.probabilities if request and not blind else {},
                # A stop's features are the model's reading of the picture, with each machine's blame.
                features=request.features if request and "machines" not in context else {},
                context={key: value for key, value in context.items() if key in NEUTRAL_CONTEXT or not blind},
            )

    def overview(self, stream: str, hours: float | None) -> Overview:
        with self._lock:
            notes = self._notes(stream)
            entries, complete = covered(notes.recent, hours)
            cases = [self._case(notes, written) for written in entries]
            return Overview(status=notes.status, pareto=pareto(cases, complete=complete))

    def check(self, label: Label) -> None:
        """Raises RefusedError for a label that the service is sure to refuse."""
        with self._lock:
            notes = self._notes(label.stream)
            if notes.recent.complete and not (notes.find(label.id) or _doubted(notes, label.id)):
                raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no case {label.id!r}")
            status = notes.status
        if (
            label.label
            and status
            and status.classes_fixed
            and fold(label.label) not in map(fold, status.classes)
        ):
            listed = ", ".join(status.classes)
            raise RefusedError(Reason.UNKNOWN_CLASS, f"{label.label!r} is not among the classes: {listed}")

    @property
    def _room(self) -> int:
        return min(STREAM_ROOM, TOTAL_ROOM // max(len(self._streams), 1))

    def _admit(self, stream: str) -> Notes | None:
        fits = len(self._streams) < limits.STREAMS and 0 < len(stream) <= limits.NAME_LENGTH
        if stream not in self._streams and fits:
            self._streams[stream] = Notes()
            for notes in self._streams.values():
                notes.trim(self._room)
        return self._streams.get(stream)

    def _notes(self, stream: str) -> Notes:
        if stream not in self._streams:
            raise RefusedError(Reason.UNKNOWN_CASE, f"there is no stream {stream!r}")
        return self._streams[stream]

    def _chosen(self, stream: str | None) -> list[Notes]:
        return [notes for name, notes in self._streams.items() if stream in (None, name)]

    def _case(self, notes: Notes, written: Written) -> Case:
        return blinded(notes.case(written)) if self.hide_suggestions else notes.case(written)

    def _newest(
        self, stream: str | None, limit: int, pick: Callable[[Notes], Iterable[Written]]
    ) -> list[Case]:
        with self._lock:
            entries = [(notes, written) for notes in self._chosen(stream) for written in pick(notes)]
            newest = heapq.nlargest(limit, reversed(entries), key=lambda entry: entry[1].time)
            return [self._case(*entry) for entry in newest]


def _machines(context: dict[str, Any]) -> list[str]:
    try:
        return [machine["name"].strip()[: limits.NAME_LENGTH] for machine in context["machines"]][
            : limits.MACHINES
        ]
    except (LookupError, TypeError, AttributeError):
        return []


def _doubted(notes: Notes, case_id: str) -> Written | None:
    """The model may doubt a label that is older than any verdict we hold."""
    status = notes.status
    if not status or not (doubt := next((d for d in status.doubted if d.id == case_id), None)):
        return None
    verdict = Verdict(
        stream=status.stream,
        id=case_id,
        timestamp=doubt.timestamp,
        label=doubt.label,
        source="human",
        suggestion=None,
        confidence=None,
    )
    return Written(verdict, 0.0)
