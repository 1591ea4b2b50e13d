"""What a compute process does differently for tables of events."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.event_bounds import bounds_of
from featpick.services.columns.profile import Profile, profile_table
from featpick.services.common.errors import NotFoundError
from featpick.services.evaluation.running.experiment import Experiment, Obtain
from featpick.services.events.archives import is_folder_archive
from featpick.services.events.bounds import Bounds
from featpick.services.events.kept_summaries import KeptSummaries, remembering_in
from featpick.services.events.relations import is_long
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.store.data.datasets import summaries_key
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import BlobStore
from featpick.services.tables.long_text import head_of
from featpick.services.tables.reading import read_table
from featpick.services.tables.table import NoRowsError


def open_experiment(
    spec: Spec, experiment_id: str, blobs: BlobStore, is_first: bool, obtain: Obtain = call
) -> Experiment:
    """The first task summarises the events and stores that. The others never fetch an event."""
    if not spec.events:
        return Experiment.open(spec, blobs.local_path, obtain)
    key, unneeded = summaries_key(experiment_id), set[str]()

    def from_summaries(read: Callable[[], list[Cohort]]) -> list[Cohort]:
        summaries = KeptSummaries()
        with suppress(NotFoundError):
            summaries = KeptSummaries.load(blobs.local_path(key))
            unneeded.update(spec.event_datasets())
        with remembering_in(summaries):
            cohorts = read()
        if is_first and not unneeded:
            _store(summaries, key, blobs)
        return cohorts

    return Experiment.open(
        spec,
        lambda name: Path(name) if name in unneeded else blobs.local_path(name),
        lambda read: obtain(partial(from_summaries, read)),
    )


def _store(summaries: KeptSummaries, key: str, blobs: BlobStore) -> None:
    with scratch.marking(blobs.scratch_dir, key), scratch.new_file(blobs.scratch_dir) as path:
        summaries.save(path)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        blobs.put(key, path)


def bounds_for(spec: Spec, reference: str, blobs: BlobStore) -> Bounds | None:
    """For a database to cut its events by. The main table has been copied by now."""
    if not reference.casefold().startswith("sql:"):
        return None
    return bounds_of(spec, reference, lambda name, read: read_table(blobs.local_path(name), read))


def profile_of_events(path: Path) -> dict[str, Any]:
    """Long text is described by its first rows. A folder or an empty table has no columns."""
    try:
        if not is_folder_archive(path, holds_one_table=False):
            head = head_of(path, Read()) if is_long(path) else None
            return profile_table(head or read_table(path)).model_dump(mode="json")
    except NoRowsError:
        pass
    return Profile(rows=0, columns=[]).model_dump(mode="json")
