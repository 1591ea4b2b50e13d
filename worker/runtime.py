"""The threads and processes that run beside the API, or inside a Celery worker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from ctypes import c_bool

from featpick.services.store.data import datasets
from featpick.services.store.files import disk
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.jobs import workers
from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import UNAVAILABLE, Database
from featpick.services.store.tables.jobs import Queue
from featpick.worker import capacity
from featpick.worker.background_loop import BackgroundLoop
from featpick.worker.reconciler import Reconciler, WakeWorkers
from featpick.worker.supervisor import Supervisor

Notify = Callable[[], None]
"""Says that a task may have become ready. It never blocks."""

_SWEEP_SECONDS = 60


@contextmanager
def serving(settings: Settings, database: Database) -> Iterator[Notify]:
    """What `featpick serve` runs: the reconciler and, with no broker, the workers too."""
    url = settings.broker_url
    with (
        BackgroundLoop("reserve", lambda: disk.keep_reserve(database.folder), _SWEEP_SECONDS),
        brokered(settings, database, url) if url else _embedded(settings, database) as notify,
    ):
        yield notify


@contextmanager
def brokered(settings: Settings, database: Database, broker_url: str) -> Iterator[Notify]:
    """A reconciler that wakes workers through Celery's broker."""
    from featpick.worker.broker import BrokerWaker  # Celery is slow to import

    with (
        closing(BrokerWaker(broker_url)) as wake,
        _reconciling(settings, database, wake) as notify,
    ):
        yield notify


@contextmanager
def supervising(
    settings: Settings, database: Database, queue: Queue, notify: Notify, stopping: c_bool
) -> Iterator[Supervisor]:
    """A supervisor, with the threads that keep it listed as alive and free its memory."""
    with closing(Supervisor(settings, database, queue, notify, stopping)) as supervisor:
        with suppress(*UNAVAILABLE):
            supervisor.announce()  # before anyone is told that this worker is ready
        with (
            BackgroundLoop("announce", supervisor.announce, settings.lease_seconds / 4),
            BackgroundLoop("drop data", supervisor.drop_unused_data, settings.lease_seconds / 4),
        ):
            yield supervisor


@contextmanager
def _embedded(settings: Settings, database: Database) -> Iterator[Notify]:
    queues: Sequence[Queue] = ["cpu"] * capacity.cpu_workers(settings)
    if capacity.gpu_fault(settings) is None:
        queues = [*queues, "gpu"]
    drains: dict[Queue, list[BackgroundLoop]] = {"cpu": [], "gpu": []}

    def wake(queue: Queue, _wanted: int) -> None:
        for drain in drains[queue]:
            drain.wake()

    stopping = c_bool(False)
    with ExitStack() as stack:
        notify = stack.enter_context(_reconciling(settings, database, wake))
        for queue in queues:
            supervisor = stack.enter_context(
                supervising(settings, database, queue, notify, stopping)
            )
            drains[queue].append(
                stack.enter_context(BackgroundLoop("drain", supervisor.drain, None))
            )
        try:
            yield notify
        finally:
            stopping.value = True


@contextmanager
def _reconciling(settings: Settings, database: Database, wake: WakeWorkers) -> Iterator[Notify]:
    reconciler, blobs = Reconciler(settings, database, wake), open_blob_store(settings)

    def forget_dead_workers() -> None:
        with database.write() as session:
            workers.forget_dead(session)

    with (
        BackgroundLoop("sweep", blobs.sweep, _SWEEP_SECONDS),
        BackgroundLoop(
            "remove unrecorded", lambda: datasets.remove_unrecorded(database, blobs), _SWEEP_SECONDS
        ),
        BackgroundLoop("forget dead workers", forget_dead_workers, _SWEEP_SECONDS),
        BackgroundLoop("rescue", reconciler.rescue, settings.heartbeat_seconds),
        BackgroundLoop("wake", reconciler.wake_workers, settings.heartbeat_seconds) as waking,
    ):
        yield waking.wake
