"""An experiment's life: accepted, looked up, ended and deleted."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete as delete_rows
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError, FeatpickError, NotFoundError
from featpick.services.spec.fields import Spec
from featpick.services.store.access.projects import DEFAULT
from featpick.services.store.data import datasets
from featpick.services.store.sources import is_reference
from featpick.services.store.sql.database import lock, now
from featpick.services.store.sql.idempotency import Idempotency, ReusedKeyError
from featpick.services.store.sql.paging import Position, beyond, newest_first
from featpick.services.store.tables.base import new_id
from featpick.services.store.tables.jobs import UNFINISHED, ExperimentRow, Status, StepOutput, Task

# Events are copied after the main table, whose moments a database cuts them by. Steps start at 0.
_SNAPSHOT_STAGE, _EVENTS_STAGE, _PLAN_STAGE = -3, -2, -1


class QueueFullError(FeatpickError):
    """The caller already has as many unfinished experiments as it may."""


@dataclass(frozen=True)
class Failure:
    """Why an experiment failed. The message is safe to show and to log."""

    code: str
    message: str


def submit(
    session: Session,
    spec: Spec,
    *,
    principal: str,
    max_unfinished: int,
    project: str = DEFAULT,
    principal_name: str | None = None,
    as_submitted: Spec | None = None,
    rerun_of: str | None = None,
    idempotency: Idempotency | None = None,
    validates: tuple[str, int] | None = None,
) -> tuple[ExperimentRow, bool]:
    """Queue `spec`. Gives the experiment, and whether it is new and not a retry's original.

    Args:
        spec: With its defaults filled in.
        principal: The id of the caller, who may have `max_unfinished` unfinished experiments.
        project: Its datasets, and the experiment that it is a `rerun_of`, must be this project's.
        principal_name: What lists call the caller.
        as_submitted: The spec before its datasets' overrides were written in.
        idempotency: Makes a retry return the original.
        validates: A ranking's name and version, if the job is to validate it on `spec`'s datasets.
    """
    lock(session, f"submit {principal}")
    if idempotency and (original := replay(session, principal, project, idempotency)):
        return original, False
    _check_cap(session, principal, max_unfinished)
    names = sorted(set(spec.datasets()))
    for name in names:
        if not is_reference(name):
            datasets.get(session, name, project=project, lock=True)  # or it could be deleted now
    if rerun_of:
        get(session, rerun_of, project=project, lock=True)
    moment = now(session)
    experiment = ExperimentRow(
        id=new_id(),
        project=project,
        name=spec.name,
        ranking=validates and validates[0],
        ranking_version=validates and validates[1],
        rerun_of=rerun_of,
        spec=spec.model_dump(mode="json"),
        submitted_spec=as_submitted and as_submitted.model_dump(mode="json", exclude_unset=True),
        status="queued",
        tasks_done=0,
        idempotency_key=idempotency and idempotency.key,
        request_hash=idempotency and idempotency.request_hash,
        created_by=principal,
        created_by_name=principal_name,
        created_at=moment,
        served_at=moment,
    )
    session.add(experiment)
    session.flush()
    events = spec.event_datasets()
    first = [
        ("snapshot", name, _EVENTS_STAGE if name in events else _SNAPSHOT_STAGE)
        for name in filter(is_reference, names)
    ]
    last = "validation" if validates else "plan"
    add_tasks(
        session,
        experiment,
        [
            Task(kind=kind, key=key, stage=stage, queue="cpu")
            for kind, key, stage in [*first, (last, last, _PLAN_STAGE)]
        ],
    )
    advance(session, experiment)
    session.refresh(experiment)
    return experiment, True


def replay(
    session: Session, principal: str, project: str, idempotency: Idempotency
) -> ExperimentRow | None:
    """The experiment that this key already made, if any."""
    original = session.scalar(
        select(ExperimentRow).filter_by(created_by=principal, idempotency_key=idempotency.key)
    )
    if original and (original.project, original.request_hash) != (
        project,
        idempotency.request_hash,
    ):
        raise ReusedKeyError
    return original


def get(
    session: Session, experiment_id: str, *, project: str | None = None, lock: bool = False
) -> ExperimentRow:
    """With `project`, another project's experiment is as absent as one that never existed."""
    experiment = session.get(
        ExperimentRow, experiment_id, with_for_update=lock or None, populate_existing=lock
    )
    if experiment is None or experiment.ranking or project not in (None, experiment.project):
        raise NotFoundError(f"no experiment has the id {experiment_id!r}")
    return experiment


