"""No route crosses projects. The requests are generated from the routes, new ones included."""

import json
import re
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import text

from featpick.api import examples
from featpick.api.access import callers
from featpick.api.app import RULES
from featpick.cli import main
from featpick.services.store.sql import changes
from tests.api.harness import SPEC, Api, bearer, ok, problem, unique_name
from tests.queue.stack import SMALL, Jobs, write_cohort
from tests.servers import Serve

GUARDED = [rule for rule in RULES if not rule.is_public]


@dataclass
class Team:
    """A project with one of everything, by the first part of its path."""

    api: Api
    owns: dict[str, str]

    def everything(self):
        paths = ["/datasets", "/experiments", "/keys", "/rankings?withdrawn=true"]
        paths += [
            "/datasets/{datasets}",
            "/rankings/{rankings}/history",
            "/validations/{validations}",
        ]
        return [ok(self.api.admin.get(path.format(**self.owns))) for path in paths]


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def teams(request, products):
    service, made = request.getfixturevalue(f"{request.param}_api"), []
    with ExitStack() as stack:
        for _ in range(2):
            api = stack.enter_context(service.team())
            dataset, name = api.upload(), unique_name()
            experiment = api.finish(api.submit(dataset), products.results, products.model)
            ok(api.publish(name, experiment), 201)
            owns = {"datasets": dataset, "experiments": experiment, "rankings": name}
            owns["validations"] = api.validate(name, dataset)
            made.append(Team(api, owns | {"keys": api.new_key("audit:read")["id"]}))
        yield made


def send(team, rule, in_path, in_body):
    """The route's example request, naming the things of `in_path` and of `in_body`."""
    named = in_path.get(rule.path.split("/")[1], "")
    path = rule.path.format(id=named, name=named, version=1)
    body = examples.BODIES.get(rule.action)
    content = body if isinstance(body, str | None) else json.dumps(body)
    for placeholder, kind in {"DATASET_ID": "datasets", "EXPERIMENT_ID": "experiments"}.items():
        content = content and content.replace(placeholder, in_body[kind])
    headers = {"Content-Type": "application/json", "If-Match": "*"}
    query = {"from": 1} if rule.path.endswith("/diff") else {}
    return team.api.admin.request(rule.method, path, params=query, content=content, headers=headers)


def like_nothing(reply, things):
    """The reply without what it echoes, to compare with one about things that do not exist."""
    return reply.status_code, re.sub("|".join(things.values()), "", reply.json()["detail"])


@pytest.mark.parametrize("rule", GUARDED, ids=lambda rule: rule.action)
def test_no_route_reads_or_changes_another_project(teams, rule):
    ours, theirs = teams
    before, absent = theirs.everything(), {kind: secrets.token_hex(16) for kind in ours.owns}
    if "{" in rule.path:
        reply = send(ours, rule, theirs.owns, ours.owns)
        if reply.json().get("code") == "name_taken":  # names are shared by the whole service
            assert (rule.method, reply.status_code) == ("POST", 403)
        else:
            assert reply.status_code == 404, reply.text
            assert like_nothing(reply, theirs.owns) == like_nothing(
                send(ours, rule, absent, ours.owns), absent
            )
    if "_ID" in str(examples.BODIES.get(rule.action)):
        reply = send(ours, rule, ours.owns, theirs.owns)
        assert reply.status_code == 422, reply.text
        assert like_nothing(reply, theirs.owns) == like_nothing(
            send(ours, rule, ours.owns, absent), absent
        )
    if rule.method == "GET" and rule.path != "/audit":  # the trail has our own attempts
        reply = send(ours, rule, ours.owns, ours.owns)
        assert reply.status_code == 200, reply.text
        assert not [
            thing for thing in [theirs.api.project, *theirs.owns.values()] if thing in reply.text
        ]
    assert theirs.everything() == before


def test_no_field_or_parameter_of_a_submission_takes_another_project_s_id(teams):
    (ours, theirs), other = teams, teams[1].owns["datasets"]
    own = SPEC | {"dataset": ours.owns["datasets"]}
    for fields in (
        {"validation": {"external": other}},
        {"codes": {"dataset": other, "key": "age", "code": "urea"}},
        {"dictionary": other},
    ):
        assert "neither an uploaded" in problem(
            ours.api.admin.post("/experiments", json=own | fields), 422
        )
    rerun = {"rerun_of": theirs.owns["experiments"]}
    problem(ours.api.admin.post("/experiments", json=own, params=rerun), 404)


