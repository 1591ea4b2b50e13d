"""Limits, poison, fairness and references, with real compute processes and no HTTP."""

import json
import logging
import os
import signal
import sys
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from featpick.services.common import logs
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.spec.fields import Spec
from featpick.services.store.data import datasets
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.jobs import experiments, results
from featpick.services.store.settings import Settings
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database
from featpick.worker import capacity, supervisor, warm
from featpick.worker.messages import Fault
from featpick.worker.runtime import serving
from tests.queue.stack import LONGER, MLP, SMALL, compute_processes, numbers, paused, tasks_of
from tests.servers import wait_for


class Service:
    def __init__(self, settings, database, notify):
        self.blobs, self.database, self._notify = open_blob_store(settings), database, notify

    def submit(self, spec, dataset="file:exports/cohort.csv"):
        resolved = resolve(Spec(**spec, dataset=dataset))
        with self.database.write() as session:
            row, _ = experiments.submit(session, resolved, principal="me", max_unfinished=9)
        self._notify()
        return row.id

    def read(self, query, *arguments):
        with self.database.read() as session:
            return query(session, *arguments)

    def ended(self, job):
        return wait_for(lambda: (row := self.read(experiments.get, job)).is_finished and row)

    def computer(self):
        [process] = wait_for(lambda: set(compute_processes(psutil.Process())) - self.others)
        return process


@pytest.fixture
def service_with(tmp_path, cohort_file):
    @contextmanager
    def start(**given):
        sources = {"exports": cohort_file.parent.as_uri()}
        settings = Settings(home=tmp_path, workers=1, task_niceness=0, sources=sources, **given)
        others = set(compute_processes(psutil.Process()))
        with closing(Database(settings)) as database:
            schema.prepare(database)
            with serving(settings, database) as notify:
                service = Service(settings, database, notify)
                service.others = others
                yield service
        assert set(compute_processes(psutil.Process())) <= others

    return start


def test_a_reference_becomes_a_dataset_and_a_bad_one_leaves_nothing(service_with, undisturbed):
    with service_with() as service:
        missing = service.submit(SMALL, "file:exports/absent.csv")
        misspelt = service.submit(SMALL | {"target": "dead"})
        job = service.submit(LONGER)
        assert service.ended(missing).error_code == "invalid_input"
        assert "Did you mean 'died'?" in service.ended(misspelt).error_message
        snapshot = service.read(datasets.get, service.ended(job).spec["dataset"])
        document = json.loads(service.read(results.document, job))
        assert numbers(document) == undisturbed
        assert (snapshot.sha256, snapshot.row_count) == (document["dataset"]["sha256"], 300)
        stored = {path.name for path in service.blobs.folder.rglob("*") if path.is_file()}
        assert stored == {dataset.id for dataset in service.read(datasets.page, 9)}


def test_tasks_stay_in_the_session_where_niceness_counts_but_out_of_reach_of_ctrl_c(service_with):
    with service_with() as service:
        computer = service.computer().pid
        assert os.getsid(computer) == os.getsid(0)
        assert os.getpgid(computer) != os.getpgid(0)


def test_a_small_job_overtakes_a_large_one(service_with):
    with service_with() as service:
        large = service.submit(SMALL | {"validation": {"folds": 50, "repeats": 100}})
        wait_for(lambda: service.read(experiments.get, large).tasks_done > 3)
        assert service.ended(service.submit(SMALL)).status == "succeeded"
        assert service.read(experiments.get, large).status == "running"


def test_a_job_that_keeps_killing_its_process_fails_alone(service_with):
    with service_with(max_crashes=2) as service:
        service.computer().suspend()
        poison = service.submit(SMALL)
        # A process that dies just before it is handed the task is replaced, and that costs no try.
        while not service.read(experiments.get, poison).is_finished:
            victim = service.computer()
            victim.suspend()
            wait_for(
                lambda: (
                    service.read(experiments.get, poison).is_finished
                    or tasks_of(service.database, poison, state="running")
                )
            )
            victim.send_signal(signal.SIGKILL)
            service.others.add(victim)
        assert "SIGKILL" in service.ended(poison).error_message
        assert service.ended(service.submit(SMALL)).status == "succeeded"


def test_a_task_that_runs_out_of_time_is_killed_and_says_so(service_with):
    with service_with(task_seconds=0.5) as service, paused([stuck := service.computer()]):
        failed = service.ended(service.submit(SMALL))
        assert failed.error_code == "out_of_time"
        assert "0.5 seconds (FEATPICK_TASK_SECONDS)" in failed.error_message
        assert not stuck.is_running()


def test_a_task_that_runs_out_of_memory_fails_alone(service_with, cohort_file):
    with (cohort_file.parent / "large.csv").open("w") as large:
        large.write(",".join(["died", *(f"lab_{n}" for n in range(99))]) + "\n")
        large.write(("1," * 99 + "0\n" + "0," * 99 + "1\n") * 600_000)
    with service_with(task_memory_mb=640) as service:
        greedy, modest = service.submit(SMALL, "file:exports/large.csv"), service.submit(SMALL)
        assert "over 640 MiB (FEATPICK_TASK_MEMORY_MB)" in service.ended(greedy).error_message
        assert service.ended(modest).status == "succeeded"
        wait_for(lambda: not any(service.blobs.scratch_dir.iterdir()))


def test_a_process_that_cannot_start_says_why_and_not_that_memory_ran_out(
    service_with, monkeypatch
):
    monkeypatch.setattr(warm, "_RUNNER", "a_library_that_is_missing")
    with service_with(max_crashes=1) as service:
        message = service.ended(service.submit(SMALL)).error_message
    assert "could not start" in message
    assert "No module named 'a_library_that_is_missing'" in message
    assert "memory" not in message


def test_a_full_gpu_is_tried_again_and_then_done_without_or_named(service_with, monkeypatch):
    monkeypatch.setattr(capacity, "gpu_fault", lambda _settings: None)
    monkeypatch.setattr(warm, "_RUNNER", "tests.queue.full_gpu:Runner")
    monkeypatch.setattr(supervisor, "_GPU_PAUSE", timedelta(0))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(Path(__file__).parents[2]), *sys.path]))
    spec = MLP | {"validation": {"holdout": 0.3}}
    with service_with(max_crashes=2) as service:
        auto = service.ended(service.submit(spec))
        cuda = service.ended(service.submit(spec | {"device": "cuda"}))
        assert (auto.status, cuda.error_code) == ("succeeded", "gpu_full")
        assert max(task.attempt for task in tasks_of(service.database, auto.id)) == 3
        assert max(task.attempt for task in tasks_of(service.database, cuda.id)) == 2


def test_an_unexpected_exception_is_told_by_type_and_place_alone():
    try:
        float("Jane Doe")
    except ValueError as error:
        fault = Fault.of(error)
        record = logging.makeLogRecord({"msg": "failed", "exc_info": (ValueError, error, None)})
    with logs.bound(request_id="7"):
        line = logs.JsonFormatter().format(record)
    assert "Jane" not in repr(fault) + line
    assert "ValueError at queue/test_supervision.py:" in fault.failure.message
    assert (json.loads(line)["request_id"], json.loads(line)["places"]) == ("7", fault.places)
