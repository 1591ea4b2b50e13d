"""Keep a library's errors, which may quote a cell, from reaching a message or a log."""

from collections.abc import Callable
from typing import TypeVar

from featpick.services.common.errors import FeatpickError, InputError, LimitError

T = TypeVar("T")


def guarded(read: Callable[[], T], fault: str) -> T:
    """Call `read`. If a library fails, raise InputError(`fault`), unchained from its error."""
    try:
        return read()
    except FeatpickError:
        raise
    except MemoryError:
        error: InputError = LimitError("The table is over the limit of this machine's memory.")
    except Exception:
        error = InputError(fault)
    raise error


def unreadable(kind: str) -> str:
    return f"The {kind} file cannot be read: it is damaged, cut short or protected by a password."
