"""Uploading, describing and deleting datasets."""

from functools import partial
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BeforeValidator

from featpick.api.file_jobs.process_pool import CrashError
from featpick.api.http.bodies import plain_json
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.http.uploads import Upload, received
from featpick.api.routes.request_context import ThisVisit, Visit
from featpick.api.routes.schemas import Dataset, DatasetListing
from featpick.services.common.errors import InputError, suggestion
from featpick.services.spec.fields import Name
from featpick.services.store import datasets
from featpick.services.store.dictionary import Entry

router = APIRouter(prefix="/datasets", tags=["datasets"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.post(
    "",
    status_code=201,
    responses=documented(507),
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def upload_dataset(
    visit: ThisVisit,
    request: Request,
    response: Response,
    name: Annotated[Name | None, Query()] = None,
) -> Dataset:
    """The body is the file itself. Its format is told from its content."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("Send the file itself as the body, not a form: curl --data-binary @FILE")
    async with received(request, visit.service.blobs.scratch_dir) as upload:
        try:
            profile = await visit.service.sandbox.call("profile", upload.path)
        except CrashError as crash:
            raise InputError(f"The file could not be read: {crash}.") from None
        except InputError:
            # The reader would take every cell for a column's name, and could quote one.
            if upload.size_bytes and await to_thread.run_sync(upload.is_one_line_of_text):
                raise InputError(
                    "The body has no line breaks, so it is no table. With curl, use "
                    "--data-binary @FILE, since -d removes them."
                ) from None
            raise
        dataset = await to_thread.run_sync(_keep, visit, upload, name, profile)
    visit.resource = response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


def _keep(visit: Visit, upload: Upload, name: str | None, profile: dict[str, Any]) -> Dataset:
    service = visit.service
    with datasets.storing(service.blobs, upload.path) as new, service.database.write() as session:
        row = datasets.create(
            session,
            new,
            name=name,
            sha256=upload.sha256,
            size_bytes=upload.size_bytes,
            profile=profile,
            principal=visit.actor.id,
        )
    return Dataset.model_validate(row)


@router.get("")
def list_datasets(visit: ThisVisit, paging: Paging) -> Page[DatasetListing]:
    """Newest first."""
    with visit.service.database.read() as session:
        return paging.page(BY_AGE, partial(datasets.page, session), DatasetListing.model_validate)


@router.get("/{id}")
def get_dataset(visit: ThisVisit, id: str) -> Dataset:
    """Its profile and dictionary. No route returns its rows."""
    with visit.service.database.read() as session:
        return Dataset.model_validate(datasets.get(session, id))


@router.delete("/{id}", status_code=204, responses=documented(409))
def delete_dataset(visit: ThisVisit, id: str) -> None:
    """Remove its bytes. Results and published rankings stay. Refused while a job is using it."""
    with visit.service.database.write() as session:
        datasets.delete(session, visit.service.blobs, id)


@router.put("/{id}/dictionary")
def put_dictionary(
    visit: ThisVisit,
    id: str,
    dictionary: Annotated[dict[str, Entry], BeforeValidator(plain_json), Body()],
) -> Dataset:
    """Replace the labels, units and codings, by column. Rankings published later carry them."""
    stored = {name: entry.model_dump(exclude_defaults=True) for name, entry in dictionary.items()}
    with visit.service.database.write() as session:
        columns = {column["name"] for column in datasets.get(session, id).profile["columns"]}
        if unknown := [name for name in dictionary if name not in columns]:
            hint = suggestion(unknown[0], columns)
            raise InputError(f"The dataset has no column {unknown[0]!r}.{hint}")
        row = datasets.set_dictionary(session, id, stored)
    return Dataset.model_validate(row)
