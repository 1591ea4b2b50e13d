"""A source's folder of event files, copied as one zip; and a source's OMOP schema."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import get_args

from featpick.services.common.errors import InputError, LimitError
from featpick.services.spec.events import EventTable, OmopTable
from featpick.services.spec.fields import Spec
from featpick.services.store.source_settings import Bucket, Folder, SourceSettings, SqlSource
from featpick.services.store.sources import folders
from featpick.services.store.sources.references import Reference, is_reference, parse
from featpick.services.store.sources.transfer import Chunks, unreadable

MAX_FILES = 20_000
Segments = tuple[str, ...]


def is_folder(name: str, reference: Reference) -> bool:
    """In a bucket, a closing slash says so."""
    source = reference.source
    if isinstance(source, Folder):
        root = folders.root_of(source)
        path = Path(os.path.realpath(root.joinpath(*reference.segments)))
        return root in path.parents and path.is_dir()
    return isinstance(source, Bucket) and name.endswith("/")


def zipped(reference: Reference, read: Callable[[Reference], Chunks]) -> Chunks:
    """Only Parquet parts and OMOP's tables are taken, each through the source's own `read`."""
    files = []
    for segments in filter(_is_wanted, _listed(reference)):
        files.append(segments)
        if len(files) > MAX_FILES:
            raise LimitError(f"The folder has more than the limit of {MAX_FILES:,} files.")
    if not files:
        raise unreadable(reference, "it holds no Parquet file and no OMOP table")
    sink = _Sink()
    with zipfile.ZipFile(sink, "w") as archive:
        for segments in sorted(files):
            own = replace(reference, segments=(*reference.segments, *segments))
            entry = zipfile.ZipInfo("/".join(segments))  # undated, so that its hash is stable
            with archive.open(entry, "w", force_zip64=True) as file, closing(read(own)) as chunks:
                for chunk in chunks:
                    file.write(chunk)
                    yield sink.taken()
    yield sink.taken()


def with_omop_views(spec: Spec, settings: SourceSettings) -> Spec:
    """Each `omop: sql:SOURCE/SCHEMA` as the listed views that are named for OMOP's tables."""

    def expanded(number: int, table: EventTable) -> EventTable:
        if not (isinstance(table.omop, str) and is_reference(table.omop)):
            return table
        address = parse(table.omop)
        name, *schema = address.segments or ("",)
        source = settings.sources.get(name.lower())
        if address.scheme != "sql" or not isinstance(source, SqlSource):
            return table
        views = {
            own.casefold(): f"sql:{name}/{view}"
            for view in source.views
            for within, _, own in [view.rpartition(".")]
            if within == "/".join(schema) and own.casefold() in get_args(OmopTable)
        }
        if not views:
            raise InputError(
                f"spec.events.{number}.omop: the source {name!r} lists no view there that is "
                "named for an OMOP table, such as measurement."
            )
        return table.model_copy(update={"omop": views})

    return spec.model_copy(update={"events": [expanded(*each) for each in enumerate(spec.events)]})


def _is_wanted(segments: Segments) -> bool:
    if any(not each or each.startswith((".", "_")) for each in segments):
        return False
    is_omop = segments[0].casefold().partition(".")[0] in get_args(OmopTable)
    return is_omop or segments[-1].casefold().endswith(".parquet")


def _listed(reference: Reference) -> Iterable[Segments]:
    if isinstance(source := reference.source, Folder):
        top = folders.root_of(source).joinpath(*reference.segments)
        return (
            (*Path(folder).relative_to(top).parts, name)
            for folder, _, names in os.walk(top)
            for name in names
        )
    from featpick.services.store.sources import buckets

    assert isinstance(source, Bucket)
    return buckets.listed(source, reference)


class _Sink(io.RawIOBase):
    """Holds what was written to it until it is taken."""

    def __init__(self) -> None:
        self._held = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._held += data
        return len(data)

    def taken(self) -> bytes:
        held, self._held = self._held, bytearray()
        return bytes(held)
