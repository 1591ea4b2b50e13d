"""Keys, the caller's identity, and the audit trail."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query

from featpick.api.access.rules import needs
from featpick.api.http.bodies import checked
from featpick.api.http.paging import BY_AGE, Page, Paging, by_number
from featpick.api.routes.request_context import Context
from featpick.api.routes.schemas import AuditEvent, Identity, Key, NewKey
from featpick.services.store import audit, changes, keys
from featpick.services.store.keys import KeyRequest
from featpick.services.store.scopes import Scope

router = APIRouter(tags=["access"])

Filter = Annotated[str | None, Query(pattern=r"^[^\x00]*$")]


@router.get("/me")
@needs(*(scope for scope in Scope if scope != Scope.RANKINGS_READ))
async def get_identity(context: Context) -> Identity:
    """Who the caller is, and what they may do."""
    assert context.caller
    return Identity(
        id=context.caller.id, name=context.caller.name, scopes=sorted(context.caller.scopes)
    )


@router.post("/keys", status_code=201)
@needs(Scope.ADMIN)
def create_key(context: Context, request: Annotated[KeyRequest, checked(KeyRequest)]) -> NewKey:
    """The reply holds the secret, which cannot be had again."""
    with context.service.database.write() as session:
        row, secret = keys.create(session, request, context.actor.id)
    context.resource = f"/keys/{row.id}"
    return NewKey(key=secret, **dict(Key.model_validate(row)))


@router.get("/keys")
@needs(Scope.ADMIN)
def list_keys(context: Context, paging: Paging) -> Page[Key]:
    """Newest first, revoked ones too."""
    with context.service.database.read() as session:
        return paging.page(BY_AGE, partial(keys.page, session), Key.model_validate)


@router.delete("/keys/{id}", status_code=204)
@needs(Scope.ADMIN)
def revoke_key(context: Context, id: str) -> None:
    """The key is refused from the next request on, by every API process."""
    with changes.everywhere(context.service.database) as session:
        keys.revoke(session, id)


@router.get("/audit")
@needs(Scope.AUDIT_READ)
async def list_audit_events(
    context: Context,
    paging: Paging,
    actor: Filter = None,
    action: Filter = None,
    resource: Filter = None,
    request_id: Filter = None,
    outcome: audit.Outcome | None = None,
) -> Page[AuditEvent]:
    """Who did what, reads and denials too; newest first. Filters match exactly."""

    def read() -> Page[AuditEvent]:
        with context.service.database.read() as session:
            fetch = partial(
                audit.page,
                session,
                actor=actor,
                action=action,
                resource=resource,
                request_id=request_id,
                outcome=outcome,
            )
            return paging.page(by_number("id", bits=63), fetch, AuditEvent.model_validate)

    await context.service.audit.flush()
    return await to_thread.run_sync(read)
