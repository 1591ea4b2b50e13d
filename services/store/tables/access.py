"""Projects, API keys, and the audit trail, which the database keeps append-only."""

from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import BigInteger, Index, Integer
from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base

KeyState = Literal["active", "expired", "revoked"]


class Project(Base):
    """Never renamed or deleted, so other tables simply hold its name."""

    __tablename__ = "projects"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_by: Mapped[str]
    created_at: Mapped[datetime]


class ApiKey(Base):
    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    project: Mapped[str]
    sha256: Mapped[str] = mapped_column(unique=True)
    scope: Mapped[str]  # separated by spaces, as in OAuth
    created_by: Mapped[str]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]

    @property
    def scopes(self) -> list[str]:
        return self.scope.split()

    @property
    def state(self) -> KeyState:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= datetime.now(UTC) else "active"


class AuditEvent(Base):
    __tablename__ = "audit_events"
    __table_args__ = (Index(None, "project", "id"),)

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    time: Mapped[datetime]
    request_id: Mapped[str | None]  # none from the command line
    actor: Mapped[str | None]  # none for a caller who was not recognised
    actor_name: Mapped[str | None]
    project: Mapped[str]  # the one worked in; `default` for a caller who was not recognised
    address: Mapped[str | None]
    action: Mapped[str]
    resource: Mapped[str | None]
    version: Mapped[int | None]  # of the ranking that was read, published or made current
    outcome: Mapped[str]
    status: Mapped[int | None]
