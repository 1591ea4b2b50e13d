"""Bearer tokens signed by the configured OpenID Connect issuer."""

import asyncio
import logging
import math
from time import monotonic
from typing import Any

import httpx
import jwt
from pydantic import BaseModel

from featpick.api.http.problems import unavailable
from featpick.api.settings import ApiSettings

log = logging.getLogger(__name__)

Claims = dict[str, Any]

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA")
_CLOCK_SKEW_SECONDS = 30
_TIMEOUT_SECONDS = 5.0
_SECONDS_BETWEEN_FETCHES = 5.0
_REFRESH_AFTER_SECONDS = 300
_TRUSTED_FOR_SECONDS = 3600


class _Discovery(BaseModel):
    jwks_uri: str


class _KeySet(BaseModel):
    keys: list[dict[str, Any]]


class SigningKeys:
    """The issuer's public keys. All requests share one fetch, and none holds a thread for it."""

    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        self._by_id: dict[str, dict[str, Any]] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._last_try_failed = False
        self._fetching: asyncio.Task[None] | None = None

    async def find(self, key_id: str) -> dict[str, Any] | None:
        """The JWK, or None if the issuer has no such key. Raises a 503 if it cannot be asked."""
        age = monotonic() - self._fetched_at
        held = self._by_id.get(key_id) if age < _TRUSTED_FOR_SECONDS else None
        may_ask = not self._fetching and monotonic() - self._tried_at >= _SECONDS_BETWEEN_FETCHES
        if may_ask and (held is None or age > _REFRESH_AFTER_SECONDS):
            self._fetching = asyncio.create_task(self._refresh())
        if held:
            return held
        if self._fetching:
            await asyncio.shield(self._fetching)
        if self._last_try_failed:
            raise unavailable("The identity provider is not answering, or not with its keys.")
        return self._by_id.get(key_id)

    async def _refresh(self) -> None:
        self._last_try_failed = True
        try:
            keys = await asyncio.wait_for(self._download(), _TIMEOUT_SECONDS)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError) as error:
            log.warning("the identity provider gave no keys", extra={"cause": type(error).__name__})
        else:
            self._by_id = {str(key.get("kid")): key for key in keys if key.get("use") != "enc"}
            self._fetched_at, self._last_try_failed = monotonic(), False
        finally:
            self._fetching, self._tried_at = None, monotonic()

    async def _download(self) -> list[dict[str, Any]]:
        async with httpx.AsyncClient(follow_redirects=True) as client:

            async def get(url: object) -> bytes:
                return (await client.get(str(url))).raise_for_status().content

            url: object = self._settings.oidc_jwks_url
            if url is None:
                issuer = str(self._settings.oidc_issuer).rstrip("/")
                discovery = await get(f"{issuer}/.well-known/openid-configuration")
                url = _Discovery.model_validate_json(discovery).jwks_uri
            return _KeySet.model_validate_json(await get(url)).keys


class Issuer:
    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings
        self._keys = SigningKeys(settings)

    async def claims(self, token: str) -> Claims:
        """The claims of a valid token. Raises `jwt.PyJWTError` for any other."""
        header = jwt.get_unverified_header(token)
        if header.get("alg") not in _ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        key = await self._keys.find(str(header.get("kid")))
        if key is None:
            raise jwt.InvalidKeyError
        return jwt.decode(
            token,
            jwt.PyJWK(key, key.get("alg", header["alg"])),  # RFC 7517 makes a key's `alg` optional
            algorithms=_ALGORITHMS,
            issuer=self._settings.oidc_issuer,
            audience=self._settings.oidc_audience,
            leeway=_CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )

    def scopes(self, claims: Claims) -> list[str]:
        """From the configured claim; by default `scope`, or `scp` as in Entra ID and Okta."""
        name = self._settings.oidc_scopes_claim or ("scope" if "scope" in claims else "scp")
        return [word for listed in _listed(claims, name) for word in listed.split()]

    def projects(self, claims: Claims) -> list[str] | None:
        """The names in the project claim, or None if no such claim is configured."""
        name = self._settings.oidc_project_claim
        # Keycloak writes a group as its path, `/cardiology`.
        return [each.removeprefix("/") for each in _listed(claims, name)] if name else None


def _listed(claims: Claims, name: str) -> list[str]:
    """A claim that is one text or a list. Dots in `name` reach into nested claims."""
    found: Any = claims
    for part in [name] if name in claims else name.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    if isinstance(found, list):
        return [str(each) for each in found]
    return [found] if isinstance(found, str) else []
