"""What the console knows of all streams: the latest of the history, in memory and bounded."""

import heapq
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from stream_al import limits
from stream_al.engine.precedence import Current, RecordPosition, SentLabel, human_label, is_new
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.lines.classes import classes_for
from stream_al.lines.context import timeline_machines
from stream_al.messages import Label, LabelPart, LabelRequest, Rename, Status, Verdict, moment, to_json
from stream_al.names import same_name
from stream_al.report.history.corrections import is_stop
from stream_al.web.console.errors import HttpError
from stream_al.web.console.history_views import HistoryViews
from stream_al.web.console.stream_state import SentRename, StreamState, TimedVerdict, causes_at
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


class ConsoleState:
    """One thread may feed it while others read."""

    def __init__(self, *, hide_suggestions: bool = False, archive: HistoryViews | None = None) -> None:
        self.hide_suggestions = hide_suggestions
        self._archive = archive  # It knows more than memory does.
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
            return [state.summary(name, self._heard) for name, state in sorted(self._streams.items())]

    @property
    def service_silent_since(self) -> datetime | None:
        return moment(self._heard) if 0 < self._heard < time.time() - SILENT_SECONDS else None

    def requests(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, StreamState.waiting)

    def verdicts(self, stream: str | None, limit: int) -> list[CaseView]:
        return self._newest(stream, limit, lambda state: state.recent)

    def refusals(self, stream: str | None, limit: int) -> list[Refusal]:
        with self._lock:
            refusals = [
                state.respelled_refusal(refusal)
                for state in self._chosen(stream)
                for refusal in state.refusals
            ]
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
                case = self.cases(stream, [case_id]).get(case_id)
                if case is None or case.source != "model":
                    yield each | {"label": case.label} if case else each

    def cases(self, stream: str, ids: Sequence[str]) -> dict[str, CaseView]:
        """Those that the console holds, as people may see them."""
        archived = self._archive.cases(stream, ids) if self._archive else {}
        with self._lock:
            state = self._stream_state(stream)
            found = filter(None, (archived.get(each) or _remembered(state, each) for each in ids))
            return {case.id: blinded(case) if self.hide_suggestions else case for case in found}

    def _question(self, stream: str, case_id: str) -> Question:
        if (case := self.cases(stream, [case_id]).get(case_id)) is None:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the console holds no case {case_id!r}")
        evidence = self._archive.evidence(stream, case_id) if self._archive else None
        with self._lock:
            state = self._stream_state(stream)
            request = state.requests.get(case_id) or evidence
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
                context=state.respelled(
                    {key: value for key, value in context.items() if key not in left_out}
                ),
            )

    def status(self, stream: str) -> Status | None:
        """Without the doubts that people have settled since the service wrote it."""
        with self._lock:
            status = self._stream_state(stream).status
        if not (status and status.doubted):
            return status
        cases = self.cases(stream, [doubt.id for doubt in status.doubted])
        doubted = [
            doubt
            for doubt in status.doubted
            if (case := cases.get(doubt.id)) is None
            or (same_name(human_label(case), doubt.label) and not case.dismissed)
        ]
        return replace(status, doubted=doubted)

    def status_written(self, stream: str) -> datetime | None:
        with self._lock:
            return self._stream_state(stream).status_written

    def prepare(self, stream: str, labels: Sequence[Label]) -> list[Label]:
        """The labels to send, without those that stand already.

        Raises RefusedError if the service is sure to refuse any of them.
        """
        cases = self.cases(stream, [label.id for label in labels])
        with self._lock:
            state = self._stream_state(stream)
            new = [label for label in labels if self._check(state, label, cases.get(label.id))]
            return [self._as_seen(state, label, cases.get(label.id)) for label in new]

    def _check(self, state: StreamState, label: Label, case: CaseView | None) -> bool:
        status = state.status
        if state.recent.complete and not case:
            raise RefusedError(Reason.UNKNOWN_CASE, f"the stream has no case {label.id!r}")
        if label.label and status and status.classes_fixed:
            classes_for(is_line=bool(status.places))(status.classes).number(label.label)
        return case is None or is_new(label, Current.of(case))

    def _as_seen(self, state: StreamState, label: Label, case: CaseView | None) -> Label:
        """The label with what its sender had in view: a suggestion, or a stop that was shown as one."""
        if case is None:
            return label
        if label.label is None:
            # The model's view is shown after an answer. So an undo must not take a miss out of the estimate.
            return replace(label, suggestion_shown=label.suggestion_shown or case.source == "human")
        aided, lasts = bool(case.suggestion or case.label), is_stop(case)
        if self.hide_suggestions:
            aided = not state.is_unaided(label, case)
        if label.parts is None and not case.parts and lasts:
            label = replace(label, parts=[LabelPart(label=label.label)])
        return replace(label, suggestion_shown=label.suggestion_shown or aided)

    @contextmanager
    def renaming(self, rename: Rename) -> Iterator[None]:
        """Send it within this block. It then shows as under way, until the stream's status has it."""
        with self._lock:
            state = self._stream_state(rename.stream)
            if state.renaming(self._heard):
                raise HttpError(429, "the service has yet to carry out the rename before", "renaming")
            self._check_rename(state.status, rename)
            state.sent_rename = SentRename(rename, state.renames, time.time())
        try:
            yield
        except StreamALError:
            state.sent_rename = None
            raise

    def _check_rename(self, status: Status | None, rename: Rename) -> None:
        """Raises RefusedError if the service is sure to refuse it."""
        if status is None:
            return
        if not rename.undo:
            allowed = status.classes if status.classes_fixed else ()
            # A line also has the places and the alarm list's causes that no answer has named yet.
            names = [*status.classes, *status.places, *causes_at(status.places)]
            classes = classes_for(is_line=bool(status.places))(allowed, names)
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
