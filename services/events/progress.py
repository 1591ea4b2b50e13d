"""Tell whoever is waiting how far the summarising has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]
"""Given what is being done, and the share of it that is done. It may be called on any thread."""

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listen: Listener) -> Iterator[None]:
    """Report the progress of whatever events are summarised inside the block."""
    token = listener.set(listen)
    try:
        yield
    finally:
        listener.reset(token)
