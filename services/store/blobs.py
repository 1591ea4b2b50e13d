"""The one store of dataset bytes that the API and every worker share."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from featpick.services.common.errors import NotFoundError
from featpick.services.store.source_settings import SourceSettings

ABANDONED_AFTER_SECONDS = 24 * 3600


class BlobStore(Protocol):
    """Files under keys of letters, digits, `.`, `_` and `-`. A key's bytes never change."""

    scratch_dir: Path
    """A private folder for files that are on their way in."""

    def put(self, key: str, path: Path) -> None:
        """Move in a synced file from `scratch_dir`."""

    def local_path(self, key: str) -> Path:
        """A file on this machine with the key's bytes. Raises NotFoundError."""

    def delete(self, key: str) -> None:
        """Remove the key's bytes, if there are any."""

    def sweep(self) -> None:
        """Remove what this machine holds of deleted datasets and of interrupted transfers.

        Every machine that uses the store calls this once a minute or so.
        """


def open_blob_store(settings: SourceSettings) -> BlobStore:
    if settings.store is None:
        return FolderStore(settings.home, "datasets")
    from featpick.services.store.bucket_store import BucketStore  # boto3 is slow to import

    return BucketStore(settings.store, copies=FolderStore(settings.home, "dataset-copies"))


class FolderStore:
    def __init__(self, home: Path, folder_name: str) -> None:
        home = _private_folder(home.expanduser().absolute())
        self.folder = _private_folder(home / folder_name)
        # Inside the folder, so that a move is atomic even when the folder is a volume of its own.
        self.scratch_dir = _private_folder(self.folder / ".scratch")

    def put(self, key: str, path: Path) -> None:
        path.chmod(0o600)
        path.replace(self._path(key))
        _sync_folder(self.folder)

    def local_path(self, key: str) -> Path:
        path = self._path(key)
        if not path.is_file():
            raise missing_blob()
        return path

    def delete(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)
        _sync_folder(self.folder)

    def sweep(self) -> None:
        remove_untouched(self.scratch_dir, ABANDONED_AFTER_SECONDS)

    def _path(self, key: str) -> Path:
        return self.folder / checked_key(key)


def checked_key(key: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", key):
        raise ValueError(f"{key!r} is not a blob key")
    return key


def missing_blob() -> NotFoundError:
    return NotFoundError(
        "The dataset's file is not in the store: it was deleted, or this machine does not "
        "share the store with the API."
    )


def remove_untouched(folder: Path, seconds: float) -> None:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.is_file() and path.stat().st_mtime < time.time() - seconds:
                path.unlink()


def _private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
