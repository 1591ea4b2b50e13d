"""A cache of keys, projects and current rankings, which most requests look up."""

import asyncio
import math
from collections.abc import Callable, Hashable
from time import monotonic
from typing import Any, TypeVar

from anyio import to_thread

from featpick.api.access.shared_call import SharedCall
from featpick.api.http.problems import unavailable
from featpick.services.store.sql import changes
from featpick.services.store.sql.database import Database

T = TypeVar("T")

_PATIENCE_SECONDS = 5


class LookupCache:
    """A cache that is valid for `changes.LEASE_SECONDS` after each check of the database.

    Writers wait that long before they reply, so no process serves what they replaced.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checks = SharedCall(self._check)
        self._checked_at = -math.inf
        self._stamp: object = None
        self._known: dict[Hashable, Any] = {}

    async def revalidate(self) -> None:
        """Empty the cache if the database has changed. Call it before each request's lookups."""
        age = monotonic() - self._checked_at
        if age >= changes.LEASE_SECONDS:
            try:
                await asyncio.wait_for(self._checks.next(), _PATIENCE_SECONDS)
            except TimeoutError:
                raise unavailable("The database is not answering.") from None
        elif age >= changes.LEASE_SECONDS / 5:
            self._checks.start()  # ahead of need, so that steady traffic never waits

    async def get(self, query: Callable[..., T], *key: str) -> T:
        """`query(session, *key)`, from the cache if possible. None is never cached."""
        known = self._known  # if it is replaced meanwhile, what is read here is dropped with it
        found: T | None = known.get((query, key))
        if found is None:
            found = await to_thread.run_sync(self._read, query, key)
            if found is not None:
                known[query, key] = found
        return found

    def _read(self, query: Callable[..., T], key: tuple[str, ...]) -> T:
        with self._database.read() as session:
            return query(session, *key)

    def _check(self) -> None:
        began = monotonic()
        stamp = changes.stamp(self._database)
        if stamp != self._stamp:
            self._stamp, self._known = stamp, {}
        self._checked_at = began
