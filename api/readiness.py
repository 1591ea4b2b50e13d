"""Whether this API process can do its work."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import select

from featpick.api.http.problems import unavailable
from featpick.services.store.files import disk
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database

_PATIENCE_SECONDS = 5


class Readiness:
    """Checks on a thread of its own, so that it answers even when all the others are stuck."""

    def __init__(self, database: Database, scratch_dir: Path) -> None:
        self._database = database
        self._folders = (database.folder, scratch_dir)
        self._thread = ThreadPoolExecutor(1, "readiness")

    async def require(self) -> None:
        """Raises what becomes a 503 that names the cause."""
        check = asyncio.wrap_future(self._thread.submit(self._check))
        try:
            await asyncio.wait_for(check, _PATIENCE_SECONDS)
        except TimeoutError:
            raise unavailable("The database is not answering.") from None

    def _check(self) -> None:
        if any(map(disk.is_full, self._folders)):
            raise unavailable("The server's disk is full. Deleting datasets frees space.")
        with self._database.read() as session:
            session.execute(select(1))  # first, as the schema's error would give the database's URL
        schema.check(self._database)
