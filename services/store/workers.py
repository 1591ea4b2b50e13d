"""Which workers are alive. Each renews a lease on its own row."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from featpick.services.store.database import now
from featpick.services.store.tables.jobs import Queue, Worker


def announce(
    session: Session, worker_id: str, queue: Queue, lease: timedelta, *, stopped: bool = False
) -> None:
    lease_until = now(session) + lease
    session.merge(Worker(id=worker_id, queue=queue, stopped=stopped, lease_until=lease_until))


def alive(session: Session) -> dict[Queue, int]:
    """How many tasks each queue can run at once."""
    query = select(Worker.queue, func.count()).where(
        ~Worker.stopped, Worker.lease_until > now(session)
    )
    counts: dict[Queue, int] = {"cpu": 0, "gpu": 0}
    return counts | dict(session.execute(query.group_by(Worker.queue)).all())


def gpu_alive(session: Session) -> bool:
    return alive(session)["gpu"] > 0


def gpu_expected(session: Session) -> bool:
    """Whether one is alive, or stopped so lately that it may be restarting."""
    recent = select(Worker).where(Worker.queue == "gpu", Worker.lease_until > now(session))
    return bool(session.scalar(select(recent.exists())))


def forget_dead(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.lease_until < now(session)))
