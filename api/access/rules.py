"""Who may call each route. A request that no rule matches never reaches one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.routing import BaseRoute, compile_path

from featpick.services.common.limits import MAX_SPEC_BYTES
from featpick.services.store.access.scopes import Scope

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

# Served by FastAPI itself and by `api.web`. They hold no data.
_PUBLIC_FILES = ("/", "/docs", "/openapi.json", "/favicon.ico", "/static/{file:path}")


@dataclass(frozen=True)
class Rule:
    """What the middleware enforces for one route. `needs` explains the fields."""

    method: str
    path: str
    scopes: tuple[Scope, ...] = ()
    max_body: int = MAX_SPEC_BYTES
    cost: float = 1
    changes_nothing: bool = False

    @property
    def is_public(self) -> bool:
        return not self.scopes

    @cached_property
    def action(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return compile_path(self.path)[0]


_declared: dict[Callable[..., Any], Callable[[str, str], Rule]] = {}


def needs(
    *scopes: Scope, max_body: int = MAX_SPEC_BYTES, cost: float = 1, changes_nothing: bool = False
) -> Callable[[Endpoint], Endpoint]:
    """Declare who may call a route. A route with neither this nor `public` stops the start.

    Args:
        scopes: Any one of them admits a caller.
        max_body: The largest body, in bytes.
        cost: What one request counts against the caller's rate limit.
        changes_nothing: Audit it as a GET is, without holding the reply for the commit.
    """
    assert scopes, "a route that needs no key is marked `public`"

    def declare(endpoint: Endpoint) -> Endpoint:
        _declared[endpoint] = partial(
            Rule, scopes=scopes, max_body=max_body, cost=cost, changes_nothing=changes_nothing
        )
        return endpoint

    return declare


def public(endpoint: Endpoint) -> Endpoint:
    """Declare that a route needs no key."""
    _declared[endpoint] = Rule
    return endpoint


class Rules(list[Rule]):
    """The rules that these routes declare, in their order, and those of the public files."""

    def __init__(self, routes: Iterable[BaseRoute]) -> None:
        for route in routes:
            assert isinstance(route, APIRoute)
            if route.endpoint not in _declared:
                raise TypeError(f"the route {route.path} has neither @needs nor @public")
            rule = _declared[route.endpoint]
            self.extend(rule(method, route.path) for method in route.methods or ())
        self.extend(Rule("GET", path) for path in _PUBLIC_FILES)

    def find(self, method: str, path: str) -> Rule | None:
        if "\0" in path:  # names nothing, and Postgres cannot be asked about it
            return None
        method = "GET" if method == "HEAD" else method
        for rule in self:
            if rule.method == method and rule.pattern.fullmatch(path):
                return rule
        return None

    def no_such_route(self, path: str) -> HTTPException:
        """The error for a request that `find` has no rule for."""
        if methods := [rule.method for rule in self if self.find(rule.method, path) is rule]:
            allowed = ", ".join(methods)
            return HTTPException(405, f"This path takes only {allowed}.", {"Allow": allowed})
        return HTTPException(404, "No route has this path. The routes are listed at /docs.")
