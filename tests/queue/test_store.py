"""The queue's contract, held on SQLite and on Postgres alike."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import func, select

from featpick.services.common.errors import ConflictError, InputError, NotFoundError
from featpick.services.evaluation.running.steps import Step
from featpick.services.spec.fields import Spec
from featpick.services.store.data import datasets
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.jobs import experiments, recovery, results, tasks, workers
from featpick.services.store.jobs.experiments import Failure, Idempotency, QueueFullError
from featpick.services.store.jobs.tasks import SupersededError
from featpick.services.store.settings import Settings
from featpick.services.store.tables.jobs import StepOutput, Task
from featpick.worker.reconciler import Reconciler

LONG, LAPSED = timedelta(hours=1), timedelta(seconds=-1)
TWO_STAGES = [Step("a", 0, False), Step("b", 0, False), Step("c", 1, False)]
WITH_TORCH = [Step("plain", 0, False), Step("network", 0, True)]
PROFILE = {"rows": 40, "columns": [{"name": "y"}]}
CRASH_WHILE_STORING = """
import os, pathlib, sys
from featpick.services.store.data import datasets
from featpick.services.store.files import folder_store
blobs = folder_store.FolderStore(pathlib.Path(sys.argv[1]), "datasets")
(path := blobs.scratch_dir / "upload").write_text("y")
with datasets.storing(blobs, path):
    os._exit(0)
