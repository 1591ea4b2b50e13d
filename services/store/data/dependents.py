"""What rests on a dataset or an experiment, for whoever is about to delete it."""

from collections.abc import Sequence

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from featpick.services.common.records import Record
from featpick.services.store.publishing import rankings
from featpick.services.store.tables.jobs import ExperimentRow, Status
from featpick.services.store.tables.rankings import RankingVersion


class DependentExperiment(Record):
    id: str
    name: str | None
    target: str
    status: Status


class DependentVersion(Record):
    name: str
    version: int
    current: bool


class Dependents(Record):
    """All of these outlive the deletion, but can no longer be run again or traced to it."""

    experiments: list[DependentExperiment]
    rankings: list[DependentVersion]


def of_dataset(session: Session, project: str, dataset_id: str) -> Dependents:
    """The project's experiments that name the dataset, and the versions published from them."""
    naming = cast(ExperimentRow.spec, Text).contains(f'"{dataset_id}"')
    own = select(ExperimentRow).filter_by(project=project, ranking=None)
    users = session.scalars(own.where(naming)).all()
    return _dependents(session, users, [user.id for user in users])


def of_experiment(session: Session, experiment_id: str) -> Dependents:
    """The experiment's reruns, and the versions published from it."""
    reruns = session.scalars(select(ExperimentRow).filter_by(rerun_of=experiment_id)).all()
    return _dependents(session, reruns, [experiment_id])


def _dependents(
    session: Session, experiments: Sequence[ExperimentRow], published_from: list[str]
) -> Dependents:
    key = RankingVersion.name, RankingVersion.version
    query = select(*key, rankings.IS_SERVED).where(RankingVersion.experiment.in_(published_from))
    return Dependents(
        experiments=[
            DependentExperiment(
                id=row.id, name=row.name, target=row.spec["target"], status=row.status
            )
            for row in sorted(experiments, key=lambda row: row.created_at, reverse=True)
        ],
        rankings=[
            DependentVersion(name=name, version=version, current=current)
            for name, version, current in session.execute(query.order_by(*key))
        ],
    )
