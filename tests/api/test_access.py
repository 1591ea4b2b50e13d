import re
import socket

import pytest
from fastapi import APIRouter
from sqlalchemy import select
from starlette.exceptions import HTTPException

from featpick.api.access.rate_limit import RateLimit
from featpick.api.access.rules import Rules
from featpick.api.app import RULES
from featpick.cli import main
from featpick.services.store.access.scopes import Scope
from featpick.services.store.tables.access import ApiKey
from tests.api.harness import bearer, ok, problem
from tests.servers import ADMIN_KEY

# Written out, so that loosening a rule means changing this too.
ALLOWED = {
    "rankings:read": r"GET /rankings(?!.*/validations).*",
    "predictions:run": r"GET /rankings/\{name\}/model|POST /rankings/\{name\}/predictions",
    "rankings:publish": r"\w+ /rankings(?!.*/(validations|predictions)).*|POST /validations/.*",
    "datasets:write": r"\w+ /datasets.*",
    "experiments:run": r"GET /datasets.*|\w+ /experiments(/\{id\}(/cancel|/spec|/dependents)?)?"
    r"|\w+ (/rankings/\{name\}/validations|/validations/\{id\})",
    "reports:read": r"GET /(experiments|validations|rankings/\{name\}/validations).*",
    "audit:read": r"GET /(audit|metrics)",
    "metrics:read": r"GET /metrics",
    "admin": r".*",
}


def guarded_routes(api):
    paths = ok(api.anonymous.get("/openapi.json"))["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    assert len(routes) >= 29
    return [route for route in routes if route[1] not in ("/health", "/ready")]


def call(api, method, path, headers):
    return api.anonymous.request(method, re.sub(r"\{\w+\}", "404", path), headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        bearer("fpk_unknown"),
        bearer("a.b.c"),
        {"Authorization": "Bearer"},
        {"Authorization": f"Basic {ADMIN_KEY}"},
        {"Authorization": b"Bearer fpk_\xff"},
        {"Cookie": f"key={ADMIN_KEY}"},
    ],
)
def test_every_route_refuses_a_caller_without_a_valid_key(sqlite_api, headers):
    for method, path in guarded_routes(sqlite_api):
        response = call(sqlite_api, method, path, headers)
        problem(response, 401)
        assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("scope", Scope)
def test_a_scope_opens_its_own_routes_and_no_others(sqlite_api, scope):
    headers = sqlite_api.headers(scope)
    for method, path in guarded_routes(sqlite_api):
        response = call(sqlite_api, method, path, headers)
        may_ask_who = path == "/me" and scope != "rankings:read"
        if may_ask_who or re.fullmatch(ALLOWED[scope], f"{method} {path}"):
            assert response.status_code in (200, 404, 422), (method, path)
        else:
            assert "needs the scope" in problem(response, 403), (method, path)


def test_a_route_without_a_rule_stops_the_start():
    router = APIRouter()

    @router.get("/patients/{number}")
    def patient(number: int): ...

    with pytest.raises(TypeError, match="/patients"):
        Rules(router.routes)


def test_every_guarded_rule_has_a_route(sqlite_api):
    rules = {(rule.method, rule.path) for rule in RULES if not rule.is_public}
    assert rules == set(guarded_routes(sqlite_api))


@pytest.mark.parametrize("path", ["/nothing", "/keys/", "/health/x", "/datasets/a%00b", "//keys"])
def test_an_unknown_path_is_unknown_only_to_those_with_a_key(api, path):
    problem(api.anonymous.get(api.url + path), 401)
    problem(api.admin.get(api.url + path), 404)


def test_a_wrong_method_lists_the_right_ones(sqlite_api):
    response = sqlite_api.admin.delete("/rankings/icu")
    problem(response, 405)
    assert response.headers["allow"] == "GET, PUT"


@pytest.mark.parametrize("path", ["/health", "/ready", "/openapi.json", "/docs"])
def test_probes_and_docs_need_no_key(api, path):
    assert api.anonymous.get(path).status_code == 200


