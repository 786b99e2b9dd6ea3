"""The API's errors. `detail` is English, for engineers; the page words `code` and `facts` for its reader."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from stream_al.errors import Reason, RefusedError, StreamALError

CHALLENGE = {"WWW-Authenticate": "Bearer"}


class HttpError(StreamALError):
    def __init__(self, status: int, detail: str, code: str, **facts: str | int) -> None:
        super().__init__(detail, code, **facts)
        self.status = status


def error_response(error: StreamALError) -> JSONResponse:
    body = {"detail": str(error), "code": error.code, "facts": error.facts}
    if isinstance(error, RefusedError):
        status = {Reason.UNKNOWN_CASE: 404, Reason.CONFLICT: 409}.get(error.reason, 422)
        return JSONResponse(body | {"reason": error.reason}, status)
    status = error.status if isinstance(error, HttpError) else 503
    return JSONResponse(body, status, CHALLENGE if status == 401 else None)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(StreamALError)
    async def failed(_request: Request, error: StreamALError) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        return error_response(
            RefusedError(Reason.INVALID, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}")
        )

    @app.exception_handler(HTTPException)
    async def not_served(_request: Request, error: HTTPException) -> JSONResponse:
        response = error_response(HttpError(error.status_code, error.detail, "bad-request"))
        response.headers.update(error.headers or {})
        return response
