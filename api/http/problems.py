"""Every error as an RFC 9457 problem document that echoes nothing of the request's body."""

import errno
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from featpick.api.http.bodies import NOT_JSON, TOO_DEEP
from featpick.services.common.errors import ConflictError, FeatpickError, InputError, NotFoundError
from featpick.services.store.access.projects import URL_SAFE
from featpick.services.store.jobs.experiments import QueueFullError
from featpick.services.store.publishing.models import NoModelError
from featpick.services.store.publishing.publication import UnacknowledgedLeakError
from featpick.services.store.publishing.ranking_changes import (
    NameDiffersInCaseError,
    NameTakenError,
    OtherOutcomeError,
    StaleError,
    WithdrawnError,
)
from featpick.services.store.sql.database import UNAVAILABLE

MEDIA_TYPE = "application/problem+json"

MEANINGS = {
    400: "The body could not be parsed.",
    401: "The key or token is absent, unknown, expired or revoked.",
    403: "The caller lacks the scope or the project, or the name is another project's.",
    404: "Nothing has that id or name.",
    408: "The upload stalled.",
    409: "The request does not fit the current state.",
    410: "The ranking was withdrawn; `detail` has the reason.",
    412: "The current version is not what `If-Match` or `If-None-Match` expects.",
    413: "The body is larger than the limit.",
    422: "The request cannot be used as given; `detail` says why.",
    428: "`If-Match` is required.",
    429: "Too many requests or unfinished jobs; retry after `Retry-After` seconds.",
    503: "The service cannot do this for now; retry after `Retry-After` seconds.",
    507: "The server's disk is full.",
}

_STATUSES = (
    (NotFoundError, 404),
    (NameTakenError, 403),
    (StaleError, 412),
    (ConflictError, 409),
    (InputError, 422),
)
_CODES: dict[type[Exception], str] = {
    NameDiffersInCaseError: "name_differs_in_case",
    NameTakenError: "name_taken",
    NoModelError: "no_model",
    OtherOutcomeError: "other_outcome",
    StaleError: "stale",
    UnacknowledgedLeakError: "unacknowledged_leak",
    WithdrawnError: "withdrawn",
}

PATTERNS_IN_WORDS = {
    r"\S": "it cannot be blank.",
    r"^[^\x00]*$": "it cannot hold a NUL character.",
    URL_SAFE: "use only letters, digits, '.', '_' and '-', with no spaces, "
    "and start with a letter or a digit.",
}


class ProblemDetails(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, in one line. It never holds a cell's value.")
    request_id: str = Field(description="Also in `X-Request-ID`, the logs and the audit trail.")
    code: str | None = Field(None, description="Tells apart the causes that share a status.")
    ranking: str | None = Field(None, description="The name that differs only in letter case.")
    suspected_leaks: list[str] | None = Field(
        None, description="The features to `acknowledge`, when they block publishing."
    )


class RefusalError(HTTPException):
    """An HTTP error whose problem document has a `code`."""

    def __init__(
        self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, headers)
        self.code = code


def unavailable(detail: str) -> HTTPException:
    return HTTPException(503, detail, {"Retry-After": "5"})


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI `responses` for these errors."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def problem_response(error: Exception, request_id: str) -> Response:
    status, detail, headers = _explain(error)
    problem = ProblemDetails(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=_in_words(detail),
        request_id=request_id,
        code=error.code if isinstance(error, RefusalError) else _CODES.get(type(error)),
        ranking=error.existing if isinstance(error, NameDiffersInCaseError) else None,
        suspected_leaks=error.features if isinstance(error, UnacknowledgedLeakError) else None,
    )
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _explain(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    match error:
        case HTTPException(status_code=400) if isinstance(error.__cause__, RecursionError):
            return 422, TOO_DEEP, None
        case HTTPException():
            return error.status_code, error.detail, error.headers
        case RequestValidationError():
            return 422, _first_fault(error), None
        case QueueFullError():
            return 429, str(error), {"Retry-After": "30"}
        case FeatpickError():
            status = next((status for kind, status in _STATUSES if isinstance(error, kind)), None)
            return (status, str(error), None) if status else _explain(unavailable(str(error)))
        case ClientDisconnect():
            return 400, "The connection closed before the body was whole.", None
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return 507, "The server has no disk space left for this. Nothing was kept.", None
        case OSError():
            return _explain(unavailable("The dataset store is not answering."))
        case _ if isinstance(error, UNAVAILABLE):
            return _explain(unavailable("The database is not answering, or its disk is full."))
    return 500, "The service failed. Its log has the place, under this request's id.", None


def _in_words(detail: str) -> str:
    """Pydantic quotes the regular expression that a text failed to match."""
    for pattern, words in PATTERNS_IN_WORDS.items():
        detail = detail.replace(f"String should match pattern '{pattern}'", words)
    return detail


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return NOT_JSON
    path = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
    return f"{path}: {fault['msg'].removeprefix('Value error, ')}"
