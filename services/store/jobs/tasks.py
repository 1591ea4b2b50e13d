"""Claiming a task under a lease, and recording how the attempt ended.

A task may run more than once, but only its latest attempt can write anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, and_, func, select, update
from sqlalchemy.orm import Session, aliased

from featpick.services.evaluation.running.steps import Step
from featpick.services.spec.fields import Spec
from featpick.services.store.data import datasets
from featpick.services.store.jobs import experiments, results, validations, workers
from featpick.services.store.jobs.experiments import Failure
from featpick.services.store.publishing import models
from featpick.services.store.sql.database import now
from featpick.services.store.tables.jobs import ExperimentRow, Queue, StepOutput, Task, TaskKind

AWAITS_GPU = and_(Task.queue == "gpu", Task.state.in_(("waiting", "ready")))
GPU_FULL = Failure(
    "gpu_full",
    "the GPU had too little free memory on every try; free some, or use `device: auto`, "
    "which then goes on with the CPU",
)


class SupersededError(Exception):
    """The task was cancelled, deleted or given to another worker: this attempt must stop."""


@dataclass(frozen=True)
class Claim:
    experiment_id: str
    spec: dict[str, Any]
    position: int
    kind: TaskKind
    key: str
    stage: int
    attempt: int
    project: str
    model: str | None = field(default=None, repr=False)  # that a validation is of


@dataclass(frozen=True)
class Snapshot:
    """A referenced dataset whose bytes are already in the blob store."""

    dataset_id: str
    sha256: str
    size_bytes: int
    profile: dict[str, Any]


@dataclass(frozen=True)
class Backlog:
    ready: int = 0
    oldest_seconds: float = 0


def backlog(session: Session) -> dict[Queue, Backlog]:
    """The tasks that wait only for a free worker."""
    moment = now(session)
    query = select(Task.queue, func.count(), func.min(Task.ready_at)).group_by(Task.queue)
    rows = session.execute(query.where(Task.state == "ready", Task.ready_at <= moment))
    found = {
        queue: Backlog(ready, (moment - (oldest or moment)).total_seconds())
        for queue, ready, oldest in rows
    }
    return {"cpu": Backlog(), "gpu": Backlog(), **found}


def next_experiment(session: Session, queue: Queue, prefer: str | None = None) -> str | None:
    """The id of the experiment to serve: `prefer`, else by fewest workers, then longest wait."""
    other = aliased(Task)
    running = select(func.count()).where(
        other.experiment_id == ExperimentRow.id, other.state == "running"
    )
    with_work = select(Task.experiment_id).where(
        Task.state == "ready", Task.queue == queue, Task.ready_at <= now(session)
    )
    order = (ExperimentRow.id != (prefer or ""), running.scalar_subquery(), ExperimentRow.served_at)
    query = select(ExperimentRow.id).where(ExperimentRow.id.in_(with_work)).order_by(*order)
    return session.scalar(query.limit(1))


def claim(
    session: Session, experiment_id: str, queue: Queue, worker_id: str, lease: timedelta
) -> Claim | None:
    """Take the experiment's first ready task, unless another worker just took the last."""
    experiment, moment = (
        session.get(ExperimentRow, experiment_id, with_for_update=True),
        now(session),
    )
    ready = select(Task).filter_by(experiment_id=experiment_id, state="ready", queue=queue)
    task = session.scalar(ready.where(Task.ready_at <= moment).order_by(Task.position).limit(1))
    if experiment is None or task is None:
        return None
    task.state, task.attempt = "running", task.attempt + 1
    task.worker_id, task.lease_until = worker_id, moment + lease
    experiment.status, experiment.started_at = "running", experiment.started_at or moment
    model = None
    if task.kind == "validation":
        model = models.of_version(session, str(experiment.ranking), experiment.ranking_version or 0)
    return Claim(
        experiment_id,
        experiment.spec,
        task.position,
        task.kind,
        task.key,
        task.stage,
        task.attempt,
        experiment.project,
        model,
    )


def earlier_outputs(session: Session, claim: Claim, from_stage: int) -> dict[str, bytes]:
    """The outputs of the stages below the claim's, starting at `from_stage`."""
    keys = select(Task.key).filter_by(experiment_id=claim.experiment_id, kind="step")
    query = select(StepOutput.key, StepOutput.content).where(
        StepOutput.experiment_id == claim.experiment_id,
        StepOutput.key.in_(keys.where(Task.stage >= from_stage, Task.stage < claim.stage)),
    )
    return dict(session.execute(query.order_by(StepOutput.key)).all())


def heartbeat(session: Session, claim: Claim, lease: timedelta) -> None:
    renew = update(Task).where(fence(claim)).values(lease_until=now(session) + lease)
    if session.connection().execute(renew).rowcount == 0:
        raise SupersededError


