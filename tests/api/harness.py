"""The real application on a loopback port, in this process and with no workers."""

import secrets
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

import httpx
import numpy as np
import pandas as pd

from featpick.api.server import Server, listen
from featpick.api.service import Service
from featpick.api.settings import ApiSettings
from featpick.services.store.jobs import experiments, results, tasks
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database
from featpick.worker.compute import TaskRunner
from featpick.worker.messages import Run
from tests.servers import ADMIN_KEY, wait_for

_CLIENT = {"timeout": 120, "trust_env": False, "verify": False}  # loads no certificates

HOSTILE_NAME = "=cmd|<script>"
SPEC = {
    "target": "died",
    "selectors": ["anova", "variance", "pca"],
    "classifiers": ["logistic"],
    "k": [1, 2, 3],
    "always_include": ["age"],
    "reference_sets": {"bedside": ["pulse", "age", "sodium"]},
    "validation": {"folds": 5},
}


def cohort(rows=400):
    """`score` predicts well enough to be suspected, but not to be set aside."""
    random = np.random.default_rng(0)
    died = random.random(rows) < 0.3
    shifts = {"score": 2.15, "urea": 1.3, "pulse": 0.6, "sodium": 0, "age": 0.3, HOSTILE_NAME: 0}
    table = {name: random.normal(size=rows) + shift * died for name, shift in shifts.items()}
    table["sodium"] *= 9
    table[HOSTILE_NAME] *= 5
    table["pulse"] *= 3
    return pd.DataFrame(table).round(3).assign(died=died.astype(int))


def csv(frame):
    return frame.to_csv(index=False).encode()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def unique_name():
    return f"r{secrets.token_hex(4)}"


def problem(response, status):
    """The detail of a reply that must be a problem document with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status
    assert document["request_id"] == response.headers["x-request-id"]
    return document["detail"]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


@dataclass
class Api:
    service: Service
    url: str
    admin: httpx.Client
    anonymous: httpx.Client
    project: str = "default"

    def new_key(self, *scopes, **fields):
        return ok(self.admin.post("/keys", json={"name": "test", "scopes": scopes} | fields), 201)

    def headers(self, *scopes, **fields):
        return bearer(self.new_key(*scopes, **fields)["key"])

    @contextmanager
    def team(self, name=None):
        """A new project: the same service, where `admin` is that project's own administrator."""
        name = ok(self.admin.post("/projects", json={"name": name or unique_name()}), 201)["name"]
        headers = self.headers("admin", project=name)
        with httpx.Client(base_url=self.url, headers=headers, **_CLIENT) as admin:
            yield replace(self, admin=admin, project=name)

    def upload(self, frame=None):
        content = csv(cohort() if frame is None else frame)
        return ok(self.admin.post("/datasets", content=content), 201)["id"]

    def submit(self, dataset, **fields):
        body = SPEC | {"dataset": dataset} | fields
        return ok(self.admin.post("/experiments", json=body), 202)["id"]

    def finish(self, experiment_id, found, model=None):
        """End the experiment with these results, as its last task would."""
        with self.service.database.write() as session:
            experiment = experiments.get(session, experiment_id, lock=True)
            spec = type(found.spec).model_validate(experiment.spec)
            rows = results.ResultRows.of(
                found.model_copy(update={"spec": spec}), model and model.model_dump_json()
            )
            results.save(session, experiment_id, rows)
            experiments.end(session, experiment, "succeeded")
        return experiment_id

    def work_on(self, validation_id):
        """Run a queued validation's task here, as a worker would."""
        settings = self.service.settings
        with self.service.database.write() as session:
            claim = tasks.claim(session, validation_id, "cpu", "test", settings.lease)
            done = TaskRunner(settings).run(Run(claim, {}, "cpu", ""))
            tasks.finish_validation(session, claim, done.value)
        return validation_id

    def validate(self, name, dataset):
        reply = self.admin.post(f"/rankings/{name}/validations", json={"dataset": dataset})
        return self.work_on(ok(reply, 202)["id"])

    def publish(self, name, experiment, headers=None, **fields):
        body = {"experiment": experiment, "reason": "approved", "acknowledge": True} | fields
        return self.admin.post(f"/rankings/{name}/versions", json=body, headers=headers)

    def every_item(self, path, **params):
        items, cursor = [], ""
        while cursor is not None:
            page = ok(self.admin.get(path, params=params | {"cursor": cursor}))
            items, cursor = items + page["items"], page["next_cursor"]
        return items


@contextmanager
def running_api(home, **settings):
    settings = ApiSettings(home=home, admin_key=ADMIN_KEY, **settings)
    with closing(Database(settings)) as database, listen("127.0.0.1", 0) as listener:
        schema.prepare(database)
        service = Service(settings, database, notify_workers=lambda: None)
        server = Server(service)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        options = {"base_url": url} | _CLIENT
        try:
            wait_for(lambda: server.started)
            with (
                httpx.Client(headers=bearer(ADMIN_KEY), **options) as admin,
                httpx.Client(**options) as anonymous,
            ):
                yield Api(service, url, admin, anonymous)
        finally:
            server.should_exit = True
            thread.join()
