"""Uploading, describing and deleting datasets."""

from functools import partial
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import BeforeValidator

from featpick.api.access.rules import needs
from featpick.api.file_jobs.process_pool import CrashError
from featpick.api.http.bodies import plain_json
from featpick.api.http.paging import BY_AGE, Page, Paging
from featpick.api.http.problems import documented
from featpick.api.http.uploads import Upload, received
from featpick.api.routes.request_context import Context, RequestContext, own_dataset
from featpick.api.routes.schemas import Dataset, DatasetListing
from featpick.services.common.errors import InputError, suggestion
from featpick.services.common.limits import MAX_UPLOAD_BYTES
from featpick.services.spec.fields import Name
from featpick.services.store import datasets, dependents
from featpick.services.store.dependents import Dependents
from featpick.services.store.dictionary import Entry
from featpick.services.store.scopes import Scope

router = APIRouter(prefix="/datasets", tags=["datasets"], dependencies=[Depends(own_dataset)])

MAX_DICTIONARY_BYTES = 64 * 2**20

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
    name: Annotated[Name | None, Query()] = None,
) -> Dataset:
    """The body is the file itself. Its format is told from its content."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(f"Send the file itself as the body, not a form.{_curl_hint(request)}")
    async with received(request, context.service.blobs.scratch_dir) as upload:
        try:
            profile = await context.service.sandbox.call("profile", upload.path)
        except CrashError as crash:
            raise InputError(f"The file could not be read: {crash}.") from None
        except InputError:
            # The reader would take every cell for a column's name, and could quote one.
            if upload.size_bytes and await to_thread.run_sync(upload.is_one_line_of_text):
                raise InputError(
                    f"The file has no line breaks, so it is no table.{_curl_hint(request)}"
                ) from None
            raise
        dataset = await to_thread.run_sync(_keep, context, upload, name, profile)
    context.resource = response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


def _curl_hint(request: Request) -> str:
    is_curl = request.headers.get("user-agent", "").startswith("curl/")
    return (
        " Use --data-binary @FILE: -d removes line breaks, and -F makes a form." if is_curl else ""
    )


def _keep(
    context: RequestContext, upload: Upload, name: str | None, profile: dict[str, Any]
) -> Dataset:
    service = context.service
    with datasets.storing(service.blobs, upload.path) as new, service.database.write() as session:
        row = datasets.create(
            session,
            new,
            name=name,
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
    with context.service.database.write() as session:
        datasets.delete(session, context.service.blobs, id)


@router.put("/{id}/dictionary")
@needs(Scope.DATASETS_WRITE, max_body=MAX_DICTIONARY_BYTES)
def put_dictionary(
    context: Context,
    id: str,
    dictionary: Annotated[dict[str, Entry], BeforeValidator(plain_json), Body()],
) -> Dataset:
    """Replace the labels, units and codings, by column. Rankings published later carry them."""
    stored = {name: entry.model_dump(exclude_defaults=True) for name, entry in dictionary.items()}
    with context.service.database.write() as session:
        columns = {column["name"] for column in datasets.get(session, id).profile["columns"]}
        if unknown := [name for name in dictionary if name not in columns]:
            hint = suggestion(unknown[0], columns)
            raise InputError(f"The dataset has no column {unknown[0]!r}.{hint}")
        row = datasets.set_dictionary(session, id, stored)
    return Dataset.model_validate(row)
