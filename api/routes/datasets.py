"""Uploading, listing and deleting datasets."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from featpick.api.access.rules import needs
from featpick.api.file_jobs.process_pool import CrashError
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.http.uploads import Upload, received
from featpick.api.routes.request_context import Context, RequestContext, own_dataset
from featpick.api.routes.schemas import Dataset, DatasetListing, UploadOptions
from featpick.services.common.errors import InputError
from featpick.services.common.limits import MAX_UPLOAD_BYTES
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data import datasets, dependents
from featpick.services.store.data.dataset_reading import reading_entries
from featpick.services.store.data.dependents import Dependents
from featpick.services.store.files import disk, scratch
from featpick.services.store.tables import datasets as tables

router = APIRouter(prefix="/datasets", tags=["datasets"], dependencies=[Depends(own_dataset)])

_FILE = {
    "text/csv": {"schema": {"type": "string"}},
    "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
}


@router.post(
    "",
    status_code=201,
    responses=documented(408, 507),
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
@needs(Scope.DATASETS_WRITE, max_body=MAX_UPLOAD_BYTES)
async def upload_dataset(
    context: Context,
    request: Request,
    response: Response,
    options: Annotated[UploadOptions, Query()],
) -> Dataset:
    """The body is the file itself. Its format is told from its content.

    The other parameters overrule the reader's guesses, here and in every experiment on it.
    """
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(f"Send the file itself as the body, not a form.{_curl_hint(request)}")
    async with received(request, context.service.blobs.scratch_dir) as upload:
        try:
            profile = await read_file(context, "profile", upload.path, options.read, {})
        except InputError:
            # The reader would take every cell for a column's name, and could quote one.
            if upload.size_bytes and await to_thread.run_sync(upload.is_one_line_of_text):
                raise InputError(
                    f"The file has no line breaks, so it is no table.{_curl_hint(request)}"
                ) from None
            raise
        dataset = await to_thread.run_sync(_keep, context, upload, options, profile, {})
    context.resource = response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.post("/{id}/reread", status_code=201, responses=documented(507))
@needs(Scope.DATASETS_WRITE)
async def reread_dataset(
    context: Context, response: Response, id: str, options: Annotated[UploadOptions, Query()]
) -> Dataset:
    """A new dataset of the same bytes, read with these overrides in place of the old ones.

    It keeps the name, unless given another, and the dictionary's entries that still have a column.
    """
    row, path = await to_thread.run_sync(stored_dataset, context, id)
    profile = await read_file(context, "profile", path, options.read, {})
    columns = {column["name"] for column in profile["columns"]}
    dictionary = {name: entry for name, entry in (row.dictionary or {}).items() if name in columns}
    if entries := reading_entries(dictionary):
        profile = await read_file(context, "profile", path, options.read, entries)

    def copy() -> Dataset:
        with scratch.new_file(context.service.blobs.scratch_dir) as new:
            disk.require_room(new.parent, row.size_bytes)
            with path.open("rb") as source, new.open("wb") as file:
                shutil.copyfileobj(source, file)
                file.flush()
                os.fsync(file.fileno())
            named = options.model_copy(update={"name": options.name or row.name})
            return _keep(
                context, Upload(new, row.sha256, row.size_bytes), named, profile, dictionary
            )

    dataset = await to_thread.run_sync(copy)
    context.resource = response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


def stored_dataset(context: RequestContext, dataset_id: str) -> tuple[tables.Dataset, Path]:
    """The dataset's row, and a file on this machine with its bytes."""
    with context.reading() as session:
        row = datasets.get(session, dataset_id)
    return row, context.service.blobs.local_path(dataset_id)


async def read_file(context: RequestContext, job: str, path: Path, *arguments: object) -> Any:
    """Run a function of `file_work` on a user's file. One that kills its reader is bad input."""
    try:
        return await context.service.helpers.call(job, path, *arguments, caller=context.actor.id)
    except CrashError as crash:
        raise InputError(f"The file could not be read: {crash}.") from None


def _curl_hint(request: Request) -> str:
    is_curl = request.headers.get("user-agent", "").startswith("curl/")
    return (
        " Use --data-binary @FILE: -d removes line breaks, and -F makes a form." if is_curl else ""
    )


def _keep(
    context: RequestContext,
    upload: Upload,
    options: UploadOptions,
    profile: dict[str, Any],
    dictionary: dict[str, Any],
) -> Dataset:
    service = context.service
    with datasets.storing(service.blobs, upload.path) as new, service.database.write() as session:
        row = datasets.create(
            session,
            new,
            name=options.name,
            read=options.read.model_dump(),
            dictionary=dictionary or None,
            sha256=upload.sha256,
            size_bytes=upload.size_bytes,
            profile=profile,
            principal=context.actor.id,
            project=context.project,
        )
    return Dataset.model_validate(row)


@router.get("")
@needs(Scope.DATASETS_WRITE, Scope.EXPERIMENTS_RUN)
def list_datasets(context: Context, paging: Paging) -> Page[DatasetListing]:
    """The project's, newest first."""
    with context.reading() as session:
        return paging.page(
            BY_AGE,
            partial(datasets.page, session, project=context.project),
            DatasetListing.model_validate,
        )


@router.get("/{id}")
@needs(Scope.DATASETS_WRITE, Scope.EXPERIMENTS_RUN)
def get_dataset(context: Context, id: str) -> Dataset:
    """Its profile and dictionary. No route returns its rows."""
    with context.reading() as session:
        return Dataset.model_validate(datasets.get(session, id))


@router.get("/{id}/dependents")
@needs(Scope.DATASETS_WRITE, Scope.EXPERIMENTS_RUN)
def get_dataset_dependents(context: Context, id: str) -> Dependents:
    """The experiments that name it, and the versions published from them."""
    with context.reading() as session:
        return dependents.of_dataset(session, context.project, id)


@router.delete("/{id}", status_code=204, responses=documented(409))
@needs(Scope.DATASETS_WRITE)
def delete_dataset(context: Context, id: str) -> None:
    """Remove its bytes. Results and published rankings stay. Refused while a job is using it."""
    with context.service.database.write(frees_space=True) as session:
        datasets.delete(session, context.service.blobs, id)
