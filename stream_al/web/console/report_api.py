"""The routes that read the history: the report, the list of cases, and their exports."""

import asyncio
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from typing import IO, Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import Field

from stream_al.errors import StreamALError
from stream_al.report.downtime import DEFAULT_DIMENSIONS, dimensions
from stream_al.report.formats import FORMATS
from stream_al.report.page import Page
from stream_al.report.plant import Report
from stream_al.report.search import CaseFilters, Order, Position
from stream_al.report.selection import Filters, Text
from stream_al.report.wording import file_name
from stream_al.report.words import Language
from stream_al.web.console.errors import HttpError
from stream_al.web.console.export import export
from stream_al.web.console.history_views import CasePage, HistoryViews

CHUNK_BYTES = 1 << 18
REPORTS_AT_ONCE = 2
ROWS_ON_PAGE = 200


class ReportQuery(Filters):
    stream: str | None = Field(default=None, description="without it, all lines")
    by: Text = DEFAULT_DIMENSIONS
    compare_at: Text | None = Field(default=None, description="a date or time, such as that of a repair")
    language: Language = Field(default="en", description="of the page and the workbook")


class FileQuery(ReportQuery):
    format: Literal["csv", "html", "json", "xlsx"] | None = Field(
        default=None, description="as a file to save"
    )


class ListQuery(CaseFilters):
    stream: str | None = None


class ExportQuery(ListQuery):
    rows: Literal["cases", "causes"] = Field(
        default="cases", description="`causes`: a row for each cause of a stop, with the report's minutes"
    )


class PageQuery(ListQuery):
    before: Text | None = Field(default=None, description="the `next` of the page before")
    sort: Order = Field(default="time", description="`length` and `minutes` list the largest first")
    limit: int = Field(default=100, ge=1, le=1000)


def report_routes(views: HistoryViews) -> APIRouter:
    router, exporting = APIRouter(), threading.Lock()

    reporting = asyncio.Semaphore(REPORTS_AT_ONCE)

    async def in_turn() -> AsyncIterator[None]:
        """A report that waits takes no memory, and none of the threads that answers need."""
        async with reporting:
            yield

    @router.get("/report", response_model=Report, dependencies=[Depends(in_turn)])
    def report(query: Annotated[FileQuery, Query()]) -> Response:
        """Stops and minutes of one line or of all, with an interval for each row."""
        figures = views.report(query.stream, query, dimensions(query.by), query.compare_at)
        write, media_type = FORMATS[query.format or "json"]
        name = f"{file_name('downtime', figures.stream, figures.start, figures.end)}.{query.format}"
        headers = _attachment(name) if query.format else {}
        return Response(write(figures, query.language), headers=headers, media_type=media_type)

    @router.get("/report/page", include_in_schema=False, dependencies=[Depends(in_turn)])
    def report_page(query: Annotated[ReportQuery, Query()]) -> JSONResponse:
        """The elements of the saved page, for the console's script to show."""
        figures = views.report(query.stream, query, dimensions(query.by), query.compare_at)
        panels = Page(figures, query.language, ROWS_ON_PAGE).panels()
        return JSONResponse({"panels": panels, "choices": figures.choices, "timezone": figures.timezone})

    @router.get("/cases")
    def cases(query: Annotated[PageQuery, Query()]) -> CasePage:
        """All cases that match, newest or largest first, one page at a time."""
        before = Position.parse(query.before) if query.before else None
        return views.page(query.stream, query, query.sort, before, query.limit)

    @router.get("/export.csv", response_class=StreamingResponse)
    def export_csv(query: Annotated[ExportQuery, Query()]) -> StreamingResponse:
        """The cases that match. The file is written whole first, so that a failure cannot cut it short."""
        if not exporting.acquire(blocking=False):
            raise HttpError(429, "another export is being read: try again when it has finished", "busy")
        try:
            with ExitStack() as stack:
                file = stack.enter_context(tempfile.SpooledTemporaryFile(40 * CHUNK_BYTES))
                name = export(views, query.stream, query, file, by_cause=query.rows == "causes")
                headers = _attachment(name) | {"Content-Length": str(file.seek(0, os.SEEK_END))}
                stack.pop_all()
        except OSError as error:
            raise StreamALError(
                f"the export needs room in a temporary folder (TMPDIR): {error}", "no-room"
            ) from error
        finally:
            exporting.release()
        return StreamingResponse(_chunks(file), media_type="text/csv", headers=headers)

    return router


def _attachment(name: str) -> dict[str, str]:
    plain = name.encode("ascii", "replace").decode().replace("?", "_")
    exact = "" if plain == name else f"; filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{exact}'}


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
