"""Who is calling, and in which project: the administrator, a key's holder or a token's subject."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import jwt
from sqlalchemy.orm import Session

from featpick.api.access.lookup_cache import LookupCache
from featpick.api.access.oidc import Issuer
from featpick.api.http.problems import RefusalError
from featpick.services.store.access import keys, projects
from featpick.services.store.access.scopes import Scope

PROJECT_HEADER = "Featpick-Project"

_LAST_TIMESTAMP = 2**35  # in the year 3058; a later `exp` might not fit a datetime


@dataclass(frozen=True)
class Caller:
    id: str
    name: str
    scopes: frozenset[Scope]
    projects: tuple[str, ...]  # those it belongs to; it works in the first unless it asks
    expires_at: datetime | None = None
    revoked: bool = False

    @property
    def administers_service(self) -> bool:
        return Scope.ADMIN in self.scopes and projects.DEFAULT in self.projects

    def require_valid(self) -> None:
        """Raises a 401 for a key that is revoked or has expired."""
        if self.revoked:
            raise _unauthorized("key_revoked", "The key has been revoked.")
        is_key = not self.id.startswith("oidc:")  # a token's expiry was checked, allowing for skew
        if is_key and self.expires_at and self.expires_at <= datetime.now(UTC):
            when = f"{self.expires_at:%Y-%m-%d at %H:%M} UTC"
            raise _unauthorized("key_expired", f"The key expired on {when}.")


class Callers:
    def __init__(self, admin_key: str, lookups: LookupCache, issuer: Issuer | None) -> None:
        self._admin_digest = keys.digest(admin_key)
        self._admin = Caller("admin", "admin", frozenset(Scope), (projects.DEFAULT,))
        self._lookups = lookups
        self._issuer = issuer

    async def identify(self, authorization: str) -> Caller:
        """The caller that this header names, even by a revoked or expired key. Raises a 401."""
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise _unauthorized("no_credentials", "Send a key, as 'Authorization: Bearer KEY'.")
        await self._lookups.revalidate()
        digest = keys.digest(secret)
        caller = None
        if hmac.compare_digest(digest, self._admin_digest):
            caller = self._admin
        elif secret.startswith(keys.PREFIX):
            caller = await self._lookups.get(_key_holder, digest)
        elif self._issuer:
            caller = await self._token_subject(self._issuer, secret)
        if caller is None:
            raise _unauthorized("invalid_credentials", "The key or token is not valid.")
        return caller

    async def open_to(self, caller: Caller) -> tuple[str, ...]:
        """The projects that the caller may work in, its own first."""
        if not caller.administers_service:
            return caller.projects
        every = await self._lookups.get(_projects_by_lower_case)
        return tuple(dict.fromkeys([*caller.projects, *every.values()]))

    async def project_of(self, caller: Caller, asked: str | None) -> str:
        """The project that a request works in, given its `PROJECT_HEADER`. Raises a 403."""
        if not caller.projects:
            detail = "The token names no project of this service. Ask an administrator for access."
            raise RefusalError(403, "no_project", detail)
        if not asked:
            return caller.projects[0]
        for project in await self.open_to(caller):
            if project.lower() == asked.lower():
                return project
        raise RefusalError(403, "no_project", "You do not belong to a project of that name.")

    async def _token_subject(self, issuer: Issuer, token: str) -> Caller | None:
        try:
            claims = await issuer.claims(token)
        except jwt.ExpiredSignatureError:
            raise _unauthorized("token_expired", "The token has expired. Sign in again.") from None
        except jwt.PyJWTError:
            return None
        named, known = issuer.projects(claims), await self._lookups.get(_projects_by_lower_case)
        folded = map(str.lower, [projects.DEFAULT] if named is None else named)
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return Caller(
            id=f"oidc:{_printable(claims['sub'])}",
            name=_printable(name),
            scopes=_granted(issuer.scopes(claims)),
            projects=tuple(dict.fromkeys(known[each] for each in folded if each in known)),
            expires_at=datetime.fromtimestamp(min(int(claims["exp"]), _LAST_TIMESTAMP), UTC),
        )


def _unauthorized(code: str, detail: str) -> RefusalError:
    return RefusalError(401, code, detail, {"WWW-Authenticate": "Bearer"})


def _key_holder(session: Session, digest: str) -> Caller | None:
    key = keys.find(session, digest)
    if key is None:
        return None
    revoked = key.revoked_at is not None
    return Caller(key.id, key.name, _granted(key.scopes), (key.project,), key.expires_at, revoked)


def _projects_by_lower_case(session: Session) -> dict[str, str]:
    return {project.name.lower(): project.name for project in projects.page(session, None)}


def _printable(claim: object) -> str:
    """People choose their own names, and one that cannot be stored would block the audit trail."""
    return "".join(filter(str.isprintable, str(claim)))


def _granted(names: Iterable[str]) -> frozenset[Scope]:
    named = frozenset(scope for scope in Scope if scope in names)
    return frozenset(Scope) if Scope.ADMIN in named else named
