"""The page, the API and the health routes, behind one guard."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from stream_al.config import StreamSettings
from stream_al.health import Health
from stream_al.metrics import Metrics
from stream_al.report.history import Database, Feed
from stream_al.report.page import STYLES
from stream_al.web.console.access import HEADERS, Access
from stream_al.web.console.api import ConsoleBackend, api_routes
from stream_al.web.console.errors import CHALLENGE, HttpError, error_response, handle_errors
from stream_al.web.console.history_views import HistoryViews
from stream_al.web.console.state import ConsoleState
from stream_al.web.monitoring import monitoring_routes

STATIC = Path(__file__).with_name("static")
PROBES = ("/healthz", "/readyz")
PUBLIC_PATHS = ("/", "/api/session")  # With the static files, what it takes to sign in. None holds any data.


def console_app(
    console_state: ConsoleState,
    history: HistoryViews,
    backend: ConsoleBackend,
    access: Access,
    health: Health,
    *,
    metrics: Metrics | None = None,
    on_view: Callable[[str], object] = lambda case_id: None,
) -> FastAPI:
    """`on_view` is called with each case that is on somebody's screen, about once a second."""
    app = FastAPI(
        title="stream-al console",
        version=version("stream-al"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # These two pages load scripts from the internet.
        redoc_url=None,
    )
    handle_errors(app)
    app.include_router(monitoring_routes(health, metrics))
    app.include_router(
        api_routes(console_state, history, backend, health, on_view, has_token=access.has_token),
        prefix="/api",
    )
    app.mount("/static/report", StaticFiles(directory=STYLES))
    app.mount("/static", StaticFiles(directory=STATIC))
    index = (STATIC / "index.html").read_bytes()

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page(request: Request) -> Response:
        return HTMLResponse(index) if access.admits(request) else HTMLResponse(index, 401, CHALLENGE)

    @app.post("/api/session", status_code=204)
    async def sign_in(
        token: Annotated[str, Body(embed=True, min_length=1)], request: Request, response: Response
    ) -> None:
        """Trade the token for a cookie."""
        access.sign_in(token, request, response)

    @app.delete("/api/session", status_code=204)
    async def sign_out(response: Response) -> None:
        """Remove the cookie."""
        access.sign_out(response)

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        path = request.scope["path"]
        try:
            if path not in PROBES:
                access.screen(request)
                if not (path in PUBLIC_PATHS or path.startswith("/static/") or access.admits(request)):
                    raise HttpError(401, "sign in, or send Authorization: Bearer TOKEN", "signed-out")
            response = await call_next(request)
        except HttpError as error:
            response = error_response(error)
        response.headers.update(HEADERS)
        return response

    return app


def console_parts(
    database: Database, settings_of: Callable[[str], StreamSettings], *, hide_suggestions: bool = False
) -> tuple[ConsoleState, HistoryViews, Feed]:
    """What the console holds in memory, what it reads from the history, and the feed that fills both."""
    history = HistoryViews(database, settings_of, hide_suggestions=hide_suggestions)
    console_state = ConsoleState(hide_suggestions=hide_suggestions, archive=history)
    return console_state, history, Feed(database, console_state)
