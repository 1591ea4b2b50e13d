"""Finding the tasks of workers that have died, and queueing them again."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, select
from sqlalchemy.orm import Session

from featpick.services.store.jobs import experiments, tasks, workers
from featpick.services.store.jobs.experiments import Failure
from featpick.services.store.jobs.tasks import AWAITS_GPU
from featpick.services.store.sql.database import now
from featpick.services.store.tables.jobs import ExperimentRow, Task

_NO_GPU = Failure(
    "no_gpu_worker",
    "the spec says `device: cuda` but no GPU worker is alive; "
    "start `featpick worker --queue gpu`, or use `device: auto`",
)


def experiments_to_rescue(session: Session) -> Sequence[str]:
    """The ids of experiments with a lapsed lease, or with GPU tasks and no GPU worker."""
    lost = _lapsed(session) if workers.gpu_alive(session) else _lapsed(session) | AWAITS_GPU
    return session.scalars(select(Task.experiment_id).where(lost).distinct()).all()


def rescue(session: Session, experiment_id: str, max_crashes: int) -> list[str]:
    """Take back the experiment's lapsed tasks, giving their keys, and reroute its GPU tasks."""
    experiment = session.get(ExperimentRow, experiment_id, with_for_update=True)
    if experiment is None:
        return []
    own = Task.experiment_id == experiment_id
    # Locked, because a late heartbeat renews a lease without taking the experiment's lock.
    lapsed = session.scalars(select(Task).where(own, _lapsed(session)).with_for_update()).all()
    for task in lapsed:
        if not experiment.is_finished:
            tasks.count_crash(session, experiment, task, "its worker went silent", max_crashes)
    if not workers.gpu_alive(session) and session.scalar(select(Task).where(own, AWAITS_GPU)):
        _do_without_gpu(session, experiment)
    return [task.key for task in lapsed]


def _do_without_gpu(session: Session, experiment: ExperimentRow) -> None:
    if experiment.spec["device"] != "cuda":
        tasks.move_to_cpu(session, experiment)
    elif not workers.gpu_expected(session):
        experiments.end(session, experiment, "failed", _NO_GPU)


def _lapsed(session: Session) -> ColumnElement[bool]:
    return and_(Task.state == "running", Task.lease_until < now(session))
