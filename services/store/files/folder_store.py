"""Datasets kept as files in one private folder."""

import os
import re
from pathlib import Path

from featpick.services.common.errors import NotFoundError
from featpick.services.store.files import scratch


class FolderStore:
    """A `BlobStore` in `home / folder_name`."""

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
        scratch.remove_abandoned(self.scratch_dir)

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


def _private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _sync_folder(path: Path) -> None:
    """Make a rename or a removal survive a power cut. Windows cannot open a folder to do so."""
    if hasattr(os, "O_DIRECTORY"):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