def finish_snapshot(session: Session, claim: Claim, snapshot: Snapshot) -> None:
    experiment = _finish(session, claim)
    datasets.create(
        session,
        snapshot.dataset_id,
        name=claim.key,
        source=claim.key,
        sha256=snapshot.sha256,
        size_bytes=snapshot.size_bytes,
        profile=snapshot.profile,
        principal=experiment.created_by,
        project=experiment.project,
    )
    spec = Spec.model_validate(experiment.spec).with_datasets(
        lambda name: snapshot.dataset_id if name == claim.key else name
    )
    experiment.spec = spec.model_dump(mode="json")
    experiments.advance(session, experiment)


def finish_plan(session: Session, claim: Claim, steps: Sequence[Step]) -> None:
    experiment = _finish(session, claim)
    device = Spec.model_validate(experiment.spec).device
    use_gpu = device == "cuda" or (device == "auto" and workers.gpu_alive(session))
    planned = [
        Task(
            kind="step",
            key=step.key,
            stage=step.stage,
            queue="gpu" if step.uses_torch and use_gpu else "cpu",
        )
        for step in steps
    ]
    last_stage = 1 + max(step.stage for step in steps)
    planned.append(Task(kind="results", key="results", stage=last_stage, queue="cpu"))
    experiments.add_tasks(session, experiment, planned)
    experiment.tasks_total = experiment.tasks_done + len(planned)
    experiments.advance(session, experiment)


def finish_step(session: Session, claim: Claim, output: bytes) -> None:
    experiment = _finish(session, claim)
    session.add(StepOutput(experiment_id=experiment.id, key=claim.key, content=output))
    experiments.advance(session, experiment)


def finish_results(session: Session, claim: Claim, rows: results.ResultRows) -> None:
    experiment = _finish(session, claim)
    results.save(session, experiment.id, rows)
    experiments.end(session, experiment, "succeeded")


def finish_validation(session: Session, claim: Claim, found: validations.Found) -> None:
    job = _finish(session, claim)
    validations.save(session, job.id, found)
    experiments.end(session, job, "succeeded")


def fail(session: Session, claim: Claim, failure: Failure) -> None:
    """End the experiment for a cause that trying again would meet again."""
    experiment, _ = _hold(session, claim)
    experiments.end(session, experiment, "failed", failure)


def release(session: Session, claim: Claim) -> None:
    """Make the task ready again without counting a crash, as at a graceful shutdown."""
    _, task = _hold(session, claim)
    task.state, task.ready_at = "ready", now(session)


def crash(session: Session, claim: Claim, cause: str, max_crashes: int) -> None:
    count_crash(session, *_hold(session, claim), cause, max_crashes)


def wait_for_gpu(session: Session, claim: Claim, pause: timedelta, max_tries: int) -> None:
    """The GPU was full: try again after `pause`, and in the end do without it or fail."""
    experiment, task = _hold(session, claim)
    task.state, task.crashes = "ready", task.crashes + 1
    if task.crashes < max_tries:
        task.ready_at = now(session) + pause
    elif experiment.spec["device"] == "cuda":
        experiments.end(session, experiment, "failed", GPU_FULL)
    else:
        task.crashes = 0
        move_to_cpu(session, experiment)


def move_to_cpu(session: Session, experiment: ExperimentRow) -> None:
    """Give the experiment's GPU tasks that are not running to the CPU workers."""
    own = Task.experiment_id == experiment.id
    session.execute(update(Task).where(own, AWAITS_GPU).values(queue="cpu"))


def count_crash(
    session: Session, experiment: ExperimentRow, task: Task, cause: str, max_crashes: int
) -> None:
    """Retry the task after a growing pause, or fail its experiment at `max_crashes`."""
    task.crashes += 1
    if task.crashes < max_crashes:
        pause = timedelta(seconds=min(2 * (task.crashes - 1), 60))
        task.state, task.ready_at = "ready", now(session) + pause
    else:
        message = (
            f"the task {task.key!r} was cut short on every try ({task.crashes}); last, {cause}"
        )
        experiments.end(session, experiment, "failed", Failure("crashed", message))


def fence(claim: Claim) -> ColumnElement[bool]:
    """A condition that matches the task's row only while `claim` is its latest attempt."""
    return and_(
        Task.experiment_id == claim.experiment_id,
        Task.position == claim.position,
        Task.state == "running",
        Task.attempt == claim.attempt,
    )


def _hold(session: Session, claim: Claim) -> tuple[ExperimentRow, Task]:
    experiment = session.get(ExperimentRow, claim.experiment_id, with_for_update=True)
    task = session.scalar(select(Task).where(fence(claim)))
    if experiment is None or task is None:
        raise SupersededError
    return experiment, task


def _finish(session: Session, claim: Claim) -> ExperimentRow:
    experiment, task = _hold(session, claim)
    task.state = "done"
    experiment.tasks_done, experiment.served_at = experiment.tasks_done + 1, now(session)
    return experiment
