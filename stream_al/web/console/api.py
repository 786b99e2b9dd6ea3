"""The JSON API. Streams and ids may hold any character, so they are never part of a path."""

import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Protocol

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from stream_al.health import Health
from stream_al.messages import UNSTATED, CaseId, Label, Name, OmittedIfFalse, Replaces, StreamName, Verdict
from stream_al.web.console.export import export
from stream_al.web.console.state import ConsoleState
from stream_al.web.console.views import CaseView, ConsoleSummary, Overview, Question, Refusal, blinded

Limit = Annotated[int, Query(ge=1, le=1000)]


class ConsoleBackend(Protocol):
    """Where labels go and verdicts come from: Kafka, or the demo."""

    def send(self, label: Label) -> None:
        """Returns once the label is safe. Raises StreamALError."""

    def verdicts(self) -> Iterable[Verdict]: ...


class LabelSubmission(BaseModel):
    """A person's label. Null means "can't tell", and takes back an earlier answer."""

    model_config = ConfigDict(extra="forbid")

    stream: StreamName
    id: CaseId
    label: Name | None
    labeller: Name | None = None
    replaces: Replaces = UNSTATED
    reopen: OmittedIfFalse = False


class LabelReceipt(LabelSubmission):
    """`repeated` says that the label stood already, and that its sender had not seen that."""

    repeated: OmittedIfFalse = False


def api_routes(
    console_state: ConsoleState, backend: ConsoleBackend, health: Health, on_view: Callable[[str], object]
) -> APIRouter:
    def caught_up() -> None:
        """Half a topic would show requests that were answered long ago."""
        if health.waiting_for:
            raise HTTPException(503, health.waiting_for)

    router, ready, exporting = APIRouter(), [Depends(caught_up)], threading.Lock()
    case_locks = [threading.Lock() for _ in range(64)]

    @router.get("/streams")
    def streams() -> ConsoleSummary:
        """The streams, and what the console is waiting for, if anything."""
        return ConsoleSummary(
            waiting_for=health.waiting_for,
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
        given = Label(**answer.model_dump())
        # Of two labels for one case, the second is checked only once the first has been sent.
        with case_locks[hash((given.stream, given.id)) % len(case_locks)]:
            if is_new := console_state.check(given):
                backend.send(given)
        return LabelReceipt(**answer.model_dump(), repeated=not is_new)

    @router.get("/refusals", dependencies=ready)
    def refusals(stream: str | None = None, limit: Limit = 100) -> list[Refusal]:
        """People's labels that the service dead-lettered, newest first."""
        return console_state.refusals(stream, limit)

    @router.get("/overview", dependencies=ready)
    def overview(stream: str, hours: Annotated[float | None, Query(gt=0)] = None) -> Overview:
        """The stream's status, and its causes over the hours up to its latest case."""
        return console_state.overview(stream, hours)

    @router.get("/export.csv", dependencies=ready, response_class=StreamingResponse)
    def export_csv(stream: str | None = None) -> StreamingResponse:
        """The latest verdict of every case in the topic."""
        if not exporting.acquire(blocking=False):
            raise HTTPException(429, "another export is being read: try again when it has finished")
        try:
            chosen = (verdict for verdict in backend.verdicts() if stream in (None, verdict.stream))
            chunks = export(map(blinded, chosen) if console_state.hide_suggestions else chosen)
        finally:
            exporting.release()
        headers = {"Content-Disposition": 'attachment; filename="verdicts.csv"'}
        return StreamingResponse(chunks, media_type="text/csv", headers=headers)

    return router
