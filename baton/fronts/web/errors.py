"""Turns every error into `{"error": {"code", "message"}}`, with the HTTP status of its kind."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from baton.errors import BatonError, InvalidInput, NotFound, NotIdentified, NotPermitted, Refused, StoreError
from baton.records import Failure, Record
from baton.text import one_line

logger = logging.getLogger("baton")


class TooManyRequests(Refused):
    code = "rate_limited"

    def __init__(self, what: str, seconds: int) -> None:
        super().__init__(f"{what} Try again in {seconds} s.")
        self.seconds = seconds


class ErrorBody(Record):
    error: Failure


# For OpenAPI. Given only the model, FastAPI would describe a stream's refusals as streams too.
ERROR_CONTENT = {"application/json": {"schema": {"$ref": f"#/components/schemas/{ErrorBody.__name__}"}}}

STATUSES: dict[type, int] = {
    NotIdentified: 401,
    NotPermitted: 403,
    NotFound: 404,
    Refused: 409,
    InvalidInput: 422,
    TooManyRequests: 429,
    BatonError: 500,
    StoreError: 503,
}


def status_of(kind: type[BatonError]) -> int:
    return next(STATUSES[ancestor] for ancestor in kind.__mro__ if ancestor in STATUSES)


def response(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    body = ErrorBody(error=Failure(code=code, message=one_line(message)))
    return JSONResponse(body.model_dump(), status, headers)


def add_handlers(app: FastAPI) -> None:
    app.exception_handler(BatonError)(_baton_error)
    app.exception_handler(StoreError)(_store_failed)
    app.exception_handler(RequestValidationError)(_invalid_request)
    app.exception_handler(HTTPException)(_http_error)
    app.exception_handler(Exception)(_unexpected)


async def _baton_error(_: Request, error: BatonError) -> JSONResponse:
    headers = {}
    if isinstance(error, NotIdentified):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, TooManyRequests):
        headers["Retry-After"] = str(error.seconds)
    return response(status_of(type(error)), error.code, str(error), headers)


async def _store_failed(_: Request, error: StoreError) -> JSONResponse:
    # Its message names the database, and the caller may be a stranger.
    logger.error("%s", error)
    return response(503, error.code, "The database cannot be used just now. The server's log says why.")


async def _invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
    if isinstance(error.body, bytes):
        return response(422, InvalidInput.code, "Send the body as JSON, with Content-Type: application/json.")
    problems = (f"{'.'.join(map(str, found['loc']))[:80]}: {found['msg']}" for found in error.errors()[:5])
    return response(422, InvalidInput.code, "; ".join(problems))


async def _http_error(_: Request, error: HTTPException) -> JSONResponse:
    if error.status_code == 400:
        return response(422, InvalidInput.code, f"The body cannot be read. {error.detail}")
    code = "too_large" if error.status_code == 413 else HTTPStatus(error.status_code).name.lower()
    return response(error.status_code, code, error.detail, error.headers)


async def _unexpected(_: Request, __: Exception) -> JSONResponse:
    return response(500, "internal", "Baton failed unexpectedly. The server's log says why.")
