"""Published rankings, as other systems and projects read them."""

import json
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy.orm import Session

from featpick.api.access.rules import needs
from featpick.api.http.etags import TAGGED, is_held, takes_headers
from featpick.api.http.paging import BY_NAME, Page, Paging, by_number
from featpick.api.http.problems import RefusalError, documented
from featpick.api.routes.request_context import Context, RequestContext, context_of
from featpick.api.routes.schemas import LARGEST_NUMBER, MoveListing, RankingState, VersionListing
from featpick.services.store.access.scopes import Scope
from featpick.services.store.publishing import rankings
from featpick.services.store.publishing.document import PublishedRanking
from featpick.services.store.publishing.ranking_diff import Diff, diff
from featpick.services.store.publishing.rankings import Served, State

router = APIRouter(prefix="/rankings", tags=["rankings"])

Version = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]

_READERS = (Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
_CONDITIONAL: dict[int | str, dict[str, Any]] = {
    200: TAGGED,
    304: {"description": "`If-None-Match` names this version."} | TAGGED,
}
_IF_NONE_MATCH = takes_headers({"If-None-Match": "The ETag of the copy that you hold."})


@router.get(
    "/{name}",
    response_model=PublishedRanking,
    responses=_CONDITIONAL | documented(410),
    openapi_extra=_IF_NONE_MATCH,
)
@needs(*_READERS, cost=0.1)
async def get_ranking(request: Request, name: str) -> Response:
    """The current version."""
    context = await context_of(request)  # not as a dependency, which is dear on the busiest route
    found = await context.service.lookups.get(rankings.state, name)
    ranking = in_service(found.seen_from(context.project))
    return version_reply(
        context, ranking.current, 304 if is_held(request, ranking.current.etag) else 200
    )


@router.get("")
@needs(*_READERS)
def list_rankings(
    context: Context,
    paging: Paging,
    withdrawn: Annotated[bool, Query(description="List the withdrawn ones too.")] = False,
) -> Page[RankingState]:
    """The rankings that the project may read, by name, each with its current version."""
    with context.reading() as session:
        fetch = partial(rankings.page, session, project=context.project, withdrawn=withdrawn)
        return paging.page(BY_NAME, fetch, RankingState.of)


@router.get("/{name}/state")
@needs(*_READERS)
def get_ranking_state(context: Context, name: str) -> RankingState:
    """Its project, its readers, its current version and whether it is withdrawn."""
    with context.reading() as session:
        return RankingState.of(_readable(context, session, name))


@router.get("/{name}/versions")
@needs(*_READERS)
def list_versions(context: Context, name: str, paging: Paging) -> Page[VersionListing]:
    """Newest first."""
    with context.reading() as session:
        ranking = RankingState.of(_readable(context, session, name))
        fetch = partial(rankings.versions, session, name)
        page = paging.page(by_number("version"), fetch, VersionListing.model_validate)
    for listed in page.items:
        listed.current = ranking.current and listed.version == ranking.version
    return page


@router.get(
    "/{name}/versions/{version}",
    response_model=PublishedRanking,
    responses=_CONDITIONAL,
    openapi_extra=_IF_NONE_MATCH,
)
@needs(*_READERS)
def get_version(context: Context, request: Request, name: str, version: Version) -> Response:
    """One version. It never changes."""
    with context.reading() as session:
        _readable(context, session, name)
        found = rankings.get(session, name, version)
    return version_reply(context, found, 304 if is_held(request, found.etag) else 200)


@router.get("/{name}/history")
@needs(*_READERS)
def list_moves(context: Context, name: str, paging: Paging) -> Page[MoveListing]:
    """Each publication, rollback, withdrawal and change of readers, with who and why."""
    with context.reading() as session:
        _readable(context, session, name)
        fetch = partial(rankings.history, session, name)
        return paging.page(by_number("sequence"), fetch, MoveListing.model_validate)


@router.get("/{name}/diff")
@needs(*_READERS)
def compare_versions(
    context: Context,
    name: str,
    before: Annotated[int, Query(alias="from", ge=1, le=LARGEST_NUMBER)],
    to: Annotated[
        int | None, Query(ge=1, le=LARGEST_NUMBER, description="By default, the current version.")
    ] = None,
) -> Diff:
    """The features that changed between two versions, and why their scores may be unlike."""
    with context.reading() as session:
        current = _readable(context, session, name).current.row.version
        old, new = (rankings.get(session, name, version) for version in (before, to or current))
    return diff(json.loads(old.document), json.loads(new.document))


def in_service(ranking: State) -> State:
    """Itself, unless it was withdrawn, which is a 410."""
    if ranking.withdrawn_because is not None:
        reason = " ".join(ranking.withdrawn_because.split())
        raise RefusalError(410, "withdrawn", f"{ranking.name!r} was withdrawn: {reason}")
    return ranking


def _readable(context: RequestContext, session: Session, name: str) -> State:
    return rankings.state(session, name).seen_from(context.project)


def version_reply(context: RequestContext, version: Served, status: int = 200) -> Response:
    """The version with its ETag, noted for the audit trail. A 304 has no body."""
    context.version = version.row.version
    headers = {"ETag": version.etag, "Cache-Control": "private, no-cache"}
    if status == 304:
        return Response(None, status, headers)
    return Response(version.document, status, headers, "application/json")
