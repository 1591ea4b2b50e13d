"""The queue: experiments, their tasks, and the workers that run them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")

Queue = Literal["cpu", "gpu"]
TaskKind = Literal["snapshot", "plan", "step", "results", "validation"]
TaskState = Literal["waiting", "ready", "running", "done", "dropped"]


class ExperimentRow(Base):
    __tablename__ = "experiments"
    __table_args__ = (
        UniqueConstraint("created_by", "idempotency_key"),
        Index(None, "project", "created_at", "id"),
        Index(None, "status"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    project: Mapped[str]
    name: Mapped[str | None]
    # Set if the job is no experiment, but a validation of this published version.
    ranking: Mapped[str | None]
    ranking_version: Mapped[int | None]
    rerun_of: Mapped[str | None]
    spec: Mapped[dict[str, Any]]  # a reference gives way to a dataset's id once snapshotted
    submitted_spec: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    status: Mapped[Status] = mapped_column(Text)
    tasks_done: Mapped[int]
    tasks_total: Mapped[int | None]  # known once the data have been read
    error_code: Mapped[str | None]
    error_message: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]
    created_by: Mapped[str]
    created_by_name: Mapped[str | None]
    created_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    served_at: Mapped[datetime]  # whichever was served longest ago has the next turn

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (Index(None, "state", "queue"),)

    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[TaskKind] = mapped_column(Text)
    key: Mapped[str]  # a step's key, or the reference to snapshot
    stage: Mapped[int]  # a task waits until every task of a lower stage is done
    queue: Mapped[Queue] = mapped_column(Text)
    state: Mapped[TaskState] = mapped_column(Text)
    attempt: Mapped[int] = mapped_column(default=0)  # the fence: only the latest may write
    crashes: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    ready_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]


class StepOutput(Base):
    """What a step computed, kept until its experiment ends."""

    __tablename__ = "step_outputs"

    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True
    )
    key: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Worker(Base):
    """Room for one task at a time, on some machine."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[Queue] = mapped_column(Text)
    stopped: Mapped[bool]
    lease_until: Mapped[datetime]
