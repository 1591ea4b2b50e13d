"""Claims tasks one at a time, has them computed, and records each outcome.

`featpick serve` and Celery run this same class; they differ only in what calls `drain`.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from featpick.services.common import logs
from featpick.services.store.data import datasets
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.jobs import tasks, workers
from featpick.services.store.jobs.tasks import Claim, SupersededError
from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import UNAVAILABLE, Database
from featpick.services.store.tables.base import new_id
from featpick.services.store.tables.datasets import Dataset
from featpick.services.store.tables.jobs import ExperimentRow, Queue, TaskKind
from featpick.worker.messages import Done, Fault, Run
from featpick.worker.warm import OpenExperiment, WarmProcess

log = logging.getLogger(__name__)

_IDLE_SECONDS = 120
_GPU_PAUSE = timedelta(seconds=10)  # for whatever has filled the GPU to finish

_FINISH: dict[TaskKind, Callable[[Session, Claim, Any], None]] = {
    "snapshot": tasks.finish_snapshot,
    "plan": tasks.finish_plan,
    "step": tasks.finish_step,
    "results": tasks.finish_results,
    "validation": tasks.finish_validation,
}

T = TypeVar("T")


class StoppingError(Exception):
    """The worker is shutting down."""


class Supervisor:
    """One slot for tasks of `queue`.

    Args:
        notify: Called after each task, which may have made others ready.
        stopping: Set to true, from any thread or process, to hand back the task in hand.
    """

    def __init__(
        self,
        settings: Settings,
        database: Database,
        queue: Queue,
        notify: Callable[[], None],
        stopping: c_bool,
    ) -> None:
        self.id = workers.new_worker_id()
        self.queue = queue
        self._settings, self._database, self._blobs = settings, database, open_blob_store(settings)
        self._notify, self._stopping = notify, stopping
        self._device = settings.gpu_device if queue == "gpu" else "cpu"
        self._busy = threading.Lock()
        self._process = WarmProcess(settings, self._blobs.scratch_dir)
        self._renewed_at = 0.0

    def drain(self) -> None:
        """Run tasks until none is ready. After an error, the task's lease lapses and frees it."""
        with self._busy, logs.bound(worker=self.id):
            try:
                while claim := self._claim():
                    with logs.bound(experiment=claim.experiment_id, task=claim.key):
                        self._attempt(claim)
                    self._notify()
            except Exception:
                log.exception("stopped taking tasks until the next call")

    def announce(self, *, stopped: bool = False) -> None:
        """Renew this worker's place among the live ones, or record that it has stopped."""
        with self._database.write() as session:
            workers.announce(session, self.id, self.queue, self._settings.lease, stopped=stopped)

    def drop_unused_data(self) -> None:
        """Drop from memory the data of an experiment that is over, deleted or long idle."""
        if not self._busy.acquire(blocking=False):
            return
        try:
            if (opened := self._process.opened) and not self._is_wanted(opened):
                self._process.forget(self._check_stopping)
        finally:
            self._busy.release()

    def close(self) -> None:
        with self._busy:
            self._process.close()
        with suppress(*UNAVAILABLE):
            self.announce(stopped=True)

    def _claim(self) -> Claim | None:
        while not self._stopping.value:
            with self._database.write() as session:
                chosen = tasks.next_experiment(session, self.queue, self._process.preferred)
                if chosen is None:
                    break
                claim = tasks.claim(session, chosen, self.queue, self.id, self._settings.lease)
            if claim:
                return claim
        return None

    def _attempt(self, claim: Claim) -> None:
        dataset_id = new_id()
        if claim.kind != "snapshot":
            self._run(claim, dataset_id)
            if claim.kind == "results" and claim.spec.get("events"):
                datasets.remove_unrecorded(self._database, self._blobs)  # its summaries
            return
        with scratch.marking(self._blobs.scratch_dir, dataset_id) as mark:
            self._run(claim, dataset_id)
            self._discard_unless_recorded(dataset_id)
            mark.unlink()

    def _run(self, claim: Claim, dataset_id: str) -> None:
        started = self._renewed_at = time.monotonic()
        try:
            outcome = self._record(claim, self._compute(claim, dataset_id))
        except SupersededError:
            outcome = {"outcome": "superseded"}
        seconds = round(time.monotonic() - started, 3)
        log.info("task ended", extra={"attempt": claim.attempt, "seconds": seconds, **outcome})

    def _compute(self, claim: Claim, dataset_id: str) -> Done | Fault | None:
        """None means that the task should simply be run again."""
        check = partial(self._keep_lease, claim)
        try:
            stage = self._process.prepare_for(claim, check)
            outputs = self._outputs(claim, stage) if claim.stage > stage else {}
            was_fresh = self._process.is_fresh
            reply = self._process.run(Run(claim, outputs, self._device, dataset_id), check)
        except StoppingError:
            self._process.close()
            return None
        except Exception:
            self._process.replace()
            raise
        if isinstance(reply, Fault) and reply.failure.code == "out_of_memory" and not was_fresh:
            return None  # memory that an earlier experiment left behind may be to blame
        return reply

    def _outputs(self, claim: Claim, from_stage: int) -> dict[str, bytes]:
        with self._database.read() as session:
            return tasks.earlier_outputs(session, claim, from_stage)

    def _check_stopping(self) -> None:
        if self._stopping.value:
            raise StoppingError

    def _keep_lease(self, claim: Claim) -> None:
        self._check_stopping()
        if time.monotonic() - self._renewed_at >= self._settings.heartbeat_seconds:
            self._renewed_at = time.monotonic()
            with suppress(*UNAVAILABLE), self._database.write() as session:
                tasks.heartbeat(session, claim, self._settings.lease)

    def _record(self, claim: Claim, reply: Done | Fault | None) -> dict[str, object]:
        """Write the outcome down, and describe it for the log."""
        if reply is None:
            self._persist(lambda session: tasks.release(session, claim))
            return {"outcome": "released"}
        if isinstance(reply, Fault):
            return self._record_fault(claim, reply)
        try:
            self._persist(lambda session: _FINISH[claim.kind](session, claim, reply.value))
        except (SupersededError, StoppingError):
            raise
        except Exception as error:  # the database refuses the value, and always would
            return self._record_fault(claim, Fault.of(error))
        return {"outcome": "done"}

    def _record_fault(self, claim: Claim, fault: Fault) -> dict[str, object]:
        failure, cap = fault.failure, self._settings.max_crashes
        if failure == tasks.GPU_FULL:
            self._persist(lambda session: tasks.wait_for_gpu(session, claim, _GPU_PAUSE, cap))
        elif fault.retryable:
            self._persist(lambda session: tasks.crash(session, claim, failure.message, cap))
        else:
            self._persist(lambda session: tasks.fail(session, claim, failure))
        return {"outcome": failure.code, "cause": failure.message, "places": fault.places}

    def _persist(self, action: Callable[[Session], T]) -> T:
        """Wait out an outage of the database, so that finished work is not thrown away."""
        while True:
            try:
                with self._database.write() as session:
                    return action(session)
            except UNAVAILABLE as error:
                self._check_stopping()
                log.warning("waiting for the database", exc_info=error)
                time.sleep(self._settings.heartbeat_seconds)

    def _discard_unless_recorded(self, dataset_id: str) -> None:
        if self._persist(lambda session: session.get(Dataset, dataset_id)) is None:
            scratch.remove_abandoned(self._blobs.scratch_dir)
            self._blobs.delete(dataset_id)

    def _is_wanted(self, opened: OpenExperiment) -> bool:
        with self._database.read() as session:
            experiment = session.get(ExperimentRow, opened.experiment_id)
        is_idle = time.monotonic() - opened.used_at > _IDLE_SECONDS
        return not (experiment is None or experiment.is_finished or is_idle)
