"""What is checked before an experiment is accepted, so that it is a 422 and not a failed job."""

from pathlib import Path
from typing import NamedTuple, cast

from anyio import to_thread

from featpick.api.file_jobs.process_pool import CrashError
from featpick.api.service import Service
from featpick.services.common.errors import InputError, NotFoundError
from featpick.services.spec.fields import Spec
from featpick.services.store.data import datasets
from featpick.services.store.data.dataset_reading import check_cuts, with_stored_reading
from featpick.services.store.jobs import workers
from featpick.services.store.publishing.publication import Actor
from featpick.services.store.sources import check_reference, is_reference, with_omop_views


class Checkable(NamedTuple):
    """What can be checked without running a job."""

    spec: Spec  # with what its uploads say about how to read them
    columns: list[str] | None  # of the main table, unless it is a reference
    files: dict[str, Path] | None  # if all are uploads, and small enough to read at once


async def admit(service: Service, actor: Actor, spec: Spec) -> Spec:
    """The spec with its defaults and its datasets' overrides filled in. Raises InputError."""
    spec, columns, files = await to_thread.run_sync(checkable, service, actor.project, spec)
    try:
        resolved = await service.helpers.call("check", spec, columns, files, caller=actor.id)
    except CrashError:
        # A worker may have more memory; if not, the job fails and says why.
        resolved = await service.helpers.call("check", spec, columns, None, caller=actor.id)
    return cast(Spec, resolved)


def checkable(service: Service, project: str, spec: Spec) -> Checkable:
    settings = service.settings.for_project(project)
    spec = with_omop_views(spec, settings)
    names = {str(spec.dataset), *spec.datasets(), *([spec.codes.dataset] if spec.codes else [])}
    references = set(filter(is_reference, names))
    for reference in sorted(references):
        check_reference(reference, settings, reference in spec.event_datasets())
    with service.database.read() as session:
        if spec.device == "cuda" and not workers.gpu_alive(session):
            raise InputError("spec.device: no GPU worker is alive; start one, or use `auto`.")
        try:
            uploads = {
                name: datasets.get(session, name, project=project) for name in names - references
            }
        except NotFoundError:
            raise InputError(
                "The spec names a dataset that is neither an uploaded dataset's id nor a "
                "reference to a configured source. Upload the file, and give its id."
            ) from None
    check_cuts(spec, uploads)
    main = uploads.get(str(spec.dataset))
    spec, columns = with_stored_reading(spec, uploads), None
    if main and spec.read.model_dump() == (main.read or {}):  # or the profile is of another reading
        columns = [column["name"] for column in main.profile["columns"]]
    cells = sum(upload.row_count * upload.column_count for upload in uploads.values())
    is_unsized = any(not upload.row_count for upload in uploads.values())  # a folder of events
    if references or is_unsized or cells > service.settings.full_check_cells:
        return Checkable(spec, columns, None)
    return Checkable(spec, columns, {name: service.blobs.local_path(name) for name in uploads})
