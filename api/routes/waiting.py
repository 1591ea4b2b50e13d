"""Requests that wait for experiments to end. One poll serves them all; none holds a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

from anyio import to_thread

from featpick.services.store.sql import changes
from featpick.services.store.sql.database import UNAVAILABLE, Database
from featpick.services.store.tables.jobs import UNFINISHED, Status

LONGEST_WAIT_SECONDS = 60
_POLL_SECONDS = 0.05


class _HasStatus(Protocol):
    id: str
    status: Status


Job = TypeVar("Job", bound=_HasStatus)


class WaitingRoom:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._closed = False

    async def once_ended(self, look: Callable[[], Job], seconds: float) -> Job:
        """What `look` reads of a job, once it has ended or `seconds` have passed."""
        job = await to_thread.run_sync(look)
        if not seconds or job.status not in UNFINISHED:
            return job
        await self._until_ended(job.id, min(seconds, LONGEST_WAIT_SECONDS))
        return await to_thread.run_sync(look)

    async def _until_ended(self, experiment_id: str, seconds: float) -> None:
        if self._closed:
            return
        ended = asyncio.Event()
        self._waiting[ended] = experiment_id
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    def close(self) -> None:
        """Answer everyone now, so that a shutdown need not wait for them."""
        self._closed = True
        for ended in self._waiting:
            ended.set()

    async def keep_watching(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if waiting := self._waiting.copy():
                with suppress(*UNAVAILABLE):
                    unfinished = await to_thread.run_sync(changes.unfinished, self._database)
                    for ended, experiment_id in waiting.items():
                        if experiment_id not in unfinished:
                            ended.set()
