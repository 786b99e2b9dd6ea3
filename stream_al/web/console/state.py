"""What the console knows of all streams: the latest of the history, in memory and bounded."""

import heapq
import threading
from collections.abc import Callable, Iterable
from typing import Any

from stream_al import limits
from stream_al.engine.classes import Classes
from stream_al.engine.precedence import RecordPosition, SentLabel, conflict, fits, human_label, is_repeat
from stream_al.errors import Reason, RefusedError
from stream_al.lines.evidence import timeline_machines
from stream_al.messages import Label, LabelRequest, Status, Verdict, to_json
from stream_al.web.console.stream_state import StreamState, TimedVerdict
from stream_al.web.console.views import (
    CaseView,
    Question,
    Refusal,
    StreamSummary,
    awaits_person,
    blinded,
)

# In bytes of JSON; Python's objects take four to five times as much.
STREAM_BYTES = 8_000_000
TOTAL_BYTES = 64_000_000
STATUS_BYTES = 100_000

# These say nothing of the model's answer.
NEUTRAL_CONTEXT = (
    *("lead", "start", "end", "machines", "layout", "product", "speed", "duration_seconds"),
    *("ordered", "standouts", "flags"),
)

# Given a stream and an id, finds a case in the history, with its request. It knows more than memory does.
Archive = Callable[[str, str], tuple[CaseView, LabelRequest | None] | None]


