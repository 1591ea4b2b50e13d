"""`file:` sources: regular files inside a folder."""

import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from featpick.services.store.source_settings import Folder, SourceSettings
from featpick.services.store.sources.references import Reference, parse
from featpick.services.store.sources.transfer import CHUNK_BYTES, Chunks, check_size, unreadable

# One wording for all of these, so that a refusal says nothing of what exists outside the folder.
NO_SUCH_FILE = "it holds no readable regular file of that name"


def root_of(folder: Folder) -> Path:
    """The folder's real path on this machine."""
    address = parse(folder.url)
    path = "/".join(address.segments)
    if address.host:
        path = f"//{address.host}/{path}"
    elif sys.platform == "win32" and re.match("[A-Z]:", path):
        path += "/"  # `C:` alone is that drive's current folder
    else:
        path = f"/{path}"
    return Path(os.path.realpath(path))


def read(folder: Folder, reference: Reference, settings: SourceSettings) -> Chunks:
    with open_file(folder, reference, settings) as file:
        before = os.fstat(file.fileno())
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
        after = os.fstat(file.fileno())
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise unreadable(reference, "it is still being written; submit again once it is complete")


def open_file(folder: Folder, reference: Reference, settings: SourceSettings) -> BinaryIO:
    root = root_of(folder)
    if not root.is_dir():
        raise unreadable(reference, "its folder is not mounted on this worker")
    path = Path(os.path.realpath(root.joinpath(*reference.segments)))
    holds_our_secrets = path.is_relative_to(settings.home.expanduser().resolve())
    if root not in path.parents or holds_our_secrets:
        raise unreadable(reference, NO_SUCH_FILE)
    with ExitStack() as on_failure:
        try:
            file = on_failure.enter_context(open(path, "rb", opener=_opener_beneath(root)))
        except OSError:
            raise unreadable(reference, NO_SUCH_FILE) from None
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise unreadable(reference, NO_SUCH_FILE)
        check_size(status.st_size, settings)
        on_failure.pop_all()
    return file


def _opener_beneath(root: Path) -> Callable[[str, int], int]:
    """Open a file through no link, since one may have appeared after its path was checked."""

    def walk_down(path: str, flags: int) -> int:
        assert sys.platform != "win32"
        descriptor = os.open(root, flags)
        for part in Path(path).relative_to(root).parts:
            parent = descriptor
            try:
                # Without O_NONBLOCK, opening a named pipe would wait for a writer.
                descriptor = os.open(part, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            finally:
                os.close(parent)
        return descriptor

    return walk_down if os.open in os.supports_dir_fd else _open_then_check


def _open_then_check(path: str, flags: int) -> int:
    """For Windows, which cannot open a name relative to an open folder."""
    with ExitStack() as on_failure:
        descriptor = os.open(path, flags)
        on_failure.callback(os.close, descriptor)
        is_same = os.path.samestat(os.fstat(descriptor), os.stat(path))
        if not is_same or os.path.realpath(path) != path:
            raise FileNotFoundError
        on_failure.pop_all()
    return descriptor
