"""A dataset's dictionary: featpick's own as JSON, or a file such as REDCap's."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Depends
from pydantic import PlainValidator, TypeAdapter

from featpick.api.access.rules import needs
from featpick.api.http.bodies import plain_json
from featpick.api.routes.datasets import read_file, stored_dataset
from featpick.api.routes.request_context import Context, RequestContext, own_dataset
from featpick.api.routes.schemas import Dataset
from featpick.services.common.errors import InputError, suggestion
from featpick.services.spec.dictionary import Dictionary
from featpick.services.spec.reading import Read
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data import datasets
from featpick.services.store.data.dataset_reading import reading_entries
from featpick.services.store.files import scratch

router = APIRouter(prefix="/datasets/{id}", tags=["datasets"], dependencies=[Depends(own_dataset)])

MAX_DICTIONARY_BYTES = 64 * 2**20

_ENTRIES = TypeAdapter(Dictionary)


def _entries_or_file(body: Any) -> Dictionary | bytes:
    """FastAPI hands over the bytes themselves unless the body is declared to be JSON."""
    return body if isinstance(body, bytes) else _ENTRIES.validate_python(plain_json(body))


@router.put("/dictionary")
@needs(Scope.DATASETS_WRITE, max_body=MAX_DICTIONARY_BYTES)
async def put_dictionary(
    context: Context,
    id: str,
    body: Annotated[
        Dictionary | bytes,
        PlainValidator(_entries_or_file, json_schema_input_type=Dictionary),
        Body(),
    ],
) -> Dataset:
    """Replace what the columns mean and how they are read, for later experiments and versions.

    With any other `Content-Type` than JSON's, the body is a file, such as a REDCap data dictionary.
    """
    row, path = await to_thread.run_sync(stored_dataset, context, id)
    columns = [column["name"] for column in row.profile["columns"]]
    entries = await _from_file(context, body, columns) if isinstance(body, bytes) else body
    if unknown := sorted(entries.keys() - columns):
        hint = suggestion(unknown[0], columns)
        raise InputError(f"The dataset has no column {unknown[0]!r}.{hint}")
    stored = {name: entry.model_dump(exclude_defaults=True) for name, entry in entries.items()}
    profile = row.profile
    if reading_entries(stored) != reading_entries(row.dictionary):
        read = Read.model_validate(row.read or {})
        profile = await read_file(context, "profile", path, read, reading_entries(stored))

    def keep() -> Dataset:
        with context.service.database.write() as session:
            return Dataset.model_validate(datasets.set_dictionary(session, id, stored, profile))

    return await to_thread.run_sync(keep)


async def _from_file(context: RequestContext, content: bytes, columns: list[str]) -> Dictionary:
    with scratch.new_file(context.service.blobs.scratch_dir) as path:
        await to_thread.run_sync(path.write_bytes, content)
        entries: Dictionary = await read_file(context, "dictionary", path, columns)
    if not entries:
        raise InputError("The dictionary describes none of the dataset's columns.")
    plain_json(_ENTRIES.dump_python(entries))
    return entries
