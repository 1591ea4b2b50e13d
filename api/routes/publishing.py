"""Publishing, rolling back, withdrawing and sharing the rankings that a project owns."""

import json
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.etags import TAGGED, tags_in, takes_headers
from featpick.api.http.problems import documented
from featpick.api.routes.rankings import version_reply
from featpick.api.routes.request_context import Context, RequestContext
from featpick.api.routes.schemas import (
    IdempotencyKey,
    Move,
    NewReaders,
    Preview,
    Proposal,
    RankingState,
    Withdrawal,
)
from featpick.services.common.errors import InputError, NotFoundError
from featpick.services.store.access.projects import URL_SAFE
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data.dictionary import meanings
from featpick.services.store.jobs import experiments, results
from featpick.services.store.publishing import models, ranking_changes
from featpick.services.store.publishing.document import PublishedRanking
from featpick.services.store.publishing.publication import Publication, draft
from featpick.services.store.publishing.ranking_changes import Expected
from featpick.services.store.publishing.ranking_diff import diff
from featpick.services.store.sql import changes
from featpick.services.store.sql.idempotency import Idempotency

router = APIRouter(prefix="/rankings/{name}", tags=["publishing"])

NewName = Annotated[str, Path(pattern=URL_SAFE, max_length=100)]

_CURRENT_ETAG = "The ETag of the version that you believe to be current."


@router.post("/preview", responses=documented(409))
@needs(Scope.RANKINGS_PUBLISH)
def preview_version(
    context: Context, name: NewName, proposal: Annotated[Proposal, checked(Proposal)]
) -> Preview:
    """What publishing this body would serve, and what it would replace. Nothing is changed."""
    with context.reading() as session:
        drafted = _draft(context, session, name, proposal.model_copy(update={"acknowledge": True}))
        before = ranking_changes.replaced_by(session, name, context.project)
        ranking = ranking_changes.numbered(session, drafted, before)
    proposed = ranking.model_dump(mode="json")
    return Preview(
        ranking=ranking,
        suspected_leaks=ranking.evidence.acknowledged,
        replaces=RankingState.of(before) if before else None,
        diff=diff(json.loads(before.current.document), proposed) if before else None,
    )


@router.post(
    "/versions",
    status_code=201,
    response_model=PublishedRanking,
    responses={201: TAGGED} | documented(409, 412),
    openapi_extra=takes_headers(
        {
            "If-Match": f"{_CURRENT_ETAG} Needed for another outcome, or after a withdrawal.",
            "If-None-Match": "`*` refuses to replace anything.",
        }
    ),
)
@needs(Scope.RANKINGS_PUBLISH)
def publish_version(
    context: Context,
    request: Request,
    name: NewName,
    publication: Annotated[Publication, checked(Publication)],
    key: IdempotencyKey = None,
) -> Response:
    """Publish an evaluated set, by default the recommendation, and make it current."""
    actor, idempotency = context.actor, Idempotency.of(key, publication) if key else None
    with context.reading() as session:
        # First, because a retry must succeed even if the experiment has been deleted since.
        published = idempotency and ranking_changes.replay(session, name, actor, idempotency)
        drafted = None if published else _draft(context, session, name, publication)
        is_modelled = drafted and drafted.model and drafted.model.available
        model = models.of_experiment(session, publication.experiment) if is_modelled else None
    with changes.everywhere(context.service.database) as session:
        if drafted:
            published = ranking_changes.publish(
                session,
                drafted,
                actor,
                _expected(request),
                readers=publication.readers,
                idempotency=idempotency,
                model=model,
            )
    assert published
    response = version_reply(context, published, 201)
    response.headers["Location"] = f"/rankings/{name}/versions/{published.row.version}"
    return response


@router.put(
    "",
    response_model=PublishedRanking,
    responses={200: TAGGED} | documented(412, 428),
    openapi_extra=takes_headers({"If-Match": f"{_CURRENT_ETAG} Required."}),
)
@needs(Scope.RANKINGS_PUBLISH)
def move_ranking(
    context: Context, request: Request, name: str, move: Annotated[Move, checked(Move)]
) -> Response:
    """Roll back or forward, or serve a withdrawn ranking again: make a version current."""
    expected = _expected(request)
    if not expected.one_of:
        raise HTTPException(428, "Send If-Match with the ETag of the ranking's current version.")
    with changes.everywhere(context.service.database) as session:
        current = ranking_changes.move(
            session, name, move.version, move.reason, context.actor, expected
        )
    return version_reply(context, current)


@router.post(
    "/withdrawal",
    responses=documented(412),
    openapi_extra=takes_headers({"If-Match": _CURRENT_ETAG}),
)
@needs(Scope.RANKINGS_PUBLISH)
def withdraw_ranking(
    context: Context, request: Request, name: str, body: Annotated[Withdrawal, checked(Withdrawal)]
) -> RankingState:
    """Stop serving it: readers get 410 and the reason. Its versions and history stay readable."""
    with changes.everywhere(context.service.database) as session:
        ranking = ranking_changes.withdraw(
            session, name, body.reason, context.actor, _expected(request)
        )
    context.version = ranking.current.row.version
    return RankingState.of(ranking)


@router.put("/readers")
@needs(Scope.RANKINGS_PUBLISH)
def set_readers(
    context: Context, name: str, body: Annotated[NewReaders, checked(NewReaders)]
) -> RankingState:
    """Replace the other projects that may read every version. Its own always may."""
    with changes.everywhere(context.service.database) as session:
        ranking = ranking_changes.set_readers(
            session, name, body.readers, body.reason, context.actor
        )
    return RankingState.of(ranking)


def _expected(request: Request) -> Expected:
    return Expected(tags_in(request, "if-match"), tags_in(request, "if-none-match"))


def _draft(
    context: RequestContext, session: Session, name: str, publication: Publication
) -> PublishedRanking:
    ranking_changes.replaced_by(session, name, context.project)  # a refused name is told first
    experiment = publication.experiment
    try:
        experiments.get(session, experiment, project=context.project)
    except NotFoundError as error:
        raise InputError(f"body.experiment: {error}") from None
    found = results.load(session, experiment)
    meaning_of = meanings(session, experiment, found.spec)
    prior_runs = results.prior_runs(session, experiment)
    has_model = models.of_experiment(session, experiment) is not None
    return draft(name, publication, found, meaning_of, prior_runs, context.actor, has_model)
