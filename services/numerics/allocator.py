"""Tunes malloc for a process that runs one experiment and then exits."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def reuse_freed_memory() -> None:
    """Stop glibc from returning large arrays to the system, which costs each fold page faults."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in ((_MMAP_MAX, 0), (_TRIM_THRESHOLD, 2**31 - 1), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(parameter, value)


def return_freed_memory() -> None:
    """Give back what reading the table used, before other processes need their own."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
