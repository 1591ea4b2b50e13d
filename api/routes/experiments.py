"""Submitting, following, cancelling and deleting experiments."""

import asyncio
import hashlib
import json
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Response

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.routes.admission import admit
from featpick.api.routes.request_context import Context, RequestContext
from featpick.api.routes.schemas import ExperimentDetails, ListedExperiment, Submission
from featpick.services.spec.fields import Name, Spec
from featpick.services.store import experiments
from featpick.services.store.experiments import Idempotency
from featpick.services.store.scopes import Scope
from featpick.services.store.tables.jobs import UNFINISHED, Status

router = APIRouter(prefix="/experiments", tags=["experiments"])

LONGEST_WAIT_SECONDS = 60

Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description="Hold the reply until the experiment ends or this many seconds have passed. "
        f"More than {LONGEST_WAIT_SECONDS} counts as {LONGEST_WAIT_SECONDS}.",
    ),
]
IdempotencyKey = Annotated[
    Name | None,
    Header(alias="Idempotency-Key", description="A retry with the same key gets the same job."),
]


@router.post("", status_code=202)
@needs(Scope.EXPERIMENTS_RUN)
async def submit_experiment(
    context: Context,
    response: Response,
    submission: Annotated[Submission, checked(Submission, "spec")],
    key: IdempotencyKey = None,
) -> ExperimentDetails:
    """Queue an experiment. Whatever can be checked at once is a 422, not a failed job."""
    spec = Spec.model_construct(submission.model_fields_set, **dict(submission))
    if key is None:
        experiment = await _submit(context, spec, None)
    else:
        idempotency = Idempotency(key, _fingerprint(spec))
        # The database keeps a key to one job; taking turns saves checking the data each time.
        async with context.service.submissions.setdefault((context.actor.id, key), asyncio.Lock()):
            original = await to_thread.run_sync(_replay, context, idempotency)
            experiment = original or await _submit(context, spec, idempotency)
    context.resource = response.headers["Location"] = f"/experiments/{experiment.id}"
    return experiment


def _fingerprint(spec: Spec) -> str:
    given = spec.model_dump(mode="json", exclude_unset=True)
    return hashlib.sha256(json.dumps(given, sort_keys=True).encode()).hexdigest()


def _replay(context: RequestContext, idempotency: Idempotency) -> ExperimentDetails | None:
    with context.service.database.read() as session:
        original = experiments.replay(session, context.actor.id, idempotency)
        return ExperimentDetails.of(original) if original else None


async def _submit(
    context: RequestContext, spec: Spec, idempotency: Idempotency | None
) -> ExperimentDetails:
    service = context.service
    resolved = await admit(service, spec)

    def queue() -> ExperimentDetails:
        with service.database.write() as session:
            row, _ = experiments.submit(
                session,
                resolved,
                principal=context.actor.id,
                max_unfinished=service.settings.max_queued_jobs,
                idempotency=idempotency,
            )
        service.notify_workers()
        return ExperimentDetails.of(row)

    return await to_thread.run_sync(queue)


@router.get("")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
def list_experiments(
    context: Context, paging: Paging, status: Status | None = None
) -> Page[ListedExperiment]:
    """Newest first."""
    with context.service.database.read() as session:
        fetch = partial(experiments.page, session, status=status)
        return paging.page(BY_AGE, fetch, ListedExperiment.of)


@router.get("/{id}")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
async def get_experiment(context: Context, id: str, wait: Wait = 0) -> ExperimentDetails:
    """Its status, its progress and, if it failed, why."""

    def look() -> ExperimentDetails:
        with context.service.database.read() as session:
            return ExperimentDetails.of(experiments.get(session, id))

    experiment = await to_thread.run_sync(look)
    if wait and experiment.status in UNFINISHED:
        await context.service.waiting_room.until_ended(id, min(wait, LONGEST_WAIT_SECONDS))
        experiment = await to_thread.run_sync(look)
    return experiment


@router.post("/{id}/cancel", responses=documented(409))
@needs(Scope.EXPERIMENTS_RUN)
def cancel_experiment(context: Context, id: str) -> ExperimentDetails:
    """Cancelling twice is harmless. One that has succeeded or failed cannot be cancelled."""
    with context.service.database.write() as session:
        return ExperimentDetails.of(experiments.cancel(session, id))


@router.delete("/{id}", status_code=204)
@needs(Scope.EXPERIMENTS_RUN)
def delete_experiment(context: Context, id: str) -> None:
    """Stop it if it is running, and remove it with its results. Published rankings stay."""
    with context.service.database.write() as session:
        experiments.delete(session, id)
