"""Keeping enough disk space for the database to commit, and above all to delete.

A deletion needs space before it frees any, for the database's journal. So uploads stop short of
filling the disk, and in case something else fills it, a reserve file is kept to be given up.
"""

import errno
import os
import shutil
from pathlib import Path

MIN_FREE_BYTES = 16 * 2**20
RESERVE_BYTES = 8 * 2**20
_RESERVE = ".reserve"


def is_full(folder: Path, wanted_bytes: int = 0) -> bool:
    """Whether writing `wanted_bytes` to `folder` would leave less than MIN_FREE_BYTES."""
    return shutil.disk_usage(folder).free - wanted_bytes < MIN_FREE_BYTES


def require_room(folder: Path, wanted_bytes: int) -> None:
    if is_full(folder, wanted_bytes):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def keep_reserve(folder: Path) -> None:
    """Make the reserve, if it is missing and there is room."""
    reserve = folder / _RESERVE
    is_whole = reserve.exists() and reserve.stat().st_size == RESERVE_BYTES
    if not is_whole and not is_full(folder, RESERVE_BYTES):
        reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros might be compressed to nothing


def spend_reserve_if_full(folder: Path) -> None:
    if is_full(folder):
        (folder / _RESERVE).unlink(missing_ok=True)
