"""Keeps freed memory in the process, for one that runs a single experiment and ends."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def reuse_freed_memory() -> None:
    """glibc unmaps each large array, so every fold would pay for its page faults again."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in ((_MMAP_MAX, 0), (_TRIM_THRESHOLD, 2**31 - 1), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(parameter, value)
