"""Datasets kept in S3, with a local copy of those that this machine is computing on."""

import os
import time
from contextlib import suppress
from pathlib import Path

from featpick.services.common.errors import NotFoundError, StorageError
from featpick.services.store.files import s3, scratch
from featpick.services.store.files.folder_store import FolderStore, checked_key, missing_blob
from featpick.services.store.source_settings import Bucket

COPY_UNUSED_AFTER_SECONDS = 3600


class BucketStore:
    """A `BlobStore` under the bucket's prefix. `copies` holds this machine's local files."""

    def __init__(self, bucket: Bucket, copies: FolderStore) -> None:
        self.scratch_dir = copies.scratch_dir
        self._bucket = bucket
        self._copies = copies
        self._client = s3.connect(bucket)

    def put(self, key: str, path: Path) -> None:
        with s3.failing_as(_store_error), path.open("rb") as file:
            self._client.upload_fileobj(file, **self._address(key))
        path.unlink()

    def local_path(self, key: str) -> Path:
        try:
            self._require(key)
        except NotFoundError:
            self._copies.delete(key)
            raise
        try:
            os.utime(self._copies.local_path(key))
        except (NotFoundError, FileNotFoundError):
            self._download(key)
        return self._copies.local_path(key)

    def delete(self, key: str) -> None:
        self._copies.delete(key)
        with s3.failing_as(_store_error):
            self._client.delete_object(**self._address(key))

    def sweep(self) -> None:
        self._copies.sweep()
        copies = list(self._copies.folder.glob("[!.]*"))
        for copy in copies:  # first, as this needs no answer from S3
            with suppress(FileNotFoundError):
                if copy.stat().st_mtime < time.time() - COPY_UNUSED_AFTER_SECONDS:
                    copy.unlink()
        for copy in filter(Path.exists, copies):
            try:
                self._require(copy.name)
            except NotFoundError:
                self._copies.delete(copy.name)

    def _require(self, key: str) -> None:
        with s3.failing_as(_store_error):
            self._client.head_object(**self._address(key))

    def _download(self, key: str) -> None:
        with scratch.new_file(self.scratch_dir) as path:
            with s3.failing_as(_store_error), path.open("wb") as file:
                self._client.download_fileobj(Fileobj=file, **self._address(key))
                file.flush()
                os.fsync(file.fileno())
            self._copies.put(key, path)

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket.name, "Key": self._bucket.key(checked_key(key))}


def _store_error(code: str) -> Exception:
    if code in s3.NO_SUCH_OBJECT:
        return missing_blob()
    return StorageError(f"the S3 dataset store failed ({code})")
