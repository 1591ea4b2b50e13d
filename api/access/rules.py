"""Who may call what. A request that no rule matches never reaches a route."""

import re
from dataclasses import dataclass
from functools import cached_property

from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from featpick.services.common.limits import MAX_SPEC_BYTES, MAX_UPLOAD_BYTES
from featpick.services.store.scopes import Scope

MAX_DICTIONARY_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Rule:
    method: str
    path: str
    scopes: tuple[Scope, ...]  # any one of them will do
    max_body: int = MAX_SPEC_BYTES
    cost: float = 1  # against the rate limit

    @property
    def is_public(self) -> bool:
        return self.scopes == _PUBLIC

    @cached_property
    def action(self) -> str:
        return f"{self.method} {self.path}"

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return compile_path(self.path)[0]


_PUBLIC = ()
_BEYOND_READING_RANKINGS = tuple(scope for scope in Scope if scope != Scope.RANKINGS_READ)
_ADMIN = (Scope.ADMIN,)
_WRITE_DATASETS = (Scope.DATASETS_WRITE,)
_SEE_DATASETS = (Scope.DATASETS_WRITE, Scope.EXPERIMENTS_RUN)
_RUN = (Scope.EXPERIMENTS_RUN,)
_SEE_EXPERIMENTS = (Scope.EXPERIMENTS_RUN, Scope.REPORTS_READ)
_READ_REPORTS = (Scope.REPORTS_READ,)
_SEE_RANKINGS = (Scope.RANKINGS_READ, Scope.RANKINGS_PUBLISH)
_PUBLISH = (Scope.RANKINGS_PUBLISH,)

RULES = (
    Rule("GET", "/rankings/{name}", _SEE_RANKINGS, cost=0.1),
    Rule("GET", "/rankings", _SEE_RANKINGS),
    Rule("GET", "/rankings/{name}/versions", _SEE_RANKINGS),
    Rule("GET", "/rankings/{name}/versions/{version}", _SEE_RANKINGS),
    Rule("GET", "/rankings/{name}/history", _SEE_RANKINGS),
    Rule("GET", "/rankings/{name}/diff", _SEE_RANKINGS),
    Rule("POST", "/rankings/{name}/versions", _PUBLISH),
    Rule("PUT", "/rankings/{name}", _PUBLISH),
    Rule("POST", "/datasets", _WRITE_DATASETS, max_body=MAX_UPLOAD_BYTES),
    Rule("GET", "/datasets", _SEE_DATASETS),
    Rule("GET", "/datasets/{id}", _SEE_DATASETS),
    Rule("DELETE", "/datasets/{id}", _WRITE_DATASETS),
    Rule("PUT", "/datasets/{id}/dictionary", _WRITE_DATASETS, max_body=MAX_DICTIONARY_BYTES),
    Rule("POST", "/experiments", _RUN),
    Rule("GET", "/experiments", _SEE_EXPERIMENTS),
    Rule("GET", "/experiments/{id}", _SEE_EXPERIMENTS),
    Rule("DELETE", "/experiments/{id}", _RUN),
    Rule("POST", "/experiments/{id}/cancel", _RUN),
    Rule("GET", "/experiments/{id}/results", _READ_REPORTS),
    Rule("GET", "/experiments/{id}/features", _READ_REPORTS),
    Rule("GET", "/experiments/{id}/rankings", _READ_REPORTS),
    Rule("GET", "/experiments/{id}/report", _READ_REPORTS),
    Rule("POST", "/keys", _ADMIN),
    Rule("GET", "/keys", _ADMIN),
    Rule("DELETE", "/keys/{id}", _ADMIN),
    Rule("GET", "/me", _BEYOND_READING_RANKINGS),
    Rule("GET", "/audit", (Scope.AUDIT_READ,)),
    Rule("GET", "/metrics", (Scope.METRICS_READ, Scope.AUDIT_READ)),
    Rule("GET", "/health", _PUBLIC),
    Rule("GET", "/ready", _PUBLIC),
    Rule("GET", "/openapi.json", _PUBLIC),
    Rule("GET", "/docs", _PUBLIC),
    Rule("GET", "/", _PUBLIC),
    Rule("GET", "/favicon.ico", _PUBLIC),
    Rule("GET", "/static/{file:path}", _PUBLIC),
)


def rule_for(method: str, path: str) -> Rule | None:
    if "\0" in path:  # names nothing, and Postgres cannot be asked about it
        return None
    method = "GET" if method == "HEAD" else method
    for rule in RULES:
        if rule.method == method and rule.pattern.fullmatch(path):
            return rule
    return None


def no_such_route(path: str) -> HTTPException:
    if methods := [rule.method for rule in RULES if rule_for(rule.method, path) is rule]:
        allowed = ", ".join(methods)
        return HTTPException(405, f"This path takes only {allowed}.", {"Allow": allowed})
    return HTTPException(404, "No route has this path. The routes are listed at /docs.")
