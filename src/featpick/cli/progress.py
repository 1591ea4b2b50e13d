"""The bar that a terminal shows during long work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from featpick.services.events.progress import reporting_to


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function of what is being done and the share that is done. Events report to it."""
    if not sys.stderr.isatty():
        yield lambda doing, share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No thread of its own, since one that held the console's lock at a fork would keep it for ever.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=True) as progress:
        bar = progress.add_task("", total=1, visible=False)

        def show(doing: str, share: float) -> None:
            progress.update(bar, description=doing, completed=share, visible=True, refresh=True)

        with reporting_to(show):
            yield show
