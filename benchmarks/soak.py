"""Many mixed jobs on Postgres, Redis and two Celery workers, while parts are killed at random.

    python -m benchmarks.soak [--jobs 200] [--seed 0]

Exits with 1 if a job is lost or duplicated, or differs from an undisturbed run.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from sqlalchemy import func, select

from featpick.services.evaluation.running.local import run_experiment
from featpick.services.spec.fields import Spec
from featpick.services.store.tables.jobs import ExperimentRow, StepOutput, Task
from featpick.services.store.tables.results import ResultFeature
from tests.queue.stack import SMALL, Stack, numbers, paused, write_cohort
from tests.servers import wait_for

LEASE_SECONDS = 3
JOBS_PER_FAULT = 4
SPECS = [
    SMALL,
    SMALL | {"selectors": ["forward", "rfe"], "classifiers": ["logistic"]},
    SMALL | {"selectors": ["lasso", "pca"], "classifiers": ["logistic"]},
    SMALL | {"classifiers": ["additive", "tree"], "validation": {"holdout": 0.3}},
    SMALL | {"reference_sets": {"bedside": ["lab_2"]}, "validation": {"folds": 10}},
]


def kill_compute(stack, dice):
    for process in dice.sample(computers := stack.computers(), min(1, len(computers))):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_worker(stack, dice):
    dice.choice(stack.workers).kill()
    stack.keep_workers(2)


def pause_worker(stack, dice):
    with paused(dice.choice(stack.workers).family()):
        time.sleep(2 * LEASE_SECONDS)


def kill_api(stack, _dice):
    stack.api.kill()
    stack.api.start()


def wipe_redis(stack, _dice):
    stack.redis.stop()
    stack.redis.start()


def crash_postgres(stack, _dice):
    stack.postgres.stop()
    stack.postgres.start()


def freeze_postgres(stack, _dice):
    with paused(stack.postgres.processes()):
        time.sleep(2 * LEASE_SECONDS)


FAULTS = [
    kill_compute,
    kill_worker,
    pause_worker,
    kill_api,
    wipe_redis,
    crash_postgres,
    freeze_postgres,
]


def insist(stack, method, path, **request):
    """Retry through outages, as a client with an idempotency key may."""

    def attempt():
        with suppress(httpx.TransportError):
            reply = stack.client.request(method, path, **request)
            return reply.status_code != 503 and [reply.raise_for_status().json()]

    return wait_for(attempt, seconds=600, interval=0.2)[0]


def submit_amid_faults(stack, specs, dice):
    """Submit a few jobs at a time, and break something while each few are at work.

    Faults come in shuffled rounds, so that every kind is met.
    """

    def submit(n):
        key = {"Idempotency-Key": str(n)}
        return insist(stack, "POST", "/experiments", json=specs[n], headers=key)["id"]

    submissions, faults, round_ = [], Counter(), []
    with ThreadPoolExecutor(1) as caller:
        for first in range(0, len(specs), JOBS_PER_FAULT):
            batch = [caller.submit(submit, n) for n in range(len(specs))[first:][:JOBS_PER_FAULT]]
            submissions += batch
            job = batch[0].result()
            wait_for(lambda job=job: insist(stack, "GET", f"/experiments/{job}")["started_at"], 600)
            time.sleep(dice.uniform(0, 0.3))
            round_ = round_ or dice.sample(FAULTS, len(FAULTS))
            (fault := round_.pop())(stack, dice)
            faults[fault.__name__] += 1
    return [submission.result() for submission in submissions], faults


def wait_until_ended(stack, job):
    wait_for(lambda: insist(stack, "GET", f"/experiments/{job}?wait=5")["finished_at"], 3600)


def tally(stack, jobs, expected):
    replies = [stack.client.get(f"/experiments/{job}/results") for job in jobs]
    same = [r.is_success and numbers(r.json()) == e for r, e in zip(replies, expected, strict=True)]
    ranked = sum(len(ranking) for one in expected for ranking in one["rankings"].values())
    with stack.database.read() as session:

        def count(table, *conditions):
            return session.scalar(select(func.count()).select_from(table).where(*conditions))

        work = {"tasks": count(Task), "tasks run again": count(Task, Task.attempt > 1)}
        completions = session.scalar(select(func.sum(ExperimentRow.tasks_done)))
        errors = {
            "jobs lost or different": same.count(False),
            "jobs duplicated": count(ExperimentRow) - len(jobs),
            "tasks recorded twice": completions - count(Task, Task.state == "done"),
            "ranking rows too many or few": count(ResultFeature) - ranked,
            "step outputs left": count(StepOutput),
            "partial files left": len(list(stack.settings["home"].glob("datasets/.scratch/*"))),
        }
    return work, errors


def soak(folder, n_jobs, dice):
    (exports := folder / "exports").mkdir()
    files = [write_cohort(exports / f"{n}.csv", 300 * n, 4 * n, seed=n) for n in (1, 2)]
    cases = [(file, spec) for file in files for spec in SPECS]
    truths = [
        numbers(json.loads(run_experiment(Spec(**spec, dataset=str(file))).model_dump_json()))
        for file, spec in cases
    ]
    chosen = dice.choices(range(len(cases)), k=n_jobs)
    settings = {
        "lease_seconds": LEASE_SECONDS,
        "max_crashes": 10,
        "max_queued_jobs": n_jobs,
        "sources": json.dumps({"exports": exports.as_uri()}),
    }
    with Stack(folder / "home", distributed=True, **settings) as stack:
        stack.keep_workers(2)
        names = {file: [stack.upload(file), f"file:exports/{file.name}"] for file in files}
        specs = [cases[n][1] | {"dataset": dice.choice(names[cases[n][0]])} for n in chosen]
        started = time.monotonic()
        jobs, faults = submit_amid_faults(stack, specs, dice)
        for job in jobs:
            wait_until_ended(stack, job)
        seconds = round(time.monotonic() - started)
        work, errors = tally(stack, jobs, [truths[n] for n in chosen])
    return {"jobs": n_jobs, "seconds": seconds, **work, **faults}, errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures, errors = soak(Path(folder), args.jobs, random.Random(args.seed))
    for name, value in (figures | errors).items():
        print(f"{name:30}{value:>8}")
    raise SystemExit(any(errors.values()))


if __name__ == "__main__":
    main()
