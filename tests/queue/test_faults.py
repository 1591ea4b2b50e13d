"""Real processes are killed, paused and cut off in mid-job. The numbers must not change."""

import sys
import time
from collections import Counter
from datetime import timedelta
from functools import partial
from operator import itemgetter

import psutil
import pytest
from sqlalchemy import text

from featpick.services.store.jobs import tasks
from tests.queue.stack import LONGER, SMALL, Stack, compute_processes, numbers, paused, run_cli
from tests.servers import Worker, is_running, wait_for

LEASE = 2

WITHOUT_THE_FENCE = """
import dataclasses
from featpick.cli import main
from featpick.services.store.jobs import tasks

fence = tasks.fence
tasks.fence = lambda claim: fence(dataclasses.replace(claim, attempt=tasks.Task.attempt))
main()
"""


def started(tmp_path_factory, cohort_file, **options):
    # On a crowded machine a lease this short can lapse by itself, hence the many chances.
    settings = {"lease_seconds": LEASE, "max_crashes": 10} | options
    with Stack(tmp_path_factory.mktemp("home"), **settings) as stack:
        stack.dataset = stack.upload(cohort_file)
        yield stack


@pytest.fixture(scope="module")
def embedded(tmp_path_factory, cohort_file):
    yield from started(tmp_path_factory, cohort_file, distributed=False)


@pytest.fixture(scope="module")
def servers(tmp_path_factory, cohort_file):
    yield from started(tmp_path_factory, cohort_file, distributed=True)


@pytest.fixture
def distributed(servers):
    servers.keep_workers(2)
    return servers


@pytest.fixture(params=["embedded", "distributed"])
def stack(request):
    return request.getfixturevalue(request.param)


def survive(stack, fault, undisturbed):
    """Do `fault` to a job in its middle, and give the step that was under way as it ended."""
    job = stack.submit(stack.dataset, LONGER)
    with stack.mid_job(job) as running:
        finished = {task.position: task.attempt for task in stack.tasks(job, state="done")}
        fault(running)
    assert numbers(stack.results(job)) == undisturbed
    tasks_now = stack.tasks(job)
    assert {position: tasks_now[position].attempt for position in finished} == finished
    return tasks_now[running.position]


def test_the_service_gives_the_numbers_of_the_command_line(stack, cohort_file, tmp_path):
    spec = {"target": "died", "validation": {"folds": 5}}
    job = stack.submit(stack.dataset, spec)
    results = run_cli(cohort_file, spec, tmp_path)
    assert numbers(stack.results(job)) == numbers(results)

    def rows(query):
        with stack.database.read() as session:
            return session.execute(text(f"{query} WHERE experiment_id = :id"), {"id": job}).all()

    assert set(rows("SELECT * FROM ranked_features")) == {
        (job, selector, *ranked.values(), "default")
        for selector, ranking in results["rankings"].items()
        for ranked in ranking
    }
    chosen, key = results["recommendation"], itemgetter("selector", "classifier", "k")
    quoted = [chosen if key(arm) == key(chosen) else arm for arm in results["evaluations"]]
    columns = "selector, k, reference, classifier, metric, mean, low, high"
    assert Counter(map(tuple, rows(f"SELECT {columns} FROM evaluation_metrics"))) == Counter(
        (*map(arm.get, ["selector", "k", "name", "classifier"]), metric, *estimate.values())
        for arm in quoted + results["references"]
        for metric, estimate in arm["metrics"].items()
    )
    assert rows("SELECT status, selector, k, roc_auc FROM experiment_overview") == [
        ("succeeded", chosen["selector"], chosen["k"], chosen["metrics"]["roc_auc"]["mean"])
    ]
    assert rows("SELECT key FROM step_outputs") == []


def test_folds_spread_over_the_workers(distributed):
    job = distributed.submit(distributed.dataset, LONGER)
    with distributed.mid_job(job):
        wait_for(
            lambda: len({one.worker_id for one in distributed.tasks(job, state="running")}) > 1
        )
    distributed.results(job)


def test_killing_the_compute_process(stack, undisturbed):
    def kill(running):
        for process in compute_processes(stack.runner_of(running).process):
            process.kill()

    assert survive(stack, kill, undisturbed).crashes >= 1


def test_killing_the_api(stack, undisturbed):
    def kill_and_restart(_running):
        stack.api.kill()
        stack.api.start()

    survive(stack, kill_and_restart, undisturbed)


def test_killing_a_worker(distributed, undisturbed):
    task = survive(distributed, lambda running: distributed.runner_of(running).kill(), undisturbed)
    assert task.crashes >= 1


def test_stopping_gracefully_hands_the_task_back_at_no_cost(stack, undisturbed):
    def restart(running):
        runner = stack.runner_of(running)
        runner.stop()
        assert runner.process.returncode == 0
        assert runner.events("task ended")[-1]["outcome"] == "released"
        if runner is stack.api:
            runner.start()

    task = survive(stack, restart, undisturbed)
    assert task.attempt - task.crashes == 2


