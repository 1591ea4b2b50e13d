"""`featpick worker`: a Celery worker with one supervisor in each process of its pool."""

import logging
import os
from contextlib import ExitStack, closing
from ctypes import c_bool
from multiprocessing.sharedctypes import RawValue

from celery import signals

from featpick.services.common.errors import InputError
from featpick.services.store.settings import Settings
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.jobs import Queue
from featpick.worker import capacity, runtime
from featpick.worker.broker import DRAIN, celery_app

log = logging.getLogger(__name__)


class PoolProcess:
    """Celery's hooks for a pool process. It is made before the fork, and opened after it."""

    def __init__(self, settings: Settings, broker_url: str, queue: Queue) -> None:
        self._settings, self._broker_url, self._queue = settings, broker_url, queue
        self._stopping = RawValue(c_bool)  # shared by the whole pool
        self._stack = ExitStack()

    def open(self, **_: object) -> None:
        settings, enter = self._settings, self._stack.enter_context
        database = enter(closing(Database(settings)))
        notify = enter(runtime.brokered(settings, database, self._broker_url))
        self._supervisor = enter(
            runtime.supervising(settings, database, self._queue, notify, self._stopping)
        )
        log.info("worker ready", extra={"worker": self._supervisor.id, "queue": self._queue})

    def drain(self) -> None:
        self._supervisor.drain()

    def ask_all_to_stop(self, **_: object) -> None:
        self._stopping.value = True

    def close(self, **_: object) -> None:
        self._stack.close()


def run_worker(settings: Settings, queue: Queue) -> None:
    if not hasattr(os, "fork"):
        raise InputError("Celery workers do not run on Windows; `featpick serve` runs jobs itself")
    if settings.broker_url is None:
        raise InputError(
            "set FEATPICK_BROKER_URL to a redis:// URL; without one, `featpick serve` runs the jobs"
        )
    if queue == "gpu" and (fault := capacity.gpu_fault(settings)):
        raise InputError(
            f"PyTorch cannot use the device {settings.gpu_device!r} here (FEATPICK_GPU_DEVICE): "
            f"{fault.rstrip('.')}. A GPU worker needs the NVIDIA driver and a CUDA build of torch"
        )
    with closing(Database(settings)) as database:
        schema.prepare(database)

    pool = PoolProcess(settings, settings.broker_url, queue)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps Celery off our logging
    signals.worker_process_init.connect(pool.open)
    signals.worker_shutting_down.connect(pool.ask_all_to_stop)
    signals.worker_process_shutdown.connect(pool.close)

    app = celery_app(settings.broker_url)
    app.task(name=DRAIN)(pool.drain)
    worker = app.Worker(
        queues=[queue],
        concurrency=capacity.cpu_workers(settings) if queue == "cpu" else 1,
        pool_cls="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    raise SystemExit(worker.exitcode)
