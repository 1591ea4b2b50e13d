"""Completes the OpenAPI document with what the middleware does: keys, scopes and common errors.

It also adds the example bodies.
"""

from typing import Any

from featpick.api import examples
from featpick.api.access.callers import PROJECT_HEADER
from featpick.api.access.rules import Rule, Rules
from featpick.api.http.problems import ProblemDetails, documented

_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API key, or a token from the configured OpenID Connect issuer.",
}
_PROJECT = {
    "name": PROJECT_HEADER,
    "in": "header",
    "description": "The project to work in, for a caller who has several. By default, their own.",
    "schema": {"type": "string"},
}


def complete(document: dict[str, Any], rules: Rules) -> None:
    components = document["components"]
    components["securitySchemes"] = {"bearer": _BEARER}
    components["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    by_action = {rule.action: rule for rule in rules}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            rule = by_action[f"{method.upper()} {path}"]
            if not rule.is_public:
                _guard(operation, rule)


def _guard(operation: dict[str, Any], rule: Rule) -> None:
    operation["security"] = [{"bearer": []}]
    operation["x-scopes"] = list(rule.scopes)
    operation.setdefault("parameters", []).append(_PROJECT)
    statuses = [401, 403, 429, 503]
    operation["description"] += f"\n\nScope: `{'` or `'.join(rule.scopes)}`."
    if "{" in rule.path or rule.action == "POST /experiments":
        statuses += [404]
    if "requestBody" in operation:
        statuses += [400, 413]
        first_format = next(iter(operation["requestBody"]["content"].values()))
        first_format["example"] = examples.BODIES[rule.action]
    if "422" in operation["responses"]:
        statuses += [422]
    problems = {str(status): reply for status, reply in documented(*statuses).items()}
    operation["responses"] = dict(sorted((operation["responses"] | problems).items()))
