"""What a route knows of its request."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from featpick.api.access.callers import Caller
from featpick.api.access.rules import Rule
from featpick.api.service import Service
from featpick.services.store.publication import Actor


@dataclass(slots=True)
class RequestContext:
    service: Service
    rule: Rule | None
    request_id: str = field(default_factory=lambda: secrets.token_hex(12))
    started: float = field(default_factory=time.perf_counter)
    caller: Caller | None = None
    within_rate: bool = False  # it was counted against a valid key's rate limit
    answered: bool = False
    # For the audit trail: the path of what the request made, and the version that it touched.
    resource: str | None = None
    version: int | None = None

    @property
    def actor(self) -> Actor:
        assert self.caller, "a public route has no caller"
        return Actor(self.caller.id, self.caller.name)


async def context_of(request: Request) -> RequestContext:
    context: RequestContext = request.scope["context"]
    return context


Context = Annotated[RequestContext, Depends(context_of)]
ThisVisit = Context
