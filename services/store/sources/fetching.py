"""Checking a reference, and copying what it names within the limits of bytes and time."""

import os
from concurrent.futures import Future, wait
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from featpick.services.events.bounds import Bounds
from featpick.services.store.source_settings import (
    Bucket,
    Folder,
    SourceSettings,
    SqlSource,
    Website,
)
from featpick.services.store.sources import event_folders, folders
from featpick.services.store.sources.references import Reference, resolve
from featpick.services.store.sources.transfer import Chunks, too_large, too_slow


def check_reference(name: str, settings: SourceSettings, holds_events: bool = False) -> None:
    """Raise InputError for what can be refused without the network."""
    reference = resolve(name, settings.sources)
    if holds_events and event_folders.is_folder(name, reference):
        return
    # A folder may be mounted on the workers alone.
    if isinstance(reference.source, Folder) and folders.root_of(reference.source).is_dir():
        folders.open_file(reference.source, reference, settings).close()


def snapshot(
    name: str,
    settings: SourceSettings,
    destination: Path,
    holds_events: bool = False,
    bounds: Bounds | None = None,
) -> None:
    """Copy what `name` refers to into a synced, private file. A failure leaves no file.

    What `holds_events` may be a folder, and a database leaves out the events beyond `bounds`.
    """
    reference = resolve(name, settings.sources)
    if holds_events and event_folders.is_folder(name, reference):
        chunks = event_folders.zipped(reference, lambda each: _chunks(each, settings))
    else:
        chunks = _chunks(reference, settings, bounds)
    try:
        with open(destination, "wb", opener=_open_private) as file:
            _copy_in_time(chunks, file, settings)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        destination.unlink(missing_ok=True)
        raise


def _chunks(reference: Reference, settings: SourceSettings, bounds: Bounds | None = None) -> Chunks:
    """Each network library is imported only by a process that uses it."""
    match source := reference.source:
        case Folder():
            return folders.read(source, reference, settings)
        case Website():
            from featpick.services.store.sources import websites

            return websites.read(source, reference, settings)
        case Bucket():
            from featpick.services.store.sources import buckets

            return buckets.read(source, reference, settings)
        case SqlSource():
            from featpick.services.store.sources import databases

            return databases.read(source, reference, settings, bounds)


def _copy_in_time(chunks: Chunks, file: BinaryIO, settings: SourceSettings) -> None:
    """Copy on a thread of its own, as no library bounds the whole of a transfer that trickles.

    A thread that is given up on ends at its next write, because the file is closed by then.
    """
    outcome: Future[None] = Future()

    def copy() -> None:
        try:
            _copy(chunks, file, settings.source_max_bytes)
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=copy, name="snapshot", daemon=True).start()
    if not wait([outcome], settings.source_max_seconds).done:
        raise too_slow(settings)
    outcome.result()


def _copy(chunks: Chunks, file: BinaryIO, max_bytes: int) -> None:
    size = 0
    with closing(chunks):
        for chunk in chunks:
            size += len(chunk)
            if size > max_bytes:
                raise too_large(max_bytes)
            file.write(chunk)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
