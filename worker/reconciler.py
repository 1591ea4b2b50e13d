"""Wakes workers for ready tasks and takes back lapsed ones. Any number may run side by side."""

import logging
import time
from collections.abc import Callable

from featpick.services.store.jobs import recovery, tasks, workers
from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.jobs import Queue

log = logging.getLogger(__name__)

WakeWorkers = Callable[[Queue, int], None]
"""Makes the given number of a queue's workers look for a task."""


class Reconciler:
    def __init__(self, settings: Settings, database: Database, wake: WakeWorkers) -> None:
        self._settings, self._database, self._wake = settings, database, wake
        self._watching_since = self._last_looked = 0.0

    def wake_workers(self) -> None:
        """Call workers to the tasks that are ready. This is also what replaces lost messages."""
        with self._database.read() as session:
            backlog, alive = tasks.backlog(session), workers.alive(session)
        for queue, waiting in backlog.items():
            if waiting.ready:
                self._wake(queue, min(waiting.ready, max(alive[queue], 1)))

    def rescue(self) -> None:
        """Take back the tasks of workers that have gone silent."""
        with self._database.read() as session:
            stranded = recovery.experiments_to_rescue(session)
        if not self._has_watched_a_whole_lease():
            return
        for experiment_id in stranded:
            with self._database.write() as session:
                lapsed = recovery.rescue(session, experiment_id, self._settings.max_crashes)
            for key in lapsed:
                log.warning("lease lapsed", extra={"experiment": experiment_id, "task": key})

    def _has_watched_a_whole_lease(self) -> bool:
        """False just after an outage or a sleep, during which no worker could renew its lease."""
        moment, lease = time.time(), self._settings.lease_seconds  # monotonic time stops in sleep
        if not 0 <= moment - self._last_looked <= 0.75 * lease:
            self._watching_since = moment
        self._last_looked = moment
        return moment - self._watching_since >= lease
