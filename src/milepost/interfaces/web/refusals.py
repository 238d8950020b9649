"""Every refusal as JSON: `detail` for a program's author, and a `code` with `words` for a person."""

from collections.abc import Mapping

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from milepost import secrets
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded, in_each_language, message_of
from milepost.runs.service import RunBusy, UnknownRun

KINDS = (MilepostError, RequestValidationError, ClientDisconnect, HTTPException)
_STATUSES = {UnknownRun: 404, RunBusy: 409, UsageError: 400, ClientDisconnect: 400, Exception: 503}


async def refuse(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return _refusal(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        where = ".".join(str(part) for part in fault["loc"] if part != "body") or "The body"
        return _refusal(422, coded("request.invalid", field=where, fault=fault["msg"]))
    return _refusal(
        next(code for kind, code in _STATUSES.items() if isinstance(error, kind)), message_of(error)
    )


def _refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    words = in_each_language(UsageError(detail))
    body = {"detail": detail, "code": words.pop("code"), "words": words}
    return JSONResponse(secrets.redact_json(body), status, headers)
