"""Datasets: a row that describes each, and its bytes in the blob store."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import Timeout
from sqlalchemy import select
from sqlalchemy.orm import Session, defer

from featpick.services.common.errors import ConflictError, NotFoundError
from featpick.services.spec.fields import Spec
from featpick.services.store.access.projects import DEFAULT
from featpick.services.store.data.dictionary import copy_to_experiments
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import BlobStore
from featpick.services.store.sql.database import Database, now
from featpick.services.store.sql.paging import Position, beyond, newest_first
from featpick.services.store.tables.base import new_id
from featpick.services.store.tables.datasets import Dataset
from featpick.services.store.tables.jobs import UNFINISHED, ExperimentRow

_SUMMARIES = "summaries-"
_SMALL_COLUMNS = [defer(Dataset.profile), defer(Dataset.dictionary)]


@contextmanager
def storing(blobs: BlobStore, path: Path) -> Iterator[str]:
    """Move a finished file in and give its id to `create`; take it out again if that fails.

    This comes before the transaction, which a slow copy would otherwise hold open.
    """
    dataset_id = new_id()
    with scratch.marking(blobs.scratch_dir, dataset_id) as mark:
        try:
            blobs.put(dataset_id, path)
            yield dataset_id
        except BaseException:
            blobs.delete(dataset_id)
            mark.unlink()
            raise
        mark.unlink()


def summaries_key(experiment_id: str) -> str:
    """Where an unfinished experiment keeps the summaries of its events, among the datasets."""
    return f"{_SUMMARIES}{experiment_id}"


def remove_unrecorded(database: Database, blobs: BlobStore) -> None:
    """Remove the files that a crash left between storing them and recording them.

    An experiment's summaries of events are never recorded, and go once it has ended.
    Only marked files are looked at, so a wrong or restored database cannot empty the store.
    """
    for dataset_id in scratch.marked(blobs.scratch_dir):
        with suppress(Timeout), scratch.marking(blobs.scratch_dir, dataset_id) as mark:
            with database.read() as session:
                is_recorded = bool(names(session, [dataset_id]))
                owner = session.get(ExperimentRow, dataset_id.removeprefix(_SUMMARIES))
                if owner and not owner.is_finished:
                    continue
            if not is_recorded:
                blobs.delete(dataset_id)
            mark.unlink()


def create(
    session: Session,
    dataset_id: str,
    *,
    name: str | None,
    sha256: str,
    size_bytes: int,
    profile: dict[str, Any],
    principal: str,
    project: str = DEFAULT,
    source: str | None = None,
    read: dict[str, Any] | None = None,
    dictionary: dict[str, Any] | None = None,
) -> Dataset:
    dataset = Dataset(
        id=dataset_id,
        project=project,
        name=name,
        source=source,
        sha256=sha256,
        size_bytes=size_bytes,
        row_count=profile["rows"],
        column_count=len(profile["columns"]),
        read=read,
        profile=profile,
        dictionary=dictionary,
        created_by=principal,
        created_at=now(session),
    )
    session.add(dataset)
    session.flush()
    return dataset


def get(
    session: Session,
    dataset_id: str,
    *,
    project: str | None = None,
    lock: bool = False,
    profile: bool = True,
) -> Dataset:
    """With `project`, another project's dataset is as absent as one that never existed.

    `profile=False` leaves the large columns unread.
    """
    options = [] if profile else _SMALL_COLUMNS
    dataset = session.get(Dataset, dataset_id, options=options, with_for_update=lock or None)
    if dataset is None or project not in (None, dataset.project):
        raise NotFoundError(f"no dataset has the id {dataset_id!r}")
    return dataset


def page(
    session: Session, limit: int, after: Position | None = None, *, project: str = DEFAULT
) -> Sequence[Dataset]:
    """The project's, newest first, without `profile` and `dictionary`, which can be large."""
    query = select(Dataset).options(*_SMALL_COLUMNS)
    query = (
        query.filter_by(project=project)
        .where(beyond(Dataset, after))
        .order_by(*newest_first(Dataset))
    )
    return session.scalars(query.limit(limit)).all()


def names(session: Session, dataset_ids: Collection[str]) -> dict[str, str | None]:
    """The names of those that still exist, by id."""
    query = select(Dataset.id, Dataset.name).where(Dataset.id.in_(dataset_ids))
    return dict(session.execute(query).all())


def set_dictionary(
    session: Session, dataset_id: str, dictionary: dict[str, Any], profile: dict[str, Any]
) -> Dataset:
    """Replace the dictionary, together with the profile of the table as it now reads."""
    dataset = get(session, dataset_id, lock=True)
    dataset.dictionary, dataset.profile = dictionary, profile
    return dataset


def delete(session: Session, blobs: BlobStore, dataset_id: str) -> None:
    """Remove the row and the bytes. Results hold no patient rows, and stay."""
    dataset = get(session, dataset_id, lock=True)
    for experiment in session.scalars(
        select(ExperimentRow).where(ExperimentRow.status.in_(UNFINISHED))
    ):
        if dataset_id in Spec.model_validate(experiment.spec).datasets():
            kind = "validation" if experiment.ranking else "experiment"
            raise ConflictError(
                f"{kind} {experiment.id} is using this dataset; cancel it or let it finish"
            )
    copy_to_experiments(session, dataset)
    session.delete(dataset)
    session.flush()
    blobs.delete(dataset_id)  # before the commit, so that bytes never outlive their row
