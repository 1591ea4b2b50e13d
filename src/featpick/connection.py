"""The client's requests: retried where that is safe, with refusals raised as exceptions."""

import logging
import random
import time
from typing import Any, BinaryIO

import httpx

from featpick.services.common.errors import ConflictError, FeatpickError, InputError, NotFoundError

log = logging.getLogger(__name__)

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
# An untrusted certificate, and an https:// address for a port that speaks plain HTTP.
_LASTING_TLS_FAULTS = ("CERTIFICATE_VERIFY_FAILED", "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 10


class AccessError(FeatpickError):
    """The key is unknown, revoked or expired, or lacks the scope or the project."""


class WithdrawnError(NotFoundError):
    """The ranking is no longer served. The message has the reason."""


class ServiceError(FeatpickError):
    """The service could not be reached, or could not do what was asked."""


_ERRORS_BY_STATUS = {
    400: InputError,
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    410: WithdrawnError,
    412: ConflictError,
    413: InputError,
    422: InputError,
}


class Connection:
    def __init__(
        self, url: str, key: str, project: str | None, retry_seconds: float, options: dict[str, Any]
    ) -> None:
        patient = httpx.Timeout(600, connect=10)  # a large upload is profiled before the reply
        self._http = httpx.Client(base_url=url, **{"timeout": patient, **options})
        self._http.headers["Authorization"] = f"Bearer {key}"
        if project:
            self._http.headers["Featpick-Project"] = project
        self._retry_seconds = retry_seconds

    def close(self) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        file: BinaryIO | None = None,
        **parts: Any,
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it surely had no effect."""
        deadline, backoff = time.monotonic() + self._retry_seconds, _FIRST_BACKOFF_SECONDS
        while True:
            pause = backoff * random.uniform(0.5, 1)
            if file:
                file.seek(0)
            try:
                reply = self._http.request(method, path, content=file, **parts)
            except httpx.TransportError as error:
                host = self._http.base_url.netloc.decode()
                failure: FeatpickError = ServiceError(f"no answer from {host}: {error}")
                may_retry = repeatable or isinstance(error, _NEVER_SENT)
                may_retry &= not any(fault in str(error) for fault in _LASTING_TLS_FAULTS)
            else:
                status = reply.status_code
                if reply.is_success or status == httpx.codes.NOT_MODIFIED:
                    return reply
                failure = _error_of(reply)
                may_retry = status == 429 or (repeatable and status in (502, 503, 504))
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            if not may_retry or time.monotonic() + pause > deadline:
                raise failure
            if backoff == _FIRST_BACKOFF_SECONDS:
                log.warning("%s (retrying for up to %g seconds)", failure, self._retry_seconds)
            time.sleep(pause)
            backoff = min(2 * backoff, _LONGEST_BACKOFF_SECONDS)


def _error_of(reply: httpx.Response) -> FeatpickError:
    answer = f"{reply.status_code} {reply.reason_phrase}"
    if not reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        return ServiceError(f"got {answer}, but not from featpick: check the URL and any proxy")
    problem = reply.json()
    error = _ERRORS_BY_STATUS.get(reply.status_code, ServiceError)(problem["detail"])
    error.add_note(f"{answer}, request {problem['request_id']}")
    return error
