"""What a route knows of its request."""

import secrets
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from featpick.api.access.callers import Caller
from featpick.api.access.rules import Rule
from featpick.api.service import Service
from featpick.services.store.access import projects
from featpick.services.store.data import datasets
from featpick.services.store.jobs import experiments
from featpick.services.store.publishing.publication import Actor


@dataclass(slots=True)
class RequestContext:
    """The middleware fills in who is calling; a route adds what the audit trail should name."""

    service: Service
    rule: Rule | None
    request_id: str = field(default_factory=lambda: secrets.token_hex(12))
    started: float = field(default_factory=time.perf_counter)
    caller: Caller | None = None
    project: str = projects.DEFAULT  # the one worked in
    within_rate: bool = False  # it was counted against a valid key's rate limit
    answered: bool = False
    resource: str | None = None  # the path of what the request made
    version: int | None = None  # of the ranking that it touched

    @property
    def known_caller(self) -> Caller:
        assert self.caller, "a public route has no caller"
        return self.caller

    @property
    def actor(self) -> Actor:
        return Actor(self.known_caller.id, self.known_caller.name, self.project)

    def reading(self) -> AbstractContextManager[Session]:
        return self.service.database.read()


async def context_of(request: Request) -> RequestContext:
    context: RequestContext = request.scope["context"]
    return context


Context = Annotated[RequestContext, Depends(context_of)]


def own_dataset(context: Context, request: Request) -> None:
    """A router's dependency: the path's `{id}`, if it has one, is a dataset of this project."""
    if dataset_id := request.path_params.get("id"):
        with context.reading() as session:
            datasets.get(session, dataset_id, project=context.project, profile=False)


def own_experiment(context: Context, request: Request) -> None:
    """A router's dependency: the path's `{id}`, if it has one, is an experiment of this project."""
    if experiment_id := request.path_params.get("id"):
        with context.reading() as session:
            experiments.get(session, experiment_id, project=context.project)
