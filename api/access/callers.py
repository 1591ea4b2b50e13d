"""Who is calling: the administrator, the holder of a key, or the subject of an OIDC token."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from anyio import to_thread
from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException

from featpick.api.access.lookup_cache import LookupCache
from featpick.api.access.oidc import Issuer
from featpick.services.store import keys
from featpick.services.store.scopes import Scope


@dataclass(frozen=True)
class Caller:
    id: str
    name: str
    scopes: frozenset[Scope]
    revoked: bool = False


def unauthorized(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


class Callers:
    def __init__(self, admin_key: str, lookups: LookupCache, issuer: Issuer | None) -> None:
        self._admin_digest = keys.digest(admin_key)
        self._admin = Caller("admin", "admin", frozenset(Scope))
        self._lookups = lookups
        self._issuer = issuer

    async def identify(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise unauthorized("Send a key, as 'Authorization: Bearer KEY'.")
        await self._lookups.revalidate()
        digest = keys.digest(secret)
        caller = None
        if hmac.compare_digest(digest, self._admin_digest):
            caller = self._admin
        elif secret.startswith(keys.PREFIX):
            caller = await self._lookups.get(_key_holder, digest)
        elif self._issuer:
            caller = await to_thread.run_sync(_token_subject, self._issuer, secret)
        if caller is None:
            raise unauthorized("The key or token is not valid.")
        return caller


def _key_holder(session: Session, digest: str) -> Caller | None:
    key = keys.find(session, digest)
    if key is None:
        return None
    return Caller(key.id, key.name, _granted(key.scopes), key.revoked_at is not None)


def _token_subject(issuer: Issuer, token: str) -> Caller | None:
    claims = issuer.claims(token)
    if claims is None:
        return None
    name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    return Caller(
        f"oidc:{_printable(claims['sub'])}", _printable(name), _granted(issuer.scopes(claims))
    )


def _printable(claim: object) -> str:
    """People choose their own names, and one that cannot be stored would block the audit trail."""
    return "".join(filter(str.isprintable, str(claim)))


def _granted(names: Iterable[str]) -> frozenset[Scope]:
    named = frozenset(scope for scope in Scope if scope in names)
    return frozenset(Scope) if Scope.ADMIN in named else named