def test_an_upload_is_refused_before_its_body_is_sent(sqlite_api):
    with socket.create_connection(("127.0.0.1", sqlite_api.admin.base_url.port), 60) as client:
        client.sendall(b"POST /datasets HTTP/1.1\r\nHost: x\r\nContent-Length: 99999\r\n\r\n")
        assert client.recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": "x", "scopes": ["everything"]}, "rankings:read"),
        ({"name": "x", "scopes": []}, "at least 1"),
        ({"name": "", "scopes": ["admin"]}, "body.name"),
        ({"name": "x", "scope": ["admin"]}, "Did you mean 'scopes'"),
    ],
)
def test_a_faulty_key_request_says_why(sqlite_api, body, cause):
    assert cause in problem(sqlite_api.admin.post("/keys", json=body), 422)


def test_a_secret_is_shown_once_and_never_stored(api):
    key = api.new_key("reports:read")
    listed = api.every_item("/keys", limit=3)
    assert listed[0] == {name: value for name, value in key.items() if name != "key"}
    with api.service.database.read() as session:
        rows = session.execute(select(ApiKey.__table__)).all()
    assert len(rows) == len(listed)
    assert key["key"][4:] not in str([tuple(row) for row in rows])


def test_a_caller_can_ask_who_they_are(api):
    key = api.new_key("rankings:read", "audit:read")
    identity = ok(api.anonymous.get("/me", headers=bearer(key["key"])))
    assert identity == {
        "id": key["id"],
        "name": "test",
        "scopes": ["audit:read", "rankings:read"],
        "project": "default",
        "projects": ["default"],
        "expires_at": None,
        "administers_service": False,
    }
    assert ok(api.admin.get("/me"))["scopes"] == sorted(Scope)


def test_a_revoked_key_is_refused_from_the_next_request(api):
    key = api.new_key("rankings:read")
    ok(api.anonymous.get("/rankings", headers=bearer(key["key"])))
    assert api.admin.delete(f"/keys/{key['id']}").status_code == 204
    refusal = api.anonymous.get("/rankings", headers=bearer(key["key"]))
    assert ("revoked" in problem(refusal, 401), refusal.json()["code"]) == (True, "key_revoked")
    problem(api.admin.delete("/keys/unknown"), 404)


def test_the_command_line_manages_the_keys_of_a_running_service(api, monkeypatch, capsys):
    monkeypatch.setenv("FEATPICK_HOME", str(api.service.settings.home))
    monkeypatch.setenv("FEATPICK_DATABASE_URL", api.service.settings.database_url or "")
    assert main(["keys", "create", "ehr", "--scopes", "rankings:raed"]) == 2
    assert main(["keys", "revoke", "unknown"]) == 2
    assert main(["keys", "create", "ehr", "--scopes", "rankings:read,audit:read"]) == 0
    secret = capsys.readouterr().out.strip()
    key_id = ok(api.anonymous.get("/me", headers=bearer(secret)))["id"]

    assert main(["keys", "revoke", key_id]) == 0
    problem(api.anonymous.get("/me", headers=bearer(secret)), 401)

    assert main(["keys", "list"]) == 0
    listing = capsys.readouterr().out
    assert re.search(rf"{key_id} .* revoked +'ehr': rankings:read audit:read", listing)
    assert secret not in listing
    actions = [event["action"] for event in api.every_item("/audit", resource=f"/keys/{key_id}")]
    assert actions == ["featpick keys revoke", "featpick keys create"]


def test_a_key_past_its_rate_is_told_when_to_retry_and_others_are_unaffected(
    sqlite_api, monkeypatch
):
    eager, other = sqlite_api.headers("rankings:read"), sqlite_api.headers("rankings:read")
    monkeypatch.setattr(sqlite_api.service, "rate_limit", RateLimit(per_minute=2))
    replies = [sqlite_api.anonymous.get("/rankings", headers=eager) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert "2 requests a minute" in problem(replies[-1], 429)
    assert 0 < int(replies[-1].headers["retry-after"]) <= 30
    ok(sqlite_api.anonymous.get("/rankings", headers=other))


def test_an_allowance_comes_back_with_time_but_does_not_pile_up(monkeypatch):
    limit = RateLimit(per_minute=4)

    def granted_at(now):
        monkeypatch.setattr("featpick.api.access.rate_limit.monotonic", lambda: now)
        for granted in range(100):
            try:
                limit.spend("key", 1)
            except HTTPException:
                return granted
        return None

    assert [granted_at(now) for now in (0, 14, 15, 45, 9000)] == [4, 0, 1, 2, 4]
