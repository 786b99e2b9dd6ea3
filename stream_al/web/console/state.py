"""What the console knows of all streams: the latest of the history, in memory and bounded."""

import heapq
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from stream_al import limits
from stream_al.engine.classes import Classes
from stream_al.engine.precedence import RecordPosition, SentLabel, conflict, fits, human_label, is_repeat
from stream_al.errors import Reason, RefusedError
from stream_al.lines.context import timeline_machines
from stream_al.messages import Label, LabelPart, LabelRequest, Rename, Status, Verdict, moment, to_json
from stream_al.names import same_name
from stream_al.report.history.corrections import is_stop
from stream_al.web.console.stream_state import StreamState, TimedVerdict
from stream_al.web.console.views import (
    CaseView,
    Question,
    Refusal,
    StreamSummary,
    blinded,
)

# In bytes of JSON; Python's objects take four to five times as much.
STREAM_BYTES = 8_000_000
TOTAL_BYTES = 64_000_000
STATUS_BYTES = 100_000

SILENT_SECONDS = 3 * limits.HEARTBEAT_SECONDS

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
        self._heard = 0.0  # When the service last wrote a status.

    def take(self, message: LabelRequest | Verdict | Status, written: float) -> None:
        size = len(to_json(message))
        with self._lock:
            state = self._admit(message.stream)
            if state is None or size > self._stream_bytes:
                return
            if isinstance(message, Status):
                # A stream's first status may be an old one. Later ones are news, whatever their clock says.
                self._heard = max(self._heard, time.time() if state.status else written)
                if size <= STATUS_BYTES:
                    state.status, state.status_written = message, moment(written)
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
            return [state.summary(name) for name, state in sorted(self._streams.items())]

    @property
    def service_silent_since(self) -> datetime | None:
        return moment(self._heard) if 0 < self._heard < time.time() - SILENT_SECONDS else None

    def requests(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, StreamState.waiting)

    def verdicts(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, lambda state: state.recent)

    def refusals(self, stream: str | None, limit: int) -> list[Refusal]:
        with self._lock:
            refusals = [refusal for state in self._chosen(stream) for refusal in state.refusals]
        return heapq.nlargest(limit, refusals, key=lambda r: r.timestamp.timestamp() if r.timestamp else 0)

    def question(self, stream: str, case_id: str) -> Question:
        question = self._question(stream, case_id)
        if because := question.case.because:  # It is newer than the request, and unasked stops have it too.
            question.context.pop("because", None)
            question.context["similar"] = list(map(asdict, because.similar))
        if similar := question.context.get("similar"):
            question.context["similar"] = list(self._as_answered(stream, similar))
        return question

    def _as_answered(self, stream: str, similar: Any) -> Iterator[dict[str, Any]]:
        """Similar cases with today's answers. A request has those of its own time."""
        for each in similar if isinstance(similar, list) else ():
            if isinstance(each, dict) and isinstance(case_id := each.get("id"), str):
                case = self._find(stream, case_id)
                if case is None or case.source != "model":
                    yield each | {"label": case.label} if case else each

    def _find(self, stream: str, case_id: str) -> CaseView | None:
        archived, _ = self._archive(stream, case_id) or (None, None)
        with self._lock:
            return archived or _remembered(self._stream_state(stream), case_id)

    def _question(self, stream: str, case_id: str) -> Question:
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
            # A request keeps the names of its time, so its explanation goes once one of them is renamed.
            names = list(request.probabilities) if request else []
            outdated = names != list(map(state.current_name, names))
            left_out = context.keys() - {*NEUTRAL_CONTEXT} if case.hidden or outdated else set()
            if not case.hidden:
                left_out.discard("similar")
            return Question(
                case=case,
                choices=state.choices(),
                choices_fixed=bool(state.status and state.status.classes_fixed),
                categories=state.status.categories if state.status else {},
                probabilities=case.probabilities
                if case.hidden or outdated or not request
                else request.probabilities,
                # A stop's features are derived from its timeline, and would give away the model's answer.
                features=request.features if request and not timeline_machines(context) else {},
                context={key: value for key, value in context.items() if key not in left_out},
            )

    def status(self, stream: str) -> Status | None:
        with self._lock:
            return self._stream_state(stream).status

    def status_written(self, stream: str) -> datetime | None:
        with self._lock:
            return self._stream_state(stream).status_written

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

    def as_seen(self, label: Label) -> Label:
        """The label with what its sender had in view: a suggestion, or a stop that was shown as one."""
        if (case := self._find(label.stream, label.id)) is None:
            return label
        if label.label is None:
            # The model's view is shown after an answer. So an undo must not take a miss out of the estimate.
            return replace(label, suggestion_shown=label.suggestion_shown or case.source == "human")
        aided, lasts = bool(case.suggestion or case.label), is_stop(case)
        if self.hide_suggestions:
            with self._lock:
                aided = not self._stream_state(label.stream).is_unaided(label, case)
            case = blinded(case)
        if label.parts is None and not case.parts and lasts:
            label = replace(label, parts=[LabelPart(label=label.label)])
        return replace(label, suggestion_shown=label.suggestion_shown or aided)

    def check_rename(self, rename: Rename) -> None:
        """Raises RefusedError if the service is sure to refuse it."""
        if (status := self.status(rename.stream)) is None:
            return
        if not rename.undo:
            allowed = status.classes if status.classes_fixed else ()
            classes = Classes(allowed, status.classes, causes=bool(status.places))
            classes.check_rename(rename.rename, rename.to)
        elif not (status.renames and all(map(same_name, status.renames[-1], (rename.rename, rename.to)))):
            raise RefusedError(Reason.CONFLICT, "only the latest rename can be undone", "not-latest")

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
