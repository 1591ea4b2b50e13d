import asyncio
import json
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from starlette.exceptions import HTTPException

from featpick.api.access import oidc
from featpick.api.access.oidc import Issuer
from featpick.api.settings import ApiSettings
from featpick.services.common.errors import InputError
from featpick.services.store.settings import load
from tests.api.harness import bearer, ok, problem, running_api

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("issuer")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        keys = [public | {"kid": "one"}, public | {"kid": "rs256", "alg": "RS256"}]
        (folder / "jwks").write_text(json.dumps({"keys": keys}))
        for place, content in {"html": "<html>Sign in</html>", "list": "[]"}.items():
            (folder / place / ".well-known").mkdir(parents=True)
            (folder / place / ".well-known/openid-configuration").write_text(content)
        (folder / ".well-known").mkdir()
        discovery = {"issuer": url, "jwks_uri": f"{url}/jwks"}
        (folder / ".well-known/openid-configuration").write_text(json.dumps(discovery))
        threading.Thread(target=server.serve_forever).start()
        yield url
        server.shutdown()


@pytest.fixture(scope="module")
def api(tmp_path_factory, issuer):
    home = tmp_path_factory.mktemp("oidc")
    with running_api(home, oidc_issuer=issuer, oidc_audience="featpick") as api:
        yield api


def token(issuer, key=KEY, algorithm="RS256", kid="one", **changes):
    usual = {"iss": issuer, "aud": "featpick", "sub": "42", "exp": time.time() + 600}
    claims = usual | {"scope": "openid rankings:read"} | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key, algorithm, headers={"kid": kid})


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1},
        {"exp": None},
        {"nbf": 2**40},
        {"sub": None},
        {"aud": "another-service"},
        {"aud": None},
        {"iss": "another-issuer"},
        {"key": OTHER_KEY},
        {"kid": "unknown"},
        {"key": None, "algorithm": "none"},
        {"key": "a shared secret that is long enough", "algorithm": "HS256"},
    ],
)
def test_a_faulty_token_is_refused(api, issuer, fault):
    problem(api.anonymous.get("/me", headers=bearer(token(issuer, **fault))), 401)


def test_a_token_is_refused_where_no_issuer_is_configured(sqlite_api, issuer):
    problem(sqlite_api.anonymous.get("/me", headers=bearer(token(issuer))), 401)


def test_a_token_has_only_the_scopes_that_it_names(api, issuer):
    scopes = ["audit:read", "rankings:read"]
    headers = bearer(token(issuer, preferred_username="ana\0lyst\ud800", scope=" ".join(scopes)))
    identity = ok(api.anonymous.get("/me", headers=headers))
    assert (identity["id"], identity["name"], identity["scopes"]) == ("oidc:42", "analyst", scopes)
    ok(api.anonymous.get("/rankings", headers=headers))
    problem(api.anonymous.get("/datasets", headers=headers), 403)
    assert api.every_item("/audit", actor="oidc:42")[0]["outcome"] == "denied"
    for scope in ("openid", "not-admin", None):
        problem(api.anonymous.get("/me", headers=bearer(token(issuer, scope=scope))), 403)


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("roles", {"roles": ["audit:read"]}),
        ("realm_access.roles", {"realm_access": {"roles": ["audit:read"]}}),
        ("hospital.example/scopes", {"hospital.example/scopes": "audit:read"}),
    ],
)
def test_scopes_can_come_from_any_claim(claim, claims):
    issuer = Issuer(ApiSettings(oidc_scopes_claim=claim))
    assert issuer.scopes(claims | {"scope": "admin"}) == ["audit:read"]
    assert issuer.scopes({"scope": "admin", "realm_access": 3}) == []


def test_scopes_come_from_scp_where_there_is_no_scope(api, issuer):
    for scp in ("openid audit:read", ["openid", "audit:read"]):  # Entra ID's form, and Okta's
        headers = bearer(token(issuer, scope=None, scp=scp))
        assert ok(api.anonymous.get("/me", headers=headers))["scopes"] == ["audit:read"]


def test_a_key_that_names_no_algorithm_verifies_any_of_its_own_kind(api, issuer):
    ok(api.anonymous.get("/rankings", headers=bearer(token(issuer, algorithm="PS256"))))
    other_kind = token(issuer, ec.generate_private_key(ec.SECP256R1()), "ES256")
    named_rs256 = token(issuer, algorithm="PS256", kid="rs256")
    for refused in (other_kind, named_rs256):
        problem(api.anonymous.get("/rankings", headers=bearer(refused)), 401)


