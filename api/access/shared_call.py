"""One blocking call shared by all the requests that are waiting for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class SharedCall:
    """Runs `work` on a thread of its own, one call at a time.

    A busy server thus pays for one query or one commit, not one for each request.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[asyncio.Future[BaseException | None]] = []
        self._running = False

    async def next(self) -> None:
        """Wait for a call that begins after now, and raise what it raises."""
        self._waiting.append(outcome := asyncio.get_running_loop().create_future())
        self.start()
        if error := await outcome:
            raise error

    def start(self) -> None:
        """Begin a call, unless one is under way."""
        if not self._running:
            self._running = True
            callers, self._waiting = self._waiting, []
            work = asyncio.get_running_loop().run_in_executor(self._thread, self._work)
            work.add_done_callback(lambda _: self._end(work.exception(), callers))

    def _end(
        self, error: BaseException | None, callers: list[asyncio.Future[BaseException | None]]
    ) -> None:
        for outcome in callers:
            if not outcome.cancelled():
                outcome.set_result(error)
        self._running = False
        if self._waiting:
            self.start()
