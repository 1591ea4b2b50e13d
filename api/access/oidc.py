"""Bearer tokens signed by the configured OpenID Connect issuer."""

from functools import cached_property
from typing import Any

import httpx
import jwt

from featpick.api.http.problems import unavailable
from featpick.api.settings import ApiSettings

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA")
_CLOCK_SKEW_SECONDS = 30
_TIMEOUT_SECONDS = 5


class Issuer:
    def __init__(self, settings: ApiSettings) -> None:
        self._settings = settings

    def claims(self, token: str) -> dict[str, Any] | None:
        """The claims of a valid token. It may fetch the issuer's keys, so call it on a thread."""
        try:
            if jwt.get_unverified_header(token).get("alg") not in _ALGORITHMS:
                return None
            return jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                algorithms=_ALGORITHMS,
                issuer=self._settings.oidc_issuer,
                audience=self._settings.oidc_audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "sub"]},
            )
        except (jwt.PyJWKClientConnectionError, httpx.HTTPError):
            raise unavailable("The identity provider is not answering.") from None
        except jwt.PyJWTError:
            return None

    def scopes(self, claims: dict[str, Any]) -> list[str]:
        """The configured claim, as words or a list. Dots reach into nested claims."""
        name = self._settings.oidc_scopes_claim
        granted: Any = claims
        for part in [name] if name in claims else name.split("."):
            granted = granted.get(part) if isinstance(granted, dict) else None
        if isinstance(granted, list):
            return [str(scope) for scope in granted]
        return granted.split() if isinstance(granted, str) else []

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        url = self._settings.oidc_jwks_url or self._discover()["jwks_uri"]
        return jwt.PyJWKClient(str(url), timeout=_TIMEOUT_SECONDS)

    def _discover(self) -> Any:
        url = f"{str(self._settings.oidc_issuer).rstrip('/')}/.well-known/openid-configuration"
        return httpx.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()
