"""The one store of dataset bytes that the API and every worker share."""

from pathlib import Path
from typing import Protocol

from featpick.services.store.files.folder_store import FolderStore
from featpick.services.store.source_settings import SourceSettings


class BlobStore(Protocol):
    """Files under keys of letters, digits, `.`, `_` and `-`. A key's bytes never change."""

    scratch_dir: Path
    """A private folder for files that are on their way in. Make them with `scratch.new_file`."""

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
    from featpick.services.store.files.bucket_store import BucketStore

    return BucketStore(settings.store, copies=FolderStore(settings.home, "dataset-copies"))
