"""The audit trail: who did what, and how it ended."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypedDict

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from featpick.services.store.sql.database import now
from featpick.services.store.tables.access import AuditEvent

Outcome = Literal["succeeded", "denied", "failed"]


class Event(TypedDict):
    time: datetime
    request_id: str | None
    actor: str | None
    actor_name: str | None
    project: str
    address: str | None
    action: str
    resource: str | None
    version: int | None
    outcome: Outcome
    status: int | None


def append(session: Session, events: Sequence[Event]) -> None:
    session.connection().execute(insert(AuditEvent), events)


def append_command(session: Session, actor: str, action: str, resource: str, project: str) -> None:
    """Record a change made from the command line, in the transaction that makes it."""
    done = AuditEvent(actor=actor, action=action, resource=resource, outcome="succeeded")
    done.project, done.time = project, now(session)
    session.add(done)


def page(
    session: Session, limit: int, after: int | None = None, **equal: str | None
) -> Sequence[AuditEvent]:
    """Newest first. Keywords that are not None keep only the events with that value."""
    query = select(AuditEvent).filter_by(**{name: value for name, value in equal.items() if value})
    if after is not None:
        query = query.where(AuditEvent.id < after)
    return session.scalars(query.order_by(AuditEvent.id.desc()).limit(limit)).all()
