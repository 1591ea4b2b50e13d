"""`featpick serve` as a process, with its own workers and its own log."""

import gzip
import json
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select, text

from featpick.api.access.admin_key import admin_key
from featpick.services.common import logs
from featpick.services.store.data import datasets
from featpick.services.store.settings import Settings
from featpick.services.store.tables.access import AuditEvent
from tests.api.harness import SPEC, bearer, cohort, csv, ok, problem, running_api
from tests.servers import ADMIN_KEY, Featpick, Postgres, Serve, wait_for

PLANTED = "ZEBRA-7731-PLANTED"
PLANTED_NUMBER = "98765.4321"


def planted_cohort():
    """The value is in a rare level, an identifier, a numeric column and a wild number."""
    frame = cohort().astype(str)
    frame["ward"] = ["north", "south"] * 200
    frame["patient_name"] = [f"name {row}" for row in range(400)]
    frame.loc[7, ["ward", "patient_name", "urea"]] = PLANTED
    frame.loc[8, "pulse"] = PLANTED_NUMBER
    return frame


def test_no_reply_or_log_holds_a_cell_or_a_key_whichever_way_a_request_ends(tmp_path):
    frame, replies = planted_cohort(), []
    content = csv(frame)
    rare_outcome = csv(frame.assign(died=frame["died"].where(frame.index != 7, PLANTED)))
    files = [
        content,
        rare_outcome,
        content + f"{PLANTED},".encode() * 30 + b"\n",
        content + f'"{PLANTED}\n'.encode(),
        content + PLANTED.encode() + b"\xff\x00\xfe\n",
        gzip.compress(content)[:-99],
        b"PAR1" + content + b"PAR1",
        b"PK\x03\x04" + content,
    ]
    variations = [
        {"subgroups": ["ward"]},
        {"target": "ward"},
        {"target": "patient_name"},
        {"positive": "neither"},
        {"classes": {"a": ["neither"], "b": ["nor"]}},
        {"numeric": ["ward"]},
        {"rows": [{"column": "ward", "at_least": 3}]},
        {"validation": {"group": "ward"}},
        {"validation": {"time": {"column": "patient_name", "cutoff": "2020-01-01"}}},
        {"k": PLANTED},
        {"seed": [PLANTED]},
    ]
    with Serve(home=tmp_path, log_level="DEBUG") as serve:
        client = serve.client
        client.event_hooks["response"] = [replies.append]
        uploads = [client.post("/datasets", content=file) for file in files]
        submissions = [
            client.post("/experiments", json=SPEC | {"dataset": ok(upload, 201)["id"]} | fields)
            for upload, tried in zip(uploads, [variations, [{}]], strict=False)
            for fields in tried
        ]
        for accepted in (reply for reply in submissions if reply.status_code == 202):
            path = accepted.headers["location"]
            wait_for(lambda path=path: ok(client.get(f"{path}?wait=60"))["finished_at"], 600)
            client.get(f"{path}/results")
        first = ok(submissions[0], 202)["id"]
        assert ok(client.get(f"/experiments/{first}"))["progress"]["fraction"] == 1
        assert client.get(f"/experiments/{first}/report").status_code == 200
        publication = {"experiment": first, "reason": "test", "acknowledge": True}
        ok(client.post("/rankings/icu/versions", json=publication), 201)
        client.post("/experiments", content=content)
        client.post("/experiments", content=content, headers={"Content-Type": "application/json"})
        client.post("/keys", json={"name": [PLANTED], "scopes": [PLANTED]})
        client.get(f"/{PLANTED}", params={"key": ADMIN_KEY})
        client.get("/me", headers=bearer(PLANTED))
        client.get("/audit", params={"limit": 1000})
        client.get("/metrics")

    assert {reply.status_code for reply in replies} >= {200, 201, 202, 401, 404, 422}
    assert all(reply.status_code < 500 for reply in replies)
    for where, written in [*((r.url, r.text) for r in replies), ("log", serve.log)]:
        for secret in (PLANTED, PLANTED_NUMBER[:7], ADMIN_KEY):
            assert secret.lower() not in written.lower(), where
    logged = {line["request_id"]: line["status"] for line in serve.events("request")}
    assert all(logged[reply.headers["x-request-id"]] == reply.status_code for reply in replies)