def test_earlier_runs_are_counted_within_the_project(teams):
    for team in teams:
        ranking = ok(team.api.admin.get(f"/rankings/{team.owns['rankings']}/versions/1"))
        assert ranking["provenance"]["prior_runs"] == 0


def test_a_project_s_administrator_administers_nothing_else(teams):
    ours, theirs = (team.api for team in teams)
    problem(ours.admin.post("/projects", json={"name": "mine"}), 403)
    for project in (theirs.project, "default", "absent"):
        key = {"name": "x", "scopes": ["admin"], "project": project}
        problem(ours.admin.post("/keys", json=key), 403)
        problem(ours.admin.get("/datasets", headers={"Featpick-Project": project}), 403)
        assert ours.every_item("/audit", project=project) == []
    assert {event["project"] for event in ours.every_item("/audit")} == {ours.project}


def test_the_service_s_administrator_enters_a_project_only_by_name_and_on_its_record(api):
    with api.team() as team:
        path, inside = f"/datasets/{team.upload()}", {"Featpick-Project": team.project}
        problem(api.admin.get(path), 404)
        assert ok(api.admin.get(path, headers=inside))["project"] == team.project
        actions = [event["action"] for event in team.every_item("/audit", actor="admin")]
        assert actions == ["GET /datasets/{id}", "POST /keys"]
    assert api.every_item("/audit", project=team.project)
    assert team.project in {key["project"] for key in api.every_item("/keys")}
    auditor = api.headers("audit:read")
    events = ok(api.anonymous.get("/audit", headers=auditor))["items"]
    assert {event["project"] for event in events} == {"default"}
    problem(api.anonymous.get("/audit", headers=auditor | inside), 403)


def test_an_idempotency_key_replays_nothing_from_another_project(sqlite_api):
    body, once = SPEC | {"dataset": sqlite_api.upload()}, {"Idempotency-Key": unique_name()}
    ok(sqlite_api.admin.post("/experiments", json=body, headers=once), 202)
    with sqlite_api.team() as team:
        inside = once | {"Featpick-Project": team.project}
        problem(sqlite_api.admin.post("/experiments", json=body, headers=inside), 422)


def test_a_project_s_name_is_taken_in_any_letter_case_and_a_key_needs_a_real_one(api):
    name = ok(api.admin.post("/projects", json={"name": unique_name()}), 201)["name"]
    assert name in problem(api.admin.post("/projects", json={"name": name.upper()}), 409)
    assert "no spaces" in problem(api.admin.post("/projects", json={"name": "a b"}), 422)
    assert api.new_key("admin", project=name.upper())["project"] == name
    key = {"name": "x", "scopes": ["admin"], "project": "absent"}
    assert "no project 'absent'" in problem(api.admin.post("/keys", json=key), 422)


def test_a_ranking_is_read_by_the_projects_that_it_names_and_changed_only_by_its_own(api, finished):
    name = unique_name()
    path = f"/rankings/{name}"
    with api.team() as named, api.team() as unnamed:

        def readers():
            listed = [name in str(team.every_item("/rankings")) for team in (named, unnamed)]
            assert listed == [team.admin.get(path).is_success for team in (named, unnamed)]
            return listed

        def share(team, *projects):
            return team.admin.put(f"{path}/readers", json={"readers": projects, "reason": "asked"})

        assert "no project" in problem(api.publish(name, finished, readers=["absent"]), 422)
        problem(api.admin.get(path), 404)
        ok(api.publish(name, finished, readers=[named.project]), 201)
        ok(api.publish(name, finished), 201)
        assert readers() == [True, False]
        for refusal in (
            share(named, "*"),
            named.admin.post(f"{path}/withdrawal", json={"reason": "x"}),
            named.admin.put(path, json={"version": 1, "reason": "x"}, headers={"If-Match": "*"}),
        ):
            assert "another project" in problem(refusal, 403)
        assert ok(share(api, named.project, "*"))["readers"] == ["*", named.project]
        assert readers() == [True, True]
        ok(share(api))
        assert readers() == [False, False]
    moves = api.every_item(f"{path}/history")
    assert [(move["action"], move["readers"]) for move in moves[:2]] == [
        ("set_readers", []),
        ("set_readers", ["*", named.project]),
    ]


def test_the_views_name_each_row_s_project(teams):
    team = teams[0]
    with team.api.service.database.read() as session:
        for view in ("experiment_overview", "ranked_features", "evaluation_metrics"):
            query = text(f"SELECT DISTINCT experiment_id FROM {view} WHERE project = :project")
            assert list(session.scalars(query, {"project": team.api.project})) == [
                team.owns["experiments"]
            ]
        query = text("SELECT DISTINCT name FROM published_rankings WHERE project = :project")
        assert list(session.scalars(query, {"project": team.api.project})) == [
            team.owns["rankings"]
        ]


