"""Keys and current rankings, remembered for as long as the database says that they hold."""

from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from anyio import to_thread
from sqlalchemy.orm import Session

from featpick.api.rounds import Rounds
from featpick.services.store import changes
from featpick.services.store.database import Database

T = TypeVar("T")


class Memory:
    """Every request revalidates, so a revocation or a rollback by any process holds at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._stamps = Rounds(partial(changes.stamp, database))
        self._stamp: object = None
        self._known: dict[Hashable, Any] = {}

    async def revalidate(self) -> None:
        stamp = await self._stamps.next()
        if stamp != self._stamp:
            self._stamp, self._known = stamp, {}

    async def recall(self, query: Callable[[Session, str], T], key: str) -> T:
        known = self._known  # if it is replaced meanwhile, what is read here is dropped with it
        found: T | None = known.get((query, key))
        if found is None:
            found = await self._read(query, key)
            if found is not None:
                known[query, key] = found
        return found

    def _read(self, query: Callable[[Session, str], T], key: str) -> Awaitable[T]:
        def read() -> T:
            with self._database.read() as session:
                return query(session, key)

        return to_thread.run_sync(read)