class ConsoleState:
    """One thread may feed it while others read."""

    def __init__(self, *, hide_suggestions: bool = False, archive: Archive | None = None) -> None:
        self.hide_suggestions = hide_suggestions
        self._archive = archive or (lambda _stream, _case_id: None)
        self._streams: dict[str, StreamState] = {}
        self._lock = threading.Lock()

    def take(self, message: LabelRequest | Verdict | Status, written: float) -> None:
        size = len(to_json(message))
        with self._lock:
            state = self._admit(message.stream)
            if state is None or size > self._stream_bytes:
                return
            if isinstance(message, Status):
                state.status = message if size <= STATUS_BYTES else state.status
            elif isinstance(message, LabelRequest):
                state.requests.put(message.id, message, size)
                state.machines = _places(message.context) or state.machines
                state.ordered = message.context.get("ordered") is True
            elif size < self._stream_bytes // 16:
                entry = TimedVerdict.after(state.find(message.id), message, written)
                state.recent.put(message.id, entry, size)
                if message.request == "open":
                    state.open.put(message.id, entry, size)
                else:
                    state.open.drop(message.id)
            state.trim(self._stream_bytes)

    def take_label(self, label: Label, place: tuple[int, int]) -> None:
        with self._lock:
            if (state := self._streams.get(label.stream)) and label.source == "human":
                state.add_label(SentLabel(label, RecordPosition(*place)))
                state.trim(self._stream_bytes)

    def take_refusal(self, label: Label, place: tuple[int, int], reason: str, detail: str) -> None:
        refusal = Refusal.of(label, reason, detail)
        with self._lock:
            if (state := self._streams.get(label.stream)) and label.source == "human":
                state.refusals.put(place, refusal, len(to_json(label)) + len(reason) + len(detail))
                state.trim(self._stream_bytes)

    def clear(self) -> None:
        with self._lock:
            self._streams.clear()

    def streams(self) -> list[StreamSummary]:
        with self._lock:
            return [
                StreamSummary(stream=name, open_requests=sum(1 for _ in state.waiting()))
                for name, state in sorted(self._streams.items())
            ]

    def requests(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, StreamState.waiting)

    def verdicts(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, lambda state: state.recent)

    def refusals(self, stream: str | None, limit: int) -> list[Refusal]:
        with self._lock:
            refusals = [refusal for state in self._chosen(stream) for refusal in state.refusals]
        return heapq.nlargest(limit, refusals, key=lambda r: r.timestamp.timestamp() if r.timestamp else 0)

    def question(self, stream: str, case_id: str) -> Question:
        archived, evidence = self._archive(stream, case_id) or (None, None)
        with self._lock:
            state = self._stream_state(stream)
            if (found := archived or _remembered(state, case_id)) is None:
                raise RefusedError(Reason.UNKNOWN_CASE, f"the console holds no case {case_id!r}")
            case, request = (
                blinded(found) if self.hide_suggestions else found,
                state.requests.get(case_id) or evidence,
            )
            context = request.context if request else {}
            blind = self.hide_suggestions and awaits_person(case)
            return Question(
                case=case,
                choices=state.choices(),
                choices_fixed=bool(state.status and state.status.classes_fixed),
                probabilities=request.probabilities if request and not blind else {},
                # A stop's features are derived from its timeline, and would give away the model's answer.
                features=request.features if request and not timeline_machines(context) else {},
                context={key: value for key, value in context.items() if key in NEUTRAL_CONTEXT or not blind},
            )

    def status(self, stream: str) -> Status | None:
        with self._lock:
            return self._stream_state(stream).status

    def check(self, label: Label) -> bool:
        """Raises RefusedError if the service is sure to refuse the label. False if it stands already."""
        archived, _ = self._archive(label.stream, label.id) or (None, None)
        with self._lock:
            state = self._stream_state(label.stream)
            status, case = state.status, archived or _remembered(state, label.id)
            if state.recent.complete and not case:
                raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no case {label.id!r}")
        if label.label and status and status.classes_fixed:
            Classes(status.classes, causes=bool(status.places)).number(label.label)
        if case is None or fits(label, human_label(case)):
            return True
        if is_repeat(label, human_label(case), case.labeller):
            return False
        raise conflict(human_label(case), case.labeller)

    @property
    def _stream_bytes(self) -> int:
        return min(STREAM_BYTES, TOTAL_BYTES // max(len(self._streams), 1))

    def _admit(self, stream: str) -> StreamState | None:
        fits = len(self._streams) < limits.STREAMS and 0 < len(stream) <= limits.NAME_LENGTH
        if stream not in self._streams and fits:
            self._streams[stream] = StreamState()
            for state in self._streams.values():
                state.trim(self._stream_bytes)
        return self._streams.get(stream)

    def _stream_state(self, stream: str) -> StreamState:
        if stream not in self._streams:
            raise RefusedError(
                Reason.UNKNOWN_CASE, f"there is no stream {stream!r}", "unknown-stream", name=stream
            )
        return self._streams[stream]

    def _chosen(self, stream: str | None) -> list[StreamState]:
        return [state for name, state in self._streams.items() if stream in (None, name)]

    def _case(self, state: StreamState, written: TimedVerdict) -> CaseView:
        return blinded(state.case(written)) if self.hide_suggestions else state.case(written)

    def _newest(
        self, stream: str | None, limit: int, pick: Callable[[StreamState], Iterable[TimedVerdict]]
    ) -> list[CaseView]:
        with self._lock:
            entries = [(state, written) for state in self._chosen(stream) for written in pick(state)]
            newest = heapq.nlargest(limit, reversed(entries), key=lambda entry: entry[1].time)
            return [self._case(*entry) for entry in newest]


def _places(context: dict[str, Any]) -> list[str]:
    """The rows of a stop's picture: the layout's places, then the machines that it leaves out."""
    layout = context.get("layout")
    laid_out = timeline_machines({"machines": layout.get("places")}) if isinstance(layout, dict) else []
    return list(dict.fromkeys([*laid_out, *timeline_machines(context)]))


def _remembered(state: StreamState, case_id: str) -> CaseView | None:
    written = state.find(case_id) or _doubted(state, case_id)
    return state.case(written) if written else None


def _doubted(state: StreamState, case_id: str) -> TimedVerdict | None:
    """The model may doubt a label that is older than any verdict we hold."""
    status = state.status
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
    return TimedVerdict(verdict, 0.0)
