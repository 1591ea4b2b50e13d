"""A running service, driven over HTTP and watched through its database."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
from sqlalchemy import select

from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.jobs import Task
from tests.servers import Postgres, Redis, Serve, Worker, wait_for

SMALL = {
    "target": "died",
    "selectors": ["anova", "variance"],
    "classifiers": ["naive_bayes"],
    "k": [1, 3],
    "validation": {"folds": 5},
}
MLP = SMALL | {"classifiers": ["naive_bayes", {"name": "mlp", "epochs": 2, "hidden": [4]}]}
LONGER = SMALL | {"validation": {"folds": 10, "repeats": 3}}


def write_cohort(path, rows=300, features=6, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features)).round(3)
    died = x[:, 0] - x[:, 1] + 1.5 * random.normal(size=rows) > 0.5
    table = pd.DataFrame(x, columns=[f"lab_{n}" for n in range(features)])
    table.assign(died=died.astype(int)).to_csv(path, index=False)
    return path


def numbers(results):
    """All of a results document that does not depend on what the dataset is called."""
    return {name: part for name, part in results.items() if name not in ("spec", "provenance")}


def run_cli(path, spec, folder):
    folder.mkdir(exist_ok=True)
    (folder / "spec.json").write_text(json.dumps(spec))
    command = ["-m", "featpick", "run", path, "--spec", folder / "spec.json", "--out", folder]
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    return json.loads((folder / "results.json").read_text())


def compute_processes(parent):
    return child_processes(parent, "featpick.worker.compute")


def child_processes(parent, module):
    found = []
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(word.startswith(module) for word in child.cmdline()):
                found.append(child)
    return found


def tasks_of(database, experiment_id, **conditions):
    query = select(Task).filter_by(experiment_id=experiment_id, **conditions)
    with database.read() as session:
        return session.scalars(query.order_by(Task.position)).all()


@contextmanager
def paused(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


class Jobs:
    """What a caller does, through an HTTP client that holds a key."""

    def __init__(self, client):
        self.client = client

    def upload(self, path):
        return self.call("POST", "/datasets", content=path.read_bytes())["id"]

    def submit(self, dataset, spec):
        return self.call("POST", "/experiments", json=spec | {"dataset": dataset})["id"]

    def ended(self, job):
        def look():
            reply = self.client.get(f"/experiments/{job}", params={"wait": 5}).json()
            return reply["status"] in ("succeeded", "failed", "cancelled") and reply

        return wait_for(look, seconds=600)

    def results(self, job):
        experiment = self.ended(job)
        assert experiment["status"] == "succeeded", experiment["error"]
        return self.call("GET", f"/experiments/{job}/results")

    def call(self, method, path, **request):
        reply = self.client.request(method, path, **request)
        assert reply.is_success, reply.text
        return reply.json()


class Stack(Jobs, ExitStack):
    """`featpick serve`: alone on SQLite, or with its own Postgres, Redis and Celery workers."""

    def __init__(self, home, distributed, **settings):
        ExitStack.__init__(self)
        self.distributed, self.settings = distributed, {"home": home} | settings
        self._workers = []

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            if self.distributed:
                self.postgres = self.enter_context(Postgres())
                self.redis = self.enter_context(Redis())
                urls = {"database_url": self.postgres.new_database(), "broker_url": self.redis.url}
                self.settings |= urls
            self.api = self.enter_context(Serve(**self.settings))
            self.client = self.api.client
            where = {name: self.settings.get(name) for name in ("home", "database_url")}
            self.database = self.enter_context(closing(Database(Settings(**where))))
            undo.pop_all()
        return self

    @property
    def workers(self):
        return [worker for worker in self._workers if worker.process.poll() is None]

    @property
    def runners(self):
        """The live servers that run tasks."""
        return self.workers if self.distributed else [self.api]

    def add_workers(self, *workers):
        for worker in workers:
            worker.launch()
            self.callback(worker.stop)
            self._workers.append(worker)
        for worker in workers:
            worker.wait_until_ready()
        return workers

    def keep_workers(self, count):
        for worker in self.workers[count:]:
            worker.stop()
        self.add_workers(*(Worker(**self.settings) for _ in range(count - len(self.workers))))

    def computers(self):
        return [one for runner in self.runners for one in compute_processes(runner.process)]

    def tasks(self, job, **conditions):
        return tasks_of(self.database, job, **conditions)

    def runner_of(self, task):
        pid = int(task.worker_id.split(":")[-2])
        [runner] = [one for one in self.runners if pid in {member.pid for member in one.family()}]
        return runner

    @contextmanager
    def mid_job(self, job):
        """Freeze computing with some steps done, and give one that is under way.

        Supervisors go on, renewing their leases as they would during a long step.
        """
        wait_for(lambda: self.tasks(job, kind="step", state="done"), interval=0.005)
        with paused(self.computers()):
            yield wait_for(lambda: self.stuck_task(job))

    def stuck_task(self, job, **conditions):
        """A task that is still running after a heartbeat."""
        running = self.tasks(job, state="running", **conditions)
        if not running:
            return None
        first = running[0]
        [now] = wait_for(
            lambda: [
                task
                for task in self.tasks(job, position=first.position)
                if (task.lease_until, task.state) != (first.lease_until, "running")
            ]
        )
        return now if now.state == "running" else None
