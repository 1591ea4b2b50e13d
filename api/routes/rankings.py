"""Published rankings: what other systems fetch, and how a version becomes current."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.paging import BY_NAME, Page, Paging, by_number
from featpick.api.http.problems import documented
from featpick.api.routes.request_context import Context, RequestContext, context_of
from featpick.api.routes.schemas import LARGEST_NUMBER, Move, MoveListing, VersionListing
from featpick.services.common.errors import InputError, NotFoundError
from featpick.services.store import changes, rankings, results
from featpick.services.store.dictionary import meanings
from featpick.services.store.publication import Publication, PublishedRanking, draft
from featpick.services.store.ranking_diff import Diff, diff
from featpick.services.store.scopes import Scope
from featpick.services.store.tables.rankings import RankingVersion

router = APIRouter(prefix="/rankings", tags=["rankings"])

NewName = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]
Version = Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]

_TAGGED = {"headers": {"ETag": {"required": True, "schema": {"type": "string"}}}}
_CONDITIONAL: dict[int | str, dict[str, Any]] = {
    200: _TAGGED,
    304: {"description": "`If-None-Match` names this version."} | _TAGGED,
}


def _takes_header(name: str, description: str) -> dict[str, Any]:
    header = {"name": name, "in": "header", "description": description}
    return {"parameters": [header | {"schema": {"type": "string"}}]}


_IF_NONE_MATCH = _takes_header("If-None-Match", "The ETag of the copy that you hold.")


@router.get(
    "/{name}", response_model=PublishedRanking, responses=_CONDITIONAL, openapi_extra=_IF_NONE_MATCH
)
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH, cost=0.1)
async def get_ranking(request: Request, name: str) -> Response:
    """The current version."""
    context = await context_of(request)  # not as a dependency, which is dear on the busiest route
    return _unless_held(request, context, await context.service.memory.get(rankings.current, name))


@router.get("")
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
def list_rankings(context: Context, paging: Paging) -> Page[VersionListing]:
    """Each ranking's current version, by name."""
    with context.service.database.read() as session:
        return paging.page(BY_NAME, partial(rankings.page, session), VersionListing.model_validate)


@router.put(
    "/{name}",
    response_model=PublishedRanking,
    responses={200: _TAGGED} | documented(412, 428),
    openapi_extra=_takes_header("If-Match", "The ETag of the current version. Required."),
)
@needs(Scope.RANKINGS_PUBLISH)
def move_ranking(
    context: Context, request: Request, name: str, move: Annotated[Move, checked(Move)]
) -> Response:
    """Roll back or forward: make another version current."""
    expected = _tags(request, "if-match")
    if not expected:
        raise HTTPException(428, "Send If-Match with the ETag of the ranking's current version.")
    with changes.everywhere(context.service.database) as session:
        current = rankings.move(
            session,
            name,
            move.version,
            reason=move.reason,
            actor=context.actor,
            is_expected=lambda etag: not expected.isdisjoint((etag, "*")),
        )
    return _served(context, current)


@router.post(
    "/{name}/versions",
    status_code=201,
    response_model=PublishedRanking,
    responses={201: _TAGGED} | documented(409),
)
@needs(Scope.RANKINGS_PUBLISH)
def publish_version(
    context: Context, name: NewName, publication: Annotated[Publication, checked(Publication)]
) -> Response:
    """Publish an evaluated set, by default the recommendation, and make it current."""
    with context.service.database.read() as session:
        try:
            found = results.load(session, publication.experiment)
        except NotFoundError as error:
            raise InputError(f"body.experiment: {error}") from None
        meaning_of = meanings(session, publication.experiment, found.spec)
        prior_runs = results.prior_runs(session, publication.experiment)
        ranking = draft(name, publication, found, meaning_of, prior_runs, context.actor)
    with changes.everywhere(context.service.database) as session:
        published = rankings.publish(session, ranking)
    response = _served(context, published, 201)
    response.headers["Location"] = f"/rankings/{name}/versions/{published.version}"
    return response


@router.get("/{name}/versions")
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
def list_versions(context: Context, name: str, paging: Paging) -> Page[VersionListing]:
    """Newest first."""
    with context.service.database.read() as session:
        current = rankings.current_number(session, name)
        fetch = partial(rankings.versions, session, name)
        page = paging.page(by_number("version"), fetch, VersionListing.model_validate)
    for listed in page.items:
        listed.current = listed.version == current
    return page


@router.get(
    "/{name}/versions/{version}",
    response_model=PublishedRanking,
    responses=_CONDITIONAL,
    openapi_extra=_IF_NONE_MATCH,
)
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
def get_version(context: Context, request: Request, name: str, version: Version) -> Response:
    """One version. It never changes."""
    with context.service.database.read() as session:
        return _unless_held(request, context, rankings.get(session, name, version))


@router.get("/{name}/history")
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
def list_moves(context: Context, name: str, paging: Paging) -> Page[MoveListing]:
    """Each time that a version was made current, by whom and why; newest first."""
    with context.service.database.read() as session:
        fetch = partial(rankings.history, session, name)
        return paging.page(by_number("sequence"), fetch, MoveListing.model_validate)


@router.get("/{name}/diff")
@needs(Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
def compare_versions(
    context: Context,
    name: str,
    before: Annotated[int, Query(alias="from", ge=1, le=LARGEST_NUMBER)],
    to: Annotated[
        int | None, Query(ge=1, le=LARGEST_NUMBER, description="By default, the current version.")
    ] = None,
) -> Diff:
    """The features added, removed, moved and redefined between two versions."""
    with context.service.database.read() as session:
        after = to or rankings.current_number(session, name)
        return diff(_parsed(session, name, before), _parsed(session, name, after))


def _parsed(session: Session, name: str, version: int) -> PublishedRanking:
    return PublishedRanking.model_validate_json(rankings.get(session, name, version).document)


def _tags(request: Request, header: str) -> set[str]:
    return {tag.strip() for line in request.headers.getlist(header) for tag in line.split(",")}


def _unless_held(request: Request, context: RequestContext, ranking: RankingVersion) -> Response:
    changed = _tags(request, "if-none-match").isdisjoint((ranking.etag, f"W/{ranking.etag}", "*"))
    return _served(context, ranking, 200 if changed else 304)


def _served(context: RequestContext, ranking: RankingVersion, status: int = 200) -> Response:
    context.version = ranking.version
    headers = {"ETag": ranking.etag, "Cache-Control": "private, no-cache"}
    if status == 304:
        return Response(None, status, headers)
    return Response(ranking.document, status, headers, "application/json")
