"""The JSON API. Streams and ids may hold any character, so they are never part of a path."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, Protocol

from fastapi import APIRouter, Depends, Query
from pydantic import Field, with_config

from stream_al import limits
from stream_al.errors import Reason, RefusedError, StreamALError
from stream_al.health import Health
from stream_al.messages import CaseId, Label, OmittedIfFalse, Rename, StreamName
from stream_al.names import same_name
from stream_al.web.console.history_views import HistoryViews
from stream_al.web.console.pareto import pareto
from stream_al.web.console.report_api import report_routes
from stream_al.web.console.state import ConsoleState
from stream_al.web.console.views import CaseView, ConsoleSummary, Overview, Question, Refusal

Limit = Annotated[int, Query(ge=1, le=1000)]


class ConsoleBackend(Protocol):
    """Where labels go: Kafka, or the demo."""

    def send(self, *labels: Label | Rename) -> None:
        """Returns once they are safe. Raises StreamALError."""


@with_config(extra="forbid")
@dataclass(slots=True, kw_only=True)
class LabelSubmission(Label):
    """A person's label. Null means "can't tell", and takes back an earlier answer."""

    stream: StreamName = field()
    source: Annotated[Literal["human"], Field(exclude=True)] = "human"
    timestamp: Annotated[None, Field(exclude=True)] = None  # Kafka gives it one.


@dataclass(slots=True, kw_only=True)
class LabelReceipt(LabelSubmission):
    """`repeated` says that the label stood already, and that its sender had not seen that."""

    repeated: OmittedIfFalse = False


@with_config(extra="forbid")
@dataclass(slots=True, kw_only=True)
class RenameSubmission(Rename):
    stream: StreamName = field()


@with_config(extra="forbid")
@dataclass(slots=True, kw_only=True)
class BulkLabels:
    """For different cases of one stream."""

    labels: Annotated[list[LabelSubmission], Field(min_length=1, max_length=limits.BULK_CASES)]


@with_config(extra="forbid")
@dataclass(slots=True, kw_only=True)
class BulkCases:
    stream: StreamName
    ids: Annotated[list[CaseId], Field(max_length=limits.BULK_CASES)]


def api_routes(
    console_state: ConsoleState,
    history: HistoryViews,
    backend: ConsoleBackend,
    health: Health,
    on_view: Callable[[str], object],
    *,
    has_token: bool,
) -> APIRouter:
    def caught_up() -> None:
        """Half a topic would show requests that were answered long ago."""
        if health.waiting_for:
            raise StreamALError(health.waiting_for, health.waiting_code, **health.waiting_facts)

    router, ready = APIRouter(), [Depends(caught_up)]
    case_locks = [threading.Lock() for _ in range(64)]

    def save(answers: Sequence[LabelSubmission]) -> int:
        """All of them, or none. Returns how many were new."""
        labels, stream = list(map(_checked, answers)), answers[0].stream
        if len({label.id for label in labels if label.stream == stream}) < len(labels):
            raise RefusedError(Reason.INVALID, "labels: they must be for different cases of one stream")
        with ExitStack() as stack:
            # Of two labels for one case, the second is checked only once the first has been sent.
            for number in sorted({hash((stream, label.id)) % len(case_locks) for label in labels}):
                stack.enter_context(case_locks[number])
            if new := console_state.prepare(stream, labels):
                backend.send(*new)
        return len(new)

    @router.get("/streams")
    def streams() -> ConsoleSummary:
        """The streams, and what the console is waiting for, if anything."""
        return ConsoleSummary(
            waiting_for=health.waiting_for,
            waiting_code=health.waiting_for and health.waiting_code,
            waiting_facts=health.waiting_facts if health.waiting_for else {},
            service_silent_since=console_state.service_silent_since,
            has_token=has_token,
            hide_suggestions=console_state.hide_suggestions,
            streams=console_state.streams(),
        )

    @router.get("/requests", dependencies=ready)
    def requests(stream: str | None = None, limit: Limit = 100) -> list[CaseView]:
        """The open requests, newest first."""
        return console_state.requests(stream, limit)

    @router.get("/verdicts", dependencies=ready)
    def verdicts(stream: str | None = None, limit: Limit = 100) -> list[CaseView]:
        """The latest cases, asked about or not, newest first."""
        return console_state.verdicts(stream, limit)

    @router.get("/case", dependencies=ready)
    def case(stream: str, id: str) -> Question:
        """One case, with its evidence and the labels to choose from."""
        question = console_state.question(stream, id)
        on_view(id)
        return question

    @router.post("/labels", dependencies=ready)
    def label(answer: LabelSubmission) -> LabelReceipt:
        """Answer, correct or take back. Succeeds only once Kafka has acknowledged the label."""
        return LabelReceipt(**_values(answer), repeated=not save([answer]))

    @router.post("/bulk/labels", dependencies=ready)
    def bulk_labels(bulk: BulkLabels) -> dict[str, int]:
        """Many labels at once. If one is refused, none is sent. `saved` leaves out the repeated ones."""
        return {"saved": save(bulk.labels)}

    @router.post("/bulk/cases", dependencies=ready)
    def bulk_cases(bulk: BulkCases) -> list[CaseView]:
        """Those of these cases that the console holds. It changes nothing."""
        return list(console_state.cases(bulk.stream, bulk.ids).values())

    @router.post("/renames", dependencies=ready)
    def rename(change: RenameSubmission) -> Rename:
        """Rename or merge a cause, or undo that. The stream's status shows when the service has done it."""
        with console_state.renaming(given := Rename(**_values(change))):
            backend.send(given)
        return given

    @router.get("/refusals", dependencies=ready)
    def refusals(stream: str | None = None, limit: Limit = 100) -> list[Refusal]:
        """People's labels that the service dead-lettered, newest first."""
        return console_state.refusals(stream, limit)

    @router.get("/overview", dependencies=ready)
    def overview(stream: str, hours: Annotated[float | None, Query(gt=0)] = None) -> Overview:
        """The stream's status, and its causes over the hours up to its latest case."""
        with history.whole(stream) as held:
            causes = pareto(held, hours)
        return Overview(
            status=console_state.status(stream), written=console_state.status_written(stream), pareto=causes
        )

    router.include_router(report_routes(history), dependencies=ready)
    return router


def _checked(answer: LabelSubmission) -> Label:
    if answer.keep_answer and answer.label is not None:
        raise RefusedError(Reason.INVALID, "label: must be null with keep_answer")
    if answer.parts and not any(same_name(part.label, answer.label) for part in answer.parts):
        raise RefusedError(Reason.INVALID, "parts: one of them must have the message's label")
    return Label(**_values(answer))


def _values(message: Label | Rename) -> dict[str, Any]:
    return {each.name: getattr(message, each.name) for each in fields(message)}
