"""Keeping the cell values that a spec quotes, such as record numbers, out of published rankings."""

from typing import Any

from featpick.services.columns.name_hints import identified

WITHHELD = {"withheld": True}
"""Stands for the values. No spec accepts it, so a copy cannot run on other rows unnoticed."""

_LISTS_OF_CELLS = ("missing_values", "not_missing")
_CONDITIONS = {"at_least": "is at least", "at_most": "is at most"}
_CONDITIONS |= {"in": "is one of", "not_in": "is none of"}


def without_cell_values(provenance: dict[str, Any]) -> dict[str, Any]:
    """A version's `provenance` as it may be served; equal to the one given if it holds no value.

    The outcome's classes stay, as do cut-offs such as an age or a study period. The spec's hash
    goes with the values, since hashing one guess after another would find a record number.
    """
    given = provenance["spec"]
    spec = given | {field: WITHHELD for field in _LISTS_OF_CELLS if given.get(field)}
    if isinstance(given.get("dictionary"), dict):  # it lists levels; the features keep their labels
        spec["dictionary"] = WITHHELD
    spec["rows"] = [_rule_without_values(rule) for rule in given["rows"]]
    if (time := given["validation"]["time"]) and _identifies_rows(time["column"]):
        spec["validation"] = given["validation"] | {"time": time | {"cutoff": WITHHELD}}
    return provenance if spec == given else provenance | {"spec": spec, "spec_sha256": None}


def rule_in_words(rule: dict[str, Any]) -> str:
    """Such as "'age' is at least 18", for a row rule of a published version."""
    conditions = [
        f"{words} {'(withheld)' if rule[name] == WITHHELD else str(rule[name]).removesuffix('.0')}"
        for name, words in _CONDITIONS.items()
        if rule.get(name) is not None
    ]
    return f"{rule['column']!r} {' and '.join(conditions)}"


def _rule_without_values(rule: dict[str, Any]) -> dict[str, Any]:
    hidden = ["in", "not_in"]
    if rule["at_least"] == rule["at_most"] or _identifies_rows(rule["column"]):
        hidden += ["at_least", "at_most"]
    return rule | {name: WITHHELD for name in hidden if rule[name] is not None}


def _identifies_rows(column: str) -> bool:
    return identified(column) not in (None, "site")
