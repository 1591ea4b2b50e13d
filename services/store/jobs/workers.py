"""Which workers are alive. Each renews a lease on its own row."""

import os
import socket
from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from featpick.services.store.sql.database import now
from featpick.services.store.tables.base import new_id
from featpick.services.store.tables.jobs import Queue, Worker


def new_worker_id() -> str:
    return f"{_this_machine()}{os.getpid()}:{new_id()[:6]}"


def announce(
    session: Session, worker_id: str, queue: Queue, lease: timedelta, *, stopped: bool = False
) -> None:
    lease_until = now(session) + lease
    session.merge(Worker(id=worker_id, queue=queue, stopped=stopped, lease_until=lease_until))


def alive(session: Session, *, here: bool = False) -> dict[Queue, int]:
    """How many tasks each queue can run at once: anywhere, or on this machine."""
    query = select(Worker.queue, func.count()).where(
        ~Worker.stopped, Worker.lease_until > now(session)
    )
    if here:
        query = query.where(Worker.id.startswith(_this_machine(), autoescape=True))
    counts: dict[Queue, int] = {"cpu": 0, "gpu": 0}
    return counts | dict(session.execute(query.group_by(Worker.queue)).all())


def gpu_alive(session: Session) -> bool:
    return alive(session)["gpu"] > 0


def gpu_expected(session: Session) -> bool:
    """Whether a GPU worker is alive, or stopped so lately that it may be restarting."""
    recent = select(Worker).where(Worker.queue == "gpu", Worker.lease_until > now(session))
    return bool(session.scalar(select(recent.exists())))


def forget_dead(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.lease_until < now(session)))


def _this_machine() -> str:
    return f"{socket.gethostname()}:"
