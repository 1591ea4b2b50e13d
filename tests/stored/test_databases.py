"""0.1.0's databases, upgraded and then served by today's code."""

import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from featpick.services.results.document import Results
from featpick.services.store.settings import Settings
from featpick.services.store.sql import changes, schema
from featpick.services.store.sql.database import Database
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
        withheld = ["/provenance/spec/rows/0/not_in", "/provenance/spec_sha256"]
        expected = withheld if path == "/rankings/adults" else []
        assert lost(reply, ok(api.admin.get(path))) == expected, path
    assert lost(made["audit"], api.every_item("/audit", action="PUT /rankings/{name}")) == []


def test_an_old_version_is_served_without_its_record_numbers_and_otherwise_byte_for_byte(old):
    api, made = old
    reader = bearer(made["keys"]["reader"])
    with api.service.database.read() as session:
        query = text("SELECT name, etag, document FROM ranking_versions WHERE version = 2")
        stored = {row.name: row for row in session.execute(query)}
    assert "MRN-700013" in stored["adults"].document
    secrets = ["MRN-", stored["adults"].etag.strip('"')]
    secrets.append(json.loads(stored["adults"].document)["provenance"]["spec_sha256"])
    held = reader | {"If-None-Match": stored["adults"].etag}
    parts = [
        "",
        "/adults",
        "/adults/state",
        "/adults/versions",
        "/adults/versions/2",
        "/adults/diff?from=1&to=2",
    ]
    for part in parts:
        reply = api.anonymous.get(f"/rankings{part}", headers=held)
        assert not [each for each in secrets if each in f"{ok(reply)} {reply.headers}"], part
    assert "MRN-" not in str(made["views"][1])
    untouched = api.anonymous.get("/rankings/icu", headers=reader)
    assert (untouched.text, untouched.headers["etag"]) == (
        stored["icu"].document,
        stored["icu"].etag,
    )


def test_an_old_ranking_says_that_it_has_no_model(old):
    api, made = old
    assert not ok(api.admin.get("/rankings/icu/state"))["has_model"]
    scoring = api.admin.post("/rankings/icu/predictions", json={"rows": [{}]})
    for detail in (
        problem(api.admin.get("/rankings/icu/model"), 404),
        problem(api.admin.get(f"/experiments/{made['experiments']['full']}/model"), 404),
        problem(scoring, 409),
    ):
        assert "has no model. It comes from featpick 0.1.0" in detail


def test_everything_old_is_the_default_project_s_and_is_listed_like_the_new(old):
    api, made = old
    with api.team() as other:
        for path in ("/datasets", "/experiments", "/rankings"):
            assert {item["project"] for item in api.every_item(path)} == {"default"}
            assert other.every_item(path) == []
    full = made["experiments"]["full"]
    summary = ok(api.admin.get(f"/experiments/{full}"))["summary"]
    chosen = ok(api.admin.get(f"/experiments/{full}/results"))["recommendation"]
    assert (summary["k"], summary["score"]) == (chosen["k"], chosen["metrics"]["roc_auc"])
    assert (
        summary["basis"]
        == Results.model_validate_json(document("results-full")).recommendation.basis
    )
    bases = [version["basis"] for version in api.every_item("/rankings/icu/versions")]
    assert bases == ["fixed_list", "one_of_many", "one_of_many"]
    assert summary["verdict"] == "Not compared with bedside, on the external data."
    versions = ok(api.admin.get(f"/experiments/{full}/dependents"))["rankings"]
    assert [tuple(each.values()) for each in versions] == [("icu", 2, True), ("icu", 3, False)]
    with (
        pytest.raises(IntegrityError, match="append-only"),
        api.service.database.write() as session,
    ):
        session.execute(text("UPDATE ranking_versions SET score = 1"))


def test_grants_on_the_views_survive_the_upgrade(tmp_path, postgres):
    url = postgres.new_database()
    restore(tmp_path, url)
    with closing(Database(Settings(home=tmp_path, database_url=url))) as database:
        with database.write() as session:
            session.execute(text(f"GRANT SELECT ON {', '.join(VIEWS)} TO pg_monitor"))
        schema.upgrade(database)
        with database.read() as session:
            session.execute(text("SET LOCAL ROLE pg_monitor"))
            assert all(session.scalar(text(f"SELECT count(*) FROM {view}")) for view in VIEWS)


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


def interrupt(home, experiment):
    """Make a finished experiment look as if 0.1.0 had been stopped before its last task."""
    own = f"experiment_id = '{experiment}'"
    with closing(sqlite3.connect(home / "featpick.db")) as database:
        database.executescript(f"""
            DELETE FROM results WHERE {own};
            DELETE FROM result_features WHERE {own};
            DELETE FROM result_metrics WHERE {own};
            INSERT INTO step_outputs SELECT experiment_id, key, x'00' FROM tasks
                WHERE {own} AND kind = 'step';
            UPDATE tasks SET state = 'ready' WHERE {own} AND kind = 'results';
            UPDATE experiments SET status = 'running', tasks_done = tasks_done - 1,
                finished_at = NULL WHERE id = '{experiment}';
        """)


def test_an_old_experiment_can_be_run_again_and_an_interrupted_one_finishes(tmp_path):
    experiments = restore(tmp_path)["experiments"]
    interrupt(tmp_path, experiments["plain"])
    with closing(Database(Settings(home=tmp_path))) as database:
        schema.upgrade(database)
    with Serve(home=tmp_path) as serve:
        jobs = Jobs(serve.client)
        spec = jobs.call("GET", f"/experiments/{experiments['filtered']}/spec")
        ran = {"filtered": jobs.submit(spec["dataset"], spec), "plain": experiments["plain"]}
        for name, experiment in ran.items():
            new, stored = jobs.results(experiment), json.loads(document(f"results-{name}"))
            assert new["dataset"]["classes"] == stored["dataset"]["classes"]
            assert (
                new["rankings"]["anova"][0]["feature"] == stored["rankings"]["anova"][0]["feature"]
            )