"""


class Queue:
    """Each call is one transaction."""

    def __init__(self, database, home):
        self.database, self.blobs = database, open_blob_store(Settings(home=home))
        self.dataset = self.upload()

    def do(self, action, *arguments, **keywords):
        with self.database.write() as session:
            return action(session, *arguments, **keywords)

    def upload(self, profile=PROFILE):
        path = self.blobs.scratch_dir / "upload"
        path.write_text("y\n")
        described = {"name": None, "sha256": "0", "size_bytes": 2, "principal": "me"}
        with datasets.storing(self.blobs, path) as dataset_id:
            return self.do(datasets.create, dataset_id, profile=profile, **described).id

    def submit(self, principal="me", cap=99, idempotency=None, **fields):
        spec = Spec(**{"dataset": self.dataset, "target": "y"} | fields)
        rules = {"principal": principal, "max_unfinished": cap, "idempotency": idempotency}
        return self.do(experiments.submit, spec, **rules)[0].id

    def planned(self, steps=TWO_STAGES, **fields):
        experiment_id = self.submit(**fields)
        self.do(tasks.finish_plan, self.claim(experiment_id), steps)
        return experiment_id

    def claim(self, experiment_id, queue="cpu", lease=LONG):
        return self.do(tasks.claim, experiment_id, queue, "worker", lease)

    def rescue(self, max_crashes=3):
        for experiment_id in self.do(recovery.experiments_to_rescue):
            self.do(recovery.rescue, experiment_id, max_crashes)

    def get(self, experiment_id):
        return self.do(experiments.get, experiment_id)

    def count(self, table):
        return self.do(lambda session: session.scalar(select(func.count()).select_from(table)))


@pytest.fixture
def queue(database, tmp_path):
    return Queue(database, tmp_path)


def together(*actions):
    """What each action returns or raises when all start at one moment."""
    start = Barrier(len(actions))

    def run(action):
        start.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        futures = [pool.submit(run, action) for action in actions]
    return [future.exception() or future.result() for future in futures]


class TestAccepting:
    def test_twenty_submissions_with_one_key_make_one_job(self, queue):
        ids = together(*[lambda: queue.submit(idempotency=Idempotency("key", "same"))] * 20)
        assert set(ids) == {row.id for row in queue.do(experiments.page, 99)}
        assert len(set(ids)) == 1

    def test_a_key_belongs_to_one_request_and_one_caller(self, queue):
        mine = queue.submit(idempotency=Idempotency("key", "first"))
        with pytest.raises(InputError, match="different request"):
            queue.submit(idempotency=Idempotency("key", "second"))
        assert queue.submit("other", idempotency=Idempotency("key", "first")) != mine

    def test_the_cap_holds_in_a_race_and_counts_only_ones_own_unfinished_jobs(self, queue):
        outcomes = together(*[lambda: queue.submit(cap=3)] * 10)
        accepted = [outcome for outcome in outcomes if not isinstance(outcome, QueueFullError)]
        assert len(accepted) == 3
        queue.submit("other", cap=3)
        queue.do(experiments.cancel, accepted[0])
        queue.submit(cap=3)

    def test_pages_miss_nothing_when_rows_come_and_go(self, queue):
        ids = [queue.submit() for _ in range(5)]
        first = queue.do(experiments.page, 2)
        queue.submit()
        queue.do(experiments.delete, first[-1].id)
        rest = queue.do(experiments.page, 9, (first[-1].created_at, first[-1].id))
        assert [row.id for row in [*first, *rest]] == ids[::-1]


class TestDatasets:
    def test_deleting_waits_for_its_experiments_and_then_removes_the_bytes(self, queue):
        experiment_id, path = queue.submit(), queue.blobs.local_path(queue.dataset)
        with pytest.raises(ConflictError, match=experiment_id):
            queue.do(datasets.delete, queue.blobs, queue.dataset)
        assert path.exists()
        queue.do(experiments.cancel, experiment_id)
        queue.do(datasets.delete, queue.blobs, queue.dataset)
        assert not path.exists()
        with pytest.raises(NotFoundError):
            queue.submit()

    def test_of_a_submission_and_a_deletion_exactly_one_wins(self, queue):
        for _ in range(5):
            queue.dataset = queue.upload()
            outcomes = together(
                queue.submit, lambda: queue.do(datasets.delete, queue.blobs, queue.dataset)
            )
            assert sum(isinstance(one, ConflictError | NotFoundError) for one in outcomes) == 1

    def test_bytes_are_not_kept_without_their_row(self, queue):
        with pytest.raises(KeyError):
            queue.upload(profile={})
        assert {path.name for path in queue.blobs.folder.glob("[!.]*")} == {queue.dataset}

    def test_bytes_that_a_crash_left_unrecorded_are_removed_and_no_others(self, queue, tmp_path):
        blobs = queue.blobs
        subprocess.run([sys.executable, "-c", CRASH_WHILE_STORING, tmp_path], check=True)
        with scratch.marking(blobs.scratch_dir, queue.dataset):
            pass  # as a crash just after the commit leaves it
        (blobs.folder / "of-a-later-backup").write_text("y")
        (arriving := blobs.scratch_dir / "arriving").write_text("y")
        with datasets.storing(blobs, arriving) as in_flight:
            assert len(list(blobs.folder.glob("[!.]*"))) == 4
            blobs.sweep()
            datasets.remove_unrecorded(queue.database, blobs)
        kept = {path.name for path in blobs.folder.rglob("*") if path.is_file()}
        assert kept == {queue.dataset, "of-a-later-backup", in_flight}

    def test_a_reference_named_twice_is_snapshotted_once_before_the_plan(self, queue):
        name = "file:exports/a.csv"
        experiment_id = queue.submit(dataset=name, validation={"external": name})
        claim = queue.claim(experiment_id)
        assert (claim.kind, queue.claim(experiment_id)) == ("snapshot", None)
        queue.do(tasks.finish_snapshot, claim, tasks.Snapshot("copy", "0", 2, PROFILE))
        plan = queue.claim(experiment_id)
        assert (plan.kind, Spec(**plan.spec).datasets()) == ("plan", ["copy", "copy"])
        assert queue.do(datasets.get, "copy").source == name


class TestClaiming:
    def test_racing_workers_never_share_a_task(self, queue):
        experiment_id = queue.planned([Step(str(n), 0, False) for n in range(6)])
        claims = together(*[lambda: queue.claim(experiment_id)] * 10)
        assert sorted(claim.key for claim in claims if claim) == list("012345")

    def test_the_last_two_of_a_stage_finishing_together_open_the_next(self, queue):
        for _ in range(5):
            job = queue.planned()
            a, b = queue.claim(job), queue.claim(job)
            assert queue.claim(job) is None
            together(
                lambda a=a: queue.do(tasks.finish_step, a, b"A"),
                lambda b=b: queue.do(tasks.finish_step, b, b"B"),
            )
            assert queue.do(tasks.earlier_outputs, queue.claim(job), 0) == {"a": b"A", "b": b"B"}
            assert (queue.get(job).tasks_done, queue.get(job).tasks_total) == (3, 5)

    def test_a_new_job_goes_before_one_already_served_once_that_ones_turn_is_over(self, queue):
        large = queue.planned([Step(str(n), 0, False) for n in range(50)])
        running, small = queue.claim(large), queue.submit()
        assert queue.do(tasks.next_experiment, "cpu") == small
        queue.do(tasks.finish_step, running, b"")
        assert queue.do(tasks.next_experiment, "cpu", large) == large
        assert queue.do(tasks.next_experiment, "cpu") == small
        queue.submit()
        queue.do(tasks.finish_plan, queue.claim(small), TWO_STAGES)
        assert queue.do(tasks.next_experiment, "cpu") == large


class TestFence:
    @pytest.mark.parametrize(
        ("write", "arguments"),
        [
            (tasks.heartbeat, [LONG]),
            (tasks.finish_step, [b"stale"]),
            (tasks.fail, [Failure("code", "stale")]),
            (tasks.crash, ["stale", 1]),
            (tasks.release, []),
        ],
    )
    def test_only_the_latest_attempt_can_write(self, queue, write, arguments):
        job = queue.planned()
        stale = queue.claim(job, lease=LAPSED)
        queue.rescue()
        latest = queue.claim(job)
        assert (latest.key, latest.attempt) == (stale.key, 2)
        with pytest.raises(SupersededError):
            queue.do(write, stale, *arguments)
        queue.do(write, latest, *arguments)

    @pytest.mark.parametrize("stop", [experiments.cancel, experiments.delete])
    def test_a_stopped_job_takes_no_more_writes_and_keeps_no_outputs(self, queue, stop):
        job = queue.planned()
        queue.do(tasks.finish_step, queue.claim(job), b"")
        running = queue.claim(job)
        queue.do(stop, job)
        with pytest.raises(SupersededError):
            queue.do(tasks.heartbeat, running, LONG)
        with pytest.raises(SupersededError):
            queue.do(tasks.finish_step, running, b"")
        assert (queue.do(tasks.next_experiment, "cpu"), queue.count(StepOutput)) == (None, 0)

    def test_of_cancelling_and_completing_exactly_one_wins(self, queue):
        row = {"target": "y", "dataset_sha256": "0", "row_count": 1, "feature_count": 1}
        rows = results.ResultRows(row | {"document": "{}"}, [], [])
        for _ in range(5):
            job = queue.planned(TWO_STAGES[:1])
            queue.do(tasks.finish_step, queue.claim(job), b"")
            last = queue.claim(job)
            cancelled, finished = together(
                lambda job=job: queue.do(experiments.cancel, job),
                lambda last=last: queue.do(tasks.finish_results, last, rows),
            )
            if queue.get(job).status == "succeeded":
                assert isinstance(cancelled, ConflictError)
                assert queue.do(results.document, job) == "{}"
            else:
                assert isinstance(finished, SupersededError)
                with pytest.raises(ConflictError, match="cancelled"):
                    queue.do(results.document, job)


class TestRecovery:
    def test_a_renewed_lease_is_left_alone(self, queue):
        claim = queue.claim(queue.submit(), lease=LAPSED)
        queue.do(tasks.heartbeat, claim, LONG)
        assert queue.do(recovery.rescue, claim.experiment_id, 3) == []

    def test_two_reconcilers_count_one_crash(self, queue):
        job = queue.submit()
        queue.claim(job, lease=LAPSED)
        assert together(queue.rescue, queue.rescue) == [None, None]
        assert queue.do(lambda session: session.scalars(select(Task.crashes)).all()) == [1]

    def test_crashes_use_up_the_cap_and_releases_do_not(self, queue):
        job = queue.submit()
        for _ in range(3):
            queue.do(tasks.release, queue.claim(job))
        queue.do(tasks.crash, queue.claim(job), "it died", 2)
        assert queue.get(job).status == "running"
        queue.claim(job, lease=LAPSED)
        queue.rescue(max_crashes=2)
        assert (queue.get(job).status, queue.get(job).error_code) == ("failed", "crashed")

    def test_a_reconciler_that_was_away_gives_workers_a_lease_to_report(self, queue, monkeypatch):
        reconciler = Reconciler(Settings(lease_seconds=20), queue.database, None)
        job = queue.submit()

        def looks_at(*moments):
            for moment in moments:
                with monkeypatch.context() as patch:
                    patch.setattr(time, "time", lambda moment=moment: moment)
                    reconciler.rescue()

        looks_at(1000, 1010, 1020)
        queue.claim(job, lease=LAPSED)
        looks_at(2000, 2010, 2019)
        assert queue.do(tasks.backlog)["cpu"].ready == 0
        looks_at(2020)
        assert queue.do(tasks.backlog)["cpu"].ready == 1


class TestGpuRouting:
    @pytest.mark.parametrize(
        ("device", "lease", "on_gpu"),
        [("auto", LONG, 1), ("auto", LAPSED, 0), ("cpu", LONG, 0), ("cuda", LONG, 1)],
    )
    def test_only_torch_steps_go_to_a_gpu_worker_that_is_alive(self, queue, device, lease, on_gpu):
        queue.do(workers.announce, "card", "gpu", lease)
        queue.planned(WITH_TORCH, device=device)
        waiting = queue.do(tasks.backlog)
        assert (waiting["gpu"].ready, waiting["cpu"].ready) == (on_gpu, 2 - on_gpu)

    def test_a_cuda_job_outlasts_a_restart_of_the_gpu_worker_but_not_its_loss(self, queue):
        queue.do(workers.announce, "card", "gpu", LONG)
        auto, cuda = queue.planned(WITH_TORCH), queue.planned(WITH_TORCH, device="cuda")
        queue.do(workers.announce, "card", "gpu", LONG, stopped=True)
        queue.rescue()
        assert {queue.claim(auto).key, queue.claim(auto).key} == {"plain", "network"}
        assert queue.get(cuda).status == "running"
        queue.do(workers.announce, "card", "gpu", LAPSED, stopped=True)
        queue.rescue()
        assert (queue.get(cuda).status, queue.get(cuda).error_code) == ("failed", "no_gpu_worker")
