"""The errors that a user can act on. Their messages are one line and never hold a cell's value."""

import difflib
import re
import traceback
from collections.abc import Iterable
from pathlib import Path


class FeatpickError(Exception):
    """A failure whose message is safe to show and to log."""


class InputError(FeatpickError):
    """The data or the spec cannot be used as given."""


class LimitError(InputError):
    """A stated limit was passed; the message names it."""


class NotFoundError(FeatpickError):
    """Nothing has that id or name."""


class ConflictError(FeatpickError):
    """The request does not fit the current state."""


class StorageError(OSError):
    """The dataset store failed in a way that may pass."""


class ChildError(Exception):
    """An unexpected exception in another process, known by its type and places alone."""

    def __init__(self, kind: str, places: list[str]) -> None:
        super().__init__(kind, places)
        self.kind, self.places = kind, places

    def __str__(self) -> str:
        return f"{self.kind} at {self.places[-1]}"


def without_data(error: Exception) -> Exception:
    """What to send to another process in place of `error`, whose message may quote a cell."""
    return error if isinstance(error, FeatpickError) else ChildError(kind_of(error), places(error))


def kind_of(error: BaseException) -> str:
    """The name of the exception's type, in whichever process it was raised."""
    return error.kind if isinstance(error, ChildError) else type(error).__name__


def places(error: BaseException) -> list[str]:
    """Each `file:line` that the exception passed, outermost first."""
    here = [
        f"{'/'.join(Path(frame.f_code.co_filename).parts[-2:])}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return here + error.places if isinstance(error, ChildError) else here


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question offering a known name that is spelled nearly so or holds it as a word."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    if not nearest and name:
        as_a_word = re.compile(rf"(?<![^\W_]){re.escape(name.casefold())}(?![^\W_])")
        nearest = sorted(filter(as_a_word.search, sorted(by_folded)), key=len)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
