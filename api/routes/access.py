"""Projects, keys, the caller's identity, and the audit trail."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query
from starlette.exceptions import HTTPException

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.paging import BY_AGE, BY_NAME, Page, Paging, by_number
from featpick.api.http.problems import documented
from featpick.api.routes.request_context import Context, RequestContext
from featpick.api.routes.schemas import AuditEvent, Identity, Key, NewKey, Project
from featpick.services.store.access import audit, keys, projects
from featpick.services.store.access.keys import KeyRequest
from featpick.services.store.access.projects import ProjectRequest
from featpick.services.store.access.scopes import Scope
from featpick.services.store.sql import changes

router = APIRouter(tags=["access"])

Filter = Annotated[str | None, Query(pattern=r"^[^\x00]*$")]


def _confined_to(context: RequestContext) -> str | None:
    """The one project whose keys and events the caller sees; None for a service administrator."""
    return None if context.known_caller.administers_service else context.project


@router.get("/me")
@needs(*(scope for scope in Scope if scope != Scope.RANKINGS_READ))
async def get_identity(context: Context) -> Identity:
    """Who the caller is, and what they may do where."""
    caller = context.known_caller
    return Identity(
        id=caller.id,
        name=caller.name,
        scopes=sorted(caller.scopes),
        project=context.project,
        projects=await context.service.callers.open_to(caller),
        expires_at=caller.expires_at,
        administers_service=caller.administers_service,
    )


@router.post("/projects", status_code=201, responses=documented(409))
@needs(Scope.ADMIN)
def create_project(
    context: Context, request: Annotated[ProjectRequest, checked(ProjectRequest)]
) -> Project:
    """Only an administrator of the project `default` may."""
    if _confined_to(context):
        raise HTTPException(403, "Only an administrator of the whole service can add a project.")
    with changes.everywhere(context.service.database) as session:
        row = projects.create(session, request.name, context.actor.id)
    context.resource = f"/projects/{row.name}"
    return Project.model_validate(row)


@router.get("/projects")
@needs(Scope.ADMIN)
def list_projects(context: Context, paging: Paging) -> Page[Project]:
    """By name. A project's own administrator sees only that one."""
    with context.reading() as session:
        fetch = partial(projects.page, session, only=_confined_to(context))
        return paging.page(BY_NAME, fetch, Project.model_validate)


@router.post("/keys", status_code=201)
@needs(Scope.ADMIN)
def create_key(context: Context, request: Annotated[KeyRequest, checked(KeyRequest)]) -> NewKey:
    """The reply holds the secret, which cannot be had again."""
    project = request.project or context.project
    if (own := _confined_to(context)) and own.lower() != project.lower():
        raise HTTPException(403, f"You can make keys only for the project {own!r}.")
    with context.service.database.write() as session:
        request = request.model_copy(update={"project": project})
        row, secret = keys.create(session, request, context.actor.id)
    context.project, context.resource = row.project, f"/keys/{row.id}"
    return NewKey(key=secret, **dict(Key.model_validate(row)))


@router.get("/keys")
@needs(Scope.ADMIN)
def list_keys(context: Context, paging: Paging) -> Page[Key]:
    """Newest first, revoked and expired ones too. A service administrator sees every project's."""
    with context.reading() as session:
        fetch = partial(keys.page, session, project=_confined_to(context))
        return paging.page(BY_AGE, fetch, Key.model_validate)


@router.delete("/keys/{id}", status_code=204)
@needs(Scope.ADMIN)
def revoke_key(context: Context, id: str) -> None:
    """The key is refused from the next request on, by every API process."""
    with changes.everywhere(context.service.database) as session:
        context.project = keys.revoke(session, id, project=_confined_to(context)).project


@router.get("/audit")
@needs(Scope.AUDIT_READ)
async def list_audit_events(
    context: Context,
    paging: Paging,
    actor: Filter = None,
    action: Filter = None,
    resource: Filter = None,
    request_id: Filter = None,
    project: Filter = None,
    outcome: audit.Outcome | None = None,
) -> Page[AuditEvent]:
    """Who did what in the project, reads and denials too; newest first. Filters match exactly.

    A service administrator sees every project's events.
    """
    own = _confined_to(context)
    if own and project not in (None, own):
        return Page(items=[], next_cursor=None)

    def read() -> Page[AuditEvent]:
        with context.reading() as session:
            fetch = partial(
                audit.page,
                session,
                actor=actor,
                action=action,
                resource=resource,
                request_id=request_id,
                project=own or project,
                outcome=outcome,
            )
            return paging.page(by_number("id", bits=63), fetch, AuditEvent.model_validate)

    await context.service.audit.flush()
    return await to_thread.run_sync(read)
