"""One blocking call shared by all the requests that are waiting for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class Rounds(Generic[T]):
    """Runs `work` on a thread of its own, a round at a time.

    A caller always gets a round that began after it asked, so what it learns is never stale,
    while a busy server pays for one query or one commit, not one for each request.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[asyncio.Future[T]] = []
        self._running = False

    def next(self) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        self._waiting.append(answer := loop.create_future())
        if not self._running:
            self._running = True
            loop.call_soon(self._begin)
        return answer

    def _begin(self) -> None:
        callers, self._waiting = self._waiting, []
        work = asyncio.get_running_loop().run_in_executor(self._thread, self._work)
        work.add_done_callback(lambda _: self._end(work, callers))

    def _end(self, work: asyncio.Future[T], callers: list[asyncio.Future[T]]) -> None:
        error = work.exception()
        for answer in callers:
            if answer.cancelled():
                continue
            if error:
                answer.set_exception(error)
            else:
                answer.set_result(work.result())
        if self._waiting:
            self._begin()
        else:
            self._running = False