def own_spec(session: Session, experiment_id: str) -> Spec:
    """The spec as its author gave it, or as it was run if that was not kept."""
    experiment = get(session, experiment_id)
    return Spec.model_validate(experiment.submitted_spec or experiment.spec)


def page(
    session: Session,
    limit: int,
    after: Position | None = None,
    status: Status | None = None,
    *,
    project: str = DEFAULT,
) -> Sequence[ExperimentRow]:
    """The project's, newest first."""
    query = select(ExperimentRow).filter_by(project=project, ranking=None)
    query = query.where(beyond(ExperimentRow, after))
    if status:
        query = query.filter_by(status=status)
    return session.scalars(query.order_by(*newest_first(ExperimentRow)).limit(limit)).all()


def count_by_status(session: Session) -> dict[Status, int]:
    query = select(ExperimentRow.status, func.count()).group_by(ExperimentRow.status)
    return dict(session.execute(query).all())


def cancel(session: Session, experiment_id: str) -> ExperimentRow:
    """Running tasks stop at their next heartbeat. Cancelling twice is harmless."""
    experiment = get(session, experiment_id, lock=True)
    if not experiment.is_finished:
        end(session, experiment, "cancelled")
    elif experiment.status != "cancelled":
        raise ConflictError(f"the experiment has already {experiment.status}")
    return experiment


def delete(session: Session, experiment_id: str) -> None:
    """Remove it with its tasks and results. Running tasks stop at their next heartbeat."""
    session.delete(get(session, experiment_id, lock=True))
    session.execute(update(ExperimentRow).filter_by(rerun_of=experiment_id).values(rerun_of=None))
    session.flush()


# What follows needs the experiment's row locked. Its tasks change state under no other lock, so
# two workers that finish together cannot miss each other, and nothing can deadlock.


def add_tasks(session: Session, experiment: ExperimentRow, tasks: Sequence[Task]) -> None:
    for position, task in enumerate(tasks, start=experiment.tasks_done):
        task.experiment_id, task.position, task.state = experiment.id, position, "waiting"
    session.add_all(tasks)


def advance(session: Session, experiment: ExperimentRow) -> None:
    """Make ready the waiting tasks that no unfinished task of a lower stage holds back."""
    own = Task.experiment_id == experiment.id
    stage = session.scalar(select(func.min(Task.stage)).where(own, Task.state != "done"))
    session.execute(
        update(Task)
        .where(own, Task.stage == stage, Task.state == "waiting")
        .values(state="ready", ready_at=experiment.served_at)
    )


def end(
    session: Session, experiment: ExperimentRow, status: Status, failure: Failure | None = None
) -> None:
    experiment.status, experiment.finished_at = status, now(session)
    if failure:
        experiment.error_code, experiment.error_message = failure.code, failure.message
    session.execute(
        update(Task)
        .where(Task.experiment_id == experiment.id, Task.state != "done")
        .values(state="dropped")
    )
    session.execute(delete_rows(StepOutput).filter_by(experiment_id=experiment.id))


def _check_cap(session: Session, principal: str, cap: int) -> None:
    unfinished = select(func.count()).where(
        ExperimentRow.created_by == principal, ExperimentRow.status.in_(UNFINISHED)
    )
    if session.execute(unfinished).scalar_one() >= cap:
        raise QueueFullError(
            f"you already have {cap} unfinished experiments; cancel one or let it finish"
        )