def test_an_expired_token_is_called_so_unless_it_is_forged(api, issuer):
    replies = [
        api.anonymous.get("/me", headers=bearer(token(issuer, key, exp=1)))
        for key in (KEY, OTHER_KEY)
    ]
    assert [reply.json()["code"] for reply in replies] == ["token_expired", "invalid_credentials"]
    assert "expired" in problem(replies[0], 401)


def test_a_token_works_only_in_the_projects_of_its_claim(api, issuer, monkeypatch):
    def me(asked=None, **claims):
        headers = bearer(token(issuer, scope="admin", **claims))
        return api.anonymous.get("/me", headers=headers | {"Featpick-Project": asked or ""})

    for name in ("renal", "cardiac", "stroke"):
        ok(api.admin.post("/projects", json={"name": name}), 201)
    assert ok(me(groups=["renal"]))["project"] == "default"
    monkeypatch.setattr(api.service.settings, "oidc_project_claim", "groups")
    groups = ["staff", "/Renal", "cardiac"]
    identity = ok(me(groups=groups))
    assert (identity["project"], identity["projects"]) == ("renal", ["renal", "cardiac"])
    assert not identity["administers_service"]
    assert (
        ok(me("cardiac", groups=groups))["project"]
        == ok(me(groups="cardiac"))["project"]
        == "cardiac"
    )
    for refusal in (
        me("stroke", groups=groups),
        me("default", groups=groups),
        me(),
        me(groups=["staff"]),
    ):
        assert (refusal.status_code, refusal.json()["code"]) == (403, "no_project")


@pytest.mark.parametrize("setting", ["oidc_issuer", "oidc_jwks_url"])
@pytest.mark.parametrize("place", ["gone", "html", "list"])
def test_an_issuer_that_does_not_give_its_keys_is_an_outage_not_a_denial(issuer, setting, place):
    settings = {"oidc_issuer": issuer, "oidc_audience": "featpick", setting: f"{issuer}/{place}"}
    if setting == "oidc_jwks_url":
        settings[setting] += "/.well-known/openid-configuration"
    with pytest.raises(HTTPException, match=r"503.*identity provider"):
        asyncio.run(Issuer(ApiSettings(**settings)).claims(token(issuer)))


def test_a_silent_issuer_is_asked_once_and_holds_up_nobody_else(api, issuer, monkeypatch):
    """The issuer stays silent until this test closes its socket."""
    monkeypatch.setattr(oidc, "_TIMEOUT_SECONDS", 60)
    monkeypatch.setattr(oidc, "_SECONDS_BETWEEN_FETCHES", 600)
    with ThreadPoolExecutor(50) as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        asking = Issuer(ApiSettings(oidc_issuer=url, oidc_audience="featpick"))
        monkeypatch.setattr(api.service.callers, "_issuer", asking)
        headers = bearer(token(url))
        waiting = [pool.submit(api.anonymous.get, "/me", headers=headers) for _ in range(50)]
        with silent.accept()[0]:
            ok(api.anonymous.get("/ready"))
            ok(api.admin.get("/datasets"))
            assert not any(request.done() for request in waiting)
        assert {request.result().status_code for request in waiting} == {503}
        assert select.select([silent], [], [], 0)[0] == []


def test_keys_outlast_an_outage_for_an_hour_and_a_new_key_is_fetched(monkeypatch):
    keys, published, now = oidc.SigningKeys(ApiSettings()), [{"kid": "old"}], 0

    async def download():
        return published or json.loads("<html>")

    async def story():
        nonlocal published, now
        assert await keys.find("old")
        published, now = [{"kid": "new"}], 10
        assert await keys.find("new")
        assert await keys.find("old") is None
        published, now = [], 3000
        assert await keys.find("new")
        now = 3700
        with pytest.raises(HTTPException, match="503"):
            await keys.find("new")

    monkeypatch.setattr(keys, "_download", download)
    monkeypatch.setattr(oidc, "monotonic", lambda: now)
    asyncio.run(story())


def test_an_issuer_needs_an_audience(monkeypatch, issuer):
    monkeypatch.setenv("FEATPICK_OIDC_ISSUER", issuer)
    with pytest.raises(InputError, match="FEATPICK_OIDC_AUDIENCE: set both"):
        load(ApiSettings)
