"""Everything that the routes share, wired in one place."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from featpick.api.access.admin_key import admin_key
from featpick.api.access.audit_writer import AuditWriter
from featpick.api.access.callers import Callers
from featpick.api.access.lookup_cache import LookupCache
from featpick.api.access.oidc import Issuer
from featpick.api.access.rate_limit import RateLimit
from featpick.api.file_jobs.process_pool import HelperPool
from featpick.api.metrics import ServiceMetrics
from featpick.api.readiness import Readiness
from featpick.api.routes.waiting import WaitingRoom
from featpick.api.settings import ApiSettings
from featpick.services.common.processes import Limits
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.sql.database import Database


class Service:
    def __init__(
        self, settings: ApiSettings, database: Database, notify_workers: Callable[[], None]
    ) -> None:
        self.settings = settings
        self.database = database
        self.notify_workers = notify_workers
        self.blobs = open_blob_store(settings)
        self.lookups = LookupCache(database)
        issuer = Issuer(settings) if settings.oidc_issuer else None
        self.callers = Callers(admin_key(settings), self.lookups, issuer)
        self.rate_limit = RateLimit(settings.requests_per_minute)
        self.audit = AuditWriter(database, settings.audited_refusals_per_hour)
        self.metrics = ServiceMetrics(database, self.audit)
        self.readiness = Readiness(database, self.blobs.scratch_dir)
        self.helpers = HelperPool(
            Limits(settings.check_seconds, "FEATPICK_CHECK_SECONDS", settings.task_memory_mb)
        )
        self.waiting_room = WaitingRoom(database)
        self.submissions: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.helpers.warm_up()
        loops = [
            asyncio.create_task(self.audit.keep_flushing()),
            asyncio.create_task(self.waiting_room.keep_watching()),
        ]
        try:
            yield
        finally:
            for loop in loops:
                loop.cancel()
            self.helpers.close()
            await self.audit.flush()
