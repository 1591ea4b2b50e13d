"""0.1.0's databases, upgraded and then served by today's code."""

import json
from contextlib import closing

import pytest
from sqlalchemy import text

from featpick.services.store import changes, schema
from featpick.services.store.database import Database
from featpick.services.store.settings import Settings
from tests.api.harness import bearer, ok, problem, running_api
from tests.queue.stack import Jobs
from tests.servers import Serve
from tests.stored.releases import RESULTS, document, lost, restore

VIEWS = ("experiment_overview", "ranked_features", "evaluation_metrics", "published_rankings")


def view_rows(database):
    with database.read() as session:
        return {
            view: [dict(row) for row in session.execute(text(f"SELECT * FROM {view}")).mappings()]
            for view in VIEWS
        }


def upgraded(home, url=None):
    """What `restore` gives, with the views' rows before and after the upgrade."""
    made = restore(home, url)
    with closing(Database(Settings(home=home, database_url=url))) as database:
        assert schema.revision(database) == "0002"
        before = view_rows(database)
        schema.upgrade(database)
        return made | {"views": (before, view_rows(database))}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def old(request, tmp_path_factory):
    """The running service, and what 0.1.0 made in it."""
    home, url = tmp_path_factory.mktemp("old"), None
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").new_database()
    made = upgraded(home, url)
    with running_api(home, database_url=url) as api, pytest.MonkeyPatch.context() as patch:
        patch.setattr(changes, "LEASE_SECONDS", 0.03)
        yield api, made


def test_every_reply_holds_what_it_held(old):
    api, made = old
    for path, reply in made["replies"].items():
        assert lost(reply, ok(api.admin.get(path))) == [], path
    assert lost(made["audit"], api.every_item("/audit", action="PUT /rankings/{name}")) == []


def test_the_views_keep_every_row_and_column(old):
    for view in VIEWS:
        before, after = (views[view] for views in old[1]["views"])
        kept = [tuple(row[column] for column in before[0]) for row in after]
        assert len(kept) == len(before) > 0
        assert set(kept) == {tuple(row.values()) for row in before}, view


def test_keys_keep_their_scopes_and_a_revoked_one_stays_revoked(old):
    api, made = old
    reader, analyst, revoked = (
        bearer(made["keys"][key]) for key in ("reader", "analyst", "revoked")
    )
    assert ok(api.anonymous.get("/rankings/icu", headers=reader))["version"] == 2
    assert ok(api.anonymous.get("/rankings/ICU", headers=reader))["target"] == "ward"
    problem(api.anonymous.get("/datasets", headers=reader), 403)
    assert len(ok(api.anonymous.get("/datasets", headers=analyst))["items"]) == 2
    assert "revoked" in problem(api.anonymous.get("/rankings/icu", headers=revoked), 401)


@pytest.mark.parametrize("name", RESULTS)
def test_results_and_features_are_served(old, name):
    api, made = old
    path, stored = f"/experiments/{made['experiments'][name]}", document(f"results-{name}")
    served, stored = ok(api.admin.get(f"{path}/results")), json.loads(stored)
    for part in ("dataset", "rankings", "evaluations", "references"):
        assert lost(stored[part], served[part]) == []
    features = [row["feature"] for row in ok(api.admin.get(f"{path}/features"))["features"]]
    assert features == stored["recommendation"]["features"]


def test_the_report_of_a_deleted_dataset_keeps_its_labels(old):
    api, made = old
    report = api.admin.get(f"/experiments/{made['experiments']['orphan']}/report")
    assert "Blood urea nitrogen" in report.text


def test_an_old_experiment_can_be_published_over_an_old_version_and_compared(old):
    api, made = old
    published = ok(api.publish("adults", made["experiments"]["orphan"], k=4), 201)
    assert (published["version"], published["k"]) == (3, 4)
    assert "mg/dL" in [row["unit"] for row in published["features"]]
    assert ok(api.admin.get("/rankings/adults/diff?from=1"))["after"]["version"] == 3
    ok(api.publish("ICU", made["experiments"]["classes"]), 201)


def test_an_old_experiment_can_be_run_again_from_its_spec(tmp_path):
    made = upgraded(tmp_path)
    with Serve(home=tmp_path) as serve:
        jobs = Jobs(serve.client)
        spec = jobs.call("GET", f"/experiments/{made['experiments']['filtered']}")["spec"]
        again = jobs.results(jobs.submit(spec["dataset"], spec))
    stored = json.loads(document("results-filtered"))
    assert again["dataset"]["classes"] == stored["dataset"]["classes"]
    assert again["rankings"]["anova"][0]["feature"] == stored["rankings"]["anova"][0]["feature"]
