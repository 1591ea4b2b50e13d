"""Audit events, committed in groups."""

import asyncio
import logging
from collections import deque

from featpick.api.access.rate_limit import Buckets
from featpick.api.access.shared_call import SharedCall
from featpick.api.http.problems import unavailable
from featpick.services.store.access import audit
from featpick.services.store.sql.database import Database

log = logging.getLogger(__name__)

_INTERVAL_SECONDS = 0.25
_MAX_BACKLOG = 100_000


class AuditWriter:
    """An event stays in memory until its commit has succeeded."""

    def __init__(self, database: Database, refusals_per_hour: int) -> None:
        self._database = database
        self._refusals = Buckets(refusals_per_hour, 3600)
        self.skipped = 0
        self._backlog: deque[audit.Event] = deque()
        self._commits = SharedCall(self._commit)

    @property
    def backlog(self) -> int:
        return len(self._backlog)

    def require_room(self) -> None:
        if self.backlog >= _MAX_BACKLOG:
            raise unavailable("The audit trail cannot be written, so nothing is being served.")

    def add(self, event: audit.Event) -> None:
        """Past the backlog's limit, `require_room` refuses requests and only the log has them."""
        if self.backlog < _MAX_BACKLOG or event["outcome"] == "succeeded":
            self._backlog.append(event)

    def add_refusal(self, event: audit.Event) -> None:
        """For a request that no rate limit held back. Callers with no key share one allowance."""
        if self._refusals.take(event["actor"]):
            self.skipped += 1
        else:
            self.add(event)

    async def flush(self) -> None:
        if self._backlog:
            await self._commits.next()

    async def keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            await self.flush()

    def _commit(self) -> None:
        events = list(self._backlog.copy())
        if not events:
            return
        try:
            with self._database.write() as session:
                audit.append(session, events)
        except Exception:
            log.exception("audit events are waiting", extra={"events": len(events)})
        else:
            for _ in events:
                self._backlog.popleft()
