"""API keys: 256 random bits, of which only a hash is kept."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, field_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from featpick.services.common.errors import NotFoundError
from featpick.services.spec.base import Name, Section
from featpick.services.store.access import projects
from featpick.services.store.access.projects import ProjectName
from featpick.services.store.access.scopes import Scope
from featpick.services.store.sql.database import now
from featpick.services.store.sql.paging import Position, beyond, newest_first
from featpick.services.store.tables.access import ApiKey
from featpick.services.store.tables.base import new_id

PREFIX = "fpk_"  # lets secret scanners recognise a leaked key


class KeyRequest(Section):
    name: Name
    scopes: Annotated[list[Scope], Field(min_length=1)]
    project: ProjectName | None = Field(None, description="By default, the one worked in.")
    expires_at: datetime | None = Field(None, description="In UTC, unless it names a zone.")

    @field_validator("expires_at")
    @classmethod
    def _lie_ahead(cls, given: datetime | None) -> datetime | None:
        if given is None:
            return None
        moment = given if given.tzinfo else given.replace(tzinfo=UTC)
        if not datetime.now(UTC) < moment < datetime(9000, 1, 1, tzinfo=UTC):
            raise ValueError("give a time in the future, or none for a key that never expires")
        return moment.astimezone(UTC)


def new_secret() -> str:
    return PREFIX + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """A fast hash is enough: unlike a password, a key cannot be guessed."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create(session: Session, request: KeyRequest, principal: str) -> tuple[ApiKey, str]:
    """The key's row, and its secret, which cannot be had again."""
    secret = new_secret()
    key = ApiKey(
        id=new_id(),
        name=request.name,
        project=projects.existing(session, request.project or projects.DEFAULT),
        sha256=digest(secret),
        scope=" ".join(dict.fromkeys(request.scopes)),
        created_by=principal,
        created_at=now(session),
        expires_at=request.expires_at,
        revoked_at=None,
    )
    session.add(key)
    return key, secret


def find(session: Session, sha256: str) -> ApiKey | None:
    """The key with that hash, whatever its state."""
    return session.scalar(select(ApiKey).filter_by(sha256=sha256))


def page(
    session: Session, limit: int | None, after: Position | None = None, *, project: str | None
) -> Sequence[ApiKey]:
    """The project's keys or, for None, everyone's. Newest first."""
    query = select(ApiKey).where(beyond(ApiKey, after)).order_by(*newest_first(ApiKey))
    if project:
        query = query.filter_by(project=project)
    return session.scalars(query.limit(limit)).all()


def revoke(session: Session, key_id: str, *, project: str | None) -> ApiKey:
    """Revoke a key of that project or, for None, of any."""
    key = session.get(ApiKey, key_id)
    if key is None or project not in (None, key.project):
        raise NotFoundError("no key has that id")  # not echoed: it may be a secret, by mistake
    key.revoked_at = key.revoked_at or now(session)
    return key
