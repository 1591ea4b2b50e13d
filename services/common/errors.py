"""The errors that a user can act on. Their messages are one line and never hold a cell's value."""

import difflib
import re
from collections.abc import Iterable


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


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question offering a known name that is spelled nearly so or holds it as a word."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.65)
    if not nearest and name:
        as_a_word = re.compile(rf"(?<![^\W_]){re.escape(name.casefold())}(?![^\W_])")
        nearest = sorted(filter(as_a_word.search, sorted(by_folded)), key=len)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
