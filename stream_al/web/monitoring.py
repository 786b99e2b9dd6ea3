"""The routes that Prometheus and Kubernetes read."""

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest

from stream_al.health import Health
from stream_al.metrics import Metrics


def monitoring_routes(health: Health, metrics: Metrics | None = None) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/healthz")
    async def healthz() -> Response:
        return _probe_response(health.unhealthy_reason)

    @router.get("/readyz")
    async def readyz() -> Response:
        return _probe_response(health.unhealthy_reason or health.not_ready_reason)

    if metrics:
        disable_created_metrics()  # type: ignore[no-untyped-call]

        @router.get("/metrics")
        def scrape() -> Response:
            metrics.ready.set(not (health.unhealthy_reason or health.waiting_for))
            return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


def monitoring_app(health: Health, metrics: Metrics) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(monitoring_routes(health, metrics))

    @app.get("/", response_class=PlainTextResponse)
    async def index() -> str:
        return "Here are /metrics, /healthz and /readyz. The labelling page is `stream-al console`.\n"

    return app


def _probe_response(problem: str | None) -> Response:
    return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)
