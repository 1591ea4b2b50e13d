"""Submitting, following, cancelling and deleting experiments."""

import asyncio
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Response

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.routes.admission import admit
from featpick.api.routes.experiment_replies import ExperimentDetails, ListedExperiment, described
from featpick.api.routes.request_context import Context, RequestContext, own_experiment
from featpick.api.routes.schemas import IdempotencyKey, Submission
from featpick.api.routes.waiting import LONGEST_WAIT_SECONDS
from featpick.services.spec.base import Name
from featpick.services.spec.fields import Spec
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data import dependents
from featpick.services.store.data.dependents import Dependents
from featpick.services.store.jobs import experiments
from featpick.services.store.sql.idempotency import Idempotency
from featpick.services.store.sql.paging import Position
from featpick.services.store.tables.jobs import Status

router = APIRouter(
    prefix="/experiments", tags=["experiments"], dependencies=[Depends(own_experiment)]
)


Wait = Annotated[
    float,
    Query(
        ge=0,
        allow_inf_nan=False,
        description="Hold the reply until the experiment ends or this many seconds have passed. "
        f"More than {LONGEST_WAIT_SECONDS} counts as {LONGEST_WAIT_SECONDS}.",
    ),
]


@router.post("", status_code=202)
@needs(Scope.EXPERIMENTS_RUN)
async def submit_experiment(
    context: Context,
    response: Response,
    submission: Annotated[Submission, checked(Submission, "spec")],
    key: IdempotencyKey = None,
    rerun_of: Annotated[Name | None, Query(description="The experiment that it repeats.")] = None,
) -> ExperimentDetails:
    """Queue an experiment. Whatever can be checked at once is a 422, not a failed job."""
    spec = Spec.model_construct(submission.model_fields_set, **dict(submission))
    if key is None:
        experiment = await _submit(context, spec, rerun_of, None)
    else:
        idempotency = Idempotency.of(key, spec)
        # The database keeps a key to one job; taking turns saves checking the data each time.
        async with context.service.submissions.setdefault((context.actor.id, key), asyncio.Lock()):
            original = await to_thread.run_sync(_replay, context, idempotency)
            experiment = original or await _submit(context, spec, rerun_of, idempotency)
    context.resource = response.headers["Location"] = f"/experiments/{experiment.id}"
    return experiment


def _replay(context: RequestContext, idempotency: Idempotency) -> ExperimentDetails | None:
    with context.reading() as session:
        original = experiments.replay(session, context.actor.id, context.project, idempotency)
        return described(context, session, [original])[0] if original else None


async def _submit(
    context: RequestContext, spec: Spec, rerun_of: str | None, idempotency: Idempotency | None
) -> ExperimentDetails:
    service = context.service
    admitted = await admit(service, context.actor, spec)

    def queue() -> ExperimentDetails:
        with service.database.write() as session:
            row, _ = experiments.submit(
                session,
                admitted,
                as_submitted=spec,
                principal=context.actor.id,
                principal_name=context.actor.name,
                project=context.project,
                rerun_of=rerun_of,
                max_unfinished=service.settings.max_queued_jobs,
                idempotency=idempotency,
            )
            [experiment] = described(context, session, [row])
        service.notify_workers()
        return experiment

    return await to_thread.run_sync(queue)


@router.get("")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
def list_experiments(
    context: Context, paging: Paging, status: Status | None = None
) -> Page[ListedExperiment]:
    """The project's, newest first."""
    with context.reading() as session:

        def fetch(limit: int, after: Position | None) -> list[ExperimentDetails]:
            rows = experiments.page(session, limit, after, status, project=context.project)
            return described(context, session, rows)

        return paging.page(BY_AGE, fetch, lambda each: ListedExperiment(**dict(each)))


@router.get("/{id}")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
async def get_experiment(context: Context, id: str, wait: Wait = 0) -> ExperimentDetails:
    """Its status, its progress and, if it failed, why."""

    def look() -> ExperimentDetails:
        with context.reading() as session:
            return described(context, session, [experiments.get(session, id)])[0]

    return await context.service.waiting_room.once_ended(look, wait)


@router.get("/{id}/spec")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
async def get_brief_spec(context: Context, id: str) -> dict[str, Any]:
    """Its spec without the defaults or what it took from its datasets, for a rerun."""

    def stored() -> Spec:
        with context.reading() as session:
            return experiments.own_spec(session, id)

    spec = await to_thread.run_sync(stored)
    return dict(await context.service.helpers.call("brief_spec", spec))


@router.get("/{id}/dependents")
@needs(Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
def get_experiment_dependents(context: Context, id: str) -> Dependents:
    """Its reruns, and the versions published from it."""
    with context.reading() as session:
        return dependents.of_experiment(session, id)


@router.post("/{id}/cancel", responses=documented(409))
@needs(Scope.EXPERIMENTS_RUN)
def cancel_experiment(context: Context, id: str) -> ExperimentDetails:
    """Cancelling twice is harmless. One that has succeeded or failed cannot be cancelled."""
    with context.service.database.write() as session:
        return described(context, session, [experiments.cancel(session, id)])[0]


@router.delete("/{id}", status_code=204)
@needs(Scope.EXPERIMENTS_RUN)
def delete_experiment(context: Context, id: str) -> None:
    """Stop it if it is running, and remove it with its results. Published rankings stay."""
    with context.service.database.write(frees_space=True) as session:
        experiments.delete(session, id)
