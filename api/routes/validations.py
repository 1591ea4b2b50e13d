"""Checking a published model on new data, and publishing its recalibration."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field
from sqlalchemy.orm import Session

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.etags import TAGGED, tags_in, takes_headers
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.routes.admission import checkable
from featpick.api.routes.experiment_replies import Failure
from featpick.api.routes.experiments import Wait
from featpick.api.routes.rankings import in_service, version_reply
from featpick.api.routes.request_context import Context, RequestContext
from featpick.api.routes.results import REPORT_POLICY
from featpick.api.routes.schemas import IdempotencyKey, Reply
from featpick.api.routes.validation_requests import NewValidation, job_spec
from featpick.services.results.validation import Validation
from featpick.services.spec.base import Section
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data import datasets
from featpick.services.store.jobs import experiments, validations
from featpick.services.store.publishing import models, rankings
from featpick.services.store.publishing.document import PublishedRanking
from featpick.services.store.publishing.publication import Reason
from featpick.services.store.publishing.ranking_changes import Expected
from featpick.services.store.sql import changes
from featpick.services.store.sql.idempotency import Idempotency
from featpick.services.store.sql.paging import Position
from featpick.services.store.tables.jobs import ExperimentRow, Status

router = APIRouter(tags=["validations"])

_FOLLOWERS = (Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)


class RecalibratedVersion(Section):
    reason: Reason


class ValidationJob(Reply):
    id: str
    ranking: str
    version: int
    dataset: str
    dataset_name: str | None
    status: Status
    error: Failure | None
    results: Validation | None = Field(description="Once it has succeeded; needs `reports:read`.")
    created_by_name: str
    created_at: datetime
    finished_at: datetime | None


@router.post("/rankings/{name}/validations", status_code=202, responses=documented(409, 410))
@needs(Scope.EXPERIMENTS_RUN)
def submit_validation(
    context: Context,
    response: Response,
    name: str,
    body: Annotated[NewValidation, checked(NewValidation)],
    key: IdempotencyKey = None,
) -> ValidationJob:
    """Queue a job that scores the version's frozen model on a dataset of this project."""
    service, actor = context.service, context.actor
    with context.reading() as session:
        ranking = rankings.state(session, name).seen_from(context.project)
        context.version = version = body.version or in_service(ranking).current.row.version
        model = json.loads(models.of_version(session, name, version))
    spec = checkable(service, context.project, job_spec(name, body, model)).spec
    with service.database.write() as session:
        job, _ = experiments.submit(
            session,
            spec,
            principal=actor.id,
            principal_name=actor.name,
            project=context.project,
            max_unfinished=service.settings.max_queued_jobs,
            idempotency=Idempotency.of(key, spec) if key else None,
            validates=(name, version),
        )
        [reply] = _described(context, session, [job])
    service.notify_workers()
    context.resource = response.headers["Location"] = f"/validations/{job.id}"
    return reply


@router.get("/rankings/{name}/validations")
@needs(*_FOLLOWERS)
def list_validations(context: Context, name: str, paging: Paging) -> Page[ValidationJob]:
    """This project's validations of any of the ranking's versions, newest first."""
    with context.reading() as session:
        rankings.state(session, name).seen_from(context.project)

        def fetch(limit: int, after: Position | None) -> list[ValidationJob]:
            jobs = validations.page(session, name, context.project, limit, after)
            return _described(context, session, jobs)

        return paging.page(BY_AGE, fetch, lambda job: job)


@router.get("/validations/{id}")
@needs(*_FOLLOWERS)
async def get_validation(context: Context, id: str, wait: Wait = 0) -> ValidationJob:
    """Its status and, once it has succeeded, what `featpick validate` writes as results.json."""

    def look() -> ValidationJob:
        with context.reading() as session:
            return _described(context, session, [validations.get(session, id, context.project)])[0]

    return await context.service.waiting_room.once_ended(look, wait)


@router.get("/validations/{id}/report", response_class=HTMLResponse, responses=documented(409))
@needs(Scope.REPORTS_READ)
async def get_validation_report(context: Context, id: str) -> Response:
    """One self-contained HTML file."""

    def document() -> str:
        with context.reading() as session:
            return validations.result(
                session, validations.get(session, id, context.project)
            ).document

    page = await context.service.helpers.call(
        "validation_report", await to_thread.run_sync(document)
    )
    return HTMLResponse(page, 200, {"Content-Security-Policy": REPORT_POLICY})


@router.get("/validations/{id}/model", response_model=dict[str, Any], responses=documented(409))
@needs(Scope.REPORTS_READ)
def get_recalibrated_model(context: Context, id: str) -> Response:
    """The model with its risks matched to the validation's rows."""
    with context.reading() as session:
        model = validations.recalibrated(session, validations.get(session, id, context.project))
    return Response(model, 200, None, "application/json")


@router.post(
    "/validations/{id}/publication",
    status_code=201,
    response_model=PublishedRanking,
    responses={201: TAGGED} | documented(409, 412),
    openapi_extra=takes_headers(
        {"If-Match": "The current ETag, if the validated version is not the one being served."}
    ),
)
@needs(Scope.RANKINGS_PUBLISH)
def publish_recalibrated(
    context: Context,
    request: Request,
    id: str,
    body: Annotated[RecalibratedVersion, checked(RecalibratedVersion)],
) -> Response:
    """Publish the recalibrated model as the ranking's next version, and make it current."""
    expected = Expected(tags_in(request, "if-match"))
    with changes.everywhere(context.service.database) as session:
        job = validations.get(session, id, context.project)
        published = validations.publish_recalibrated(
            session, job, body.reason, context.actor, expected
        )
    response, row = version_reply(context, published, 201), published.row
    context.resource = response.headers["Location"] = f"/rankings/{row.name}/versions/{row.version}"
    return response


@router.delete("/validations/{id}", status_code=204)
@needs(Scope.EXPERIMENTS_RUN)
def delete_validation(context: Context, id: str) -> None:
    """Stop it if it is running, and remove it. A version published from it stays."""
    with context.service.database.write() as session:
        session.delete(validations.get(session, id, context.project, lock=True))


def _described(
    context: RequestContext, session: Session, jobs: Sequence[ExperimentRow]
) -> list[ValidationJob]:
    names = datasets.names(session, {job.spec["dataset"] for job in jobs})
    may_see = Scope.REPORTS_READ in context.known_caller.scopes
    found = validations.documents(session, jobs) if may_see else {}
    return [
        ValidationJob(
            id=job.id,
            ranking=job.ranking,
            version=job.ranking_version,
            dataset=job.spec["dataset"],
            dataset_name=names.get(job.spec["dataset"]),
            status=job.status,
            error=job.error_code and {"code": job.error_code, "message": job.error_message},
            results=found.get(job.id),
            created_by_name=job.created_by_name or job.created_by,
            created_at=job.created_at,
            finished_at=job.finished_at,
        )
        for job in jobs
    ]
