"""Helper processes for work on users' files, so that it can neither stall nor crash the API."""

import asyncio
import logging
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, from_thread, to_thread

from featpick.services.common.errors import ChildError
from featpick.services.common.processes import ChildProcess, Limits, ProcessError, StartError

log = logging.getLogger(__name__)

_WORK = "featpick.api.file_jobs.file_work"
_CALLS_PER_FUNCTION = 3
_CALLS_PER_CALLER = 2
_MOST_IDLE = 3
_MOST_IDLE_MB = 1024  # a helper that has grown past this is not kept
_PATIENCE_SECONDS = 1.5  # about what it takes to start another


class CrashError(Exception):
    """The work ended in no answer. The message holds nothing from the data."""


class HelperPool:
    """Calls the functions of `file_work` by name, so that the API never imports them.

    Each function has its own few slots, and one caller cannot fill them. Slow uploads therefore
    hold up neither submissions, nor reports, nor another caller's upload.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._slots: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()
        self._idle: list[ChildProcess] = []
        self._busy: set[ChildProcess] = set()
        self._freed = asyncio.Event()

    def warm_up(self) -> None:
        self._idle.append(ChildProcess(_WORK, limits=self._limits))

    async def call(self, function: str, *arguments: object, caller: str | None = None) -> Any:
        """The function's value. Cancelling the call kills its helper.

        Raises the function's own FeatpickError, StartError or CrashError.
        """
        own = (function, caller or object())
        async with (
            self._slots.setdefault(own, asyncio.Semaphore(_CALLS_PER_CALLER)),
            self._slots.setdefault(function, asyncio.Semaphore(_CALLS_PER_FUNCTION)),
        ):
            helper = await self._take()
            try:
                return await to_thread.run_sync(
                    lambda: helper.call(function, *arguments, check=from_thread.check_cancelled),
                    limiter=CapacityLimiter(1),  # not one of the threads that serve requests
                )
            except (ProcessError, ChildError, StartError) as error:
                log.warning("no answer", extra={"work": function, "cause": str(error)})
                if isinstance(error, StartError):
                    raise
                raise CrashError(str(error)) from None
            except asyncio.CancelledError:
                helper.kill()  # asyncio's own cancellation does not wait for the thread
                raise
            finally:
                self._give_back(helper)

    def close(self) -> None:
        for helper in [*self._idle, *self._busy]:
            helper.kill()

    async def _take(self) -> ChildProcess:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while self._busy and not self._idle:
                    self._freed.clear()
                    await self._freed.wait()
        while self._idle and not self._idle[-1].is_alive:
            self._idle.pop().kill()
        helper = self._idle.pop() if self._idle else ChildProcess(_WORK, limits=self._limits)
        self._busy.add(helper)
        return helper

    def _give_back(self, helper: ChildProcess) -> None:
        self._busy.remove(helper)
        self._freed.set()
        if helper.is_alive and helper.used_mb < _MOST_IDLE_MB and len(self._idle) < _MOST_IDLE:
            self._idle.append(helper)
        else:
            asyncio.get_running_loop().run_in_executor(None, helper.kill)