def test_a_key_stops_at_its_expiry_though_it_is_cached(api, monkeypatch):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    key = api.new_key("audit:read", expires_at=tomorrow.isoformat())
    identity = ok(api.anonymous.get("/me", headers=bearer(key["key"])))
    assert datetime.fromisoformat(identity["expires_at"]) == tomorrow
    later = type("Later", (datetime,), {"now": lambda _: tomorrow})
    monkeypatch.setattr(callers, "datetime", later)
    monkeypatch.setattr("featpick.services.store.tables.access.datetime", later)
    refusal = api.anonymous.get("/me", headers=bearer(key["key"]))
    assert ("expired on" in problem(refusal, 401), refusal.json()["code"]) == (True, "key_expired")
    assert (key["state"], api.every_item("/keys")[0]["state"]) == ("active", "expired")
    past = {"name": "x", "scopes": ["admin"], "expires_at": "2020-01-01"}
    assert "in the future" in problem(api.admin.post("/keys", json=past), 422)


def test_the_command_line_makes_projects_and_their_keys(sqlite_api, monkeypatch, capsys):
    monkeypatch.setenv("FEATPICK_HOME", str(sqlite_api.service.settings.home))
    assert [main(["projects", "create", "stroke"]) for _ in range(2)] == [0, 2]
    assert main(["projects", "list"]) == 0
    assert "\nstroke\n" in capsys.readouterr().out
    options = ["--scopes", "reports:read", "--project", "stroke", "--expires-at", "2999-01-31"]
    assert main(["keys", "create", "unit", *options]) == 0
    identity = ok(sqlite_api.anonymous.get("/me", headers=bearer(capsys.readouterr().out.strip())))
    assert (identity["project"], identity["expires_at"]) == ("stroke", "2999-01-31T00:00:00Z")


def test_a_source_and_its_snapshots_are_one_project_s(tmp_path):
    reference = write_cohort(tmp_path / "cohort.csv").as_uri()
    sources = json.dumps({"exports": {"url": tmp_path.as_uri(), "project": "renal"}})
    with Serve(home=tmp_path / "home", sources=sources) as serve:
        for name in (reference, "file:exports/cohort.csv"):
            refusal = serve.client.post("/experiments", json=SMALL | {"dataset": name})
            assert "No file: source is configured" in problem(refusal, 422)
        jobs = Jobs(serve.client)
        jobs.call("POST", "/projects", json={"name": "renal"})
        serve.client.headers["Featpick-Project"] = "renal"
        snapshot = jobs.results(jobs.submit(reference, SMALL))["spec"]["dataset"]
        assert jobs.call("GET", f"/datasets/{snapshot}")["project"] == "renal"


def test_two_processes_on_postgres_agree_at_once(postgres_api, redis_server, found, monkeypatch):
    monkeypatch.setattr(changes, "LEASE_SECONDS", 0.25)  # as the other process has it
    settings, name = postgres_api.service.settings, unique_name()
    path = f"/rankings/{name}"
    with (
        Serve(
            home=settings.home, database_url=settings.database_url, broker_url=redis_server.url
        ) as other,
        postgres_api.team() as team,
        ThreadPoolExecutor(6) as pool,
    ):
        experiment = team.finish(team.submit(team.upload()), found)
        body = {"experiment": experiment, "reason": "x", "acknowledge": True, "readers": ["*"]}

        def race(names, headers):
            def post(url, name):
                return team.admin.post(
                    f"{url}/rankings/{name}/versions", json=body, headers=headers
                )

            return list(pool.map(post, [team.url, other.url] * 3, names))

        retries = race([name] * 6, {"Idempotency-Key": "once"})
        assert [ok(reply, 201)["version"] for reply in retries] == [1] * 6
        rivals = race([name] * 6, {"If-Match": retries[0].headers["etag"]})
        assert sorted(reply.status_code for reply in rivals) == [201] + [412] * 5
        twins = race([f"{name}x", f"{name}X"] * 3, {})
        assert sorted(reply.status_code for reply in twins) == [201] * 3 + [409] * 3

        assert ok(other.client.get(path))["version"] == 2
        ok(team.admin.post(f"{path}/withdrawal", json={"reason": "x"}))
        problem(other.client.get(path), 410)
        ok(team.admin.put(f"{path}/readers", json={"readers": [], "reason": "x"}))
        problem(other.client.get(path), 404)
