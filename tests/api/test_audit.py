from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, text
from sqlalchemy.exc import IntegrityError, OperationalError

from featpick.api.access import audit_writer
from featpick.api.access.rate_limit import Buckets, RateLimit
from featpick.services.store.access import audit
from featpick.services.store.tables.access import AuditEvent
from tests.api.harness import bearer, ok, problem, unique_name
from tests.servers import wait_for


def event_of(api, response):
    (event,) = api.every_item("/audit", request_id=response.headers["x-request-id"])
    return event


def test_denials_are_recorded_with_whoever_is_known(api):
    key = api.new_key("rankings:read")
    stranger = event_of(api, api.anonymous.get("/datasets/abc"))
    forbidden = event_of(api, api.anonymous.get("/keys", headers=bearer(key["key"])))
    api.admin.delete(f"/keys/{key['id']}")
    revoked = event_of(api, api.anonymous.get("/rankings", headers=bearer(key["key"])))
    assert [
        (each["actor"], each["status"], each["outcome"]) for each in (stranger, forbidden, revoked)
    ] == [
        (None, 401, "denied"),
        (key["id"], 403, "denied"),
        (key["id"], 401, "denied"),
    ]
    assert (stranger["action"], stranger["resource"]) == ("GET /datasets/{id}", "/datasets/abc")
    assert stranger["address"] == "127.0.0.1"


def test_no_flood_of_refusals_fills_the_trail_or_hides_another_caller_s(sqlite_api, monkeypatch):
    api = sqlite_api
    revoked, eager, other = (api.new_key("rankings:read") for _ in range(3))
    api.admin.delete(f"/keys/{revoked['id']}")
    skipped = api.service.audit.skipped
    with monkeypatch.context() as patch:
        patch.setattr(api.service.audit, "_refusals", Buckets(2, 3600))
        patch.setattr(api.service, "rate_limit", RateLimit(per_minute=1))
        secrets = [f"fpk_{guess}" for guess in range(5)] + [revoked["key"], eager["key"]] * 5
        replies = [api.anonymous.get("/rankings", headers=bearer(each)) for each in secrets]
        replies.append(api.anonymous.get("/keys", headers=bearer(other["key"])))
    sent = {reply.headers["x-request-id"] for reply in replies}
    events = [event for event in api.every_item("/audit") if event["request_id"] in sent]
    assert Counter(reply.status_code for reply in replies) == {401: 10, 200: 1, 429: 4, 403: 1}
    assert Counter((event["actor"], event["status"]) for event in events) == {
        (None, 401): 2,
        (revoked["id"], 401): 2,
        (eager["id"], 200): 1,
        (eager["id"], 429): 2,
        (other["id"], 403): 1,
    }
    assert f"featpick_audit_skipped_total {skipped + 8}.0" in api.admin.get("/metrics").text


def test_a_read_is_recorded_with_the_version_that_was_served(api, finished):
    name, key = unique_name(), api.new_key("rankings:read")
    api.publish(name, finished)
    api.publish(name, finished)
    event = event_of(api, api.anonymous.get(f"/rankings/{name}", headers=bearer(key["key"])))
    assert (event["actor"], event["actor_name"]) == (key["id"], "test")
    assert (event["resource"], event["version"]) == (f"/rankings/{name}", 2)
    assert event["outcome"] == "succeeded"


def test_a_change_is_on_record_by_the_time_it_is_answered(api):
    key = api.new_key("rankings:read")
    with api.service.database.read() as session:
        event = session.scalar(select(AuditEvent).filter_by(resource=f"/keys/{key['id']}"))
    assert (event.actor, event.action) == ("admin", "POST /keys")


def test_a_secret_pasted_into_a_url_is_not_recorded(sqlite_api):
    secret = sqlite_api.new_key("admin")["key"]
    for path in (f"/keys/{secret}", f"/{secret}", f"/keys/x?key={secret}"):
        assert secret not in str(event_of(sqlite_api, sqlite_api.admin.delete(path)))


def test_concurrent_requests_are_each_recorded_once(api):
    key = api.new_key("rankings:read")
    with ThreadPoolExecutor(10) as pool:
        replies = list(
            pool.map(
                lambda h: api.anonymous.get("/rankings", headers=h), [bearer(key["key"])] * 100
            )
        )
    recorded = [
        event["request_id"] for event in api.every_item("/audit", actor=key["id"], limit=30)
    ]
    assert sorted(recorded) == sorted(reply.headers["x-request-id"] for reply in replies)


def test_nothing_is_served_unrecorded_while_the_trail_cannot_be_written(sqlite_api, monkeypatch):
    def full_disk(*_):
        raise OperationalError("", None, OSError())

    headers = sqlite_api.headers("rankings:read")
    with monkeypatch.context() as patch:
        patch.setattr(audit, "append", full_disk)
        patch.setattr(audit_writer, "_MAX_BACKLOG", 3)
        served = [sqlite_api.anonymous.get("/rankings", headers=headers) for _ in range(3)]
        assert "audit trail" in problem(sqlite_api.anonymous.get("/rankings", headers=headers), 503)
        problem(sqlite_api.anonymous.get("/ready"), 503)
    wait_for(lambda: not sqlite_api.service.audit.backlog)
    assert [event_of(sqlite_api, reply)["status"] for reply in served] == [200] * 3


@pytest.mark.parametrize(
    ("table", "column"),
    [("audit_events", "action"), ("ranking_versions", "document"), ("ranking_moves", "reason")],
)
def test_the_database_refuses_to_change_the_record(api, finished, table, column):
    ok(api.publish(unique_name(), finished), 201)
    statements = [
        f"UPDATE {table} SET {column} = 'x'",
        f"DELETE FROM {table}",
        f"REPLACE INTO {table} SELECT * FROM {table}"
        if api.service.database.is_sqlite
        else f"TRUNCATE {table} CASCADE",
    ]
    for statement in statements:
        refusal = pytest.raises(IntegrityError, match="append-only")
        with refusal, api.service.database.write() as session:
            session.execute(text(statement))
