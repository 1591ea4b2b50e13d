import json
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from starlette.exceptions import HTTPException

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
        (folder / "jwks").write_text(json.dumps({"keys": [public | {"kid": "one"}]}))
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
    assert identity == {"id": "oidc:42", "name": "analyst", "scopes": scopes}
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


@pytest.mark.parametrize("setting", ["oidc_issuer", "oidc_jwks_url"])
def test_an_issuer_that_does_not_give_its_keys_is_an_outage_not_a_denial(issuer, setting):
    settings = {"oidc_issuer": issuer, "oidc_audience": "featpick", setting: f"{issuer}/gone"}
    with pytest.raises(HTTPException, match=r"503.*identity provider"):
        Issuer(ApiSettings(**settings)).claims(token(issuer))


def test_an_issuer_needs_an_audience(monkeypatch, issuer):
    monkeypatch.setenv("FEATPICK_OIDC_ISSUER", issuer)
    with pytest.raises(InputError, match="FEATPICK_OIDC_AUDIENCE: set both"):
        load(ApiSettings)