def test_wiping_redis(distributed, undisturbed):
    def wipe(_running):
        waiting.append(distributed.submit(distributed.dataset, LONGER))
        distributed.redis.stop()
        waiting.append(distributed.submit(distributed.dataset, LONGER))
        distributed.redis.start()

    waiting = []
    survive(distributed, wipe, undisturbed)
    waiting.append(distributed.submit(distributed.dataset, LONGER))
    assert [numbers(distributed.results(job)) for job in waiting] == [undisturbed] * 3


def test_restarting_postgres_throws_no_work_away(distributed, undisturbed):
    def restart(_running):
        distributed.postgres.stop()
        for process in distributed.computers():
            process.resume()
        time.sleep(LEASE * 1.5)
        distributed.postgres.start()

    assert survive(distributed, restart, undisturbed).attempt == 1


def test_duplicating_every_message(distributed, undisturbed):
    broker = distributed.redis.client
    with broker.monitor() as monitor:
        job = distributed.submit(distributed.dataset, LONGER)
        copied = set()
        while not distributed.tasks(job, kind="results", state="done"):
            broker.ping()  # so that there is always something to read
            while (command := monitor.next_command()["command"]) != "PING":
                if command.startswith("LPUSH cpu ") and command not in copied:
                    copied.add(command)
                    broker.lpush("cpu", command.removeprefix("LPUSH cpu "))
    assert copied
    assert numbers(distributed.results(job)) == undisturbed
    wait_for(lambda: broker.llen("cpu") == 0)
    assert {task.attempt - task.crashes for task in distributed.tasks(job)} == {1}
    assert len(distributed.workers) == 2


def test_a_backlog_does_not_multiply_messages(distributed):
    job = distributed.submit(distributed.dataset, LONGER)
    with distributed.mid_job(job):
        time.sleep(LEASE)
        assert len(distributed.tasks(job, state="ready")) > 10
        assert distributed.redis.client.llen("cpu") <= 6  # 2 workers, 3 senders
    distributed.results(job)


def test_a_full_disk_refuses_an_upload_and_harms_nothing(stack, undisturbed, cohort_file):
    def upload_too_much(_running):
        scratch = stack.settings["home"] / "datasets" / ".scratch"
        room = stack.api.process.rlimit(psutil.RLIMIT_FSIZE)
        stack.api.process.rlimit(psutil.RLIMIT_FSIZE, (2**24, room[1]))
        try:
            reply = stack.client.post("/datasets", content=b"a,b\n" + b"1,2\n" * (2**22 + 9))
        finally:
            stack.api.process.rlimit(psutil.RLIMIT_FSIZE, room)
        assert reply.status_code == 507
        assert all(path.name.startswith("cohort-") for path in scratch.iterdir())
        assert [one["id"] for one in stack.call("GET", "/datasets")["items"]] == [stack.dataset]

    survive(stack, upload_too_much, undisturbed)


def test_cancelling_frees_the_cores_for_the_next_job(stack):
    job = stack.submit(stack.dataset, LONGER)
    with stack.mid_job(job) as running:
        [busy] = compute_processes(stack.runner_of(running).process)
        assert stack.call("POST", f"/experiments/{job}/cancel")["status"] == "cancelled"
        wait_for(lambda: not is_running(busy), seconds=15)
    stack.results(stack.submit(stack.dataset, SMALL))
    assert stack.ended(job)["status"] == "cancelled"


def test_a_machine_that_sleeps_past_the_lease_loses_no_task(embedded, undisturbed):
    def sleep(_running):
        with paused([embedded.api.process]):
            time.sleep(LEASE * 1.5)
        time.sleep(LEASE)

    assert survive(embedded, sleep, undisturbed).attempt == 1


def pause_past_the_lease(stack, worker, running):
    """Let another attempt hold the task when the worker wakes, with its value in hand."""
    job, position = running.experiment_id, running.position
    [computer] = compute_processes(worker.process)
    with paused([process for process in worker.family() if process != computer]):
        computer.resume()
        wait_for(lambda: stack.tasks(job, position=position, state="ready"))
        with stack.database.write() as session:
            rival = tasks.claim(session, job, "cpu", "rival", timedelta(hours=1))
    assert rival.position == position

    [ending] = wait_for(
        lambda: [
            event
            for event in worker.events("task ended")
            if (event["experiment"], event["task"]) == (job, running.key)
            and event["attempt"] == running.attempt
        ]
    )
    assert ending["outcome"] == "superseded", "a stale attempt was let through"
    with stack.database.write() as session:
        tasks.release(session, rival)


def test_pausing_a_worker_past_its_lease(servers, undisturbed):
    servers.keep_workers(1)
    survive(servers, partial(pause_past_the_lease, servers, *servers.workers), undisturbed)


def test_the_pause_test_fails_without_the_fence(servers, undisturbed):
    servers.keep_workers(0)
    worker = Worker(**servers.settings)
    worker.command = [sys.executable, "-c", WITHOUT_THE_FENCE, "worker"]
    servers.add_workers(worker)
    with pytest.raises(AssertionError, match="a stale attempt was let through"):
        survive(servers, partial(pause_past_the_lease, servers, worker), undisturbed)
    worker.stop()
