"""Files on their way into the dataset store, and others that last only while a process needs them.

Each has a lock file beside it, which the operating system releases when the writer dies. That is
how any process can tell a transfer in progress from patients' data left by a crash.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_LOCK, _MARK = ".lock", ".unrecorded"
_LONE_LOCK_SECONDS = 24 * 3600


@contextmanager
def new_file(folder: Path) -> Iterator[Path]:
    """An empty, private file. Unless it is moved away, it is removed when the block ends."""
    path = folder / secrets.token_hex(16)
    with owning(path):
        path.touch(mode=0o600)
        yield path


@contextmanager
def marking(folder: Path, key: str) -> Iterator[Path]:
    """An empty file that says `key` may be in the store with no row that names it.

    Remove it once the row exists or the bytes are gone; after a crash it stays, for `marked` to
    find. Raises TimeoutError if a live process is marking that key.
    """
    mark = folder / (key + _MARK)
    with _locking(mark):
        mark.touch(mode=0o600)
        yield mark


@contextmanager
def taking_turns(path: Path, seconds: float) -> Iterator[None]:
    """Wait for any other process that is in this block for `path`, but no longer than `seconds`."""
    with ExitStack() as turn:
        with suppress(TimeoutError):
            turn.enter_context(_locking(path, seconds))
        yield


def marked(folder: Path) -> list[str]:
    """The keys that have a mark, whether or not its process is alive."""
    return [mark.stem for mark in folder.glob(f"*{_MARK}")]


def remove_abandoned(folder: Path) -> None:
    """Remove every file, but for marks, that no live process is working on."""
    for path in filter(Path.is_file, folder.iterdir()):
        if _MARK in path.suffixes:
            continue
        with suppress(OSError):  # its lock is held, or it has just gone
            if path.suffix != _LOCK:
                with owning(path):
                    pass
            elif path.stat().st_mtime < time.time() - _LONE_LOCK_SECONDS:
                # A young lock with no file may be about to get one.
                with owning(path.with_suffix("")):
                    pass


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Hold the file's lock, and then remove both. Raises TimeoutError if another holds it."""
    with _locking(path):
        try:
            yield
        finally:
            # Windows refuses while a virus scanner has a file open; a later sweep then removes it.
            with suppress(PermissionError):
                path.unlink(missing_ok=True)


@contextmanager
def _locking(path: Path, seconds: float = 0) -> Iterator[None]:
    lock = path.with_name(path.name + _LOCK)
    holder = FileLock(lock, timeout=seconds, mode=0o600, thread_local=False)
    holder.acquire()
    try:
        yield
    finally:
        holder.release()
        with suppress(PermissionError):
            lock.unlink(missing_ok=True)
