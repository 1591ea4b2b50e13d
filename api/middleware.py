"""The middleware that every request passes: it authorises, limits, logs, counts and audits.

It is plain ASGI, so a refusal comes before any of the body is read. It answers every exception
itself, so no exception's message reaches the server's own log.
"""

import logging
import time
from datetime import UTC, datetime

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from featpick.api.access.callers import PROJECT_HEADER
from featpick.api.access.rules import Rule, Rules
from featpick.api.http.problems import problem_response
from featpick.api.routes.request_context import RequestContext
from featpick.api.service import Service
from featpick.services.common import logs
from featpick.services.store.access import keys
from featpick.services.store.access.audit import Event, Outcome

log = logging.getLogger(__name__)

_USUAL_HEADERS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))
_LONGEST_AUDITED_TEXT = 300


class AccessMiddleware:
    def __init__(self, app: ASGIApp, service: Service, rules: Rules) -> None:
        self._app = app
        self._rules = rules
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        rule = self._rules.find(scope["method"], scope["path"])
        context = scope["context"] = RequestContext(self._service, rule)
        scope["query_string"] = _without_blanks(scope["query_string"])

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                context.answered = True
                _add_headers(message, context)
                await self._record(scope, context, message["status"])
            await send(message)

        with logs.bound(request_id=context.request_id):
            try:
                rule = await self._admit(scope, context)
                await self._app(scope, _limited(scope, receive, rule.max_body), reply)
            except Exception as error:
                response = problem_response(error, context.request_id)
                if response.status_code >= 500:
                    log.exception("request failed")
                if not context.answered:
                    await response(scope, receive, reply)

    async def _admit(self, scope: Scope, context: RequestContext) -> Rule:
        rule, service = context.rule, self._service
        if rule and rule.is_public:
            return rule
        service.audit.require_room()
        headers = Headers(scope=scope)
        context.caller = caller = await service.callers.identify(headers.get("authorization", ""))
        if caller.projects:
            context.project = caller.projects[0]  # where a refusal is recorded
        caller.require_valid()
        service.rate_limit.spend(caller.id, rule.cost if rule else 1)
        context.within_rate = True
        context.project = await service.callers.project_of(caller, headers.get(PROJECT_HEADER))
        if rule is None:
            raise self._rules.no_such_route(scope["path"])
        if caller.scopes.isdisjoint(rule.scopes):
            raise HTTPException(403, f"This needs the scope {' or '.join(rule.scopes)}.")
        return rule

    async def _record(self, scope: Scope, context: RequestContext, status: int) -> None:
        rule, service = context.rule, self._service
        action = rule.action if rule else "unknown"
        seconds = time.perf_counter() - context.started
        service.metrics.observe(action, status, seconds)
        is_public = rule and rule.is_public
        log.log(
            logging.DEBUG if is_public and status < 500 else logging.INFO,
            "request",
            extra={
                "route": action,
                "status": status,
                "actor": context.caller and context.caller.id,
                "address": _address(scope),
                "milliseconds": round(seconds * 1000, 2),
            },
        )
        if context.within_rate:
            service.audit.add(_event(scope, context, action, status))
            if rule and rule.method != "GET" and not rule.changes_nothing and status < 300:
                await service.audit.flush()  # whoever is told of a change finds it on record
        elif not is_public:
            service.audit.add_refusal(_event(scope, context, action, status))


def _event(scope: Scope, context: RequestContext, action: str, status: int) -> Event:
    outcome: Outcome = (
        "succeeded" if status < 400 else "denied" if status in (401, 403, 429) else "failed"
    )
    path = scope["raw_path"].decode("latin-1")[:_LONGEST_AUDITED_TEXT]
    may_hold_a_secret = context.rule is None or keys.PREFIX in path
    return Event(
        time=datetime.now(UTC),
        request_id=context.request_id,
        actor=context.caller.id if context.caller else None,
        actor_name=context.caller.name if context.caller else None,
        project=context.project,
        address=_address(scope),
        action=action,
        resource=context.resource or (None if may_hold_a_secret else path),
        version=context.version,
        outcome=outcome,
        status=status,
    )


def _address(scope: Scope) -> str | None:
    return scope["client"][0][:_LONGEST_AUDITED_TEXT] if scope["client"] else None


def _without_blanks(query: bytes) -> bytes:
    """A parameter with no value, as in `?selector=&top=`, is one that was not given."""
    return b"&".join(pair for pair in query.split(b"&") if pair.partition(b"=")[2])


def _add_headers(message: Message, context: RequestContext) -> None:
    given = message.get("headers", [])
    names = {name for name, _ in given}
    usual = [header for header in _USUAL_HEADERS if header[0] not in names]
    message["headers"] = [*given, *usual, (b"x-request-id", context.request_id.encode())]


def _limited(scope: Scope, receive: Receive, limit: int) -> Receive:
    """Starlette's own limit would answer in plain text, without naming the limit."""
    received = 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if received or int(Headers(scope=scope).get("content-length", 0)) <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"The body is larger than the limit of {limit:,} bytes.")

    return receive_within_limit
