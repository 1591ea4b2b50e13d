"""Helper processes for work on users' files, so that it can neither stall nor crash the API."""

import asyncio
import logging
import multiprocessing
import os
import pkgutil
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from anyio import to_thread

from featpick.services.common.errors import FeatpickError
from featpick.services.common.logs import places

log = logging.getLogger(__name__)

_PROCESSES = 3
_PATIENCE_SECONDS = 1.5  # about what it takes to start another


class CrashError(Exception):
    """The work ended in no answer. The message holds nothing from the data."""


class Sandbox:
    """Calls the functions of `api.file_work` by name, so that the API never imports them."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._slots = asyncio.Semaphore(_PROCESSES)
        self._idle: list[_Helper] = []
        self._busy: set[_Helper] = set()
        self._freed = asyncio.Event()

    def warm_up(self) -> None:
        self._idle.append(_Helper())

    async def call(self, function: str, *arguments: object) -> Any:
        async with self._slots:
            helper = await self._take()
            try:
                return await to_thread.run_sync(
                    helper.call, function, arguments, self._timeout, abandon_on_cancel=True
                )
            except CrashError as crash:
                log.warning("no answer", extra={"work": function, "cause": str(crash)})
                raise
            finally:
                self._give_back(helper)

    def close(self) -> None:
        for helper in [*self._idle, *self._busy]:
            helper.stop()

    async def _take(self) -> "_Helper":
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while self._busy and not self._idle:
                    self._freed.clear()
                    await self._freed.wait()
        self._idle = [helper for helper in self._idle if helper.process.is_alive()]
        helper = self._idle.pop() if self._idle else _Helper()
        helper.reusable = False
        self._busy.add(helper)
        return helper

    def _give_back(self, helper: "_Helper") -> None:
        self._busy.remove(helper)
        self._freed.set()
        if helper.reusable:
            self._idle.append(helper)
        else:
            helper.stop()


class _Helper:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        self.reusable = True
        theirs.close()

    def call(self, function: str, arguments: tuple[object, ...], timeout: float) -> Any:
        try:
            self._pipe.send((function, arguments))
            if not self._pipe.poll(timeout):
                raise CrashError(f"it took more than the limit of {timeout:g} seconds")
            answer, self.reusable = self._pipe.recv()
        except (EOFError, OSError):
            raise CrashError("its process died, as happens when memory runs out") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def stop(self) -> None:
        self.process.kill()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    silence = os.open(os.devnull, os.O_WRONLY)  # libraries quote cells in their warnings
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    work = pkgutil.resolve_name("featpick.api.file_jobs.file_work")
    while True:
        function, arguments = pipe.recv()
        try:
            answer = getattr(work, function)(*arguments)
        except FeatpickError as error:
            answer = error
        except Exception as error:
            answer = CrashError(f"{type(error).__name__} at {places(error)[-1]}")
        pipe.send((answer, not work.holds_much_memory()))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
