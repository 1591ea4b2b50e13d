"""Requests that wait for experiments to end. One poll serves them all; none holds a thread."""

import asyncio
from contextlib import suppress

from anyio import to_thread

from featpick.services.store import changes
from featpick.services.store.database import UNAVAILABLE, Database

_POLL_SECONDS = 0.05


class WaitingRoom:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Event, str] = {}
        self._closed = False

    async def until_ended(self, experiment_id: str, seconds: float) -> None:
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