def test_a_fault_is_logged_by_place_and_request_but_not_by_message(sqlite_api, monkeypatch, caplog):
    def fail(*_, **__):
        raise ValueError(PLANTED)

    monkeypatch.setattr(datasets, "get", fail)
    caplog.handler.setFormatter(logs.JsonFormatter())
    response = sqlite_api.admin.get("/datasets/x")
    problem(response, 500)
    assert PLANTED not in response.text + caplog.text
    line = json.loads(caplog.text.splitlines()[0])
    assert (line["exception"], line["request_id"]) == ("ValueError", response.json()["request_id"])
    assert "test_serve.py" in line["places"][-1]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_first_start_makes_a_private_key_and_a_stop_loses_no_audit_event(tmp_path, database):
    url = database.engine.url.render_as_string(hide_password=False)
    with Serve(home=tmp_path, database_url=url, admin_key=None) as serve:
        path = tmp_path / "admin.key"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        secret = path.read_text().strip()
        replies = [serve.client.get("/me", headers=bearer(secret)) for _ in range(30)]
        serve.stop()
    assert serve.process.returncode == 0
    assert str(path) in serve.log
    assert secret not in serve.log
    assert admin_key(Settings(home=tmp_path)) == secret
    with database.read() as session:
        recorded = session.scalars(select(AuditEvent.request_id).filter_by(status=200)).all()
    assert recorded == [reply.headers["x-request-id"] for reply in replies]


def test_a_stop_answers_those_who_are_waiting(tmp_path):
    with ThreadPoolExecutor() as pool, running_api(tmp_path) as api:
        url = f"{api.url}/experiments/{api.submit(api.upload())}?wait=60"
        waiting = pool.submit(
            httpx.get, url, headers=bearer(ADMIN_KEY), timeout=90, trust_env=False
        )
        wait_for(lambda: api.service.waiting_room._waiting)
    assert ok(waiting.result())["status"] == "queued"


def test_a_port_in_use_is_a_one_line_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve = Featpick("serve", "--port", str(taken.getsockname()[1]), home=tmp_path)
        serve.launch()
        assert serve.process.wait(120) == 2
    (line,) = serve.log.splitlines()
    assert "already in use" in line


def test_the_service_outlasts_its_database_being_down_or_upgraded(tmp_path):
    with Postgres() as server, running_api(tmp_path, database_url=server.new_database()) as api:
        headers = api.headers("rankings:read")
        ok(api.anonymous.get("/rankings", headers=headers))
        server.stop()
        ok(api.anonymous.get("/health"))
        assert "127.0.0.1" not in problem(api.anonymous.get("/ready"), 503)
        refusal = api.anonymous.get("/rankings", headers=headers)
        assert "database" in problem(refusal, 503)
        assert refusal.headers["retry-after"]

        server.start()
        ok(api.anonymous.get("/ready"))
        assert api.every_item("/audit", request_id=refusal.headers["x-request-id"])
        with api.service.database.write() as session:
            session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        assert "newer" in problem(api.anonymous.get("/ready"), 503)


def test_metrics_count_requests_by_route_and_show_the_queue(api):
    api.submit(api.upload())
    families = text_string_to_metric_families(api.admin.get("/metrics").text)
    values = {
        (sample.name.removeprefix("featpick_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    assert values["http_requests_total", "POST /experiments", "202"] >= 1
    assert values["experiments", "queued"] == len(api.every_item("/experiments", status="queued"))
    assert values["queue_ready_tasks", "cpu"] == values["experiments", "queued"]
    assert values["queue_oldest_seconds", "cpu"] > 0
    assert values["workers", "cpu"] == 0
