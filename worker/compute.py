"""The compute process: runs one task at a time for its supervisor, and never opens the database.

It lives between tasks, so libraries are imported and an experiment's data are read only once.
"""

import gc
import hashlib
import os
import pickle
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from featpick.services.columns.profile import profile_table
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.spec.fields import Spec
from featpick.services.store import sources
from featpick.services.store.blobs import open_blob_store
from featpick.services.store.results import ResultRows
from featpick.services.store.settings import Settings
from featpick.services.store.tasks import Snapshot
from featpick.services.tables.reading import read_table
from featpick.worker.messages import Done, Fault, Forget, Run


class Bench:
    """The experiment that is open, and the outputs of its finished stages."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._blobs = open_blob_store(settings)
        self._experiment: Experiment | None = None
        self._outputs: dict[str, bytes] = {}

    def answer(self, request: Run | Forget) -> Done | Fault:
        try:
            return self._run(request) if isinstance(request, Run) else self._forget()
        except Exception as error:
            return Fault.of(error)

    def _forget(self) -> Done:
        self._experiment, self._outputs = None, {}
        gc.collect()
        return Done()

    def _run(self, run: Run) -> Done:
        if run.claim.kind == "snapshot":
            return Done(self._snapshot(run.claim.key, run.claim.project, run.dataset_id))
        started = time.monotonic()
        if self._experiment is None:
            spec = Spec.model_validate(run.claim.spec)
            self._experiment = Experiment.open(spec, self._blobs.local_path)
        opening_seconds = time.monotonic() - started
        self._outputs |= run.outputs
        return Done(self._compute(self._experiment, run), opening_seconds)

    def _compute(self, experiment: Experiment, run: Run) -> object:
        if run.claim.kind == "plan":
            return experiment.steps
        if run.claim.kind == "step":
            return experiment.run_step(run.claim.key, self._outputs, run.device)
        return ResultRows.of(experiment.results(self._outputs))

    def _snapshot(self, reference: str, project: str, dataset_id: str) -> Snapshot:
        path = self._blobs.scratch_dir / dataset_id
        sources.snapshot(reference, self._settings.for_project(project), path)
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        profile = profile_table(read_table(path)).model_dump(mode="json")
        snapshot = Snapshot(dataset_id, sha256, path.stat().st_size, profile)
        self._blobs.put(dataset_id, path)
        return snapshot


def _listen(requests: SimpleQueue[Any]) -> None:
    """Pass on requests; when the supervisor's pipe closes, end at once, even in mid-task."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not reach `replies`
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=[requests], daemon=True).start()
    settings: Settings = requests.get()
    os.nice(settings.task_niceness)
    with suppress(OSError):  # if memory runs out, Linux is to kill this process and no other
        Path("/proc/self/oom_score_adj").write_text("1000")
    resolve(Spec(target="any"))  # imports the default methods before a job waits for them
    gc.freeze()
    bench = Bench(settings)
    while True:
        pickle.dump(bench.answer(requests.get()), replies)
        replies.flush()


if __name__ == "__main__":
    main()
